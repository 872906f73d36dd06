"""The odd-even turn model on meshes (Chiu, 2000)."""

import numpy as np

from hoplab.topo.distances import chosen_first
from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.routing.dimension_order import require_plane
from hoplab.topo.topology import Ints, Topology


class OddEven(RoutingFunction):
    """Offers every shortest hop that keeps two rules, which break all cycles with one class.

    A packet going east does not turn in an even column, and none turns west in an odd one. The
    tag is 1 if the last hop went east. The first hop offered is along x.
    """

    mode = "adaptive"
    tags = 2

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self.grid = require_plane(topology, "odd-even", may_wrap=False)

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        (width, height), (east, north) = self.grid.sizes, self.grid.strides
        column = node // east % width
        x = destination // east % width - column
        y = destination // north % height - node // north % height
        odd = column % 2 == 1
        along_x = (x != 0) & ~((x == 1) & odd & (y != 0))  # it could not turn in the last column
        along_y = (y != 0) & np.where(x < 0, ~odd, odd | (tag == 0))
        moves = np.stack([np.sign(x) * east, np.sign(y) * north], axis=1)
        there = chosen_first(node[:, None] + moves, np.stack([along_x, along_y], axis=1))
        return Hops(there, (there // east % width > column[:, None]).astype(np.int64))

    def tag_name(self, tag: int) -> str:
        return ("0", "east")[tag]
