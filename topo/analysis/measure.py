"""A network's figures: by formula where its family has one, else from the built graph."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hoplab.topo.analysis import closed_forms
from hoplab.topo.analysis.bisection import bisection, congestion, crossing_pairs, round_up
from hoplab.topo.analysis.connectivity import connectivity
from hoplab.topo.analysis.hop_counts import hop_counts
from hoplab.topo.distances import packed
from hoplab.topo.families.circulant import Circulant
from hoplab.topo.families.cubes import CubeConnectedCycles, FoldedHypercube
from hoplab.topo.families.fat_tree import FatTree
from hoplab.topo.families.grid import Line
from hoplab.topo.families.product import Product
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.families.symmetric import Symmetric
from hoplab.topo.metrics import Range, Shape
from hoplab.topo.topology import Ints, Topology, components

MAX_TIGHTENED_NODES = 2048


def measure(topology: Topology) -> Shape:
    """The figures of a healthy network."""
    shape = _by_formula(topology)
    if shape is None:
        orbits = topology.orbits if isinstance(topology, Symmetric) else None
        width = topology.endpoints // 2 if isinstance(topology, FatTree) else None
        return measure_graph(topology.adjacency, topology.endpoints, orbits, width)
    if shape.bisection.lower < shape.bisection.upper and shape.nodes <= MAX_TIGHTENED_NODES:
        return replace(shape, bisection=bisection(topology.adjacency, shape.nodes, shape.bisection))
    return shape


def measure_graph(
    adjacency: Ints,
    endpoints: int,
    orbits: Mapping[int, int] | None = None,
    bisection_width: int | None = None,
) -> Shape:
    """The figures of any graph. Known `orbits` or a known width save work."""
    count, degrees = len(adjacency), (adjacency >= 0).sum(axis=1)
    links = int(degrees.sum()) // 2
    part = component_labels(adjacency)
    largest = np.flatnonzero(part == np.bincount(part).argmax())
    if len(largest) == count:
        distances = hop_counts(adjacency, largest, orbits)
        by_nodes, by_links = connectivity(adjacency)
        load = congestion(adjacency)
    else:
        distances = hop_counts(subgraph(adjacency, largest), np.arange(len(largest)))
        by_nodes, by_links, load = Range.exactly(0), Range.exactly(0), None
    if bisection_width is None:
        lower = max(by_links.lower, round_up(crossing_pairs(endpoints) / load) if load else 0)
        width = bisection(adjacency, endpoints, Range(lower, links))
    else:
        width = Range.exactly(bisection_width)
    least, most = int(degrees.min()), int(degrees.max())
    return Shape(count, links, least, most, distances, by_nodes, by_links, width, load)


def component_labels(adjacency: Ints) -> Ints:
    """For each node, a number that it shares with those it is connected to."""
    if adjacency.size < 200_000:  # done before SciPy would have loaded
        return components(adjacency)
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    first, heads = packed(adjacency)
    matrix = csr_array((np.ones(len(heads), np.int8), heads, first), shape=(len(adjacency),) * 2)
    return connected_components(matrix, connection="strong")[1]


def subgraph(adjacency: Ints, kept: Ints) -> Ints:
    """The adjacency among the `kept` nodes, renumbered in their order."""
    new_id = np.full(len(adjacency) + 1, -1, dtype=np.int32)
    new_id[kept] = np.arange(len(kept))
    return new_id[adjacency[kept]]


def _by_formula(topology: Topology) -> Shape | None:
    match topology:
        case Line():
            return closed_forms.line_shape(topology)
        case Circulant() if len(topology.offsets) == topology.nodes - 1:
            return closed_forms.complete_shape(topology.nodes)
        case FoldedHypercube():
            return closed_forms.folded_hypercube_shape(topology)
        case CubeConnectedCycles():
            return closed_forms.ccc_shape(topology)
        case Supercube():
            return closed_forms.supercube_shape(topology)
        case Product():
            return _product(_prime_factors(topology))
    return None


def _prime_factors(topology: Topology) -> list[Topology]:
    if isinstance(topology, Product):
        return [prime for factor in topology.factors for prime in _prime_factors(factor)]
    return [topology] if topology.nodes > 1 else []


def _product(factors: list[Topology]) -> Shape | None:
    """Every node of a product has a host, whatever its factors have."""
    shapes = {
        f: measure(f) if f.endpoints == f.nodes else measure_graph(f.adjacency, f.nodes)
        for f in dict.fromkeys(factors)
    }
    if not factors or any(shape.distances.nodes < shape.nodes for shape in shapes.values()):
        return None
    shape = closed_forms.product_shape([shapes[factor] for factor in factors])
    lines = [factor for factor in factors if isinstance(factor, Line)]
    width = closed_forms.grid_bisection(lines) if lines == factors else None
    return shape if width is None else replace(shape, bisection=Range.exactly(width))
