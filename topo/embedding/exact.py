"""A complete search for an embedding within limits: backtracking with forward checking."""

from collections.abc import Collection, Iterator

from hoplab.topo.embedding.link_paths import LinkPaths
from hoplab.topo.embedding.problem import NOWHERE, Budget, Limits, Problem, bits


def search(
    problem: Problem, limits: Limits, budget: Budget, staying: Collection[int] = ()
) -> LinkPaths | None:
    """A placement within the limits, or None if there is none. Raises OutOfStepsError.

    Its links are routed only if congestion is limited. The guest nodes in `staying` stay at
    home, and the guest links between them on their own links.
    """
    return _Search(problem, limits, budget, staying).run()


class _Search:
    """Sets of nodes are the bits of integers; `domains[g]` is where guest node g may still go."""

    def __init__(
        self, problem: Problem, limits: Limits, budget: Budget, staying: Collection[int]
    ) -> None:
        self.problem, self.limits, self.budget, self.staying = problem, limits, budget, staying
        self.guest = problem.guest
        self.home = [0 if node == NOWHERE else 1 << node for node in problem.home]
        self.mapping = [NOWHERE] * self.guest.nodes
        longest = [
            1 if a in staying and b in staying else limits.dilation for a, b in self.guest.links
        ]
        self.routes = LinkPaths(problem, self.mapping, longest)
        self.step_size = 1 + problem.fabric.places // 1024

    def run(self) -> LinkPaths | None:
        problem, guest = self.problem, self.guest
        fabric = problem.fabric
        alone = self.limits.dilation == 1 and not fabric.shared  # no two paths share a link
        capacity = 1 if alone else self.limits.congestion or len(guest.links)
        most = fabric.degree * capacity + fabric.on_same_switch(problem.usable) - 1
        able = {
            degree: bits(problem.usable & (most >= degree))
            for degree in set(map(len, guest.around))
        }
        domains = [able[len(around)] for around in guest.around]
        for node in self.staying:
            domains[node] &= self.home[node]
        order = sorted(
            range(guest.nodes), key=lambda g: (domains[g] & self.home[g] > 0, -len(guest.around[g]))
        )
        moves = guest.nodes if self.limits.moves is None else self.limits.moves
        found = self._extend({g: domains[g] for g in order}, moves, self._all_transits())
        return self.routes if found else None

    def _all_transits(self) -> int:
        """At most so many times can paths pass through nodes, as each pass takes two ports."""
        if self.limits.congestion is None or self.problem.fabric.shared:
            return 0
        passes = self.problem.fabric.degree * self.limits.congestion // 2
        return int(passes.sum()) - sum(len(around) // 2 for around in self.guest.around)

    def _transits(self, node: int, host: int) -> int:
        """How many of them are lost when `node` goes on `host`."""
        if self.limits.congestion is None or self.problem.fabric.shared:
            return 0
        fabric, around = self.problem.fabric, self.guest.around[node]
        ports = len(fabric.neighbors[host]) * self.limits.congestion
        stranded = len(around) % 2 > ports % 2
        placed = [self.mapping[other] for other, _ in around if self.mapping[other] != NOWHERE]
        return stranded + sum(fabric.distance(host, there) - 1 for there in placed)

    def _extend(self, domains: dict[int, int], moves_left: int, transits_left: int) -> bool:
        if not domains:
            return True
        self.budget.spend(self.step_size * (1 + len(domains) // 8))
        if not self._narrow(domains, moves_left):
            return False
        node = min(domains, key=lambda g: domains[g].bit_count())
        mark = len(self.routes.journal)
        for place in self._places(node, domains):
            host = place.bit_length() - 1
            self.mapping[node] = host
            rest = self._after(node, host, domains)
            transits = -1 if rest is None else transits_left - self._transits(node, host)
            if rest is not None and transits >= 0 and self._connect(node):
                moved = self.home[node] not in (place, 0)
                if self._extend(rest, moves_left - moved, transits):
                    return True
            self.routes.undo(mark)
        self.mapping[node] = NOWHERE
        return False

    def _narrow(self, domains: dict[int, int], moves_left: int) -> bool:
        """Whether the moves and the nodes left can suffice. With no move to spare, others stay."""
        room = forced = homes = 0
        for node, domain in domains.items():
            room |= domain
            if domain & self.home[node]:
                homes |= self.home[node]
            elif self.home[node]:
                forced += 1
        if forced == moves_left:
            for node, domain in domains.items():
                domains[node] = domain & self.home[node] or domain & ~homes
        return forced <= moves_left and room.bit_count() >= len(domains)

    def _places(self, node: int, domains: dict[int, int]) -> Iterator[int]:
        """The node's home first, and other nodes' homes last. Of a switch's spares, one will do."""
        homes = sum(self.home[other] for other in domains)
        own, domain = self.home[node], domains[node]
        fabric = self.problem.fabric
        for group in (domain & own, domain & ~homes, domain & homes & ~own):
            while group:
                place = group & -group
                group ^= place
                if fabric.shared and not place & homes:
                    group &= ~fabric.ball(place.bit_length() - 1, 0)
                yield place

    def _after(self, node: int, host: int, domains: dict[int, int]) -> dict[int, int] | None:
        """The others' domains once `node` is on `host`; None if a neighbour has no place left."""
        self.budget.spend(self.step_size * (1 + len(domains) // 16))
        others = ~(1 << host)
        rest = {other: domain & others for other, domain in domains.items() if other != node}
        near = self.problem.fabric.ball(host, self.limits.dilation)
        for neighbor, _ in self.guest.around[node]:
            if neighbor in rest:
                rest[neighbor] &= near
                if not rest[neighbor]:
                    return None
        return rest

    def _connect(self, node: int) -> bool:
        """Route the links from `node` to its placed neighbours."""
        capacity = self.limits.congestion
        return capacity is None or all(
            self.routes.insert([edge], capacity, self.budget)
            for neighbor, edge in self.guest.around[node]
            if self.mapping[neighbor] != NOWHERE
        )
