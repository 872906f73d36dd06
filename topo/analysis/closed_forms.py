"""The figures of families and products, without building the graph."""

from collections.abc import Sequence
from functools import reduce
from math import comb, prod

import numpy as np

from hoplab.topo.analysis.bisection import crossing_pairs, round_up
from hoplab.topo.families.arguments import require
from hoplab.topo.families.cubes import CubeConnectedCycles, FoldedHypercube
from hoplab.topo.families.grid import Line
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.metrics import Distances, Range, Shape

MAX_CCC_DIMENSIONS = 20


def line_shape(line: Line) -> Shape:
    n = line.nodes
    if line.wraps:
        distances = Distances.exactly(n, n // 2, n * (n * n // 4))
        return _regular(2, distances, bisection=2, congestion=n * n // 4)
    ends = Range.exactly(min(n - 1, 1))
    distances = Distances.exactly(n, n - 1, (n**3 - n) // 3)
    return Shape(
        n, n - 1, ends.lower, min(n - 1, 2), distances, ends, ends, ends, crossing_pairs(n)
    )


def complete_shape(nodes: int) -> Shape:
    distances = Distances.exactly(nodes, min(nodes - 1, 1), nodes * (nodes - 1))
    return _regular(nodes - 1, distances, crossing_pairs(nodes) // 2, congestion=2)


def folded_hypercube_shape(folded: FoldedHypercube) -> Shape:
    """Its Laplacian's second eigenvalue, 4, proves the cut across one dimension least."""
    d, n = folded.dimensions, folded.nodes
    total = n * sum(comb(d, bits) * min(bits, d + 1 - bits) for bits in range(d + 1))
    degree = len(folded.neighbors(0))
    distances = Distances.exactly(n, (d + 1) // 2, total)
    return _regular(degree, distances, n if d > 1 else 1, congestion=total / (n * degree // 2))


def ccc_shape(ccc: CubeConnectedCycles) -> Shape:
    """All nodes are alike, so one search tells all distances. The width is Manabe et al.'s."""
    need = f"its distances are computed up to ccc:{MAX_CCC_DIMENSIONS}"
    require(ccc.dimensions <= MAX_CCC_DIMENSIONS, ccc.name, need)
    seen = np.zeros(ccc.nodes, dtype=bool)
    seen[0] = True
    frontier, counts = np.zeros(1, dtype=np.int32), []
    while len(frontier):
        counts.append(len(frontier))
        found = []
        for step in ccc.steps(frontier):  # each kind of step leads to distinct nodes
            found.append(step[~seen[step]])
            seen[step] = True
        frontier = np.concatenate(found)
    total = ccc.nodes * sum(hops * count for hops, count in enumerate(counts))
    distances = Distances.exactly(ccc.nodes, len(counts) - 1, total)
    return _regular(len(ccc.neighbors(0)), distances, 1 << ccc.dimensions - 1)


def supercube_shape(cube: Supercube) -> Shape:
    """A distance is that of the low k bits, plus 1 between a low and a high end if a|b < N - T.

    The even and the odd ids bisect it. No link carries over 4T if all is routed in the low cube.
    """
    n, k, low, high = cube.nodes, cube.dimensions, cube.low_nodes, cube.high_nodes
    ones = [_ones_below(n, bit) for bit in range(k)]
    set_bits = [bit for bit in reversed(range(k)) if high >> bit & 1]
    joined = sum(3**above * 4**bit for above, bit in enumerate(set_bits))
    total = 2 * sum(count * (n - count) for count in ones) + 2 * joined
    links = k * low // 2 + (k + 1) * high - sum(_ones_below(high, bit) for bit in range(k))
    least = Range.exactly(k + (2 * high >= low))
    width = Range(max(least.lower, -(-crossing_pairs(n) // (4 * low))), (n + 1) // 2)
    distances = Distances.exactly(n, k, total)
    return Shape(n, links, least.lower, k + len(set_bits), distances, least, least, width, 4 * low)


def product_shape(factors: Sequence[Shape]) -> Shape:
    """The Cartesian product of connected graphs, each of at least two nodes."""
    return reduce(_times, sorted(factors, key=lambda factor: factor.nodes))


def grid_bisection(lines: Sequence[Line]) -> int | None:
    """Cut the longest side; if it is odd, go on in its middle slice.

    That is least for meshes (Azizoglu and Egecioglu) and tori (Arjona Aroca and Fernandez Anta).
    """
    if len({line.wraps for line in lines}) != 1:
        return None
    sides, width = sorted(line.nodes for line in lines), 0
    while sides:
        longest = sides.pop()
        width += prod(sides)
        if longest % 2 == 0:
            break
    return width * (2 if lines[0].wraps else 1)


def _times(g: Shape, h: Shape) -> Shape:
    """Connectivity is by the theorems of Spacapan (nodes) and of Xu and Yang (links)."""
    nodes, degree = g.nodes * h.nodes, g.degree_min + h.degree_min

    def least_cut(in_g: Range, in_h: Range) -> Range:
        return Range(
            *(min(a * h.nodes, b * g.nodes, degree) for a, b in zip(in_g, in_h, strict=True))
        )

    diameter = _weighted_sum(g.distances.diameter, 1, h.distances.diameter, 1)
    total = _weighted_sum(g.distances.total, h.nodes**2, h.distances.total, g.nodes**2)
    link_connectivity = least_cut(g.link_connectivity, h.link_connectivity)
    congestion, lower = None, link_connectivity.lower
    if g.congestion and h.congestion:  # routed factor by factor
        congestion = max(g.congestion * h.nodes, h.congestion * g.nodes)
        lower = max(lower, round_up(crossing_pairs(nodes) / congestion))
    return Shape(
        nodes,
        g.links * h.nodes + h.links * g.nodes,
        degree,
        g.degree_max + h.degree_max,
        Distances(nodes, diameter, total),
        least_cut(g.node_connectivity, h.node_connectivity),
        link_connectivity,
        Range(lower, min(_cut_across(g, h), _cut_across(h, g))),
        congestion,
    )


def _cut_across(g: Shape, h: Shape) -> int:
    """Bisect every copy of g alike. If g is odd, the copy of h at one node is bisected too."""
    if g.nodes % 2 == 0:
        return g.bisection.upper * h.nodes
    return g.bisection.upper * h.nodes + g.degree_max * (h.nodes // 2) + h.bisection.upper


def _weighted_sum(a: Range, times_a: int, b: Range, times_b: int) -> Range:
    return Range(a.lower * times_a + b.lower * times_b, a.upper * times_a + b.upper * times_b)


def _regular(
    degree: int, distances: Distances, bisection: int, congestion: float | None = None
) -> Shape:
    """A regular graph whose connectivity is its degree."""
    n, cut = distances.nodes, Range.exactly(degree)
    width = Range.exactly(bisection)
    return Shape(n, n * degree // 2, degree, degree, distances, cut, cut, width, congestion)


def _ones_below(stop: int, bit: int) -> int:
    """How many of the numbers below `stop` have the bit set."""
    periods, rest = divmod(stop, 2 << bit)
    return (periods << bit) + max(0, rest - (1 << bit))
