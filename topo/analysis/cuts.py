"""Cuts that halve a network's hosts, and a local search for small ones."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.distances import distances
from hoplab.topo.topology import Ints

Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]

MAX_REFINED_NODES = 10_000


class CutProblem:
    """A graph to bisect: `hosts[node]` stay together, and `capacity[node, port]` is a whole number.

    One side is to have `half` of the `total` hosts: as near to a half as whole nodes allow.
    """

    def __init__(self, adjacency: Ints, hosts: Ints, capacity: Floats | None = None) -> None:
        self.adjacency = adjacency
        self.hosts = hosts // max(1, np.gcd.reduce(hosts))
        self.capacity: Floats = np.where(adjacency >= 0, 1.0 if capacity is None else capacity, 0)
        self.total = int(self.hosts.sum())
        self.half = sum(size * count for size, count in self._one_half.items())

    @cached_property
    def _one_half(self) -> Counter[int]:
        """How many nodes of each size make up `half`: a subset sum, with bit sets of the sums."""
        if self.hosts.max() <= 1:
            return Counter({1: self.total // 2})
        bundles = []  # of 1, 2, 4, ... nodes of one size, from which any number can be made
        for size, left in Counter(self.hosts[self.hosts > 0].tolist()).items():
            count = 1
            while left:
                bundles.append((size, count))
                left, count = left - count, min(2 * count, left - count)
        sums, fitting = [1], (2 << self.total // 2) - 1
        for size, count in bundles:
            sums.append((sums[-1] | sums[-1] << size * count) & fitting)
        wanted, chosen = sums.pop().bit_length() - 1, Counter[int]()
        for size, count in reversed(bundles):
            if not sums.pop() >> wanted & 1:
                wanted -= size * count
                chosen[size] += count
        return chosen

    @property
    def least_crossing_pairs(self) -> float:
        """A lower bound on the ordered pairs of nodes with hosts that a bisection parts."""
        return 2 * self.half * (self.total - self.half) / max(1, int(self.hosts.max())) ** 2

    def crossing(self, side: Mask) -> Floats:
        """The capacities of the links that leave `side`."""
        far = self.adjacency[side]
        crossing: Floats = self.capacity[side][(far >= 0) & ~side[far]]
        return crossing

    def halve(self, key: Ints | Floats) -> Mask:
        """A bisection whose one side has, as far as the balance allows, the nodes of low key."""
        order = np.argsort(key, kind="stable")
        side = np.zeros(len(order), dtype=bool)
        side[order] = np.cumsum(self.hosts[order]) <= self.half
        if self.hosts[side].sum() < self.half:
            side[self.hosts > 0] = False
            for size, count in self._one_half.items():
                side[order[self.hosts[order] == size][:count]] = True
        return side


def small_cuts(problem: CutProblem, fiedler: Floats | None) -> Iterator[Mask]:
    """Halves by the Fiedler vector, id, parity and distance from random nodes, each improved."""
    count = len(problem.hosts)

    def keys() -> Iterator[Ints | Floats]:
        if fiedler is not None:
            yield fiedler
        yield from (np.arange(count), np.arange(count) % 2)
        rng = np.random.default_rng(0)
        for root in rng.integers(count, size=int(np.clip(3000 // count, 1, 24))):
            yield distances(problem.adjacency, np.array([root]))[0] + rng.random(count)

    for side in map(problem.halve, keys()):
        yield _refine(problem, side) if count <= MAX_REFINED_NODES else side


def _refine(problem: CutProblem, side: Mask) -> Mask:
    """Fiduccia and Mattheyses' passes, until one gains nothing."""
    while True:
        moved = side.copy()
        moved[_best_moves(problem, side)] ^= True
        if problem.crossing(moved).sum() >= problem.crossing(side).sum():
            return side
        side = moved


def _best_moves(problem: CutProblem, side: Mask) -> list[int]:
    """Move the best free node again and again; return the balanced beginning that gains most."""
    adjacency = problem.adjacency
    sign = np.where(side, 1.0, -1.0)
    pull = problem.capacity * sign[adjacency] * sign[:, None]  # what a link costs if an end moves
    gain = np.append(-pull.sum(axis=1), -np.inf)  # the last place takes what goes to no node
    leaving = np.append(problem.hosts * sign, 0)
    barred = {heavy: np.where(leaving * heavy < 0, -np.inf, 0) for heavy in (1, -1)}
    excess, allowed = int(leaving.sum()), problem.total - 2 * problem.half
    moves: list[int] = []
    total, best, kept = 0.0, 0.0, 0
    while len(moves) < kept + 200:
        open_gain = gain + barred[1 if excess > 0 else -1] if excess else gain
        node = int(open_gain.argmax())
        if open_gain[node] == -np.inf:
            break
        total, excess = total + gain[node], excess - 2 * int(leaving[node])
        gain[adjacency[node]] += 2 * pull[node]
        gain[node] = -np.inf
        moves.append(node)
        if abs(excess) <= allowed and total > best:
            best, kept = total, len(moves)
    return moves[:kept]
