"""An embedded guest as real packets: its neighbours exchange probes, and outlive a host."""

import math
import time
from bisect import insort
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from itertools import cycle, pairwise
from statistics import fmean
from typing import NamedTuple

from hoplab.common.record import Record
from hoplab.controller.pinned import PinnedPath
from hoplab.emu.live import Job
from hoplab.emu.operations import faults
from hoplab.emu.probes.exchange import (
    BATCH,
    LAST_WAIT_SECONDS,
    PROBE_FRAME_BYTES,
    TIMEOUT_SECONDS,
    TracedProbe,
)
from hoplab.emu.probes.results import Latency
from hoplab.emu.probes.taps import Taps
from hoplab.emu.spec import Datapath
from hoplab.emu.workloads.pinned_sender import Delivery, PinnedSender, pinned_sender
from hoplab.topo.embedding.place import reembed
from hoplab.topo.embedding.result import Embedding
from hoplab.topo.faults import Faults

PROBES = 200  # in a phase, rounded up to whole rounds
MIN_ROUNDS = 3
RECOVERY_GAP_SECONDS = 0.002  # between probes, which leaves the recovery its share of the CPU


@dataclass(frozen=True)
class NeighborExchange(Record):
    """Probes in both directions of every guest link, all on one embedding.

    `paths[i]` is where the first probe on guest link i was seen.
    """

    sent: int
    delivered: int
    duplicates: int
    paths_as_planned: int
    mean_hops: float | None
    latency_us: Latency
    paths: tuple[tuple[int, ...], ...]

    @property
    def passed(self) -> bool:
        """Whether every probe arrived, once, by its embedded path."""
        return self.sent == self.delivered == self.paths_as_planned and not self.duplicates


@dataclass(frozen=True)
class Recovery(Record):
    """From the kill, one step after another, until every guest link has carried probes again.

    `total_ms` is None if that never happened. `sent` and `lost` count the probes that followed
    the old embedding meanwhile.
    """

    detect_ms: float
    reembed_ms: float
    install_ms: float
    total_ms: float | None
    sent: int
    lost: int


@dataclass(frozen=True)
class Emulation(Record):
    """`embedding` is the one after the kill. If it is not placed, there is no `after`."""

    datapath: Datapath
    before: NeighborExchange
    killed: int | None = None
    embedding: Embedding | None = None
    recovery: Recovery | None = None
    after: NeighborExchange | None = None

    @property
    def passed(self) -> bool:
        """Whether the guest worked, before and after any kill."""
        survived = self.killed is None or (self.after is not None and self.after.passed)
        return self.before.passed and survived


class _Channel(NamedTuple):
    """One direction of a guest link, and the number of its pinned path."""

    number: int
    pinned: PinnedPath


def emulate(job: Job, embedding: Embedding, victim: int | None, seed: int) -> Emulation:
    """Exchange probes, kill the host `victim`, move its role, go on, and restore the host."""
    datapath = job.lab.spec.datapath
    with ExitStack() as stack:
        sender = stack.enter_context(pinned_sender(job))
        guest = _Guest(job, sender, stack.enter_context(Taps(job.lab, sender.port)))
        channels = _pin(sender, embedding)
        before = _summary(channels, guest.exchange(channels))
        if victim is None:
            return Emulation(datapath, before)

        dead = Faults(hosts=frozenset([victim]))
        import_module("scipy.sparse.csgraph")  # now, or the recovery would be charged for it
        stack.callback(faults.restore, Job(job.lab, lambda _: None), dead)
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(_move, job, sender, embedding, dead, seed)
            meanwhile = []
            for channel in cycle(channels):
                if future.done():
                    break
                meanwhile.append(guest.send(channel, "replacing the killed host", timeout=0))
                time.sleep(RECOVERY_GAP_SECONDS)
        moved, channels, clock = future.result()
        if not moved.placed:
            return Emulation(datapath, before, victim, moved)
        traces = guest.exchange(channels)
    recovery = _recovery(clock, _working_since(traces, len(channels)), meanwhile)
    return Emulation(datapath, before, victim, moved, recovery, _summary(channels, traces))


def _pin(sender: PinnedSender, embedding: Embedding) -> list[_Channel]:
    """Each guest link forwards, and then backwards."""
    paths: list[PinnedPath] = []
    for (a, b), path in zip(embedding.guest_links, embedding.paths, strict=True):
        near, far = embedding.mapping[a], embedding.mapping[b]
        paths += PinnedPath(near, path, (far,)), PinnedPath(far, path[::-1], (near,))
    return list(map(_Channel, sender.pin(paths), paths))


