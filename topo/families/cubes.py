"""Two relatives of the hypercube: the folded hypercube and the cube-connected cycles."""

from math import comb
from typing import Any

import numpy as np

from hoplab.topo.families.arguments import from_text, require
from hoplab.topo.families.family import Regular
from hoplab.topo.families.geometry import Layout, circle, nest, ungrouped
from hoplab.topo.families.grid import Hypercube
from hoplab.topo.metrics import Distances, Metrics
from hoplab.topo.topology import find_id

MAX_MEASURED_CCC = 20  # dimensions


class FoldedHypercube(Regular):
    """A hypercube with a link from each address to its complement (El-Amawy and Latifi, 1991)."""

    def __init__(self, dimensions: int) -> None:
        name = f"folded-hypercube:{dimensions}"
        require(1 <= dimensions <= 40, name, "give 1 to 40 dimensions")
        super().__init__(name, 1 << dimensions)
        self.dimensions = dimensions
        self.cube = Hypercube(dimensions)
        self._flips = {1 << bit for bit in range(dimensions)} | {self.nodes - 1}

    def steps(self, node: Any) -> list[Any]:
        return [node ^ flip for flip in self._flips]

    def link_class(self, a: int, b: int) -> str:
        return "cube" if (a ^ b).bit_count() == 1 else "complement"

    def address(self, node: int) -> str:
        return self.cube.address(node)

    def find_address(self, text: str) -> int | None:
        return self.cube.find_address(text)

    def formulas(self) -> Metrics:
        """Its Laplacian's second eigenvalue, 4, proves the cut across one dimension least."""
        d, n, degree = self.dimensions, self.nodes, len(self._flips)
        total = n * sum(comb(d, bits) * min(bits, d + 1 - bits) for bits in range(d + 1))
        distances = Distances.exactly(n, (d + 1) // 2, total)
        return Metrics.regular(degree, distances, n if d > 1 else 1, total / (n * degree // 2))

    def layout(self) -> Layout:
        return self.cube.layout()


class CubeConnectedCycles(Regular):
    """A d-cube with a ring of d nodes at each corner (Preparata and Vuillemin, 1981).

    Position i of corner x has id x*d + i, and carries the cube's link in bit i.
    """

    def __init__(self, dimensions: int) -> None:
        name = f"ccc:{dimensions}"
        require(2 <= dimensions <= 34, name, "give 2 to 34 dimensions")
        super().__init__(name, dimensions << dimensions)
        self.dimensions = dimensions
        self.cube = Hypercube(dimensions)

    def steps(self, node: Any) -> list[Any]:
        d = self.dimensions
        corner, place = node // d, node % d
        around = [corner * d + (place + turn) % d for turn in {1, d - 1}]
        return [*around, (corner ^ 1 << place) * d + place]

    def link_class(self, a: int, b: int) -> str:
        return "ring" if a // self.dimensions == b // self.dimensions else "cube"

    def address(self, node: int) -> str:
        corner, place = divmod(node, self.dimensions)
        return f"{self.cube.address(corner)},{place}"

    def find_address(self, text: str) -> int | None:
        bits, _, digits = text.partition(",")
        corner, place = self.cube.find_address(bits), find_id(digits, self.nodes)
        if corner is None or place is None or place >= self.dimensions:
            return None
        return corner * self.dimensions + place

    def formulas(self) -> Metrics:
        """One search tells all distances. The bisection width is Manabe et al.'s."""
        need = f"its distances are computed up to ccc:{MAX_MEASURED_CCC}"
        require(self.dimensions <= MAX_MEASURED_CCC, self.name, need)
        seen = np.zeros(self.nodes, dtype=bool)
        seen[0] = True
        frontier, counts = np.zeros(1, dtype=np.int32), []
        while len(frontier):
            counts.append(len(frontier))
            found = []
            for step in self.steps(frontier):  # each kind of step leads to distinct nodes
                found.append(step[~seen[step]])
                seen[step] = True
            frontier = np.concatenate(found)
        total = self.nodes * sum(hops * count for hops, count in enumerate(counts))
        distances = Distances.exactly(self.nodes, len(counts) - 1, total)
        return Metrics.regular(len(self.neighbors(0)), distances, 1 << self.dimensions - 1)

    def layout(self) -> Layout:
        cycle = circle(self.dimensions) * max(2.2, 0.6 * self.dimensions)
        return nest(self.cube.layout().points, ungrouped(cycle))


folded_hypercube = from_text(
    FoldedHypercube, "folded-hypercube:DIMENSIONS, as in folded-hypercube:6"
)
cube_connected_cycles = from_text(CubeConnectedCycles, "ccc:DIMENSIONS, as in ccc:4")
