"""PolarFly (Lakhotia et al., 2022): the Erdős-Rényi polarity graphs, of diameter 2."""

from functools import cached_property
from itertools import product

import numpy as np

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.finite_field import FiniteField, is_prime_power
from hoplab.topo.families.geometry import Layout, circle
from hoplab.topo.graph import Graph


class PolarFly(Graph, Family):
    """The q^2 + q + 1 points of the projective plane over GF(q), linked where they are orthogonal.

    A point is a vector whose first entry other than 0 is 1, and they are numbered in ascending
    order. The q + 1 quadrics are orthogonal to themselves, and have one link fewer.
    """

    def __init__(self, q: int) -> None:
        name = f"polarfly:{q}"
        require_storable(q * (q + 1) ** 2 // 2, name)
        require(is_prime_power(q), name, "give a prime power: 2, 3, 4, 5, 7, 8, 9, 11, 13, ...")
        field = FiniteField(q)
        sums = np.array(field.sums)
        times = np.array([[field.times(a, b) for b in range(q)] for a in range(q)])
        points = [(0, 0, 1), *product([0], [1], range(q)), *product([1], range(q), range(q))]
        x, y, z = np.array(points).T
        links = [
            (node, far)
            for node, (a, b, c) in enumerate(points)
            for far in np.flatnonzero(
                sums[sums[times[a, x[:node]], times[b, y[:node]]], times[c, z[:node]]] == 0
            ).tolist()
        ]
        super().__init__(name, len(points), links, labels=[",".join(map(str, p)) for p in points])
        self.q = q

    @cached_property
    def racks(self) -> list[list[int]]:
        """The paper's clusters: the quadrics, and round each neighbour of the first its others."""
        quadrics = [node for node in range(self.nodes) if len(self.neighbors(node)) == self.q]
        return [quadrics] + [
            [centre, *(far for far in self.neighbors(centre) if far not in quadrics)]
            for centre in self.neighbors(quadrics[0])
        ]

    @cached_property
    def _rack_of(self) -> dict[int, int]:
        return {node: rack for rack, members in enumerate(self.racks) for node in members}

    def link_class(self, a: int, b: int) -> str:
        return "local" if self._rack_of[a] == self._rack_of[b] else "global"

    def layout(self) -> Layout:
        """Each rack as a fan of triangles round its centre, and the quadrics in the middle."""
        radius = max(3.6, 0.75 * self.q)
        centres = circle(self.q) * max(2 * radius + 6, (2 * radius + 6) * self.q / 5.5)
        points = np.zeros((self.nodes, 2))
        points[self.racks[0]] = circle(self.q + 1) * radius
        for (centre, *fan), spot in zip(self.racks[1:], centres, strict=True):
            partner = {node: {node, *self.neighbors(node)}.intersection(fan) for node in fan}
            fan = [node for _, node in sorted((min(pair), node) for node, pair in partner.items())]
            points[centre], points[fan] = spot, spot + circle(len(fan)) * radius
        return Layout(points, np.array([self._rack_of[node] for node in range(self.nodes)]))


polarfly = from_text(PolarFly, "polarfly:Q, as in polarfly:7")
