"""Small cubic graphs with names of their own, which serve as factors of products."""

from collections.abc import Callable, Mapping, Sequence

from hoplab.topo.families.arguments import from_text
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, chordal_ring
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Topology


class ChordalRing(Graph, Family):
    """A vertex-transitive graph in LCF notation: a ring, with the i-th jump as chord of node i."""

    def __init__(self, name: str, nodes: int, jumps: Sequence[int]) -> None:
        steps = [(i, step) for i in range(nodes) for step in (1, jumps[i % len(jumps)])]
        super().__init__(name, nodes, [(i, (i + step) % nodes) for i, step in steps])

    def orbits(self) -> Mapping[int, int]:
        return {0: self.nodes}

    def layout(self) -> Layout:
        return chordal_ring(self.nodes)


def _named(name: str, nodes: int, jumps: Sequence[int]) -> Callable[[str], Topology]:
    return from_text(lambda: ChordalRing(name, nodes, jumps), f"{name}, which has one size only")


wagner = _named("wagner", 8, [4])
heawood = _named("heawood", 14, [5, -5])
moebius_kantor = _named("moebius-kantor", 16, [5, -5])
levi = _named("levi", 30, [-13, -9, 7, -7, 9, 13])  # the Tutte-Coxeter graph
