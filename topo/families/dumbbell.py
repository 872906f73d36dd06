"""The dumbbell, on which congestion control is studied."""

import numpy as np

from hoplab.topo.families.arguments import from_text, require_hosts
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, ungrouped
from hoplab.topo.graph import Graph


class Dumbbell(Graph, Family):
    """Two linked switches with n hosts each, the left ones first."""

    def __init__(self, n: int) -> None:
        name = f"dumbbell:{n}"
        require_hosts(n, name)
        super().__init__(name, 2, [(0, 1)], labels=["left", "right"])
        self.endpoints = 2 * n

    def link_class(self, a: int, b: int) -> str:
        return "bottleneck"

    def layout(self) -> Layout:
        return ungrouped(np.array([[0, 0], [12.0, 0]]))


dumbbell = from_text(Dumbbell, "dumbbell:N, as in dumbbell:3")
