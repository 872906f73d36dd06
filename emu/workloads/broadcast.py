"""A broadcast as real packets: the switches copy the worms, and the hosts relay."""

import math
import sched
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from hoplab.controller.pinned import PinnedPath
from hoplab.emu.links.settings import Shaping
from hoplab.emu.links.sizes import FRAME_OVERHEAD, HOST_MTU
from hoplab.emu.live import Job
from hoplab.emu.workloads.pinned_sender import Delivery, PinnedSender, pinned_sender
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.topology import Ints

HEADER_BYTES = 20 + 8  # IPv4 and UDP
PACKET_BYTES = HOST_MTU - HEADER_BYTES
MAX_BYTES = 8192  # a send is one burst, and longer ones would overflow the switches' buffers
TIMEOUT = 3.0  # seconds of silence, before the hosts that still wait count as missed
LINGER = 0.25  # seconds of silence after the last host is reached, to count duplicates
POLL_SECONDS = 0.05


@dataclass
class _Duty:
    """A host's sends of one step: their pinned paths, and how long they hold their first links."""

    numbers: list[int] = field(default_factory=list)
    seconds: float = 0.0


def broadcast(job: Job, schedule: Schedule, size: int) -> Arrivals:
    """Send a message of `size` bytes once, and count the copies that reach each host."""
    lab = job.lab
    sends = [send for step in schedule.steps for send in step]
    sizes = [min(PACKET_BYTES, size - at) for at in range(0, size, PACKET_BYTES)]
    waiting = {host for send in sends for host in send.deliver}
    with pinned_sender(job) as sender:
        job.progress(f"installing {len(sends):,} paths")
        numbers = sender.pin([PinnedPath(send.sender, send.path, send.deliver) for send in sends])
        duties = _duties(schedule, numbers, lab.spec.shaping, sizes)
        hosts = _Hosts(sender, duties, sizes, lab.topology.nodes)
        under_way = sender.travel_seconds(size)
        start = time.time_ns()
        hosts.begin(schedule.source)
        heard = time.monotonic()
        while time.monotonic() < heard + under_way + (TIMEOUT if waiting else LINGER):
            job.progress(f"broadcasting: {len(waiting):,} hosts to go")
            for delivery in sender.receive(min(POLL_SECONDS, hosts.send_due())):
                heard = time.monotonic()
                if hosts.take(delivery):
                    waiting.discard(delivery.host)
    copies = hosts.copies()
    times = np.where(copies, (hosts.complete_ns - start) / 1000, math.nan)
    return Arrivals(times, copies, datapath=lab.spec.datapath)


def _duties(
    schedule: Schedule, numbers: range, shaping: Shaping, sizes: list[int]
) -> dict[int, deque[_Duty]]:
    """By host, in the order of the steps."""
    on_wire = sum(size + HEADER_BYTES + FRAME_OVERHEAD for size in sizes)
    number = iter(numbers)
    duties: dict[int, deque[_Duty]] = defaultdict(deque)
    for step in schedule.steps:
        of_host: dict[int, _Duty] = defaultdict(_Duty)
        for send in step:
            duty = of_host[send.path[0]]
            duty.numbers.append(next(number))
            duty.seconds = max(duty.seconds, shaping.of(*send.path[:2]).frame_seconds(on_wire))
        for host, duty in of_host.items():
            duties[host].append(duty)
    return duties


class _Hosts:
    """What each host has received, and what it has yet to send."""

    def __init__(
        self, sender: PinnedSender, duties: dict[int, deque[_Duty]], sizes: list[int], nodes: int
    ) -> None:
        self._sender = sender
        self._duties = duties
        self._sizes = sizes
        self._counts = [[0] * len(sizes) for _ in range(nodes)]
        self._later = sched.scheduler(delayfunc=lambda _: None)
        self.complete_ns = np.zeros(nodes, np.int64)

    def begin(self, host: int) -> None:
        """Start the relaying of a host that now holds the message."""
        self._send(self._duties.pop(host, deque()))

    def _send(self, duties: deque[_Duty]) -> None:
        """A probe's sequence number is its place in the message."""
        while duties:
            duty = duties.popleft()
            for number in duty.numbers:
                for part, size in enumerate(self._sizes):
                    self._sender.send(number, part, size)
            if duty.seconds:
                self._later.enter(duty.seconds, 0, self._send, (duties,))
                return

    def send_due(self) -> float:
        """Start the steps whose hosts have become free. Returns the seconds until the next."""
        seconds = self._later.run(blocking=False)
        return math.inf if seconds is None else seconds

    def take(self, delivery: Delivery) -> bool:
        """Whether this packet completes the host's first copy, which it then relays."""
        counts = self._counts[delivery.host]
        if delivery.sequence >= len(counts):
            return False
        counts[delivery.sequence] += 1
        if counts[delivery.sequence] > 1 or not all(counts):
            return False
        self.begin(delivery.host)
        self.complete_ns[delivery.host] = delivery.time_ns
        return True

    def copies(self) -> Ints:
        """Without every packet a host has no copy; with any packet twice, it has two."""
        return np.array([max(counts) if all(counts) else 0 for counts in self._counts])
