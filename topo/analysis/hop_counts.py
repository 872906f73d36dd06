"""The diameter and the total distance of a connected graph."""

from collections.abc import Mapping

import numpy as np

from hoplab.topo.distances import distances, packed
from hoplab.topo.metrics import Distances, Range, moore_bound
from hoplab.topo.topology import Ints

MAX_STEPS = 3_000_000_000  # link visits; past them, the metrics are bounded from a sample
_SAMPLED_STEPS = 100_000_000


def hop_counts(
    adjacency: Ints, weights: Ints, orbits: Mapping[int, int] | None = None
) -> Distances:
    """The distances among members, of which each node has `weights[node]`.

    `orbits` are nodes that stand for so many nodes each.
    """
    places, count = np.flatnonzero(weights), int(weights.sum())
    if len(places) == 1:
        return Distances.exactly(count, 0, 0)
    if orbits:
        return _searched(adjacency, weights, {n: size for n, size in orbits.items() if weights[n]})
    arcs = int((adjacency >= 0).sum())
    depth = int(distances(adjacency, places[:1]).max())
    if depth < 32 and len(places) * arcs * depth // 32 <= MAX_STEPS:
        return _by_bit_sets(adjacency, weights)
    if len(places) * arcs > MAX_STEPS:
        return _bounded(adjacency, weights, max(2, _SAMPLED_STEPS // arcs))
    return _searched(adjacency, weights, dict.fromkeys(places.tolist(), 1))


def _searched(adjacency: Ints, weights: Ints, orbits: Mapping[int, int]) -> Distances:
    farthest, sums = _from_each(adjacency, np.array(list(orbits)), weights)
    sources = zip(sums.tolist(), orbits.items(), strict=True)
    total = sum(hops * size * int(weights[node]) for hops, (node, size) in sources)
    return Distances.exactly(int(weights.sum()), int(farthest.max()), total)


def _from_each(adjacency: Ints, sources: Ints, weights: Ints) -> tuple[Ints, Ints]:
    """For each source, its greatest and its total distance to the members."""
    places = np.flatnonzero(weights)
    batches = np.array_split(sources, min(len(sources), 1 + len(sources) * len(adjacency) // 2**23))
    blocks = (distances(adjacency, batch)[:, places] for batch in batches)
    found = np.hstack(
        [(block.max(axis=1), np.einsum("ij,j->i", block, weights[places])) for block in blocks]
    )
    return found[0], found[1]


def _by_bit_sets(adjacency: Ints, weights: Ints) -> Distances:
    """Breadth-first search from 64 sources of one weight at once, one to each bit of a word."""
    first, heads = packed(adjacency)
    count, diameter, total = int(weights.sum()), 0, 0
    for weight in np.unique(weights[weights > 0]).tolist():
        alike = np.flatnonzero(weights == weight)
        for start in range(0, len(alike), 64):
            sources = alike[start : start + 64]
            reached = np.zeros(len(adjacency), dtype=np.uint64)
            reached[sources] = np.uint64(1) << np.arange(len(sources), dtype=np.uint64)
            hops = 0
            while left := len(sources) * count - int(np.bitwise_count(reached) @ weights):
                total, hops = total + weight * left, hops + 1
                reached |= np.bitwise_or.reduceat(reached.take(heads), first[:-1])
            diameter = max(diameter, hops)
    return Distances.exactly(count, diameter, total)


def _bounded(adjacency: Ints, weights: Ints, samples: int) -> Distances:
    """Below by the Moore bound, above by the paths through the most central sampled node."""
    places, count = np.flatnonzero(weights), int(weights.sum())
    sources = places[:: max(1, len(places) // samples)]
    farthest, sums = _from_each(adjacency, sources, weights)
    lightest = int(weights[places].min())
    least = moore_bound(len(places), adjacency.shape[1])[1] // len(places) * lightest
    known = sum(a * b for a, b in zip(sums.tolist(), weights[sources].tolist(), strict=True))
    lower = known + (count - int(weights[sources].sum())) * least
    upper = 2 * (count - lightest) * int(sums.min())
    diameter = Range(int(farthest.max()), 2 * int(farthest.min()))
    return Distances(count, diameter, Range(lower, upper))
