"""What a packet's hop records show when no table says where it should have gone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from hoplab.common.record import Record
from hoplab.controller.notation import switch_text
from hoplab.emu.control.loops import from_lowest
from hoplab.emu.probes.taps import HopRecord
from hoplab.topo.distances import distances
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Topology, components

PACKETS = ("probe", "ARP request", "ARP reply")  # ARP's by the number of their operation
MAX_SHUFFLED = 1 << 22  # pairs; of more, a sample is drawn without numbering them all
SEARCH_BLOCK, KEPT_SEARCHES = 16, 128  # switches whose distances are found together, and blocks


@dataclass(frozen=True)
class ObservedPath(Record):
    """The switches that a pair's probe crossed, once an earlier one had set the path up.

    That earlier one took `setup_us`, ARP included. A `flooded` probe reached other switches too.
    `stretch` is None if the controller carried the probe past some switches.
    """

    source: int
    destination: int
    path: tuple[int, ...]
    stretch: float | None
    flooded: bool
    setup_us: float


@dataclass(frozen=True)
class LostPair(Record):
    """Where a pair's `packet` was last seen: its probe, or the ARP request or reply before it.

    Of a flooded packet, it is the copy that came closest. `switch` is None if nothing left the
    host. `first_arrived` says that an earlier probe got through.
    """

    source: int
    destination: int
    packet: str
    switch: int | None
    first_arrived: bool

    def text(self, topology: Topology) -> str:
        if self.switch is None:
            return "nothing left the host"
        place = f"the {self.packet} was last seen at {switch_text(topology, self.switch)}"
        return place + ", though an earlier probe arrived" * self.first_arrived


class Survivors:
    """The network without its dead parts. Nothing in it grows with the square of the hosts."""

    def __init__(self, topology: Topology, faults: Faults) -> None:
        self.topology, self.faults = topology, faults
        self._adjacency = faults.adjacency(topology)
        self._switch_of: list[int] = topology.switch_of.tolist()
        parts = components(self._adjacency)[topology.switch_of]
        self._part = np.where(faults.live_hosts(topology), parts, -1)  # of each host; -1 if dead
        self._live = np.flatnonzero(self._part >= 0)
        # The live hosts, part by part; and for each host, where its part begins there, its own
        # place in the part, and how many others the part has.
        self._grouped = self._live[np.argsort(self._part[self._live], kind="stable")]
        in_order = self._part[self._grouped]
        self._first = in_order.searchsorted(self._part)
        self._place = np.zeros_like(self._first)
        self._place[self._grouped] = np.arange(len(in_order)) - self._first[self._grouped]
        self._others = (in_order.searchsorted(self._part, "right") - self._first - 1).clip(min=0)
        self._hops = lru_cache(KEPT_SEARCHES)(self._search)

    def joins(self, a: int, b: int) -> bool:
        """Whether these are two different live hosts that a path joins."""
        return a != b and bool(self._part[a] == self._part[b] >= 0)

    @property
    def pair_count(self) -> int:
        """The number of ordered pairs that `joins`."""
        return int(self._others.sum())

    def pairs(self, sample: int | None, seed: int) -> list[list[int]]:
        """Those pairs in a seeded random order, or the first `sample` of them."""
        rng, count = np.random.default_rng(seed), self.pair_count
        if count <= MAX_SHUFFLED:
            numbers = rng.permutation(count)[:sample]
        else:
            numbers = rng.choice(count, min(count, sample or count), replace=False)
        ends = self._others.cumsum()
        source = ends.searchsorted(numbers, "right")
        place = numbers - (ends - self._others)[source]
        destination = self._grouped[self._first[source] + place + (place >= self._place[source])]
        pairs: list[list[int]] = np.column_stack((source, destination)).tolist()
        return pairs

    def ring(self) -> list[tuple[int, int]]:
        """Each host with the next one that it is joined to; the last with the first."""
        hosts = np.flatnonzero(self._others)
        place = (self._place[hosts] + 1) % (self._others[hosts] + 1)
        following = self._grouped[self._first[hosts] + place]
        return list(zip(hosts.tolist(), following.tolist(), strict=True))

    def unreachable_pairs(self) -> tuple[tuple[int, int], ...]:
        """The ordered pairs of live hosts that no path joins."""
        live, part = self._live, self._part
        apart = live[self._others[live] < len(live) - 1].tolist()
        return tuple((a, b) for a in apart for b in live[part[live] != part[a]].tolist())

    def fewest_hops(self, switch: int, host: int) -> int:
        """From a switch to a host's, or -1. In a large lab, ask in the order of hosts' switches."""
        block, row = divmod(self._switch_of[host], SEARCH_BLOCK)
        return int(self._hops(block)[row, switch])

    def _search(self, block: int) -> Ints:
        sources = np.arange(self.topology.edge_switches)[block * SEARCH_BLOCK :][:SEARCH_BLOCK]
        return distances(self._adjacency, sources)

    def stretch(self, source: int, destination: int, path: Sequence[int]) -> float | None:
        """A path's hops over the fewest; None unless it leads from one host to the other."""
        ends = [self._switch_of[source], self._switch_of[destination]]
        if [*path[:1], *path[-1:]] != ends:
            return None
        fewest = self.fewest_hops(ends[0], destination)
        return round((len(path) - 1) / fewest if fewest > 0 else len(path), 3)

    def nearest(self, records: Sequence[HopRecord], host: int) -> int:
        """The switch where a packet for `host` ended, or where one of its copies came closest."""
        if is_chain(records):
            return records[-1].node
        return min(reversed(records), key=lambda record: self.fewest_hops(record.node, host)).node


def is_chain(records: Iterable[HopRecord]) -> bool:
    """Whether the records, in order of time, are those of a single copy."""
    return all(later.previous == earlier.node for earlier, later in pairwise(records))


def delivering(records: Sequence[HopRecord], switch: int, until_ns: float) -> list[HopRecord]:
    """The records of the copy that left `switch` at that time; if none did, the first record.

    A flood does not go back the way it came. So of several copies, a switch is taken to have
    passed on the last from a neighbour to which it sent none.
    """
    earlier = [record for record in records if record.time_ns <= until_ns]
    if earlier and earlier[-1].node == switch and is_chain(earlier):
        return earlier
    crossed = {(record.previous, record.node) for record in records}
    chain: list[HopRecord] = []
    node: int | None = switch
    while copies := [index for index, record in enumerate(earlier) if record.node == node]:
        index = max(copies, key=lambda i: ((node, earlier[i].previous) not in crossed, i))
        chain.append(earlier[index])
        node, earlier = earlier[index].previous, earlier[:index]
    return chain[::-1] or list(records[:1])


def circled(records: Sequence[HopRecord]) -> tuple[int, ...] | None:
    """The cycle that the last copy of a packet was going round, if it crossed a link twice."""
    crossed: list[tuple[int | None, int]] = []
    for record in reversed(records):
        if not crossed or record.node == crossed[-1][0]:
            if (arc := (record.previous, record.node)) in crossed:
                return from_lowest([node for _, node in reversed(crossed[crossed.index(arc) :])])
            crossed.append(arc)
    return None
