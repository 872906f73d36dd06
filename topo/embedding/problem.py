"""What the searches share: the surviving network, the guest, and limits on work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Link, Topology, components

Path: TypeAlias = tuple[int, ...]

FAR = 1 << 20  # the distance between nodes that no path joins
NOWHERE = -1
_CACHED_DISTANCES = 1 << 25


class OutOfStepsError(Exception):
    """A search used up its budget, so it has proved nothing."""


@dataclass
class Budget:
    """Work is counted in steps, never in seconds, so that results repeat."""

    steps: int

    def spend(self, steps: int = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfStepsError


def link(a: int, b: int) -> Link:
    return (a, b) if a < b else (b, a)


def bits(flags: NDArray[np.bool_]) -> int:
    """A set of nodes as the bits of an integer."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Fabric:
    """The places for guest nodes, and the switches and links that still forward.

    The places are the hosts, followed by one for each switch without a host. `shared` tells
    whether a switch has several. Distances are in hops between switches, and computed on demand.
    """

    def __init__(self, topology: Topology, faults: Faults) -> None:
        from scipy.sparse import csr_array

        self.topology = topology
        self.shared = not topology.one_host_each
        hostless = np.arange(topology.edge_switches, topology.nodes)
        self._switches = np.append(topology.switch_of, hostless)
        self.switch_of: list[int] = self._switches.tolist()
        self.places = len(self.switch_of)
        adjacency = faults.adjacency(topology)
        live = adjacency >= 0
        self.neighbors = [[n for n in row if n >= 0] for row in adjacency.tolist()]  # by switch
        self.degree: Ints = live.sum(axis=1)[self._switches]
        self.part = components(adjacency)[self._switches]
        starts = np.append(0, live.sum(axis=1).cumsum()).astype(np.int32)
        self._matrix = csr_array(
            (np.ones(starts[-1]), adjacency[live], starts), shape=(topology.nodes, topology.nodes)
        )
        rows = _CACHED_DISTANCES // self.places
        self.hops_to = lru_cache(rows)(self._hops_to)
        self.distances = lru_cache(rows)(self._distances) if self.shared else self.hops_to
        self.ball = lru_cache(rows)(self._ball)

    def _hops_to(self, switch: int) -> Ints:
        """From each switch."""
        from scipy.sparse.csgraph import dijkstra

        row: Ints = np.minimum(dijkstra(self._matrix, indices=[switch])[0], FAR).astype(np.int32)
        return row

    def _distances(self, place: int) -> Ints:
        """From each place."""
        return self.hops_to(self.switch_of[place]).take(self._switches)

    def _ball(self, place: int, radius: int) -> int:
        """The places within `radius` of `place`, as bits."""
        if radius == 1 and not self.shared:
            return sum(1 << near for near in (place, *self.neighbors[place]))
        return bits(self.distances(place) <= radius)

    def distance(self, a: int, b: int) -> int:
        """The hops between two places."""
        a, b = self.switch_of[a], self.switch_of[b]
        return 1 if a in self.neighbors[b] else int(self.hops_to(b)[a])

    def on_same_switch(self, usable: NDArray[np.bool_]) -> Ints:
        """For each place, how many `usable` ones its switch has."""
        return np.bincount(self._switches[usable], minlength=self.places).take(self._switches)

    def paths(
        self, a: int, b: int, longest: int, is_open: Callable[[Link], bool], budget: Budget
    ) -> Iterator[Path]:
        """The simple paths of open links between two switches, shortest first, up to `longest`."""
        if a == b:
            yield (a,)
            return
        if b in self.neighbors[a] and is_open(link(a, b)):
            yield a, b
        if longest == 1:
            return
        to_go = self.hops_to(b).data
        for length in range(max(2, to_go[a]), longest + 1):
            stack: list[Path] = [(a,)]
            while stack:
                budget.spend()
                path = stack.pop()
                here, left = path[-1], length - len(path)
                for there in self.neighbors[here]:
                    if to_go[there] <= left and there not in path and is_open(link(here, there)):
                        if there != b:
                            stack.append((*path, there))
                        elif left == 0:
                            yield (*path, b)


class Guest:
    """A guest's links, numbered, and for each node its (neighbour, link number) pairs."""

    def __init__(self, topology: Topology) -> None:
        self.nodes = topology.nodes
        self.links = topology.links
        self.around: list[list[tuple[int, int]]] = [[] for _ in range(self.nodes)]
        for edge, (a, b) in enumerate(self.links):
            self.around[a].append((b, edge))
            self.around[b].append((a, edge))


@dataclass(frozen=True)
class Problem:
    """Put the guest on `usable` places. Moves count from `home`, where NOWHERE costs nothing."""

    fabric: Fabric
    guest: Guest
    usable: NDArray[np.bool_]
    home: Sequence[int]

    @cached_property
    def displaced(self) -> int:
        """How many guest nodes must move."""
        return sum(node != NOWHERE and not self.usable[node] for node in self.home)

    @cached_property
    def least_dilation(self) -> int:
        """0 if one switch has hosts enough for the whole guest, and else 1."""
        return int(self.fabric.on_same_switch(self.usable).max() < self.guest.nodes)

    def moves(self, mapping: Sequence[int]) -> int:
        return sum(old not in (new, NOWHERE) for old, new in zip(self.home, mapping, strict=True))

    def lengths(self, mapping: Sequence[int]) -> list[int]:
        """For each guest link, the distance between the places that hold its ends."""
        return [self.fabric.distance(mapping[a], mapping[b]) for a, b in self.guest.links]


def live_places(topology: Topology, faults: Faults) -> NDArray[np.bool_]:
    """For each place of a `Fabric`, whether it is a live host."""
    return np.pad(faults.live_hosts(topology), (0, topology.nodes - topology.edge_switches))


@dataclass(frozen=True)
class Limits:
    """The most that a search may use of each cost; None leaves it free."""

    dilation: int
    congestion: int | None = None
    moves: int | None = None
