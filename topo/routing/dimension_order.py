"""Dimension-order routing on meshes, tori, hypercubes, rings and paths."""

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.topo.families.grid import Grid
from hoplab.topo.forwarding.function import Hops, RoutingFunction, require_family
from hoplab.topo.topology import Ints, Topology


class DimensionOrder(RoutingFunction):
    """Finishes the first coordinate, then the second, and so on.

    On a ring it takes the shorter direction. A tie goes up from an even coordinate and down from
    an odd one, and the reverse in every second dimension: were the rule the same in all, the tied
    flows of a transpose would cut across the others where they turn. The tag, which is also the
    class of virtual channel, is 1 until the packet has crossed the ring's dateline, if it has to.
    """

    reads_tag = False

    def __init__(self, topology: Topology, seed: int = 0, *, backwards: bool = False) -> None:
        super().__init__(topology, seed)
        self.grid = require_family(topology, Grid, "dimension-order", "mesh:4x4")
        self.tags = 2 if self.grid.wraps and max(self.grid.sizes) > 2 else 1
        axes = list(enumerate(zip(self.grid.sizes, self.grid.strides, strict=True)))
        self._axes = axes[::-1] if backwards else axes

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        move, new_tag = np.zeros_like(node), np.zeros_like(tag)
        for axis, (side, stride) in self._axes:
            here = node // stride % side
            gap = destination // stride % side - here
            step = np.sign(gap)
            if self.grid.wraps and side > 2:
                tie = 2 * abs(gap) == side
                wraps = np.where(tie, (here % 2 == axis % 2) != (gap > 0), 2 * abs(gap) > side)
                step = (here + np.where(wraps, -step, step)) % side - here
                new_tag = np.where(move == 0, wraps, new_tag)
            move = np.where(move == 0, step * stride, move)
        return Hops(node + move, new_tag)

    def vc_class(self, tag: int) -> int:
        return tag


def require_plane(topology: Topology, routing: str, *, may_wrap: bool) -> Grid:
    """The topology, if it is a mesh of two dimensions, or such a torus where that `may_wrap`."""
    if isinstance(topology, Grid) and len(topology.sizes) == 2:
        wraps = topology.wraps and max(topology.sizes) > 2
        if may_wrap or not wraps:
            return topology
    raise InputError(
        f"the routing '{routing}' needs a {'mesh or torus' if may_wrap else 'mesh'} of two "
        f"dimensions, such as mesh:4x4; for {topology.name} try "
        f"{spell('routing', 'valiant' if may_wrap else 'adaptive')}"
    )
