"""Sends probes along pinned paths, and takes delivery of them at every host."""

import select
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from hoplab.controller.pinned import PinnedPath
from hoplab.emu.links.sizes import HOST_MTU
from hoplab.emu.linux.frames import kernel_time
from hoplab.emu.live import Job
from hoplab.emu.probes.exchange import PROBE_FRAME_BYTES
from hoplab.emu.probes.format import PROBE
from hoplab.emu.probes.sockets import HostSockets, host_sockets

_HEADERS = PROBE_FRAME_BYTES - PROBE.size


class Delivery(NamedTuple):
    """A probe reaching `host`, at the kernel's time. `body` is what follows its header."""

    host: int
    sequence: int
    time_ns: int
    body: bytes


class PinnedSender:
    """Holds a socket in every host, so that a copy is seen wherever it goes."""

    def __init__(self, job: Job, sockets: HostSockets, poller: select.epoll) -> None:
        self.port = sockets.port
        self._job = job
        self._since = time.time_ns()
        self._sockets = sockets.of
        self._poller = poller
        self._paths: list[PinnedPath] = []
        self._host_of = {udp.fileno(): host for host, udp in sockets.of.items()}
        for descriptor in self._host_of:
            poller.register(descriptor, select.EPOLLIN)

    def pin(self, paths: Sequence[PinnedPath]) -> range:
        """Add paths to those that the switches hold, and return their numbers."""
        first = len(self._paths)
        self._paths += paths
        self._job.lab.control.pin(self._paths)
        return range(first, len(self._paths))

    def send(self, number: int, sequence: int, body: bytes = b"") -> None:
        """Send a probe with this `body` along path `number`."""
        pinned, address = self._paths[number], self._job.lab.addressing.pinned_ip(number)
        header = PROBE.pack(pinned.sender, pinned.deliver[-1], 0, sequence, time.time_ns())
        with suppress(OSError):  # the host's interface is down, so the probe is lost
            self._sockets[pinned.sender].sendto(header + body, (address, self.port))

    def travel_seconds(self, size: int = PROBE.size) -> float:
        """The longest that the links' delays and rates keep `size` bytes on any of the paths."""
        between = self._job.lab.spec.shaping.between
        paths = (between(each.sender, each.path, each.deliver[-1]) for each in self._paths)
        times = (sum(k.delay + k.frame_seconds(size + _HEADERS) for k in path) for path in paths)
        return max(times, default=0.0)

    def receive(self, seconds: float) -> Iterator[Delivery]:
        """The next deliveries, or none if `seconds` pass without one."""
        for descriptor, _ in self._poller.poll(max(0.0, seconds)):
            host = self._host_of[descriptor]
            with suppress(BlockingIOError):  # the kernel discarded it for a bad checksum
                payload, ancillary, _, _ = self._sockets[host].recvmsg(HOST_MTU, 64)
                if len(payload) >= PROBE.size:
                    *_, sequence, sent = PROBE.unpack_from(payload)
                    if sent >= self._since:  # or it is a straggler of an earlier job
                        yield Delivery(
                            host, sequence, kernel_time(ancillary), payload[PROBE.size :]
                        )


@contextmanager
def pinned_sender(job: Job) -> Iterator[PinnedSender]:
    """Waits for its turn at the lab's pinned paths, and removes its own afterwards."""
    lab = job.lab
    while not lab.pinning.acquire(timeout=0.1):
        job.progress("waiting for another workload in this lab")
    with ExitStack() as stack:
        stack.callback(lab.pinning.release)
        stack.callback(lab.control.pin, ())
        lab.switches.flush_caches()  # they hold an earlier job's addresses as ones to drop
        sockets = stack.enter_context(host_sockets(lab, range(lab.topology.endpoints)))
        yield PinnedSender(job, sockets, stack.enter_context(select.epoll()))
