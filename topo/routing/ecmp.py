"""Equal-cost multipath routing."""

import numpy as np

from hoplab.topo.distances import chosen_first, distances
from hoplab.topo.forwarding.function import ByDestination, Hops, RoutingFunction
from hoplab.topo.topology import Ints, Topology


class Ecmp(RoutingFunction):
    """Splits flows equally among the neighbours that are nearer to the destination."""

    mode = "hashed"

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self._distance = ByDestination(topology, lambda new: distances(topology.adjacency, new))

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        near, distance = self.topology.adjacency[node], self._distance.at
        nearer = distance(destination[:, None], near) < distance(destination, node)[:, None]
        there = chosen_first(near, nearer & (near >= 0))
        return Hops(there, np.zeros_like(there))
