"""A workload as real packets on pinned paths. One process acts for all the hosts.

It sees every arrival, so it needs no acknowledgements. It feeds each shaped link at that link's
rate, which keeps queues from overflowing, and the messages that share a link take turns.
"""

import math
import sched
import time
from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hoplab.controller.pinned import PinnedPath
from hoplab.emu.links.settings import LinkSettings
from hoplab.emu.links.sizes import FRAME_OVERHEAD, HOST_MTU, UDP_HEADERS
from hoplab.emu.live import Job
from hoplab.emu.probes.format import PROBE
from hoplab.emu.workloads.pinned_sender import Delivery, PinnedSender, pinned_sender
from hoplab.topo.workload.buffers import Buffers
from hoplab.topo.workload.messages import Timeline, Workload

PACKET_BYTES = HOST_MTU - UDP_HEADERS
MAX_LEAD = 8  # packets that may wait for a shaped link; never more than half of its queue
WINDOW = 12  # packets under way on a link beyond those, should the switches fall behind
TIMEOUT = 3.0  # seconds beyond its time on links, before a packet counts as lost
RESEND_TIMEOUT = 0.5  # the same, for one that will be sent again
MAX_TRIES = 16
LINGER = 0.25  # seconds of silence at the end, to count duplicates
POLL_SECONDS = 0.05


class Observed(NamedTuple):
    """The times in microseconds, the complete `copies` that each host got, and packets `resent`.

    `correct` tells whether the hosts' buffers, if there are any, ended with the right bytes.
    """

    timeline: Timeline
    copies: Counter[int]
    resent: int
    correct: bool
    datapath: str


