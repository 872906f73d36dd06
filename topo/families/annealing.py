"""A search for regular graphs of low mean distance, by simulated annealing.

The graphs searched have a rotational symmetry: adding `period` to every id maps the graph onto
itself. Then only `period` nodes need a breadth-first search, and far fewer graphs need trying.
Such a graph is a list of pairs (a, b), each standing for the links (a + k*period, b + k*period).
"""

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.families.jellyfish import random_regular
from hoplab.topo.metrics import moore_bound
from hoplab.topo.topology import Ints, Link

STEPS = 200_000_000  # link visits for each period
MAX_MOVES = 100_000
SHORT_PERIODS = 5
_UNFIT = 1 << 60


def search(nodes: int, degree: int, seed: int) -> list[Link]:
    """The links of the best graph found. The effort is a fixed count, so that results repeat."""
    rng = np.random.RandomState(seed % 2**32)  # the generator whose stream NumPy never changes
    least = moore_bound(nodes, degree)[1]
    start = random_regular("", nodes, degree, seed).links
    if degree == 2 or 2 * degree >= nodes - 1:  # every such graph meets the Moore bound
        return list(start)
    best, best_total = np.array(start), _UNFIT
    for period in _periods(nodes, degree):
        pairs = np.array(start) if period == nodes else _random_pairs(nodes, degree, period, rng)
        moves = min(MAX_MOVES, STEPS // (period * nodes * degree))
        picks = rng.randint(0, 1 << 30, size=(moves + 1, 4), dtype=np.int64)
        heat = np.geomspace(4 + nodes / 32, 0.4, moves + 1)
        tolerated = (heat * rng.standard_exponential(moves + 1)).astype(np.int64)
        total = _anneal.compiled()(pairs, nodes, period, picks, tolerated, least // nodes * period)
        if total < _UNFIT and total * nodes // period < best_total:
            best_total = total * nodes // period
            best = (pairs + np.arange(0, nodes, period)[:, None, None]).reshape(-1, 2) % nodes
        if best_total == least:
            break
    return [(a, b) for a, b in best.tolist()]


def _periods(nodes: int, degree: int) -> list[int]:
    """Short periods that leave a fair choice of graphs, and then no symmetry at all."""
    short = [p for p in range(3, nodes) if nodes % p == 0 and p * degree % 2 == 0]
    return [*short[:SHORT_PERIODS], nodes]


def _random_pairs(nodes: int, degree: int, period: int, rng: np.random.RandomState) -> Ints:
    ends = rng.permutation(np.repeat(np.arange(period), degree)).reshape(-1, 2)
    pairs: Ints = ends + period * rng.randint(0, nodes // period, size=ends.shape, dtype=np.int64)
    return pairs


@Kernel
def _anneal(pairs: Ints, nodes: int, period: int, picks: Ints, tolerated: Ints, least: int) -> int:
    """Improve `pairs` in place. Returns the total distance from the first `period` nodes.

    A move swaps the far ends of two pairs, turns one pair's far end by some periods, or both.
    Loops, parallel links and unreached nodes cost so much that the search soon leaves them.
    """
    degree = 2 * len(pairs) // period
    offsets, filled = np.zeros((period, degree), np.int64), np.zeros(period, np.int64)
    hops, queue = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    now, now_cost, best_cost = pairs.copy(), _UNFIT, _UNFIT
    for move in range(len(picks)):
        trial = now.copy()
        i, j, kind = picks[move, 0] % len(now), picks[move, 1] % len(now), picks[move, 2] % 8
        if move and kind < 6:
            trial[i, 1], trial[j, kind % 2] = now[j, kind % 2], now[i, 1]
        if move and kind >= 2:
            trial[i, 1] = (trial[i, 1] + picks[move, 3] * period) % nodes
        filled[:] = 0
        flaws = 0
        for pair in range(len(trial)):
            for end in range(2):
                home = trial[pair, end] % period
                offset = (trial[pair, 1 - end] - trial[pair, end]) % nodes
                for port in range(filled[home]):
                    flaws += offsets[home, port] == offset
                offsets[home, filled[home]] = offset
                filled[home] += 1
        total = 0
        for source in range(0 if flaws else period):
            hops[:] = -1
            hops[source], queue[0] = 0, source
            done, queued = 0, 1
            while done < queued < nodes:
                node = queue[done]
                done += 1
                home = node % period
                for port in range(degree):
                    far = node + offsets[home, port]
                    far -= nodes if far >= nodes else 0
                    if hops[far] < 0:
                        hops[far], queue[queued] = hops[node] + 1, far
                        total += hops[far]
                        queued += 1
            flaws += queued < nodes
        cost = total + (flaws << 40)
        if cost <= now_cost + tolerated[move]:
            now, now_cost = trial, cost
            if not flaws and cost < best_cost:
                pairs[:], best_cost = trial, cost
                if cost == least:
                    break
    return best_cost
