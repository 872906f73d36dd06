"""Routing over the paths of least delay."""

import numpy as np

from hoplab.topo.forwarding.function import ByDestination, Delays, Hops, RoutingFunction
from hoplab.topo.forwarding.least_delay import least_delay_ports, link_delays
from hoplab.topo.topology import Ints, Topology


class LeastDelay(RoutingFunction):
    """Takes a path of least delay, and among those one of the fewest hops."""

    delays: Delays

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self.delays = link_delays(topology)
        self._ports = ByDestination(
            topology, lambda new: least_delay_ports(topology.adjacency, self.delays, new)
        )

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        there = self.topology.adjacency[node, self._ports.at(destination, node)]
        return Hops(there.astype(np.int64), tag)
