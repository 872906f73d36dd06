"""Load by probes: taking delivery of them, and sending them on schedule."""

import json
import select
import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from hoplab.common.errors import MachineError
from hoplab.emu.linux.buffers import enlarge_send_buffer
from hoplab.emu.linux.frames import kernel_time
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.live import LiveLab
from hoplab.emu.probes.format import PROBE
from hoplab.emu.probes.sockets import HostSockets
from hoplab.emu.traffic.observed import Paths
from hoplab.emu.traffic.packets import Packets
from hoplab.emu.traffic.sender import COLUMNS, ProbeWriter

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


def probe_writer(lab: LiveLab, port: int, size: int, flows: int, stack: ExitStack) -> ProbeWriter:
    """Open a socket in every host that sends probes of `size` bytes, in that many flows a pair."""
    sockets = []
    for namespace, host in zip(lab.wiring.hosts, lab.addressing.hosts, strict=True):
        with namespace.entered():
            for device in ("all", host.interface) if flows > 1 else ():
                # This host alone is to accept sources that it has no route to.
                Path(f"/proc/sys/net/ipv4/conf/{device}/rp_filter").write_text("0")
            raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)
        sockets.append(stack.enter_context(raw))
        raw.setblocking(False)
        enlarge_send_buffer(raw)  # or a host's queue would fill the socket, and never overflow
    return ProbeWriter(sockets, [host.ip for host in lab.addressing.hosts], port, size)


class Stream:
    """The sender process, ready to start. It notes its times in `packets.sent_ns` as it goes."""

    def __init__(
        self,
        lab: LiveLab,
        table: Paths,
        writer: ProbeWriter,
        packets: Packets,
        stack: ExitStack,
    ) -> None:
        descriptors = [raw.fileno() for raw in writer.sockets]
        stop = int(packets.due[-1] + GRACE_SECONDS * 1e9)
        file = stack.enter_context(tempfile.NamedTemporaryFile(dir=lab.private))  # noqa: SIM115
        columns = np.memmap(file, np.int64, "w+", shape=(len(COLUMNS), len(packets)))
        for index, column in enumerate((packets.due, *packets.headers(table))):
            columns[index] = column
        packets.sent_ns = np.asarray(columns[-1])
        arguments = file.name, writer.port, writer.size, stop
        command = python_command("hoplab.emu.traffic.sender", *arguments)
        self._process = stack.enter_context(
            Popen(command, stdin=PIPE, stdout=PIPE, pass_fds=descriptors, text=True)
        )
        stack.callback(self.stop)
        print(json.dumps([descriptors, writer.addresses]), file=self._process.stdin, flush=True)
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
