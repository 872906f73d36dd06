"""Probes under a user's controller. They are ordinary packets, sent again until it is ready."""

import select
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeAlias

from hoplab.emu.control.loops import Loop
from hoplab.emu.linux.buffers import enlarge_send_buffer
from hoplab.emu.live import Job, LiveLab
from hoplab.emu.probes.exchange import (
    BATCH,
    MAX_RECORDS,
    SPACING_SECONDS,
    Sender,
    TracedProbe,
    add_records,
)
from hoplab.emu.probes.neighbours import MAX_LEARNT, Neighbours
from hoplab.emu.probes.paths import (
    PACKETS,
    LostPair,
    ObservedPath,
    Survivors,
    circled,
    delivering,
)
from hoplab.emu.probes.sockets import host_sockets
from hoplab.emu.probes.taps import HopRecord, Taps

Pair: TypeAlias = tuple[int, int]

# How long a controller may need after the lab's start or a fault.
SETTLE_SECONDS = 5
DISCOVERY_SECONDS = 20  # Ryu gives a silent link up after 15
SPANNING_TREE_SECONDS = 60  # 802.1D's maximum age and two forward delays are 50
STALLED_SECONDS = 2.5  # without a further pair arriving; hosts repeat ARP every second

FIRST_LLDP_SECONDS = 1.0  # for discovery to begin, and for the app to act on its end
SETUP_SECONDS = 0.1  # for a pair's first probe, before the next is sent all the same
ROUND_SECONDS = 0.1
ROUND_SHARE = 0.02  # of the time so far, by which the rounds slow down


@dataclass
class Findings:
    """`probes` has one for each pair; a delivered one keeps only the records of its path.

    `ready_s` is the time until the last pair first arrived.
    """

    probes: list[TracedProbe] = field(default_factory=list)
    paths: list[ObservedPath] = field(default_factory=list)
    lost: list[LostPair] = field(default_factory=list)
    loops: tuple[Loop, ...] = ()
    ready_s: float | None = None


