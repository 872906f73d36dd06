"""Load by probes: taking delivery of them, and sending them on schedule."""

import json
import select
import tempfile
import time
from contextlib import ExitStack
from subprocess import PIPE, Popen

import numpy as np

from hoplab.common.errors import MachineError
from hoplab.emu.links.sizes import UDP_HEADERS
from hoplab.emu.linux.frames import kernel_time
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.live import LiveLab
from hoplab.emu.probes.format import PROBE
from hoplab.emu.probes.sockets import HostSockets
from hoplab.emu.traffic.packets import Packets
from hoplab.emu.traffic.sender import COLUMNS
from hoplab.topo.forwarding.table import ForwardingTable

TICK_SECONDS = 0.002
GRACE_SECONDS = 0.5  # for a sender that is behind, before the rest stays unsent
BURST = 256  # from one socket, before the others have their turn


class Inbox:
    """Takes delivery of probes in every host. Arrival times are the kernel's, so it may be late."""

    def __init__(self, sockets: HostSockets, packets: Packets, stack: ExitStack) -> None:
        self._packets = packets
        self._poller = stack.enter_context(select.epoll())
        self._since = time.time_ns()
        self._sockets = {udp.fileno(): (host, udp) for host, udp in sockets.of.items()}
        for descriptor in self._sockets:
            self._poller.register(descriptor, select.EPOLLIN)

    def collect(self, wait: float = 0) -> list[int]:
        """The sequence numbers of the probes that have arrived since the last call."""
        packets, fresh = self._packets, []
        destination, arrived = packets.destination.data, packets.arrived_ns.data
        for descriptor, _ in self._poller.poll(wait):
            host, udp = self._sockets[descriptor]
            for _ in range(BURST):
                try:
                    payload, ancillary, _, _ = udp.recvmsg(PROBE.size, 64)
                except BlockingIOError:
                    break
                *_, sequence, sent = PROBE.unpack(payload.ljust(PROBE.size, b"\0"))
                if sent < self._since or sequence >= len(arrived) or destination[sequence] != host:
                    continue
                if arrived[sequence]:
                    packets.duplicates += 1
                else:
                    arrived[sequence] = kernel_time(ancillary)
                    fresh.append(sequence)
        return fresh


class Stream:
    """The sender process, ready to start. It notes its times in `packets.sent_ns` as it goes."""

    def __init__(
        self,
        lab: LiveLab,
        table: ForwardingTable,
        sockets: HostSockets,
        packets: Packets,
        size: int,
        stack: ExitStack,
    ) -> None:
        descriptors = [sockets.of[host].fileno() for host in range(packets.hosts)]
        stop = int(packets.due[-1] + GRACE_SECONDS * 1e9)
        file = stack.enter_context(tempfile.NamedTemporaryFile(dir=lab.private))  # noqa: SIM115
        columns = np.memmap(file, np.int64, "w+", shape=(len(COLUMNS), len(packets)))
        columns[:-1] = packets.due, packets.source, packets.destination, packets.first_tags(table)
        packets.sent_ns = np.asarray(columns[-1])
        arguments = file.name, sockets.port, size - UDP_HEADERS, stop
        command = python_command("hoplab.emu.traffic.sender", *arguments)
        self._process = stack.enter_context(
            Popen(command, stdin=PIPE, stdout=PIPE, pass_fds=descriptors, text=True)
        )
        stack.callback(self.stop)
        addresses = [host.ip for host in lab.addressing.hosts]
        print(json.dumps([descriptors, addresses]), file=self._process.stdin, flush=True)
        if not (self._process.stdout and self._process.stdout.readline()):
            raise MachineError("the sender of the probes did not start")

    def start(self, start_ns: int) -> None:
        """Begin at that time of the monotonic clock."""
        print(start_ns, file=self._process.stdin, flush=True)

    def step(self) -> bool:
        """Wait for a tick. False once there is nothing more to send."""
        time.sleep(TICK_SECONDS)
        if code := self._process.poll():
            raise MachineError(f"the sender of the probes ended with code {code}")
        return code is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
