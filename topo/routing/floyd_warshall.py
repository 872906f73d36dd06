"""The next hops of the Floyd-Warshall algorithm: the product-network paper's baseline."""

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.distances import packed
from hoplab.topo.forwarding.function import Lookup
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.topology import Ints, Topology


def floyd_warshall(topology: Topology, seed: int = 0) -> Lookup:
    """As with intermediate nodes in ascending order, updating on strict improvement only.

    That algorithm last updates a pair at its pivot, the least k such that a shortest path has no
    inner node above k, and copies the next hop towards k. One breadth-first search per source
    finds the same pivots without the cubic time.
    """
    require_table_size(topology)
    first, heads = packed(topology.adjacency)
    next_node = np.full((topology.nodes, topology.nodes), -1, dtype=np.int16)
    _follow_pivots.sized(4 * topology.nodes * len(heads))(first, heads, next_node)
    return Lookup(topology, next_node[None])


@Kernel
def _follow_pivots(first: Ints, heads: Ints, next_node: Ints) -> None:
    nodes = len(next_node)
    queue = np.empty(nodes, np.int32)
    for source in range(nodes):
        distance, pivot = np.full(nodes, -1, np.int32), np.full(nodes, nodes, np.int32)
        distance[source], queue[0] = 0, source
        done, queued = 0, 1
        while done < queued:
            node = queue[done]
            done += 1
            if node != source:
                next_node[source, node] = (
                    next_node[source, pivot[node]] if pivot[node] >= 0 else node
                )
            highest = max(pivot[node], node) if node != source else -1
            for link in range(first[node], first[node + 1]):
                there = heads[link]
                if distance[there] < 0:
                    distance[there], queue[queued] = distance[node] + 1, there
                    queued += 1
                if distance[there] > distance[node]:
                    pivot[there] = min(pivot[there], highest)
