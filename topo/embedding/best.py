"""The least dilation, then the least congestion, then the fewest nodes moved.

Each cost in turn is pushed down until the exact search proves that it cannot go lower, or
both searches run out of steps.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hoplab.topo.embedding.exact import search
from hoplab.topo.embedding.link_paths import LinkPaths, Solution, route
from hoplab.topo.embedding.local_search import Placement, RoutedPlacement
from hoplab.topo.embedding.problem import Budget, Limits, OutOfStepsError, Problem
from hoplab.topo.embedding.starts import starts
from hoplab.topo.families.grid import Grid

SMALL_NETWORK = 16  # nodes; up to here the exact search gets ten times the steps
MAX_EXACT_GUEST = 128
_QUICK_STEPS = 20_000
_EXACT_STEPS = 500_000
_LOCAL_STEPS = 8000


def best(
    problem: Problem, guest: Grid, seed: int, rival: Solution | None = None
) -> tuple[Solution, bool]:
    """The best solution found, no worse than `rival`, and whether it is proved optimal."""
    descent = _Descent(problem, np.random.default_rng(seed))
    mappings = list(starts(problem, guest, descent.rng))
    rivals = [] if rival is None else [rival]
    mappings += [list(solution.mapping) for solution in rivals]
    solution = route(problem, descent.lower_dilation(min(mappings, key=descent.promise)))
    if problem.fabric.shared:  # starts of equal dilation then differ much in congestion
        short = (m for m in mappings if max(problem.lengths(m), default=0) <= solution.dilation)
        rivals += [route(problem, mapping) for mapping in short]
    solution = descent.lower_congestion(min([solution, *rivals], key=descent.costs))
    return descent.lower_moves(min([solution, *rivals], key=descent.costs)), descent.proved


class _Descent:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.proved = True
        nodes = problem.fabric.places
        self.exact_steps = _EXACT_STEPS * (10 if nodes <= SMALL_NETWORK else 1)
        self.local_steps = min(_LOCAL_STEPS, _LOCAL_STEPS * 4096 // nodes)

    def promise(self, mapping: Sequence[int]) -> tuple[bool, int, int]:
        """How good a start is. A few long links are easier to fix than many stretched ones."""
        stretch = sum(max(length**3 - 1, 0) for length in self.problem.lengths(mapping))
        moves = self.problem.moves(mapping)
        return stretch > 0, stretch + 8 * moves, moves

    def costs(self, solution: Solution) -> tuple[int, int, int]:
        return solution.dilation, solution.congestion, self.problem.moves(solution.mapping)

    def lower_dilation(self, mapping: Sequence[int]) -> Sequence[int]:
        local, exact = Budget(2 * self.local_steps), Budget(self.exact_steps)

        def locally(dilation: int) -> LinkPaths | None:
            placement = Placement(self.problem, mapping, dilation, self.rng)
            reached = placement.settle(local.steps)
            local.steps -= placement.steps
            return LinkPaths(self.problem, placement.mapping, ()) if reached else None

        least = self.problem.least_dilation
        while (target := max(self.problem.lengths(mapping), default=0) - 1) >= least:
            found = self._reach(Limits(target), partial(locally, target), exact)
            if found is None:
                break
            mapping = found.mapping
        return mapping

    def lower_congestion(self, solution: Solution) -> Solution:
        local, exact = Budget(self.local_steps // 2), Budget(self.exact_steps)

        def locally(congestion: int) -> LinkPaths | None:
            placement = RoutedPlacement(self.problem, solution, congestion, self.rng)
            reached = placement.settle(local.steps)
            local.steps -= placement.steps
            return placement.routes if reached else None

        while (target := solution.congestion - 1) >= 1:
            found = self._reach(Limits(solution.dilation, target), partial(locally, target), exact)
            if found is None:
                break
            solution = found.solution()
        return solution

    def lower_moves(self, solution: Solution) -> Solution:
        exact = Budget(self.exact_steps)

        def locally(moves: int) -> LinkPaths | None:
            placement = RoutedPlacement(self.problem, solution, solution.congestion, self.rng)
            placement.send_home(local.steps)
            local.steps -= placement.steps
            return placement.routes if self.problem.moves(placement.mapping) <= moves else None

        local = Budget(self.local_steps)
        while (target := self.problem.moves(solution.mapping) - 1) >= self.problem.displaced:
            # Where no two paths can share a link, the search need not route.
            crowded = solution.dilation > 1 or self.problem.fabric.shared
            congestion = solution.congestion if crowded else None
            limits = Limits(solution.dilation, congestion, target)
            found = self._reach(limits, partial(locally, target), exact)
            if found is None:
                break
            solution = found.solution() if crowded else route(self.problem, found.mapping)
        return solution

    def _reach(
        self, limits: Limits, locally: Callable[[], LinkPaths | None], budget: Budget
    ) -> LinkPaths | None:
        """A placement within the limits: by a quick exact search, a local one, or a long one."""
        try:
            found = self._exactly(limits, budget, _QUICK_STEPS)
        except OutOfStepsError:
            found = locally()
        else:
            if found is None or self.problem.fabric.places <= SMALL_NETWORK:
                return found
            # The exact search takes any placement, where the local one stays near home.
            found = min(found, locally() or found, key=lambda r: self.problem.moves(r.mapping))
        try:
            return found or self._exactly(limits, budget, budget.steps)
        except OutOfStepsError:
            self.proved = False
            return None

    def _exactly(self, limits: Limits, budget: Budget, steps: int) -> LinkPaths | None:
        if self.problem.guest.nodes > MAX_EXACT_GUEST:
            raise OutOfStepsError
        steps = min(steps, budget.steps)
        share = Budget(steps)
        try:
            return search(self.problem, limits, share)
        finally:
            budget.steps -= steps - share.steps
