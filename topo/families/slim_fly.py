"""Slim Fly (Besta and Hoefler, 2014): the McKay-Miller-Siran graphs, of diameter 2."""

from collections.abc import Mapping
from itertools import product

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.finite_field import FiniteField, is_prime_power
from hoplab.topo.families.geometry import Layout, circle, copies, ungrouped
from hoplab.topo.graph import Graph


class SlimFly(Graph, Family):
    """2q^2 routers (side, x, y) over GF(q), numbered row-major.

    (0, x, y) is linked to (1, m, c) when y = mx + c; and inside a column (side, x), two routers
    are linked when their difference is among the side's generators.
    """

    def __init__(self, q: int) -> None:
        name = f"slim-fly:{q}"
        require_storable(3 * q**3 // 2, name)
        need = "give a prime power from 3 up: 3, 4, 5, 7, 8, 9, 11, 13, ..."
        require(q >= 3 and is_prime_power(q), name, need)
        field = FiniteField(q)
        links = [
            (x * q + field.sums[field.times(m, x)][c], (q + m) * q + c)
            for x, m, c in product(range(q), repeat=3)
        ]
        for side, x, y in product(range(2), range(q), range(q)):
            column = (side * q + x) * q
            generators = (field.powers[(power + side) % (q - 1)] for power in _exponents(q))
            links += [(column + y, column + field.sums[y][step]) for step in generators]
        labels = [f"{side},{x},{y}" for side, x, y in product(range(2), range(q), range(q))]
        super().__init__(name, 2 * q * q, links, labels=labels)
        self.q = q

    def link_class(self, a: int, b: int) -> str:
        return "local" if a // self.q == b // self.q else "global"

    def orbits(self) -> Mapping[int, int]:
        return {0: self.q**2, self.q**2: self.q**2}

    def layout(self) -> Layout:
        """The columns of side 0 as a row of polygons, above those of side 1."""
        q = self.q
        radius = max(3.2, 0.7 * q)
        pitch = 2 * radius + 6
        centres = [(x * pitch, -side * pitch * q / 2.2) for side in range(2) for x in range(q)]
        return copies(centres, ungrouped(circle(q) * radius))


def _exponents(q: int) -> list[int]:
    """Side 0's generators, as powers of a primitive element. Side 1's are one power higher."""
    if q % 4 == 3:
        return [*range(0, (q - 1) // 2, 2), *range((q - 1) // 2, q - 1, 2)]
    return list(range(0, q - 1, 2))


slim_fly = from_text(SlimFly, "slim-fly:PRIME_POWER, as in slim-fly:5")
