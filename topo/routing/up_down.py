"""Up*/down* routing (Autonet): free of deadlock on any graph with one virtual channel."""

import numpy as np

from hoplab.topo.distances import distances
from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.topology import Ints, Topology, components

UP, DOWN = range(2)


class UpDown(RoutingFunction):
    """Takes a shortest path among those that never go up after going down.

    A link points up to the end nearer to the root, or to the lower id if they are level. The root
    is the most central endpoint of its component: a fat tree rooted at a core would use no other
    core. The tag says whether the packet has gone down. Ties are spread by destination.
    """

    tags = 2

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        require_table_size(topology)
        nodes, near = topology.nodes, topology.adjacency
        rank = _levels(topology) * nodes + np.arange(nodes)
        goes_up = rank[near] < rank[:, None]
        down = np.where(goes_up | (near < 0), -1, near + nodes)
        self.moves = np.concatenate([np.where(goes_up, near, down), down])
        # A legal path is legal backwards, and one that only goes down then only goes up.
        back = distances(self.moves, np.arange(topology.edge_switches)).view(np.uint16)
        only_down = back[:, :nodes]
        self.remaining = np.hstack([np.minimum(only_down, back[:, nodes:]), only_down]).T.copy()

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        state = tag * self.topology.nodes + node
        moves = self.moves[state]
        remaining = self.remaining[state, destination][:, None]
        good = (moves >= 0) & (self.remaining[moves, destination[:, None]] < remaining)
        count = good.sum(axis=1)
        after = moves[good][count.cumsum() - count + _scrambled(node, destination) % count]
        new_tag, there = np.divmod(after, self.topology.nodes)
        return Hops(there, new_tag)

    def tag_name(self, tag: int) -> str:
        return ("up", "down")[tag]


def _scrambled(node: Ints, destination: Ints) -> Ints:
    mixed: Ints = (node * 7919 + destination + 1) * (destination * 40503 + 2654435761) >> 13
    return mixed


def _levels(topology: Topology) -> Ints:
    """Each node's distance from the root of its component."""
    distance = distances(topology.adjacency, np.arange(topology.edge_switches))
    central_first = np.argsort(distance.sum(axis=1), kind="stable")
    _, first = np.unique(components(topology.adjacency)[central_first], return_index=True)
    levels: Ints = distance[central_first[first]].max(axis=0).astype(np.int64)
    return levels
