"""Load by parallel TCP flows, one for each pair of hosts."""

import math
import select
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from hoplab.common.errors import InputError, NetworkError
from hoplab.emu.congestion import congestion_in
from hoplab.emu.links.sizes import TCP_HEADERS
from hoplab.emu.linux.syscalls import TCP_NOTSENT_LOWAT
from hoplab.emu.live import Job, LiveLab
from hoplab.emu.traffic.options import TrafficOptions
from hoplab.emu.traffic.packets import Packets
from hoplab.emu.traffic.results import TcpFlow
from hoplab.emu.traffic.udp import TICK_SECONDS
from hoplab.topo.analysis.pattern import Flows

MAX_FLOWS = 5000
CONNECTING_AT_ONCE = 16  # so that no queue drops the handshakes
STALL_SECONDS = 30
UNSENT_BYTES = 16_384  # that a socket may hold, so that thousands of flows need little memory

_CHUNK = memoryview(bytes(1 << 16))
_TCP_INFO = struct.Struct("68xI28xI52xI")  # tcpi_rtt, tcpi_total_retrans and tcpi_data_segs_out
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


_segmenting = threading.Lock()
_runs: set[object] = set()


@contextmanager
def _single_segments(lab: LiveLab) -> Iterator[None]:
    """Meanwhile hosts send no bundles of segments, which a link would count as one packet."""
    run = object()

    def change(membership: Callable[[object], None]) -> None:
        with _segmenting:
            membership(run)
            for namespace, host in zip(lab.wiring.hosts, lab.addressing.hosts, strict=True):
                namespace.set_offloading(host.interface, not _runs and lab.spec.offloading)

    try:
        change(_runs.add)
        yield
    finally:
        change(_runs.discard)


@dataclass(slots=True)
class _Connection:
    source: int
    destination: int
    socket: socket.socket
    owed: float = 0  # bytes still to be written
    received: int = 0
    last_arrival: float = 0
    rtt_us: int = 0
    retransmits: int = 0


