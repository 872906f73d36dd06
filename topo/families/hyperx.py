"""HyperX (Ahn, Binkert, Davis, McLaren and Schreiber, 2009), or the flattened butterfly."""

import numpy as np

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.circulant import Circulant
from hoplab.topo.families.geometry import Layout, chordal_ring, product_layout, ungrouped
from hoplab.topo.families.grid import name_of_sides
from hoplab.topo.families.product import Product
from hoplab.topo.links import LinkProperties

MAX_TRUNKING = 64


class Trunked(Circulant):
    """A complete graph whose links are bundles of cables."""

    def __init__(self, nodes: int, cables: int) -> None:
        super().__init__(f"complete:{nodes}", nodes, range(1, nodes))
        self.own_properties, self._link = cables > 1, LinkProperties(cables=cables)

    def own_link(self, a: int, b: int) -> LinkProperties:
        return self._link


class HyperX(Product):
    """A product of complete graphs, numbered as a mesh is. Each link has `trunking` cables."""

    separator = ","

    def __init__(self, *sides: int, trunking: int = 1) -> None:
        name = name_of_sides("hyperx", sides) + ("" if trunking == 1 else f",trunking={trunking}")
        require(min(sides) >= 1, name, "every side needs at least 1 node")
        require(1 <= trunking <= MAX_TRUNKING, name, f"give a trunking from 1 to {MAX_TRUNKING}")
        require_storable(max(sides) * (max(sides) - 1) // 2, f"{name}: its longest side")
        complete = {side: Trunked(side, trunking) for side in sides}
        super().__init__(name, [complete[side] for side in sides])

    def layout(self) -> Layout:
        """The last two dimensions as a grid, and a circle of such grids for each other one."""
        if len(self.sizes) == 1:
            return chordal_ring(self.nodes)
        *outer, across, up = self.sizes
        grid = 8 * np.array(list(np.ndindex(across, up)), dtype=np.float64)
        return product_layout([*map(chordal_ring, outer), ungrouped(grid)])


hyperx = from_text(HyperX, "hyperx:SIDExSIDE...[,trunking=K], as in hyperx:4x4")
