"""Paths between one pair of nodes, found without building the network where formulas allow."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import TypeAlias

from hoplab.common.errors import InputError
from hoplab.topo.families.family import Family
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

MAX_VISITS = 200_000
ENTRY, EXIT = range(2)

Half: TypeAlias = tuple[int, int]  # a node's ENTRY or EXIT; one path fits between the two


def disjoint_paths(topology: Topology, a: int, b: int, faults: Faults) -> list[list[int]]:
    """The disjoint paths of a healthy family's paper; elsewhere, as many paths as can be.

    No two share a node but their ends, and no other set of as many has fewer hops in all.
    """
    if a == b:
        return [[a]]
    healthy = not (faults.links or faults.nodes)
    if healthy and isinstance(topology, Family) and (own := topology.disjoint_paths(a, b)):
        return own
    flow = _Flow(topology, a, b, faults)
    for _ in range(min(len(flow.live_neighbors(a)), len(flow.live_neighbors(b)))):
        if not flow.augment():
            break
    return sorted(flow.paths(), key=lambda path: (len(path), path))


def surviving_path(topology: Topology, a: int, b: int, faults: Faults) -> list[int]:
    """A shortest path round the faults, or the empty list."""
    flow = _Flow(topology, a, b, faults)
    return flow.paths()[0] if flow.live_neighbors(b) and flow.augment() else []


def only_shortest_path(topology: Topology, a: int, b: int) -> list[int] | None:
    """The shortest path between two connected switches, if there is just one."""
    path = [a]
    for left in reversed(range(topology.distance(a, b) or 0)):
        nearer = [n for n in topology.neighbors(path[-1]) if topology.distance(n, b) == left]
        if len(nearer) > 1:
            return None
        path += nearer
    return path


class _Flow:
    """Minimum-cost flow by successive shortest paths, with each node split in two halves.

    The healthy distance to the target starts the potentials, which makes each search an A*: it
    visits little more than the nodes between the pair.
    """

    def __init__(self, topology: Topology, a: int, b: int, faults: Faults) -> None:
        self.topology, self.faults = topology, faults
        self.source, self.target = (a, EXIT), (b, ENTRY)
        self._used_into: dict[Half, set[Half]] = defaultdict(set)
        self._distance: dict[int, int] = {}
        self._adjustment: dict[Half, int] = {}

    def live_neighbors(self, node: int) -> list[int]:
        return [n for n in self.topology.neighbors(node) if not self.faults.cuts(node, n)]

    def augment(self) -> bool:
        """Add a path, rerouting the others if need be. False if there is no room for one."""
        came_from = self._search()
        if self.target not in came_from:
            return False
        half = self.target
        while half != self.source:
            before = came_from[half]
            if half in self._used_into[before]:
                self._used_into[before].remove(half)
            else:
                self._used_into[half].add(before)
            half = before
        return True

    def paths(self) -> list[list[int]]:
        paths = [[self.target[0], node] for node, _ in self._used_into[self.target]]
        for path in paths:
            while path[-1] != self.source[0]:
                ((node, _),) = self._used_into[path[-1], ENTRY]
                path.append(node)
        return [path[::-1] for path in paths]

    def _search(self) -> dict[Half, Half]:
        """Dijkstra on reduced costs, nearest to the target first among equals."""
        came_from: dict[Half, Half] = {}
        costs: dict[Half, int] = {}
        newest_first = count(0, -1)
        heap = [(0, 0, 0, self.source, self.source)]
        while heap and self.target not in costs:
            cost, _, _, half, before = heapq.heappop(heap)
            if half in costs:
                continue
            costs[half], came_from[half] = cost, before
            self._require_small_search()
            base = cost + self._potential(half)
            for there, length in self._moves(half):
                if there not in costs:
                    key = base + length - self._potential(there), self._distance[there[0]]
                    heapq.heappush(heap, (*key, next(newest_first), there, half))
        for half, own in costs.items():
            self._adjustment[half] = self._adjustment.get(half, 0) + own - cost
        return came_from

    def _moves(self, half: Half) -> Iterator[tuple[Half, int]]:
        node, side = half
        ahead = [(node, EXIT)] if side == ENTRY else [(n, ENTRY) for n in self.live_neighbors(node)]
        for there in ahead:
            if there[0] != self.source[0] and half not in self._used_into.get(there, ()):
                yield there, int(side == EXIT)
        for before in self._used_into.get(half, ()):
            yield before, -int(side == ENTRY)

    def _potential(self, half: Half) -> int:
        node = half[0]
        if node not in self._distance:
            self._distance[node] = self.topology.distance(node, self.target[0]) or 0
        return self._adjustment.get(half, 0) - self._distance[node]

    def _require_small_search(self) -> None:
        if len(self._distance) > MAX_VISITS:
            raise InputError(
                f"the search between {self.source[0]} and {self.target[0]} of {self.topology.name} "
                f"passed {MAX_VISITS:,} nodes: choose a nearer pair or a smaller network"
            )
