"""The diameter and the total distance of a connected graph."""

from collections.abc import Mapping

import numpy as np

from hoplab.topo.distances import distances, packed
from hoplab.topo.metrics import Distances, Range, moore_bound
from hoplab.topo.topology import Ints

MAX_STEPS = 3_000_000_000  # link visits; past them, the metrics are bounded from a sample
_SAMPLED_STEPS = 100_000_000


def hop_counts(
    adjacency: Ints, members: Ints, orbits: Mapping[int, int] | None = None
) -> Distances:
    """The distances among `members`. `orbits` are nodes that stand for so many members each."""
    if len(members) == 1:
        return Distances.exactly(1, 0, 0)
    if orbits:
        farthest, sums = _from_each(adjacency, np.array(list(orbits)), members)
        total = sum(int(hops) * size for hops, size in zip(sums, orbits.values(), strict=True))
        return Distances.exactly(len(members), int(farthest.max()), total)
    arcs = int((adjacency >= 0).sum())
    depth = int(distances(adjacency, members[:1]).max())
    if depth < 32 and len(members) * arcs * depth // 32 <= MAX_STEPS:
        return _by_bit_sets(adjacency, members)
    if len(members) * arcs > MAX_STEPS:
        return _bounded(adjacency, members, max(2, _SAMPLED_STEPS // arcs))
    farthest, sums = _from_each(adjacency, members, members)
    return Distances.exactly(len(members), int(farthest.max()), sum(sums.tolist()))


def _from_each(adjacency: Ints, sources: Ints, members: Ints) -> tuple[Ints, Ints]:
    """For each source, its greatest and its total distance to the members."""
    batches = np.array_split(sources, min(len(sources), 1 + len(sources) * len(adjacency) // 2**23))
    blocks = (distances(adjacency, batch)[:, members] for batch in batches)
    found = np.hstack([(block.max(axis=1), block.sum(axis=1, dtype=np.int64)) for block in blocks])
    return found[0], found[1]


def _by_bit_sets(adjacency: Ints, members: Ints) -> Distances:
    """Breadth-first search from 64 sources at once, one to each bit of a word."""
    first, heads = packed(adjacency)
    diameter = total = 0
    for start in range(0, len(members), 64):
        sources = members[start : start + 64]
        reached = np.zeros(len(adjacency), dtype=np.uint64)
        reached[sources] = np.uint64(1) << np.arange(len(sources), dtype=np.uint64)
        hops = 0
        while left := len(sources) * len(members) - int(np.bitwise_count(reached[members]).sum()):
            total, hops = total + left, hops + 1
            reached |= np.bitwise_or.reduceat(reached.take(heads), first[:-1])
        diameter = max(diameter, hops)
    return Distances.exactly(len(members), diameter, total)


def _bounded(adjacency: Ints, members: Ints, samples: int) -> Distances:
    """Below by the Moore bound, above by the paths through the most central sampled node."""
    count = len(members)
    sources = members[:: max(1, count // samples)]
    farthest, sums = _from_each(adjacency, sources, members)
    _, least = moore_bound(count, adjacency.shape[1])
    unsampled = count - len(sources)
    known = sum(sums.tolist())
    lower = known + unsampled * (least // count)
    upper = 2 * (count - 1) * int(sums.min())
    diameter = Range(int(farthest.max()), 2 * int(farthest.min()))
    return Distances(count, diameter, Range(lower, upper))