@dataclass
class _Link:
    """One direction of a link, which will have sent all that it was given at `free_at`."""

    settings: LinkSettings
    window: float = WINDOW
    under_way: int = 0
    free_at: float = 0.0

    @property
    def open_at(self) -> float:
        """When it can take another packet; never, until one arrives, if its window is full."""
        lead = min((self.settings.queue or 0) // 2, MAX_LEAD) * self.settings.frame_seconds()
        return self.free_at - lead if self.under_way < self.window else math.inf


@dataclass
class _Message:
    """`counts` has, by host, how often each of its packets arrived."""

    index: int
    path: int
    receivers: tuple[int, ...]
    links: list[_Link]
    sequences: range
    data: bytes = b""
    unsent: deque[int] = field(default_factory=deque)
    counts: defaultdict[int, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    bodies: dict[int, bytes] = field(default_factory=dict)


def run_workload(job: Job, workload: Workload, buffers: Buffers | None = None) -> Observed:
    """Run the workload once. Without `buffers` a packet's header counts towards its message's size.

    With them the messages carry their bytes, and lost packets are sent again.
    """
    with pinned_sender(job) as sender:
        run = _Run(job, sender, workload, buffers)
        run.start()
        heard = time.monotonic()
        while run.busy or time.monotonic() < heard + LINGER:
            job.progress(f"{np.isnan(run.timeline.arrived).sum():,} messages to go")
            for delivery in sender.receive(min(POLL_SECONDS, run.send_due())):
                heard = time.monotonic()
                run.take(delivery)
    resent = run.tries.total() - len(run.tries)
    correct = buffers is None or buffers.correct()
    return Observed(run.timeline, run.copies(), resent, correct, job.lab.spec.datapath)


class _Run:
    def __init__(
        self, job: Job, sender: PinnedSender, workload: Workload, buffers: Buffers | None
    ) -> None:
        self._sender, self._workload, self._buffers = sender, workload, buffers
        self._room = PACKET_BYTES - (PROBE.size if buffers else 0)
        self._shaping = job.lab.spec.shaping
        self._links: dict[Hashable, _Link] = {}
        routes = [
            PinnedPath(source, workload.paths.row(index), workload.receivers.row(index))
            for index, source in enumerate(workload.source.tolist())
        ]
        distinct = [*dict.fromkeys(routes)]
        job.progress(f"installing {len(distinct):,} paths")
        number = dict(zip(distinct, sender.pin(distinct), strict=True))
        packets = np.maximum(1, -(-workload.size // self._room))
        spans = pairwise([0, *packets.cumsum().tolist()])
        self._messages = [
            _Message(index, number[route], route.deliver, self._links_of(route), range(*span))
            for index, (route, span) in enumerate(zip(routes, spans, strict=True))
        ]
        self._of_sequence = [each for each in self._messages for _ in each.sequences]
        travel = sender.travel_seconds(PACKET_BYTES)
        self._timeout = (1 + MAX_LEAD) * travel + (RESEND_TIMEOUT if buffers else TIMEOUT)
        for link in self._links.values():
            if frame := link.settings.frame_seconds():
                link.window += MAX_LEAD + travel / frame
        self._waits = workload.waits
        self._sending: deque[_Message] = deque()
        self._deadlines: dict[int, float] = {}  # of the packets under way, soonest first
        self._later = sched.scheduler(delayfunc=lambda _: None)
        self._start_ns = 0
        self.tries: Counter[int] = Counter()
        self.timeline = Timeline.blank(workload)

    def _links_of(self, route: PinnedPath) -> list[_Link]:
        settings: dict[Hashable, LinkSettings] = {route.sender: self._shaping.of_host(route.sender)}
        settings |= {hop: self._shaping.of(*hop) for hop in pairwise(route.path)}
        settings |= {~host: self._shaping.of_host(host) for host in route.deliver}
        # An unshaped host's link would only cap what all its switch's links carry together.
        kept = [key for key in settings if settings[key] or isinstance(key, tuple)] or settings
        return [self._links.setdefault(key, _Link(settings[key])) for key in kept]

    @property
    def busy(self) -> bool:
        return bool(self._sending or self._deadlines or not self._later.empty())

    def start(self) -> None:
        self._start_ns = time.time_ns()
        for batch in np.flatnonzero(self._waits == 0).tolist():
            self._begin(batch)

    def _begin(self, batch: int) -> None:
        for index in self._workload.batches.row(batch):
            message = self._messages[index]
            message.data = self._buffers.read(index) if self._buffers else b""
            message.unsent += message.sequences
            self.timeline.began[index] = (time.time_ns() - self._start_ns) / 1000
            self._sending.append(message)

    def _happen(self, event: int) -> None:
        for batch in self._workload.waiters.row(event):
            self._waits[batch] -= 1
            if not self._waits[batch]:
                self._begin(batch)

    def send_due(self) -> float:
        """Send all that the links can take. Returns the seconds until there may be more."""
        self._later.run(blocking=False)
        now = time.monotonic()
        while self._deadlines and self._deadlines[lost := next(iter(self._deadlines))] < now:
            message = self._landed(lost)
            if self._buffers and self.tries[lost] < MAX_TRIES:
                if not message.unsent:
                    self._sending.append(message)
                message.unsent.appendleft(lost)
        held, soonest = deque[_Message](), math.inf
        while self._sending:  # a message that sends goes behind all those that are held up
            message = self._sending.popleft()
            if (open_at := max(link.open_at for link in message.links)) > now:
                held.append(message)
                soonest = min(soonest, open_at)
                continue
            self._send(message, now)
            if message.unsent:
                self._sending.append(message)
        self._sending = held
        return min([soonest, *(event.time for event in self._later.queue[:1])]) - time.monotonic()

    def _send(self, message: _Message, now: float) -> None:
        sequence = message.unsent.popleft()
        at = (sequence - message.sequences.start) * self._room
        size = min(self._room, int(self._workload.size[message.index]) - at)
        body = message.data[at : at + size] if self._buffers else bytes(max(0, size - PROBE.size))
        self._sender.send(message.path, sequence, body)
        self._deadlines[sequence] = now + self._timeout
        self.tries[sequence] += 1
        frame = PROBE.size + len(body) + UDP_HEADERS + FRAME_OVERHEAD
        for link in message.links:
            link.under_way += 1
            link.free_at = max(now, link.free_at) + link.settings.frame_seconds(frame)
        if sequence == message.sequences[-1] and self.tries[sequence] == 1:
            left = len(self.timeline.arrived) + message.index
            gone = max(link.free_at for link in message.links)
            self._later.enterabs(gone, 0, self._happen, (left,))

    def _landed(self, sequence: int) -> _Message:
        """The packet is no longer under way."""
        del self._deadlines[sequence]
        for link in self._of_sequence[sequence].links:
            link.under_way -= 1
        return self._of_sequence[sequence]

    def take(self, delivery: Delivery) -> None:
        """Count a packet. If it completes a copy, store that and start what waited for it."""
        host, sequence = delivery.host, delivery.sequence
        if sequence >= len(self._of_sequence):
            return
        message = self._of_sequence[sequence]
        if host == message.receivers[-1] and sequence in self._deadlines:
            self._landed(sequence)
        counts = message.counts[host]
        counts[sequence] += 1
        if counts[sequence] > 1 or host not in message.receivers:
            return
        message.bodies[sequence] = delivery.body
        if len(counts) == len(message.sequences):
            if self._buffers:
                data = b"".join(map(message.bodies.pop, message.sequences))
                self._buffers.write(message.index, host, data)
            copy = self._workload.receivers.first[message.index] + message.receivers.index(host)
            self.timeline.arrived[copy] = (delivery.time_ns - self._start_ns) / 1000
            self._happen(copy)

    def copies(self) -> Counter[int]:
        """A host that lacks a packet has no copy of its message, and with one twice it has two."""
        copies: Counter[int] = Counter()
        for message in self._messages:
            for host, counts in message.counts.items():
                copies[host] += max(counts.values()) * (len(counts) == len(message.sequences))
        return copies
