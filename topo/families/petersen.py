"""The recursive Petersen network (Nanavati, Iyengar and El-Amawy, 1995)."""

import numpy as np

from hoplab.topo.families.arguments import from_text, require
from hoplab.topo.families.geometry import Layout, circle, product_layout, ungrouped
from hoplab.topo.families.product import Product
from hoplab.topo.graph import Graph


def petersen_graph(labeling: int) -> Graph:
    """Node (s, i) has id 5s + i; s is 0 on the outer cycle and 1 on the inner one."""
    inner_step, spoke = (1, 2) if labeling == 1 else (2, 1)
    links = [(i, (i + 1) % 5) for i in range(5)]
    links += [(5 + i, 5 + (i + inner_step) % 5) for i in range(5)]
    links += [(i, 5 + spoke * i % 5) for i in range(5)]
    return Graph("petersen", 10, links, labels=[f"{s},{i}" for s in range(2) for i in range(5)])


class RecursivePetersen(Product):
    """RP(p), the p-fold product of the Petersen graph: one decimal digit of the id per factor."""

    default_routing = "petersen"

    def __init__(self, order: int = 1, labeling: int = 2) -> None:
        name = f"petersen:{order}" + ("" if labeling == 2 else f",{labeling}")
        require(1 <= order <= 12, name, "the order must be from 1 to 12, as in petersen:2")
        require(labeling in (1, 2), name, f"the labeling is 1 or 2, as in petersen:{order},1")
        super().__init__(name, [petersen_graph(labeling)] * order)
        self.order = order
        self.labeling = labeling

    def layout(self) -> Layout:
        """A pentagon round a pentagram; each further factor puts one at every node of another."""
        behind_spoke = [0, 3, 1, 4, 2] if self.labeling == 1 else range(5)
        base = np.vstack([9.0 * circle(5), 4.6 * circle(5)[behind_spoke]])
        return product_layout([ungrouped(base)] * self.order)


recursive_petersen = from_text(RecursivePetersen, "petersen:ORDER[,LABELING], as in petersen:2")
