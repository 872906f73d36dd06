"""The fewest nodes, or links, whose loss disconnects a connected graph.

Even's method (1975): take the nodes in some order, and find disjoint paths from each to the set
of those before it. In a random order that set is soon near, so the searches stay short.
"""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.metrics import Range
from hoplab.topo.topology import Ints

MAX_ARCS = 2_500_000
MAX_STEPS = 1_000_000_000
_NEVER = np.iinfo(np.int32).max


class _Residual(NamedTuple):
    """Arcs sorted by tail, each with the index of its reverse and its spare capacity."""

    first: Ints
    heads: Ints
    reverse: Ints
    spare: Ints


def connectivity(adjacency: Ints) -> tuple[Range, Range]:
    """Node and link connectivity. They are exact unless the graph is very large or dense."""
    degrees = (adjacency >= 0).sum(axis=1)
    least, count = int(degrees.min()), len(adjacency)
    if least <= 1 or least == count - 1:
        return Range.exactly(least), Range.exactly(least)
    if degrees.sum() > MAX_ARCS:
        return Range(1, least), Range(1, least)
    order = np.random.default_rng(0).permutation(count)
    nodes = _node_connectivity(adjacency, order, least)
    if nodes.lower == least:
        return nodes, nodes
    tails, ports = np.nonzero(adjacency > np.arange(count)[:, None])
    network = _residual(count, tails, adjacency[tails, ports], both_ways=True)
    links, steps = _least_fan(network, np.argsort(order) - 1, order[1:], least, MAX_STEPS)
    link_range = Range(links if steps >= 0 else nodes.lower, links)
    return Range(nodes.lower, min(nodes.upper, links)), link_range


def _node_connectivity(adjacency: Ints, order: Ints, least: int) -> Range:
    """Node v is split into the entry v and the exit count + v, joined by one unit of capacity."""
    count = len(adjacency)
    tails, ports = np.nonzero(adjacency >= 0)
    entries = np.arange(count)
    network = _residual(
        2 * count,
        np.concatenate([entries, count + tails]),
        np.concatenate([count + entries, adjacency[tails, ports]]),
        both_ways=False,
    )
    rank = np.concatenate([np.full(count, _NEVER), np.argsort(order) - least])
    best, steps = _least_fan(network, rank, count + order[least:], least, MAX_STEPS)
    for index in range(1, least):
        around = adjacency[order[index]]
        rank = np.full(2 * count, _NEVER)
        rank[count + around[around >= 0]] = -1
        starts = count + np.setdiff1d(order[:index], around)
        best, steps = _least_fan(network, rank, starts, best, steps)
    return Range(best if steps >= 0 else 1, best)


def _residual(count: int, tails: Ints, heads: Ints, *, both_ways: bool) -> _Residual:
    arcs = len(tails)
    all_tails, all_heads = np.concatenate([tails, heads]), np.concatenate([heads, tails])
    order = np.argsort(all_tails, kind="stable")
    reverse = np.argsort(order)[(order + arcs) % (2 * arcs)]
    first = np.searchsorted(all_tails[order], np.arange(count + 1))
    spare = ((order < arcs) | both_ways).astype(np.int64)
    return _Residual(first, all_heads[order].astype(np.int64), reverse, spare)


def _least_fan(
    network: _Residual, rank: Ints, starts: Ints, most: int, steps: int
) -> tuple[int, int]:
    """The fewest disjoint paths, up to `most`, from any start i to the nodes of rank below i.

    Also returns the steps that are left, which are negative if they did not suffice.
    """
    fans = _fans.sized(8 * most * len(network.heads))
    return fans(*network, rank.astype(np.int64), starts.astype(np.int64), most, steps)


@Kernel
def _fans(
    first: Ints,
    heads: Ints,
    reverse: Ints,
    spare: Ints,
    rank: Ints,
    starts: Ints,
    most: int,
    steps: int,
) -> tuple[int, int]:
    capacity = spare.copy()
    seen, entered_by = np.zeros(len(rank), np.int64), np.zeros(len(rank), np.int64)
    queue = np.zeros(len(rank), np.int64)
    search = 0
    for index in range(len(starts)):
        used = [0]
        for paths in range(most):
            if steps < 0:
                return most, steps
            search += 1
            queue[0], seen[starts[index]] = starts[index], search
            done, queued, end = 0, 1, -1
            while done < queued and end < 0:
                node = queue[done]
                done += 1
                for arc in range(first[node], first[node + 1]):
                    steps -= 1
                    if capacity[arc] > 0 and seen[heads[arc]] != search:
                        seen[heads[arc]], entered_by[heads[arc]] = search, arc
                        queue[queued] = heads[arc]
                        queued += 1
                        if rank[heads[arc]] < index:
                            end = heads[arc]
                            break
            if end < 0:
                most = paths
                break
            while end != starts[index]:
                arc = entered_by[end]
                capacity[arc] -= 1
                capacity[reverse[arc]] += 1
                used.append(arc)
                end = heads[reverse[arc]]
        for arc in used:
            capacity[arc], capacity[reverse[arc]] = spare[arc], spare[reverse[arc]]
    return most, steps
