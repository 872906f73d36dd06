"""Load by probes: taking delivery of them, and sending them on schedule."""

import json
import os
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
from hoplab.emu.linux.receiving import Receiver
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.live import LiveLab
from hoplab.emu.probes.format import PROBE, PROBE_FIELDS
from hoplab.emu.probes.sockets import HostSockets
from hoplab.emu.traffic.observed import Paths
from hoplab.emu.traffic.packets import Packets
from hoplab.emu.traffic.sender import COLUMNS, ProbeWriter

TICK_SECONDS = 0.002
STREAM_TICK_SECONDS = 0.005  # nothing waits for these arrivals, and larger batches cost less
GRACE_SECONDS = 0.5  # for a sender that is behind, before the rest stays unsent
RATE_A_SENDER = 8000  # packets a second; they take up to a third of its core
BURST = 256  # from one socket, before the others have their turn


class Inbox:
    """Takes delivery of probes in every host. Arrival times are the kernel's, so it may be late."""

    def __init__(self, sockets: HostSockets, packets: Packets, stack: ExitStack) -> None:
        self._packets = packets
        self._poller = stack.enter_context(select.epoll())
        self._since = time.time_ns()
        self._receiver = Receiver(PROBE.size)
        self._host_of = np.zeros(1 + max(udp.fileno() for udp in sockets.of.values()), np.int32)
        for host, udp in sockets.of.items():
            self._host_of[udp.fileno()] = host
            self._poller.register(udp, select.EPOLLIN)

    def collect(self, wait: float = 0) -> list[int]:
        """The sequence numbers of the probes that have arrived since the last call."""
        packets, fresh = self._packets, []
        ready = [descriptor for descriptor, _ in self._poller.poll(wait)]
        for got in self._receiver.read(ready, BURST):
            probes = got.data.view(PROBE_FIELDS)[:, 0]
            numbers = probes["sequence"].astype(np.int64)
            ours = (probes["sent_ns"] >= self._since) & (numbers < len(packets))
            ours[ours] = packets.destination[numbers[ours]] == self._host_of[got.descriptor[ours]]
            numbers, first = np.unique(numbers[ours], return_index=True)
            new = packets.arrived_ns[numbers] == 0
            packets.arrived_ns[numbers[new]] = got.time_ns[ours][first[new]]
            packets.duplicates += int(ours.sum() - new.sum())
            fresh += numbers[new].tolist()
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
    """The sender processes, ready to start. They note their times in `packets.sent_ns` as they go.

    The kernel forwards a packet on the core that sent it, so a heavy load takes several senders,
    each with its own hosts.
    """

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
        rate = 1e9 * (len(packets) - 1) / max(1, int(packets.due[-1]))
        count = min(1 + int(rate / RATE_A_SENDER), len(os.sched_getaffinity(0)), packets.hosts)
        self._processes: list[Popen[str]] = []
        for first in range(count):
            arguments = file.name, writer.port, writer.size, stop, first, count
            command = python_command("hoplab.emu.traffic.sender", *arguments)
            process = Popen(command, stdin=PIPE, stdout=PIPE, pass_fds=descriptors, text=True)
            self._processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        self._tell(json.dumps([descriptors, writer.addresses]))
        if not all(process.stdout and process.stdout.readline() for process in self._processes):
            raise MachineError("the sender of the probes did not start")

    def start(self, start_ns: int) -> None:
        """Begin at that time of the monotonic clock."""
        self._tell(str(start_ns))

    def step(self) -> bool:
        """Wait for a tick. False once there is nothing more to send."""
        time.sleep(STREAM_TICK_SECONDS)
        codes = [process.poll() for process in self._processes]
        if code := next(filter(None, codes), None):
            raise MachineError(f"the sender of the probes ended with code {code}")
        return None in codes

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()

    def _tell(self, line: str) -> None:
        for process in self._processes:
            print(line, file=process.stdin, flush=True)
