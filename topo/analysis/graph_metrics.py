"""A network's metrics: by formula where its family has one, else from the built graph."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hoplab.topo.analysis.bisection import bisection, congestion
from hoplab.topo.analysis.connectivity import connectivity
from hoplab.topo.analysis.cuts import CutProblem
from hoplab.topo.analysis.hop_counts import hop_counts
from hoplab.topo.distances import packed
from hoplab.topo.families.family import Family
from hoplab.topo.families.product import Product
from hoplab.topo.graph import Graph
from hoplab.topo.metrics import Metrics, Range, product_metrics, round_up
from hoplab.topo.topology import Ints, Topology, components

log = logging.getLogger(__name__)

MAX_TIGHTENED_NODES = 2048


def measure(topology: Topology) -> Metrics:
    """The metrics of a healthy network."""
    if not isinstance(topology, Family):
        return measure_graph(topology.adjacency, hosts_by_switch(topology))
    known = _of_product(topology) if isinstance(topology, Product) else topology.formulas()
    width = topology.bisection_width()
    if known is None:
        return measure_graph(
            topology.adjacency, hosts_by_switch(topology), topology.orbits(), width
        )
    if width is not None:
        return replace(known, bisection=Range.exactly(width))
    if known.bisection.lower < known.bisection.upper and known.nodes <= MAX_TIGHTENED_NODES:
        problem = CutProblem(topology.adjacency, hosts_by_switch(topology))
        return replace(known, bisection=bisection(problem, known.bisection))
    return known


def hosts_by_switch(topology: Topology) -> Ints:
    """The number of hosts on each switch, those without any included."""
    hosts = np.zeros(topology.nodes, dtype=np.int64)
    each = topology.endpoints // topology.edge_switches
    hosts[: topology.edge_switches] = topology.host_counts if topology.listed_hosts else each
    return hosts


def measure_graph(
    adjacency: Ints,
    hosts: Ints,
    orbits: Mapping[int, int] | None = None,
    bisection_width: int | None = None,
) -> Metrics:
    """The metrics of any graph. `hosts` is by node. Known `orbits` or a known width save work."""
    count, degrees = len(adjacency), (adjacency >= 0).sum(axis=1)
    links = int(degrees.sum()) // 2
    log.info("measuring a graph of %d switches and %d links", count, links)
    part = component_labels(adjacency)
    largest = np.flatnonzero(part == np.bincount(part).argmax())
    one_each = np.ones_like(largest)
    if len(largest) == count:
        distances = hop_counts(adjacency, one_each, orbits)
        by_nodes, by_links = connectivity(adjacency)
        load = congestion(adjacency)
    else:
        distances = hop_counts(subgraph(adjacency, largest), one_each)
        by_nodes, by_links, load = Range.exactly(0), Range.exactly(0), None
    if bisection_width is None:
        problem = CutProblem(adjacency, hosts)
        lower = max(by_links.lower, round_up(problem.least_crossing_pairs / load) if load else 0)
        width = bisection(problem, Range(lower, links))
    else:
        width = Range.exactly(bisection_width)
    least, most = int(degrees.min()), int(degrees.max())
    return Metrics(count, links, least, most, distances, by_nodes, by_links, width, load)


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


def _of_product(product: Product) -> Metrics | None:
    """From the factors' metrics."""
    factors = product.prime_factors()
    known = {factor: measure(_evenly_hosted(factor)) for factor in dict.fromkeys(factors)}
    if not factors or any(each.distances.nodes < each.nodes for each in known.values()):
        return None
    return product_metrics([known[factor] for factor in factors])


def _evenly_hosted(factor: Topology) -> Topology:
    """All switches of a product have equally many hosts, whatever its factors have."""
    even = factor.edge_switches == factor.nodes and not factor.listed_hosts
    return factor if even else Graph(factor.name, factor.nodes, factor.links)
