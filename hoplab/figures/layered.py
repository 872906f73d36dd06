"""Layouts for the files that describe a chain, a tree, or tiers of switches above the hosts."""

from dataclasses import replace

import numpy as np

from hoplab.topo.distances import distances
from hoplab.topo.families.geometry import Layout, tiered, tree_layout
from hoplab.topo.topology import Ints, Topology

_SWEEPS = 4


def layered_layout(topology: Topology) -> Layout | None:
    """The layout in rows, if the network has such a form."""
    hops = distances(topology.adjacency, np.arange(topology.nodes))
    if hops.min() < 0:
        return None
    heights, farthest = hops[: topology.edge_switches].min(axis=0), hops.max(axis=1)
    if farthest.max() == topology.nodes - 1:
        chain = tiered([np.argsort(hops[farthest.argmax()]).tolist()], 9.0 * topology.nodes)
        return replace(chain, hosts_below=topology.edge_switches > 2)
    if len(topology.links) == topology.nodes - 1:
        centres = np.flatnonzero(farthest == farthest.min())
        return tree_layout(topology, centres[heights[centres] == heights[centres].max()].tolist())
    level = [heights[a] for a, b in topology.links if heights[a] == heights[b]]
    if 0 in level or 4 * len(level) > len(topology.links):
        return None
    return _untangled(topology, heights)


def _untangled(topology: Topology, heights: Ints) -> Layout:
    """Each row in the order of its neighbours' mean place (Sugiyama's barycentre heuristic)."""
    rows = [np.flatnonzero(heights == height).tolist() for height in range(heights.max() + 1)]
    ups = [(height, height - 1) for height in range(1, len(rows))]
    for height, guide in [*ups, *(step[::-1] for step in reversed(ups))] * _SWEEPS + ups:
        place = {node: index / len(rows[guide]) for index, node in enumerate(rows[guide])}
        keys = {}
        for index, node in enumerate(rows[height]):
            near = [place[far] for far in topology.neighbors(node) if far in place]
            keys[node] = round(sum(near) / len(near), 9) if near else index / len(rows[height])
        rows[height].sort(key=keys.__getitem__)
    return tiered(rows)
