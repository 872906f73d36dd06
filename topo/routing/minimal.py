"""Each family's textbook minimal routing."""

import numpy as np

from hoplab.topo.families.dragonfly import Dragonfly
from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.routing import load_routing
from hoplab.topo.topology import Ints, Topology


class LocalGlobalLocal(RoutingFunction):
    """A dragonfly's minimal routing (Kim, Dally, Scott and Abts): over the link between the groups.

    It ignores the rare shorter paths of two global links. The tag, which is also the class of
    virtual channel, is 1 on the global link and after it.
    """

    tags = 2

    def __init__(self, dragonfly: Dragonfly) -> None:
        super().__init__(dragonfly)
        self.group_of = dragonfly.group_of
        near, port = np.nonzero(dragonfly.adjacency >= 0)
        far = dragonfly.adjacency[near, port]
        self.gateway = np.empty((dragonfly.groups, dragonfly.groups), dtype=np.int64)
        self.gateway[self.group_of(near), self.group_of(far)] = near

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        own, goal = self.group_of(node), self.group_of(destination)
        gateway = self.gateway[own, goal]
        leaves = (own != goal) & (node == gateway)
        local = np.where(own == goal, destination, gateway)
        return Hops(np.where(leaves, self.gateway[goal, own], local), tag | leaves)

    def vc_class(self, tag: int) -> int:
        return tag


def minimal(topology: Topology, seed: int = 0) -> RoutingFunction:
    """Local, global, local on a dragonfly. Any other network's default takes shortest paths."""
    if isinstance(topology, Dragonfly):
        return LocalGlobalLocal(topology)
    return load_routing(topology.default_routing, topology, seed)
