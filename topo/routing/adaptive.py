"""Fully adaptive minimal routing with an escape channel (Duato, 1993)."""

import numpy as np

from hoplab.topo.distances import chosen_first
from hoplab.topo.families.fat_tree import FoldedClos
from hoplab.topo.families.grid import Grid
from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.routing.dimension_order import DimensionOrder
from hoplab.topo.routing.ecmp import Ecmp
from hoplab.topo.routing.up_down import UpDown
from hoplab.topo.topology import Ints, Topology


class Adaptive(RoutingFunction):
    """Offers every hop that is nearer to the destination in class 0, and last an escape hop.

    On a grid the escape is dimension order, and a packet may leave it again. Elsewhere it is
    up*/down*, whose paths are longer, so a packet that has taken it stays on it (Silla and Duato).
    Tag 0 is adaptive, and tag t + 1 is the escape's tag t.
    """

    mode = "adaptive"

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self._shortest = Ecmp(topology)
        self._stays = not isinstance(topology, Grid)
        self._escape = UpDown(topology) if self._stays else DimensionOrder(topology)
        self.tags = 1 + self._escape.tags
        self.escape_classes = frozenset(map(self.vc_class, range(1, self.tags)))

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        nearer = self._shortest.hops(node, destination, tag).node
        if self._stays:
            nearer[tag > 0] = -1
        escape = self._escape.hops(node, destination, np.maximum(tag - 1, 0))
        there = np.column_stack([nearer, escape.node])
        new_tag = np.column_stack([np.zeros_like(nearer), escape.tag + 1])
        return Hops(chosen_first(there, there >= 0), chosen_first(new_tag, there >= 0))

    def tag_name(self, tag: int) -> str:
        return f"escape/{self._escape.tag_name(tag - 1)}" if tag else "adaptive"

    def vc_class(self, tag: int) -> int:
        return 1 + self._escape.vc_class(tag - 1) if tag else 0


def adaptive(topology: Topology, seed: int = 0) -> RoutingFunction:
    """A fat tree needs no escape channel: its shortest paths go up and then down."""
    if not isinstance(topology, FoldedClos):
        return Adaptive(topology)
    function: RoutingFunction = Ecmp(topology)
    function.mode = "adaptive"
    return function