class Prober:
    """Probes among `pairs`. The controller has `wait` seconds from the start or the last fault."""

    def __init__(
        self, job: Job, pairs: Sequence[Pair], wait: float | None, stack: ExitStack
    ) -> None:
        self._job, self._lab, self._pairs, self._wait = job, job.lab, pairs, wait
        self._await_discovery()
        sockets = stack.enter_context(host_sockets(job.lab, {h for pair in pairs for h in pair}))
        for udp in sockets.of.values():
            enlarge_send_buffer(udp)  # or probes that wait for ARP would hold up the others
        self._taps = stack.enter_context(Taps(job.lab, sockets.port))
        self._arp_taps = stack.enter_context(Taps(job.lab, None))
        self._arp: dict[tuple[int, int, int], list[HopRecord]] = {}
        self._probes: list[TracedProbe] = []
        self._sender = Sender(sockets, self._probes, stack.enter_context(select.epoll()))
        self._neighbours = Neighbours(job.lab, sockets, stack) if len(pairs) > MAX_LEARNT else None

    def observe(self, network: Survivors) -> Findings:
        """Get one probe through for each pair, and then follow a second.

        The first may be carried by the controller, so only the second shows that the rules work.
        """
        start_ns, found = time.time_ns(), Findings()
        first = self.until_delivered(self._pairs)
        setups = {pair: probe for pair in first if (probe := first_arrival(first[pair]))}
        second = self.until_delivered(setups)
        self._lab.guard.await_verdict(lambda: self._job.progress("looking for loops"))
        self._sender.await_arrival(SPACING_SECONDS)
        self._read_taps()
        expired = {}
        for pair in sorted(self._pairs):
            attempts = second.get(pair, [])
            probe = first_arrival(attempts) or _last_sent(attempts or first[pair])
            probe.records.sort(key=lambda record: record.time_ns)
            found.probes.append(probe)
            if probe.delivered:
                setup = setups.get(pair, probe)
                probe.lost_attempts = sum(not p.delivered for p in (*first[pair], *attempts))
                found.paths.append(_observed(probe, setup, network))
                found.ready_s = max(found.ready_s or 0, (setup.arrived_ns - start_ns) / 1e9)
                continue
            found.lost.append(self._lost(probe, pair in setups, network))
            cycle, goal = circled(probe.records), found.lost[-1].switch
            if probe.records and goal is not None:
                followed = delivering(probe.records, goal, float("inf"))
                probe.records = followed[: 2 * network.topology.nodes]
            if cycle:
                a, b = (self._lab.addressing.hosts[host].ip for host in pair)
                expired[cycle] = Loop(cycle, f"a packet from {a} to {b}", False, None)
        found.loops = self._lab.guard.loops or tuple(expired.values())
        return found

    def until_delivered(
        self, pairs: Iterable[Pair], hurried: bool = False
    ) -> dict[Pair, list[TracedProbe]]:
        """Each pair's probes, sent in rounds until one arrives or the controller's time is over.

        Unless `hurried`, the first round waits for each probe, so that they travel apart.
        """
        attempts: dict[Pair, list[TracedProbe]] = {pair: [] for pair in pairs}
        waiting, transit = dict(attempts), self._lab.spec.shaping.transit_seconds
        start = advanced = time.monotonic()
        longest = SPACING_SECONDS if hurried else SETUP_SECONDS
        while waiting:
            missing = len(waiting)
            self._round(waiting, longest, len(attempts))
            longest, now = SPACING_SECONDS, time.monotonic()
            until = now + max(0 if hurried else ROUND_SECONDS, ROUND_SHARE * (now - start))
            while waiting and time.monotonic() < until:
                self._sender.await_arrival(SPACING_SECONDS)
                self._settle(waiting, list(waiting))
                time.sleep(SPACING_SECONDS if hurried else ROUND_SECONDS / 10)
            self._settle(waiting, list(waiting))
            self._read_taps()
            if len(waiting) < missing:
                advanced = time.monotonic()
            elif now > max(self._deadline(), advanced + STALLED_SECONDS + 3 * transit):
                break
        return attempts

    def _round(self, waiting: dict[Pair, list[TracedProbe]], longest: float, total: int) -> None:
        timeout = longest
        for pair, own in list(waiting.items()):
            left = max(0, self._deadline() - time.monotonic())
            more = f"; the controller has {left:.0f} s more" if own and left else ""
            self._job.progress(f"probing: {total - len(waiting):,} of {total:,} pairs{more}")
            sequence, probe = len(self._probes), TracedProbe(*pair, 0)
            own.append(probe)
            self._probes.append(probe)
            self._sender.send(sequence)
            self._sender.await_arrival(timeout, sequence)
            timeout = longest if probe.delivered else max(SPACING_SECONDS, timeout / 2)
            self._settle(waiting, [pair])
            if not sequence % (BATCH // 8):  # a flood leaves a record at every switch
                self._read_taps()

    def _settle(self, waiting: dict[Pair, list[TracedProbe]], pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            if first_arrival(waiting[pair]):
                del waiting[pair]
                if self._neighbours:
                    self._neighbours.keep(*pair)

    def _deadline(self) -> float:
        guard, wait = self._lab.guard, self._wait
        if wait is None:
            wait = DISCOVERY_SECONDS if guard.discovered else SETTLE_SECONDS
            wait = SPANNING_TREE_SECONDS if guard.spanning_tree else wait
        return 0 if guard.loops else self._lab.disturbed_at + wait

    def _await_discovery(self) -> None:
        """An app that does not know all links yet would flood a broadcast into a loop."""
        while time.monotonic() < min(_discovered_at(self._lab), self._deadline()):
            self._job.progress("waiting for the controller to discover the links")
            time.sleep(ROUND_SECONDS / 2)

    def _read_taps(self) -> None:
        add_records(self._taps, self._probes)
        for sender, target, record in sorted(self._arp_taps.drain_arp(), key=lambda r: r[2][0]):
            key = record.sequence, sender, target
            if record.previous is None or key not in self._arp:
                self._arp[key] = []
            if len(self._arp[key]) < MAX_RECORDS:
                self._arp[key].append(record)

    def _lost(self, probe: TracedProbe, first_arrived: bool, network: Survivors) -> LostPair:
        a, b = probe.source, probe.destination
        for packet, records, goal in (
            (PACKETS[0], probe.records, b),
            (PACKETS[2], self._arp.get((2, b, a)), a),
            (PACKETS[1], self._arp.get((1, a, b)), b),
        ):
            if records:
                return LostPair(a, b, packet, network.nearest(records, goal), first_arrived)
        return LostPair(a, b, PACKETS[0], None, first_arrived)


def observe(
    job: Job, pairs: Iterable[Sequence[int]], network: Survivors, wait: float | None = None
) -> Findings:
    """What the controller does with packets between these pairs."""
    with ExitStack() as stack:
        return Prober(job, [(a, b) for a, b in pairs], wait, stack).observe(network)


def first_arrival(attempts: Iterable[TracedProbe]) -> TracedProbe | None:
    return next((probe for probe in attempts if probe.delivered), None)


def _last_sent(attempts: Sequence[TracedProbe]) -> TracedProbe:
    """The last probe that left its host, if any did."""
    return next((probe for probe in reversed(attempts) if probe.records), attempts[-1])


def _observed(probe: TracedProbe, setup: TracedProbe, network: Survivors) -> ObservedPath:
    seen, pair = len(probe.records), (probe.source, probe.destination)
    last_switch = network.topology.host(probe.destination).switch
    probe.records = delivering(probe.records, last_switch, probe.arrived_ns)
    stretch, setup_us = network.stretch(*pair, probe.path), (setup.arrived_ns - setup.left_ns) / 1e3
    flooded = stretch is not None and seen > len(probe.records)
    return ObservedPath(*pair, tuple(probe.path), stretch, flooded, round(setup_us, 1))


def _discovered_at(lab: LiveLab) -> float:
    """When the controller can be taken to know the links; never, while LLDP has missed some."""
    heard, dead = dict(lab.guard.discovered), lab.known_faults()
    arcs = [arc for a, b in lab.topology.links if not dead.cuts(a, b) for arc in ((a, b), (b, a))]
    if not heard:
        return lab.guard.started_at + FIRST_LLDP_SECONDS
    return max((heard.get(arc, float("inf")) for arc in arcs), default=0) + FIRST_LLDP_SECONDS
