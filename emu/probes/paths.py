"""What a packet's hop records show when no table says where it should have gone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hoplab.common.record import Record
from hoplab.controller.notation import switch_text
from hoplab.emu.control.loops import from_lowest
from hoplab.emu.probes.taps import HopRecord
from hoplab.topo.distances import distances
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

PACKETS = ("probe", "ARP request", "ARP reply")  # ARP's by the number of their operation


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
    """The network without its dead parts. `joined[a, b]` holds if two different hosts can talk."""

    def __init__(self, topology: Topology, faults: Faults) -> None:
        self.topology, self.faults = topology, faults
        at, self._live = topology.switch_of, faults.live_hosts(topology)
        self.joined = faults.connected(topology)[np.ix_(at, at)] & self._live & self._live[:, None]
        np.fill_diagonal(self.joined, False)
        self._adjacency = faults.adjacency(topology)
        self._hops: dict[int, list[int]] = {}

    def unreachable_pairs(self) -> tuple[tuple[int, int], ...]:
        cut_off = np.argwhere(~self.joined & self._live & self._live[:, None]).tolist()
        return tuple((a, b) for a, b in cut_off if a != b)

    def hops_to(self, host: int) -> list[int]:
        """The fewest hops from each switch to a host's."""
        switch = self.topology.host(host).switch
        if switch not in self._hops:
            self._hops[switch] = distances(self._adjacency, np.array([switch]))[0].tolist()
        return self._hops[switch]

    def stretch(self, source: int, destination: int, path: Sequence[int]) -> float | None:
        """A path's hops over the fewest; None unless it leads from one host to the other."""
        ends = [self.topology.host(host).switch for host in (source, destination)]
        if [*path[:1], *path[-1:]] != ends:
            return None
        fewest = self.hops_to(destination)[ends[0]]
        return round((len(path) - 1) / fewest if fewest > 0 else len(path), 3)

    def nearest(self, records: Sequence[HopRecord], host: int) -> int:
        """The switch where a packet for `host` ended, or where one of its copies came closest."""
        if is_chain(records):
            return records[-1].node
        hops = self.hops_to(host)
        return min(reversed(records), key=lambda record: hops[record.node]).node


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