def _move(
    job: Job, sender: PinnedSender, embedding: Embedding, dead: Faults, seed: int
) -> tuple[Embedding, list[_Channel], list[int]]:
    """Also returns the times of the kill and of the end of each step."""
    clock = [time.time_ns()]
    faults.inject(job, dead)
    clock.append(time.time_ns())
    moved = reembed(embedding, dead, seed)
    clock.append(time.time_ns())
    channels = _pin(sender, moved)
    return moved, channels, [*clock, time.time_ns()]


class _Guest:
    """Sends the guest's probes one at a time, so that none waits for another, and follows them."""

    def __init__(self, job: Job, sender: PinnedSender, taps: Taps) -> None:
        self._job = job
        self._sender = sender
        self._taps = taps
        self._traces: list[TracedProbe] = []
        links = job.lab.spec.shaping.every
        self._pause = max((link.frame_seconds(PROBE_FRAME_BYTES) for link in links), default=0)

    def exchange(self, channels: list[_Channel]) -> list[TracedProbe]:
        """Some rounds, each with a probe on every channel."""
        rounds = max(MIN_ROUNDS, math.ceil(PROBES / len(channels)))
        traces = [self.send(channel, "exchanging probes") for channel in channels * rounds]
        self._await(traces, LAST_WAIT_SECONDS + self._sender.travel_seconds())
        self._read_taps()
        return traces

    def send(self, channel: _Channel, doing: str, timeout: float = TIMEOUT_SECONDS) -> TracedProbe:
        sequence, pinned = len(self._traces), channel.pinned
        trace = TracedProbe(pinned.sender, pinned.deliver[0], 0)
        self._job.progress(f"{doing}: {sequence:,} sent")
        if sequence % BATCH == 0:
            self._read_taps()
        self._traces.append(trace)
        if self._job.lab.spec.shaping.of_host(pinned.sender):
            trace.sent_ns = time.time_ns()
        self._sender.send(channel.number, sequence)
        self._await([trace], timeout)
        time.sleep(self._pause)  # or probes would queue at a slow link
        return trace

    def _await(self, traces: list[TracedProbe], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for awaited in traces:
            while not awaited.delivered:
                for delivery in self._sender.receive(deadline - time.monotonic()):
                    self._take(delivery)
                if time.monotonic() > deadline:
                    return

    def _take(self, delivery: Delivery) -> None:
        host, sequence, time_ns, _ = delivery
        if sequence < len(self._traces) and self._traces[sequence].destination == host:
            trace = self._traces[sequence]
            trace.copies += 1
            trace.arrived_ns = trace.arrived_ns or time_ns

    def _read_taps(self) -> None:
        for record in self._taps.drain():
            if record.sequence < len(self._traces):
                insort(self._traces[record.sequence].records, record)


def _summary(channels: Sequence[_Channel], traces: Sequence[TracedProbe]) -> NeighborExchange:
    delivered = [(t, c) for t, c in zip(traces, cycle(channels), strict=False) if t.delivered]
    hops = [len(trace.path) - 1 for trace, _ in delivered]
    return NeighborExchange(
        sent=len(traces),
        delivered=len(delivered),
        duplicates=sum(trace.copies - 1 for trace, _ in delivered),
        paths_as_planned=sum(tuple(t.path) == channel.pinned.path for t, channel in delivered),
        mean_hops=fmean(hops) if hops else None,
        latency_us=Latency.of([us for t in traces if (us := t.latency_us) is not None]),
        paths=tuple(tuple(trace.path) for trace in traces[: len(channels) : 2]),
    )


def _working_since(traces: Sequence[TracedProbe], channels: int) -> int | None:
    """When the last channel made its first delivery."""
    firsts = [
        min((t.arrived_ns for t in traces[channel::channels] if t.delivered), default=0)
        for channel in range(channels)
    ]
    return max(firsts) if firsts and all(firsts) else None


def _recovery(clock: list[int], working_ns: int | None, meanwhile: list[TracedProbe]) -> Recovery:
    detect, embed, install = (round((b - a) / 1e6, 1) for a, b in pairwise(clock))
    total = None if working_ns is None else round((working_ns - clock[0]) / 1e6, 1)
    lost = sum(not trace.delivered for trace in meanwhile)
    return Recovery(detect, embed, install, total, len(meanwhile), lost)
