"""Times that no algorithm can beat, where switches neither copy nor add.

Each bound is some bytes that must cross some links, over the rate of those links. For N hosts
with buffers of M bytes:

- An allgather or reduce-scatter takes M/N times the most, over all cuts that leave a host out, of
  the hosts inside over the rate out.
- An allreduce takes 2(k - 1)M over the summed rates out of k parties, which are the hosts or their
  switches; or M over the rate of a cut.
- An all-to-all takes all blocks' hops over the summed rates of the links; or the blocks that cross
  a cut over its rate.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra, maximum_flow

from hoplab.topo.collectives.group import Group
from hoplab.topo.distances import distances
from hoplab.topo.workload.messages import Flags

MAX_CUTS = 256
FLOW_UNITS = 1 << 29  # SciPy's flows are 32-bit integers


def latency_bound(group: Group) -> float:
    """The microseconds that the first byte needs between the two hosts farthest apart."""
    channels, (tail, head, channel) = group.channels, group.live_links
    if not channels.delay.any():
        return 0.0
    nodes = group.topology.nodes
    graph = csr_array((channels.delay[channel], (tail, head)), shape=(nodes, nodes))
    own = channels.delay[channels.up][group.hosts]
    between = dijkstra(graph, indices=group.switch)[:, group.switch] + own + own[:, None]
    np.fill_diagonal(between, 0)
    return float(between.max())


def bandwidth_bound(group: Group, operation: str) -> float:
    """The microseconds for each byte of a host's buffer."""
    ranks, (tail, _, channel) = group.size, group.live_links
    rate = group.channels.rate
    own = rate[group.channels.up][group.hosts]
    out = np.bincount(tail, rate[channel], group.topology.nodes)[group.sites]
    cuts = [_cut(group, side) for side in _sides(group)]
    cuts += [(1, own.min()), *zip(group.ranks_at.lengths[group.sites], out, strict=True)]
    cuts = [(inside, across) for inside, across in cuts if 0 < inside < ranks]
    if operation == "allreduce":
        # All the buffer crosses each cut. And it takes 2(k - 1) messages to tell k parties all.
        parties = [2 * (len(rates) - 1) / rates.sum() for rates in (own, out) if len(rates) > 1]
        return float(max(*parties, *(1 / across for _, across in cuts)))
    if operation == "all-to-all":
        hops = group.hops[np.ix_(group.switch, group.switch)].sum(dtype=np.int64)
        crossing = (inside * (ranks - inside) / across for inside, across in cuts)
        return float(max(hops and hops / rate[channel].sum(), *crossing) / ranks)
    known = max(max(inside, ranks - inside) / across for inside, across in cuts)
    return _tightest_cut(group, known) / ranks


def _sides(group: Group) -> Iterator[Flags]:
    """For some links, the switches that are nearer to one end than to the other.

    These are the cuts that matter in meshes, tori, cubes and trees. Slow links go first.
    """
    tail, head, channel = group.live_links
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(tail < head))
    chosen = shuffled[group.channels.rate[channel[shuffled]].argsort(kind="stable")][:MAX_CUTS]
    yield from distances(group.adjacency, tail[chosen]) < distances(group.adjacency, head[chosen])


def _cut(group: Group, side: Flags) -> tuple[int, float]:
    """The hosts on one side, and the rate of the links that leave it."""
    tail, head, channel = group.live_links
    return int(side[group.switch].sum()), group.channels.rate[
        channel[side[tail] & ~side[head]]
    ].sum()


def _tightest_cut(group: Group, known: float) -> float:
    """The most hosts inside a cut for the rate out of it, over all cuts that leave a host out.

    This is the bound of ForestColl (Zhao et al.). No cut is tighter than `known` if every host
    can be sent one unit by all at once, over links of `known` times their rates. A maximum flow
    that falls short shows a tighter cut.
    """
    if not known:
        return 0.0
    nodes, ranks, channels = group.topology.nodes, group.size, group.channels
    tail, head, channel = group.live_links
    host, everyone = nodes + np.arange(ranks), nodes + ranks
    own = channels.rate[channels.up][group.hosts]
    tail = np.concatenate([tail, host, group.switch, np.full(ranks, everyone)])
    head = np.concatenate([head, group.switch, host, host])
    rate, unit = np.concatenate([channels.rate[channel], own, own]), FLOW_UNITS // ranks
    slowest_first = own.argsort(kind="stable")
    for sink in host[slowest_first[np.unique(group.switch[slowest_first], return_index=True)[1]]]:
        while True:
            scaled = np.ceil(np.minimum(rate * known * unit, FLOW_UNITS))
            capacity = np.append(scaled, np.full(ranks, unit)).astype(np.int32)
            graph = csr_array((capacity, (tail, head)), shape=(everyone + 1, everyone + 1))
            flow = maximum_flow(graph, everyone, int(sink))
            if flow.flow_value >= ranks * unit:
                break
            inside = np.zeros(everyone + 1, bool)
            inside[breadth_first_order(graph - flow.flow > 0, everyone)[0]] = True
            known = inside[host].sum() / rate[(inside[tail] & ~inside[head])[:-ranks]].sum()
    return float(known)
