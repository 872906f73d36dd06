"""Paths and rings, and their products: meshes, tori and hypercubes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from hoplab.topo.families.arguments import from_text, require
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, circle, product_layout, repeat, ungrouped
from hoplab.topo.families.product import Product
from hoplab.topo.links import PLAIN_LINK, LinkProperties
from hoplab.topo.metrics import Distances, Metrics, Range, crossing_pairs


class Line(Family):
    """One dimension of a grid: a path, or a ring if it wraps. Rings of 1 or 2 nodes are paths."""

    def __init__(self, nodes: int, wraps: bool = False) -> None:
        self.wraps = wraps and nodes > 2
        super().__init__(f"{'ring' if self.wraps else 'path'}:{nodes}", nodes)

    def neighbors(self, node: int) -> tuple[int, ...]:
        if self.wraps:
            return tuple(sorted(((node - 1) % self.nodes, (node + 1) % self.nodes)))
        return tuple(n for n in (node - 1, node + 1) if 0 <= n < self.nodes)

    def distance(self, a: int, b: int) -> int:
        gap = abs(a - b)
        return min(gap, self.nodes - gap) if self.wraps else gap

    def formulas(self) -> Metrics:
        n = self.nodes
        if self.wraps:
            distances = Distances.exactly(n, n // 2, n * (n * n // 4))
            return Metrics.regular(2, distances, bisection=2, congestion=n * n // 4)
        ends = Range.exactly(min(n - 1, 1))
        distances = Distances.exactly(n, n - 1, (n**3 - n) // 3)
        return Metrics(
            n, n - 1, ends.lower, min(n - 1, 2), distances, ends, ends, ends, crossing_pairs(n)
        )

    def link_census(self) -> Counter[LinkProperties]:
        return +Counter({PLAIN_LINK: self.formulas().links})

    def layout(self) -> Layout:
        if self.wraps:
            return ungrouped(circle(self.nodes) * max(3.0, 0.65 * self.nodes))
        return ungrouped(np.outer(np.arange(self.nodes), [4.0, 0.0]))

    def product_width(self, factors: Sequence[object]) -> int | None:
        """Cut the longest side; if it is odd, go on in its middle slice.

        That is least for meshes (Azizoglu and Egecioglu) and for tori (Arjona Aroca and Fernandez
        Anta).
        """
        sides = sorted(f.nodes for f in factors if isinstance(f, Line) and f.wraps == self.wraps)
        if len(sides) < len(factors):
            return None
        width = 0
        while sides:
            longest = sides.pop()
            width += prod(sides)
            if longest % 2 == 0:
                break
        return width * (2 if self.wraps else 1)


class Grid(Product):
    """A mesh, or a torus if it wraps. In `mesh:XxYxZ`, (x, y, z) has id (x*Y + y)*Z + z."""

    separator = ","

    def __init__(self, name: str, sides: Sequence[int], wraps: bool = False) -> None:
        require(all(side >= 1 for side in sides), name, "every side needs at least 1 node")
        self.lines = [Line(side, wraps) for side in sides]
        super().__init__(name, self.lines)
        self.wraps = wraps

    def layout(self) -> Layout:
        """x runs right and y up; in three dimensions the planes of z are stacked."""
        if len(self.sizes) == 1:
            return self.lines[0].layout()
        if len(self.sizes) > 3:
            block = Grid(self.name, self.sizes[-3:], self.wraps)
            return product_layout([*map(Line.layout, self.lines[:-3]), block.layout()])
        places = np.array([self.coordinates(node) for node in range(self.nodes)])
        if len(self.sizes) == 2:
            return replace(ungrouped(places * 5.0), in_rows=self.wraps)
        depth, rise = max(self.sizes[1], 2), 4.5 if self.wraps else 3.2
        shift = 3.2 if self.wraps else 1.8
        points = places @ np.array([[shift * depth, 0], [shift, rise], [0, rise * depth + 2]])
        width, height = np.ptp(points, axis=0)
        return Layout(points[:, ::-1] if height > 2 * width else points, places[:, 2], self.wraps)


class Hypercube(Grid):
    """The binary cube. The id is the address."""

    separator = ""

    def __init__(self, dimensions: int) -> None:
        super().__init__(f"hypercube:{dimensions}", [2] * dimensions or [1])
        self.dimensions = dimensions

    def layout(self) -> Layout:
        edges = np.array([[7.0, 0], [0, 7.0], [3.5, 2.6]])[: self.dimensions]
        corners = np.arange(1 << len(edges))[:, None] >> np.arange(len(edges)) & 1
        drawn = ungrouped(corners @ edges)
        for _ in range(3, self.dimensions):
            drawn = repeat(drawn, 2)
        return drawn


def name_of_sides(family: str, sides: Sequence[int]) -> str:
    """The name `FAMILY:4x4`, of a fair number of sides."""
    name = f"{family}:{'x'.join(map(str, sides))}"
    require(1 <= len(sides) <= 40, name, f"give 1 to 40 sides, as in {family}:4x4")
    return name


def _hypercube(dimensions: int) -> Hypercube:
    require(1 <= dimensions <= 40, f"hypercube:{dimensions}", "give 1 to 40 dimensions")
    return Hypercube(dimensions)


mesh = from_text(
    lambda *sides: Grid(name_of_sides("mesh", sides), sides), "mesh:SIDExSIDE..., as in mesh:4x4x4"
)
torus = from_text(
    lambda *sides: Grid(name_of_sides("torus", sides), sides, wraps=True),
    "torus:SIDExSIDE..., as in torus:8x8",
)
path = from_text(lambda nodes: Grid(f"path:{nodes}", [nodes]), "path:NODES, as in path:18")
ring = from_text(
    lambda nodes: Grid(f"ring:{nodes}", [nodes], wraps=True), "ring:NODES, as in ring:16"
)
hypercube = from_text(_hypercube, "hypercube:DIMENSIONS, as in hypercube:6")
