"""Local search for cases too large to settle exactly.

A guest node at a broken limit moves to the node, or swaps with the guest node, that lowers a
weighted sum of excesses most. A limit that stays broken gains weight, which breaks out of
local minima.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.embedding.link_paths import LinkPaths, Solution, links_of
from hoplab.topo.embedding.problem import FAR, NOWHERE, Path, Problem
from hoplab.topo.topology import Link

_MOVE_COST = 0.3  # of leaving home, where one hop too many costs 1 at first
_NOISE = 0.1
_TRIED_PLACES = 3
_MAX_IDLE_STEPS = 1000  # steps without progress before giving up
_STEPS_PER_RETURN = 12
_IDLE_ROUNDS = 10
_VISITS_PER_STEP = 50  # heavy routing counts as further steps


class Placement:
    """A mapping that is moved towards a limit on dilation, by distances alone."""

    def __init__(
        self, problem: Problem, mapping: Sequence[int], dilation: int, rng: np.random.Generator
    ) -> None:
        self.problem, self.dilation, self.rng = problem, dilation, rng
        self.guest, self.fabric = problem.guest, problem.fabric
        self.mapping = list(mapping)
        self.places = np.array(mapping)
        self.home = np.array(problem.home)
        self.holder = np.full(self.fabric.places, NOWHERE)
        self.holder[self.places] = np.arange(self.guest.nodes)
        self.barred = np.where(problem.usable, 0, np.inf)
        self.steps = 0
        # Columns are guest nodes, padded with one extra link of no weight.
        extra = len(self.guest.links)
        width = max(map(len, self.guest.around))
        padded = [around + [(0, extra)] * (width - len(around)) for around in self.guest.around]
        self.neighbors, self.edges = np.array(padded).T.copy()
        self.lengths = np.array([*problem.lengths(mapping), 0])
        self.weights = np.append(np.ones(extra), 0)

    def swap(self, node: int, host: int) -> list[int]:
        """Put `node` on `host`, and its holder where `node` was. Returns the links affected."""
        old, other = self.mapping[node], int(self.holder[host])
        self.holder[old], self.holder[host] = other, node
        moved = {node: host} if other == NOWHERE else {node: host, other: old}
        for mover, place in moved.items():
            self.mapping[mover] = self.places[mover] = place
        edges = set()
        for mover, place in moved.items():
            for neighbor, edge in self.guest.around[mover]:
                self.lengths[edge] = self.fabric.distance(self.mapping[neighbor], place)
                edges.add(edge)
        return sorted(edges)

    def changes(self, node: int) -> NDArray[np.float64]:
        """For each node of the network, how the cost would change if `node` swapped onto it."""
        here = self.mapping[node]
        pain = self.weights * self._excess(self.lengths)
        now = pain[self.edges].sum(axis=0) - _MOVE_COST * (self.places == self.home)
        reach = self._excess(self.fabric.distances(here)[self.places])
        if_here = (self.weights[self.edges] * reach[self.neighbors]).sum(axis=0)
        change: NDArray[np.float64] = self.barred + _NOISE * self.rng.random(len(self.barred))
        change -= now[node]
        change[self.places] += if_here - _MOVE_COST * (self.home == here) - now
        for neighbor, edge in self.guest.around[node]:
            there = self.mapping[neighbor]
            change += self.weights[edge] * self._excess(self.fabric.distances(there))
            change[there] += 2 * pain[edge]  # swapping its two ends leaves a link as long
        if self.home[node] != NOWHERE:
            change[self.home[node]] -= _MOVE_COST
        change[here] = np.inf
        change[self.fabric.distances(here) == FAR] = np.inf
        return change

    def _excess(self, lengths: NDArray[np.signedinteger]) -> NDArray[np.signedinteger]:
        return np.maximum(lengths - self.dilation, 0)

    def broken(self) -> list[int]:
        """The guest links that break a limit."""
        edges: list[int] = np.flatnonzero(self.lengths > self.dilation).tolist()
        return edges

    def fix(self, edge: int) -> None:
        """One step for a link that breaks a limit."""
        node = self.guest.links[edge][self.rng.integers(2)]
        change = self.changes(node)
        host = int(change.argmin())
        if change[host] < 0:
            self.swap(node, host)
        else:
            self.weights[edge] += 1

    def settle(self, steps: int) -> bool:
        """Whether every limit holds after at most `steps` steps."""
        fewest, deadline = len(self.lengths), 0
        last = self.steps + steps
        while broken := self.broken():
            if len(broken) < fewest:
                fewest, deadline = len(broken), self.steps + _MAX_IDLE_STEPS
            if self.steps >= min(last, deadline):
                return False
            self.fix(broken[self.rng.integers(len(broken))])
            self.steps += 1
        return True


class _TolledPaths(LinkPaths):
    """Paths that keep account of the links with more than `capacity` paths."""

    def __init__(
        self, problem: Problem, mapping: Sequence[int], dilation: int, capacity: int
    ) -> None:
        super().__init__(problem, mapping, [dilation] * len(problem.guest.links))
        self.capacity = capacity
        self.raised: Counter[Link] = Counter()
        self.crowded: set[Link] = set()
        self.total = 0  # follows the changes in toll that rerouting makes

    def _replace(self, edge: int, path: Path) -> None:
        touched = {*links_of(self.paths[edge]), *links_of(path)}
        self.total -= self.toll(touched)
        super()._replace(edge, path)
        self.crowded -= touched
        self.crowded.update(used for used in touched if len(self.users[used]) > self.capacity)
        self.total += self.toll(touched)

    def price(self, used: Link) -> int:
        is_full = len(self.users[used]) >= self.capacity
        return 1 + 100 * (1 + self.raised.get(used, 0)) if is_full else 1

    def toll(self, links: set[Link]) -> int:
        """The weighted excess of paths on these links."""
        return sum(
            (1 + self.raised.get(used, 0)) * (len(self.users[used]) - self.capacity)
            for used in links & self.crowded
        )


class RoutedPlacement(Placement):
    """A mapping with its paths, moved towards a limit on congestion as well."""

    def __init__(
        self, problem: Problem, start: Solution, congestion: int, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, start.mapping, start.dilation, rng)
        self.routes = _TolledPaths(problem, self.mapping, start.dilation, congestion)
        self.swaps: list[tuple[int, int]] = []
        self.pinned = NOWHERE  # a guest node that must not move
        for edge, path in enumerate(start.paths):
            self.routes.lay(edge, path)

    def broken(self) -> list[int]:
        crowding = {edge for used in self.routes.crowded for edge in self.routes.users[used]}
        return sorted(crowding.union(super().broken()))

    def fix(self, edge: int) -> None:
        self.routes.reroute([edge])
        crowded = self.routes.crowded.intersection(links_of(self.routes.paths[edge]))
        too_long = self.lengths[edge] > self.dilation
        ends = [end for end in self.guest.links[edge] if end != self.pinned]
        if (crowded or too_long) and not self._move(ends[self.rng.integers(len(ends))]):
            self.weights[edge] += too_long
            self.routes.raised.update(crowded)
        work = self.routes.visits + len(self.routes.crowded) // 2
        extra, self.routes.visits = divmod(work, _VISITS_PER_STEP)
        self.steps += extra

    def _move(self, node: int) -> bool:
        """Try the places that look best by distance, and keep the first that pays once routed."""
        change = self.changes(node)
        if self.pinned != NOWHERE:
            change[self.mapping[self.pinned]] = np.inf
        paths = [self.routes.paths[edge] for _, edge in self.guest.around[node]]
        at_stake = self.routes.toll({used for path in paths for used in links_of(path)})
        before = self.routes.total
        for _ in range(_TRIED_PLACES):
            host = int(change.argmin())
            if change[host] >= at_stake:
                break
            mark = self._mark()
            self._swap_and_route(node, host)
            if change[host] + self.routes.total < before:
                return True
            self._undo(mark)
            change[host] = np.inf
        return False

    def _swap_and_route(self, node: int, host: int) -> None:
        self.swaps.append((node, self.mapping[node]))
        edges = self.swap(node, host)
        for edge in edges:
            self.routes.lay(edge, ())
        for edge in sorted(edges, key=lambda edge: self.lengths[edge]):
            self.routes.lay(edge, self.routes.cheapest(edge))

    def _mark(self) -> tuple[int, int]:
        return len(self.swaps), len(self.routes.journal)

    def _undo(self, mark: tuple[int, int]) -> None:
        while len(self.swaps) > mark[0]:
            self.swap(*self.swaps.pop())
        self.routes.undo(mark[1])

    def send_home(self, steps: int) -> None:
        """Return moved guest nodes to their homes, wherever the limits can be restored cheaply."""
        part = self.fabric.part
        reachable = self.problem.usable[self.home] & (part[self.home] == part[self.places])
        could_return = reachable & (self.home != NOWHERE)
        last, idle_rounds = self.steps + steps, 0
        while idle_rounds < _IDLE_ROUNDS:
            idle_rounds += 1
            for node in self.rng.permutation(np.flatnonzero(could_return)).tolist():
                if self.steps >= last:
                    return
                if self.mapping[node] != self.home[node] and self._return(node):
                    idle_rounds = 0

    def _return(self, node: int) -> bool:
        """Force one node home; keep the outcome unless it is worse. Whether it is better."""
        mark, before = self._mark(), np.count_nonzero(self.places != self.home)
        self.steps += 1
        self.pinned = node
        self.weights[:-1] = 1
        self.routes.raised.clear()
        self._swap_and_route(node, int(self.home[node]))
        if not self.settle(_STEPS_PER_RETURN) or (self.places != self.home).sum() > before:
            self._undo(mark)
        return bool(np.count_nonzero(self.places != self.home) < before)
