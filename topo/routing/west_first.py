"""West-first routing on meshes (Glass and Ni's turn model)."""

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.topo.distances import chosen_first
from hoplab.topo.families.grid import Grid
from hoplab.topo.forwarding.function import Hops, RoutingFunction, require_family
from hoplab.topo.topology import Ints, Topology


class WestFirst(RoutingFunction):
    """Finishes z (and any later coordinate), then all hops west; after that either x or y will do.

    West is towards x = 0. No packet turns west, which breaks every cycle with one virtual
    channel. The first hop offered is along x.
    """

    mode = "adaptive"

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self.grid = require_family(topology, Grid, "west-first", "mesh:4x4")
        if self.grid.wraps and max(self.grid.sizes) > 2:
            raise InputError(
                f"the routing 'west-first' needs a mesh, and {topology.name} wraps round: "
                f"try {spell('routing', 'dimension-order')}"
            )

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        moves = [
            np.sign(destination // stride % side - node // stride % side) * stride
            for side, stride in zip(self.grid.sizes, self.grid.strides, strict=True)
        ]
        x, y = (*moves, np.zeros_like(node))[:2]
        forced = np.minimum(x, 0)
        for later in moves[2:]:
            forced = np.where(later != 0, later, forced)
        offered = np.stack([np.where(forced, forced, x), np.where(forced, 0, y)], axis=1)
        there = chosen_first(node[:, None] + offered, offered != 0)
        return Hops(there, np.zeros_like(there))
