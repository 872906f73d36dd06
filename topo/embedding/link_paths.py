"""Paths for the guest's links, once their ends are placed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import islice, pairwise

from hoplab.topo.embedding.problem import Budget, OutOfStepsError, Path, Problem, link
from hoplab.topo.topology import Link

_MAX_REROUTING_DEPTH = 300
_ROUTING_STEPS = 30_000
_BALANCING_PASSES = 2
_SPARE_HOPS = 2  # how much longer than the shortest a path from `cheapest` may be


def links_of(path: Path) -> list[Link]:
    return [link(a, b) for a, b in pairwise(path)]


@dataclass(frozen=True)
class Solution:
    """A host for each guest node, and a path of switches for each guest link."""

    mapping: tuple[int, ...]
    paths: tuple[Path, ...]

    @property
    def dilation(self) -> int:
        return max((len(path) - 1 for path in self.paths), default=0)

    @property
    def congestion(self) -> int:
        crossings = Counter(used for path in self.paths for used in links_of(path))
        return max(crossings.values(), default=0)


class LinkPaths:
    """Paths under construction, with undo. Guest link `edge` may take `longest[edge]` hops.

    `mapping` stays the caller's, who reroutes the links of the nodes that it moves.
    """

    def __init__(self, problem: Problem, mapping: Sequence[int], longest: Sequence[int]) -> None:
        self.fabric = problem.fabric
        self.ends = problem.guest.links
        self.mapping = mapping
        self.longest = longest
        self.paths: list[Path] = [()] * len(self.ends)
        self.users: defaultdict[Link, list[int]] = defaultdict(list)
        self.journal: list[tuple[int, Path]] = []
        self.visits = 0  # to nodes by `cheapest`, as a measure of work

    def solution(self) -> Solution:
        return Solution(tuple(self.mapping), tuple(self.paths))

    def lay(self, edge: int, path: Path) -> None:
        """Give `edge` a path; the empty one lifts it."""
        self.journal.append((edge, self.paths[edge]))
        self._replace(edge, path)

    def undo(self, mark: int) -> None:
        """Go back to when the journal had `mark` entries."""
        while len(self.journal) > mark:
            self._replace(*self.journal.pop())

    def _replace(self, edge: int, path: Path) -> None:
        for used in links_of(self.paths[edge]):
            self.users[used].remove(edge)
        for used in links_of(path):
            self.users[used].append(edge)
        self.paths[edge] = path

    def _switches(self, edge: int) -> tuple[int, int]:
        (a, b), switch_of = self.ends[edge], self.fabric.switch_of
        return switch_of[self.mapping[a]], switch_of[self.mapping[b]]

    def price(self, used: Link) -> int:
        """What one more path over a link costs `cheapest`."""
        return (1 + len(self.users[used])) ** 4

    def cheapest(self, edge: int) -> Path:
        """The cheapest short path for a lifted edge; a shortest one if its ends are too far."""
        a, b = self._switches(edge)
        distance = 1 if a in self.fabric.neighbors[b] else int(self.fabric.hops_to(b)[a])
        if distance == 1 and self.price(link(a, b)) <= 2:
            return a, b
        hops = max(distance, min(self.longest[edge], distance + _SPARE_HOPS))
        to_go = self.fabric.hops_to(b).data
        # A*, where a node is worth a second visit only with more hops left.
        queue: list[tuple[int, int, int, Path]] = [(distance, hops, 0, (a,))]
        visited: dict[int, int] = {}
        while True:
            _, left, cost, path = heappop(queue)
            here = path[-1]
            if here == b:
                return path
            if visited.get(here, -1) < left:
                visited[here] = left
                self.visits += 1
                for there in self.fabric.neighbors[here]:
                    if to_go[there] < left and visited.get(there, -1) < left - 1:
                        total = cost + self.price(link(here, there))
                        heappush(queue, (total + to_go[there], left - 1, total, (*path, there)))

    def reroute(self, edges: Iterable[int]) -> None:
        """Give each edge in turn its cheapest path."""
        for edge in edges:
            self.lay(edge, ())
            self.lay(edge, self.cheapest(edge))

    def insert(
        self, edges: list[int], capacity: int, budget: Budget, settled: frozenset[int] = frozenset()
    ) -> bool:
        """Route lifted edges with at most `capacity` paths a link, rerouting others as needed.

        The search is complete: False proves that no such routing exists. It lifts only paths
        that are in the way, so its cost does not grow with the guest.
        """
        if not edges:
            return True
        if len(settled) > _MAX_REROUTING_DEPTH:
            raise OutOfStepsError
        *rest, edge = edges
        mark = len(self.journal)
        for path in self._choices(edge, capacity, budget, settled):
            budget.spend(len(path))
            full = [self.users[u] for u in links_of(path) if len(self.users[u]) >= capacity]
            lifted = sorted({other for users in full for other in users} - settled)
            for other in lifted:
                self.lay(other, ())
            self.lay(edge, path)
            if self.insert(rest + lifted, capacity, budget, settled | {edge}):
                return True
            self.undo(mark)
        return False

    def _choices(
        self, edge: int, capacity: int, budget: Budget, settled: frozenset[int]
    ) -> Iterator[Path]:
        """The paths that the settled edges leave open, led by one that is in nobody's way."""

        def has_room(used: Link) -> bool:
            return len(self.users[used]) < capacity

        def could_have_room(used: Link) -> bool:
            staying = [u for u in self.users[used] if u in settled or self.longest[u] == 1]
            return len(staying) < capacity

        span = *self._switches(edge), self.longest[edge]
        easy = list(islice(self.fabric.paths(*span, has_room, budget), 1))
        yield from easy
        yield from (p for p in self.fabric.paths(*span, could_have_room, budget) if p not in easy)

    def thin(self, capacity: int, budget: Budget) -> bool:
        """Reroute until no link has more than `capacity` paths, if that can be done."""
        lifted = []
        for users in list(self.users.values()):
            while len(users) > capacity:
                lifted.append(max(users, key=lambda edge: len(self.paths[edge])))
                self.lay(lifted[-1], ())
        return all(self.insert([edge], capacity, budget) for edge in lifted)


def route(problem: Problem, mapping: Sequence[int], keep_direct: Iterable[int] = ()) -> Solution:
    """Paths of the least dilation for `mapping`, and then of as little congestion as is found.

    The guest links numbered in `keep_direct` stay on the link between their ends.
    """
    lengths = problem.lengths(mapping)
    longest = [max(lengths, default=0)] * len(lengths)
    for edge in keep_direct:
        longest[edge] = 1
    routes = LinkPaths(problem, mapping, longest)
    order = sorted(range(len(lengths)), key=lambda edge: (longest[edge], lengths[edge]))
    for _ in range(_BALANCING_PASSES):
        routes.reroute(order)
    solution = routes.solution()
    budget = Budget(_ROUTING_STEPS)
    with suppress(OutOfStepsError):
        while solution.congestion > 1 and routes.thin(solution.congestion - 1, budget):
            solution = routes.solution()
    return solution
