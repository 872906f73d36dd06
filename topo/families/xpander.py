"""Xpander (Valadarsky, Shahaf, Dinitz and Schapira, 2016): a random lift of a complete graph."""

import random
from itertools import combinations

import numpy as np

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, Points, on_spokes, ungrouped
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Link

MAX_SWITCHES = 20_000


class Xpander(Graph, Family):
    """degree + 1 meta-nodes of `lift` switches, with a random perfect matching between any two.

    Switch i of meta-node m has id m*lift + i. As in the authors' generator, the matchings are drawn
    again until the graph is a Ramanujan graph.
    """

    def __init__(self, degree: int, lift: int, seed: int | None = None) -> None:
        name = f"xpander:{degree},{lift}" + ("" if seed is None else f",{seed}")
        require(degree >= 3 and lift >= 1, name, "give a degree from 3 and a lift from 1")
        nodes = (degree + 1) * lift
        require(nodes <= MAX_SWITCHES, name, f"the limit is {MAX_SWITCHES:,} switches")
        require_storable(nodes * degree // 2, name)
        rng = random.Random(seed or 0)
        while not _is_ramanujan(links := _lifted(degree, lift, rng), nodes, degree):
            pass
        labels = [f"{meta},{place}" for meta in range(degree + 1) for place in range(lift)]
        super().__init__(name, nodes, links, labels=labels)
        self.lift = lift

    def layout(self) -> Layout:
        """The meta-nodes as the sides of a polygon."""
        side = -3.2j * (np.arange(self.lift) - (self.lift - 1) / 2)
        return ungrouped(on_spokes(self.nodes // self.lift, side, 2.2 * self.lift + 4).points)


def _lifted(degree: int, lift: int, rng: random.Random) -> list[Link]:
    return [
        (a * lift + near, b * lift + far)
        for a, b in combinations(range(degree + 1), 2)
        for near, far in enumerate(rng.sample(range(lift), lift))
    ]


def _is_ramanujan(links: list[Link], nodes: int, degree: int) -> bool:
    """Whether every eigenvalue but the degree is below 2*sqrt(degree - 1) in size."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator, eigsh

    half = csr_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(nodes, nodes))
    linked = half + half.T

    def without_constant(x: Points) -> Points:
        image: Points = linked @ x - degree * x.mean()
        return image

    operator = LinearOperator((nodes, nodes), without_constant, dtype=np.float64)
    start = np.cos(np.arange(nodes) ** 2)
    (largest,), _ = eigsh(operator, 1, which="LM", v0=start, tol=1e-9)
    return bool(abs(largest) < 2 * np.sqrt(degree - 1) - 1e-6)


xpander = from_text(Xpander, "xpander:DEGREE,LIFT[,SEED], as in xpander:4,6")
