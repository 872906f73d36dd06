"""Equal-cost multipath routing."""

import numpy as np

from hoplab.topo.distances import chosen_first, distances
from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.topology import Ints, Topology


class Ecmp(RoutingFunction):
    """Splits flows equally among the neighbours that are nearer to the destination."""

    mode = "hashed"

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self._distance = np.empty((0, topology.nodes), dtype=np.int16)
        self._row = np.full(topology.nodes, -1)

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        self._search_from(destination)
        row, near = self._row[destination], self.topology.adjacency[node]
        nearer = self._distance[row[:, None], near] < self._distance[row, node][:, None]
        there = chosen_first(near, nearer & (near >= 0))
        return Hops(there, np.zeros_like(there))

    def _search_from(self, destination: Ints) -> None:
        """Only the destinations asked for, so that one route in a large network stays cheap."""
        new = np.unique(destination[self._row[destination] < 0])
        if len(new):
            self._row[new] = len(self._distance) + np.arange(len(new))
            found = distances(self.topology.adjacency, new)
            self._distance = np.concatenate([self._distance, found])