class TcpFlows:
    """Drives `work`: each of its packets is a segment's worth of data. Without, flows are greedy.

    `arrivals` are the times at which data was read, in seconds from the start, with its amount.
    """

    def __init__(
        self, job: Job, stack: ExitStack, port: int, options: TrafficOptions, work: Packets | None
    ) -> None:
        self.congestion = congestion_in(job.lab.wiring.hosts[0], options.congestion)
        stack.enter_context(_single_segments(job.lab))
        self._job = job
        self._stack = stack
        self._port = port
        self._segment = options.size - TCP_HEADERS
        self._work = work
        self._pairs = work.pair if work else np.zeros(0, np.int32)
        self._issued = self._received = self._start = 0
        self._poller = stack.enter_context(select.epoll())
        self._flows: dict[int, _Connection] = {}  # by pair
        self._senders: dict[int, _Connection] = {}  # by descriptor, like the next
        self._receivers: dict[int, tuple[socket.socket, _Connection]] = {}
        self._scratch = bytearray(1 << 18)
        self._timeout = STALL_SECONDS + 4 * job.lab.spec.shaping.transit_seconds
        self.arrivals: list[tuple[float, int]] = []

    def connect(self, flows: Flows) -> None:
        """Open a flow for each pair that has traffic."""
        if len(flows.weight) > MAX_FLOWS:
            raise InputError(
                f"the pattern has {len(flows.weight):,} pairs, and TCP takes {MAX_FLOWS:,} at "
                "most: use probes, or a pattern such as 'permutation'"
            )
        pairs = np.column_stack(flows[:2]).tolist()
        listeners, hosts = {}, self._job.lab.topology.endpoints
        host_at = {host.ip: number for number, host in enumerate(self._job.lab.addressing.hosts)}
        for host in {destination for _, destination in pairs}:
            listener = self._socket(host)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(("", self._port))
            listener.listen(hosts)
            listeners[listener.fileno()] = listener, host
            self._poller.register(listener, select.EPOLLIN)
        deadline = time.monotonic() + self._timeout
        while (connected := len(self._receivers)) < len(pairs):
            self._job.progress(f"connecting: {connected:,} of {len(pairs):,} flows")
            for source, destination in pairs[len(self._flows) : connected + CONNECTING_AT_ONCE]:
                self._flows[source * hosts + destination] = self._open(source, destination)
            for descriptor, _ in self._poller.poll(0.1):
                listener, destination = listeners[descriptor]
                with suppress(BlockingIOError):
                    receiver, (address, _) = listener.accept()
                    self._receive(receiver, self._flows[host_at[address] * hosts + destination])
                deadline = time.monotonic() + self._timeout
            if time.monotonic() > deadline:
                raise NetworkError(
                    f"only {connected:,} of {len(pairs):,} TCP flows connected: "
                    "see what `hoplab probe` loses"
                )
        for descriptor in listeners:
            self._poller.unregister(descriptor)

    def start(self, start_ns: int) -> None:
        self._start = start_ns
        for flow in self._flows.values():
            flow.owed = 0 if self._work else math.inf
            self._senders[flow.socket.fileno()] = flow
            self._poller.register(flow.socket, 0 if self._work else select.EPOLLOUT)

    def step(self) -> bool:
        self._issue()
        before = self._received
        for descriptor, _ in self._poller.poll(TICK_SECONDS, 256):
            try:
                if descriptor in self._senders:
                    self._write(self._senders[descriptor])
                else:
                    self._read(*self._receivers[descriptor])
            except BlockingIOError:
                continue
            except OSError:  # a fault has ended the flow
                self._poller.unregister(descriptor)
                self._senders.pop(descriptor, None)
        now = (time.monotonic_ns() - self._start) / 1e9
        if self._received > before:
            self.arrivals.append((now, self._received - before))
        if not self._work or self._issued < len(self._work):
            return True
        quiet = now - (self.arrivals[-1][0] if self.arrivals else 0)
        return not self.complete and quiet < self._timeout

    @property
    def complete(self) -> bool:
        """Whether all the work has been received."""
        return self._work is not None and self._received == len(self._work) * self._segment

    def stop(self) -> Flows:
        """End all flows. Returns the data segments that each pair sent, repeated ones included."""
        rows = []
        for flow in self._flows.values():
            info = flow.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            flow.socket.close()
            flow.rtt_us, flow.retransmits, sent = _TCP_INFO.unpack(info)
            rows.append((flow.source, flow.destination, sent))
        source, destination, segments = np.array(rows).T
        return Flows(source, destination, segments.astype(np.float64))

    def results(self, seconds: float | None) -> tuple[TcpFlow, ...]:
        """What each flow received in `seconds`; without, in the time that it took itself."""
        return tuple(
            TcpFlow(
                flow.source,
                flow.destination,
                flow.received and round(8e-6 * flow.received / (seconds or flow.last_arrival), 4),
                flow.retransmits,
                flow.rtt_us / 1000,
            )
            for flow in self._flows.values()
        )

    def _socket(self, host: int) -> socket.socket:
        with self._job.lab.wiring.hosts[host].entered():
            tcp = self._stack.enter_context(socket.socket())
        tcp.setblocking(False)
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        return tcp

    def _open(self, source: int, destination: int) -> _Connection:
        tcp = self._socket(source)
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, self.congestion.encode())
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tcp.setsockopt(socket.IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES)
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, self._segment + TCP_HEADERS - 40)
        tcp.connect_ex((self._job.lab.addressing.hosts[destination].ip, self._port))
        return _Connection(source, destination, tcp)

    def _receive(self, receiver: socket.socket, flow: _Connection) -> None:
        self._stack.enter_context(receiver).setblocking(False)
        self._receivers[receiver.fileno()] = receiver, flow
        self._poller.register(receiver, select.EPOLLIN)

    def _issue(self) -> None:
        if not self._work:
            return
        due = int(np.searchsorted(self._work.due, time.monotonic_ns() - self._start, "right"))
        pairs, counts = np.unique(self._pairs[self._issued : due], return_counts=True)
        self._issued = due
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            flow = self._flows[pair]
            if not flow.owed and flow.socket.fileno() in self._senders:
                self._poller.modify(flow.socket, select.EPOLLOUT)
            flow.owed += count * self._segment

    def _write(self, flow: _Connection) -> None:
        whole_segments = len(_CHUNK) - len(_CHUNK) % self._segment
        flow.owed -= flow.socket.send(_CHUNK[: int(min(flow.owed, whole_segments))])
        if not flow.owed:
            self._poller.modify(flow.socket, 0)

    def _read(self, receiver: socket.socket, flow: _Connection) -> None:
        if not (count := receiver.recv_into(self._scratch)):
            raise ConnectionError
        self._received += count
        flow.received += count
        flow.last_arrival = (time.monotonic_ns() - self._start) / 1e9
