"""Circulant graphs, the complete graph among them."""

from collections.abc import Iterable
from typing import Any

from hoplab.topo.families.arguments import MAX_NODES, from_text, require, require_storable
from hoplab.topo.families.family import Regular
from hoplab.topo.families.geometry import Layout, chordal_ring
from hoplab.topo.links import DEFAULT_CLASS
from hoplab.topo.metrics import Distances, Metrics, crossing_pairs


class Circulant(Regular):
    """Node i is linked to i + j and i - j, modulo the number of nodes, for each jump j."""

    def __init__(self, name: str, nodes: int, jumps: Iterable[int]) -> None:
        super().__init__(name, nodes)
        self.offsets = tuple(sorted({sign * jump % nodes for jump in jumps for sign in (1, -1)}))

    def steps(self, node: Any) -> list[Any]:
        return [(node + offset) % self.nodes for offset in self.offsets]

    @property
    def is_complete(self) -> bool:
        return len(self.offsets) == self.nodes - 1

    def link_class(self, a: int, b: int) -> str:
        return DEFAULT_CLASS if self.is_complete else f"jump{min(b - a, self.nodes - b + a)}"

    def formulas(self) -> Metrics | None:
        n = self.nodes
        if not self.is_complete:
            return None
        distances = Distances.exactly(n, min(n - 1, 1), n * (n - 1))
        return Metrics.regular(n - 1, distances, crossing_pairs(n) // 2, congestion=2)

    def layout(self) -> Layout:
        return chordal_ring(self.nodes)


def _circulant(nodes: int, *jumps: int) -> Circulant:
    name = f"circulant:{','.join(map(str, [nodes, *jumps]))}"
    require(2 <= nodes <= MAX_NODES, name, "give from 2 to 2^40 nodes")
    require(1 <= len(jumps) <= 255, name, "give 1 to 255 jumps, as in circulant:32,1,7")
    require(all(0 < jump < nodes for jump in jumps), name, f"give jumps from 1 to {nodes - 1}")
    return Circulant(name, nodes, jumps)


def _complete(nodes: int) -> Circulant:
    name = f"complete:{nodes}"
    require(nodes >= 1, name, "it needs at least 1 node")
    require_storable(nodes * (nodes - 1) // 2, name)
    return Circulant(name, nodes, range(1, nodes))


circulant = from_text(_circulant, "circulant:NODES,JUMP,..., as in circulant:32,1,7")
complete = from_text(_complete, "complete:NODES, as in complete:5")
