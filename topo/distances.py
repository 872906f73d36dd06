"""Hop counts by breadth-first search, and the hops that shorten them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.common.kernels import Kernel

Ints: TypeAlias = NDArray[np.signedinteger[Any]]


def distances(adjacency: Ints, sources: Ints) -> Ints:
    """`[i, node]`: the hops from `sources[i]` to the node, or -1. Links may be one-way."""
    wide = len(adjacency) > np.iinfo(np.int16).max
    found = np.full((len(sources), len(adjacency)), -1, dtype=np.int32 if wide else np.int16)
    first, heads = packed(adjacency)
    _search.sized(2 * len(sources) * len(heads))(first, heads, sources.astype(np.int64), found)
    return found


def packed(adjacency: Ints) -> tuple[Ints, Ints]:
    """The adjacency without padding: a node's neighbours are `heads[first[node]:first[node+1]]`."""
    live = adjacency >= 0
    return np.concatenate([[0], live.sum(axis=1).cumsum()]), adjacency[live].astype(np.int32)


@Kernel
def _search(first: Ints, heads: Ints, sources: Ints, found: Ints) -> None:
    queue = np.empty(found.shape[1], np.int32)
    for row in range(len(sources)):
        distance = found[row]
        distance[sources[row]] = 0
        queue[0] = sources[row]
        done, queued = 0, 1
        while done < queued < len(queue):
            node = queue[done]
            done += 1
            for link in range(first[node], first[node + 1]):
                if distance[heads[link]] < 0:
                    distance[heads[link]] = distance[node] + 1
                    queue[queued] = heads[link]
                    queued += 1


def chosen_first(candidates: Ints, chosen: NDArray[np.bool_]) -> Ints:
    """Each row's chosen candidates, in their order, padded with -1."""
    count = chosen.sum(axis=1)
    rows = np.full((len(candidates), count.max(initial=1)), -1, dtype=candidates.dtype)
    rows[np.arange(rows.shape[1]) < count[:, None]] = candidates[chosen]
    return rows
