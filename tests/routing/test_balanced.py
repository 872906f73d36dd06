"""The two balanced routings against proved optima, brute force and OpenSM's figures."""

from collections import Counter
from itertools import pairwise, product
from math import prod

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given

import hoplab
from hoplab.common import kernels
from hoplab.topo.analysis import bounds
from hoplab.topo.analysis.loads import loads
from hoplab.topo.graph import Graph
from hoplab.topo.routing import balanced, trees
from tests.routing.reference import as_networkx, assert_minimal, flat, graphs
from tests.scenarios import plan

# The SSD of Floyd-Warshall, and the optima over ordered and over unordered pairs.
OPTIMA = {
    "petersen": (0, 0, 0),
    "wagner": (24, 0, 0),
    "heawood": (752, 0, 0),
    "moebius-kantor": (1304, 0, 4),
    "levi": (8712, 0, 0),
    "mesh:4x4": (4368, 344, 88),
    "mesh:3x3": (336, 30, 8),
    "torus:4x4": (3984, 0, 4),
    "hypercube:4": (3984, 0, 4),
    "hypercube:3": (168, 0, 2),
    "ring:16": (336, 0, 4),
    "ring:6": (16, 0, 0),
    "ring:4": (4, 0, 1),
    "supercube:13": (896, 0, 0),
    "mh:3,8": (16461.333333, 5.333333, 3.333333),
    "low-diameter:16,3": (152, 52, 16),
    "low-diameter:16,4": (63, 11, 3.75),
    "low-diameter:32,3": (2720, 0, 0),
    "low-diameter:32,4": (3552, 0, 0),
}


@pytest.mark.parametrize("net", OPTIMA)
def test_node_loads_reach_the_proved_optima(net):
    baseline, ordered, unordered = OPTIMA[net]
    assert bounds.ssd(loads(plan(net, routing="floyd-warshall")).node) == baseline
    result = hoplab.check(net, routing="balanced")
    assert (result.node_load.ssd, result.node_load.ssd_bound) == (ordered, ordered)
    assert (result.max_stretch, result.tags) == (1, 1)
    best = balanced.optimum(hoplab.network(net), ordered=False)
    assert best.optimal and best.ssd == unordered


def test_paths_depend_on_the_source_where_trees_fall_short():
    graph = Graph("gap", 7, [(0, 1), (0, 3), (0, 4), (1, 2), (2, 3), (2, 4), (2, 5), (2, 6)])
    result = hoplab.check(graph, routing="balanced")
    assert (result.node_load.ssd, result.node_load.ssd_bound) == (243.428571, 243.428571)
    assert result.tags == 2
    assert_minimal(plan(graph, routing="balanced"))


@pytest.mark.parametrize(
    ("factors", "load"),
    [("petersen+petersen", 201), ("petersen+heawood", 341), ("wagner+moebius-kantor", 321)],
)
def test_balanced_factors_give_a_balanced_product(factors, load):
    assert set(loads(plan(f"product:{factors}", routing="balanced")).node) == {load}


def test_a_huge_product_is_balanced_by_factors_without_a_table():
    for routing in ("balanced", "balanced-links"):
        result = hoplab.route("product:" + "+".join(["wagner"] * 8), 0, 8**8 - 2, routing=routing)
        assert result.hops == result.distance == 9


@given(graphs(most=6))
def test_optima_and_bounds_against_every_choice_of_paths(graph):
    model, pairs = as_networkx(graph), plan(graph, routing="ecmp").pairs().tolist()
    choices = [list(nx.all_shortest_paths(model, *pair)) for pair in pairs]
    assume(pairs and prod(map(len, choices)) <= 1100)
    least_ssd = least_busiest = np.inf
    for paths in product(*choices):
        inner = np.bincount([n for path in paths for n in path[1:-1]], minlength=graph.nodes)
        links = Counter(link for path in paths for link in pairwise(path))
        least_ssd = min(least_ssd, inner.var() * graph.nodes)
        least_busiest = min(least_busiest, max(links.values()))
    nodes = hoplab.check(graph, routing="balanced").node_load
    assert nodes.ssd == nodes.ssd_bound == pytest.approx(least_ssd, abs=1e-5)
    assert hoplab.check(graph, routing="floyd-warshall").node_load.ssd_bound <= least_ssd + 1e-5
    links = hoplab.check(graph, routing="balanced-links").link_load
    assert links.bound <= least_busiest == links.max


@pytest.mark.parametrize("net", ["mesh:4x5", "jellyfish:24,3"])
def test_the_bounds_of_large_graphs_lie_just_under_the_programs(net, monkeypatch):
    exact = hoplab.check(flat(net), routing="floyd-warshall")
    monkeypatch.setattr(bounds, "MAX_PROGRAM_ARCS", 0)
    monkeypatch.setattr(bounds, "QUICK_PROGRAM_ARCS", 0)
    priced = hoplab.check(flat(net), routing="floyd-warshall")
    assert 0.95 * exact.link_load.bound <= priced.link_load.bound <= exact.link_load.bound
    assert 0.9 * exact.node_load.ssd_bound <= priced.node_load.ssd_bound
    assert priced.node_load.ssd_bound <= exact.node_load.ssd_bound


def test_a_products_link_bound_equals_the_whole_graphs():
    net = "product:ring:5+path:4"
    assert hoplab.check(net).link_load.bound == hoplab.check(flat(net)).link_load.bound == 20


def test_the_search_alone_comes_near_its_reported_bound():
    result = hoplab.check("mesh:10x10", routing="balanced")
    assert result.tags == 1 and result.max_stretch == 1
    assert result.node_load.ssd_bound <= result.node_load.ssd < 1.01 * result.node_load.ssd_bound


def random_regular(degree, nodes):
    return Graph("random", nodes, nx.random_regular_graph(degree, nodes, seed=1).edges)


@pytest.mark.parametrize(
    ("graph", "bound", "opensm_channels"),
    [
        (flat("torus:4x4"), 8, 3),
        (flat("mesh:8x8"), 128, 5),
        (flat("hypercube:6"), 32, 8),
        (flat("petersen:2"), 50, 8),
        (flat("levi"), 28, 4),
        (random_regular(4, 32), 25, 4),
        (random_regular(6, 128), 62, 8),
    ],
)
def test_link_loads_and_channels_beat_opensm(graph, bound, opensm_channels):
    result = hoplab.check(graph, deadlock_free=True)
    assert (result.routing, result.max_stretch) == ("balanced-links", 1)
    assert result.link_load.bound == bound <= result.link_load.max <= bound + 1
    assert result.deadlock_free and result.virtual_channels <= opensm_channels


@pytest.mark.parametrize("of_nodes", [False, True])
def test_the_search_is_the_same_compiled_and_interpreted(of_nodes, monkeypatch):
    def searched(limit, seed):
        monkeypatch.setattr(kernels, "INTERPRETED_STEPS", limit)
        forest = trees.Trees(hoplab.network("moebius-kantor"), seed, of_nodes=of_nodes)
        for _ in range(5):
            forest.sweep(0.3, 1)
        return forest.exit.tolist()

    assert searched(0, seed=1) == searched(np.inf, seed=1) != searched(0, seed=2)
