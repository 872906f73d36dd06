"""The routings that take any graph, west-first, and products routed factor by factor."""

from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import hoplab
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding import tabulate
from hoplab.topo.forwarding.function import Hops, RoutingFunction
from hoplab.topo.graph import Graph
from hoplab.topo.routing import load_routing
from tests.routing.reference import all_ways, as_networkx, assert_minimal, graphs, is_safe
from tests.scenarios import plan


@pytest.mark.parametrize("routing", ["floyd-warshall", "ecmp", "balanced", "balanced-links"])
@given(graph=graphs())
def test_shortest_path_routings_are_minimal_on_any_graph(routing, graph):
    assert_minimal(plan(graph, routing=routing))


@given(graphs(most=12))
def test_floyd_warshall_equals_the_cubic_algorithm(graph):
    nodes = range(graph.nodes)
    far = {(a, b): 0 if a == b else np.inf for a in nodes for b in nodes}
    following = {}
    for a in nodes:
        for b in graph.neighbors(a):
            far[a, b], following[a, b] = 1, b
    for k, a, b in product(nodes, repeat=3):
        if far[a, k] + far[k, b] < far[a, b]:
            far[a, b], following[a, b] = far[a, k] + far[k, b], following[a, k]
    for path in all_ways(plan(graph, routing="floyd-warshall")):
        assert all(following[a, path[-1]] == b for a, b in pairwise(path))


@given(graphs())
def test_ecmp_offers_every_shortest_path(graph):
    table, model = plan(graph, routing="ecmp"), as_networkx(graph)
    shortest = [p for pair in table.pairs().tolist() for p in nx.all_shortest_paths(model, *pair)]
    assert table.mode == "hashed"
    assert all_ways(table) == sorted(shortest)


@given(graphs(most=8))
def test_up_down_takes_the_shortest_legal_paths_and_is_safe(graph):
    table, model = plan(graph, routing="up-down"), as_networkx(graph)
    rank = {}
    for part in nx.connected_components(model):
        if hosts := sorted(node for node in part if node < graph.endpoints):
            root = min(hosts, key=lambda n: sum(nx.shortest_path_length(model, n).values()))
            rank |= {n: (level, n) for n, level in nx.shortest_path_length(model, root).items()}

    def legal(path):
        return "du" not in "".join("u" if rank[b] < rank[a] else "d" for a, b in pairwise(path))

    for path in all_ways(table):
        rivals = nx.all_simple_paths(model, path[0], path[-1], cutoff=len(path) - 2)
        assert legal(path) and not any(map(legal, rivals))
    assert is_safe(table) and set(table.vc_class) == {0}


def test_up_down_is_minimal_on_a_fat_tree_and_uses_every_core():
    assert_minimal(plan("fat-tree:4", routing="up-down"))
    assert all(hoplab.check("fat-tree:4", routing="up-down").node_load.by_node[-4:])


@pytest.mark.parametrize("net", ["path:4", "mesh:4x3", "mesh:3x3x2"])
def test_west_first_offers_exactly_the_turn_models_paths(net):
    table = plan(net, routing="west-first")
    mesh, model = table.topology, as_networkx(table.topology)

    def phase(a, b):
        change = np.subtract(mesh.coordinates(b), mesh.coordinates(a))
        return 0 if change[2:].any() else 1 if change[0] < 0 else 2

    def legal(path):
        phases = [phase(*link) for link in pairwise(path)]
        return phases == sorted(phases)

    shortest = [p for pair in table.pairs().tolist() for p in nx.all_shortest_paths(model, *pair)]
    assert all_ways(table) == sorted(filter(legal, shortest))
    assert table.mode == "adaptive" and is_safe(table)


def test_west_first_refuses_a_torus():
    with pytest.raises(hoplab.InputError, match="needs a mesh"):
        plan("torus:4x4", routing="west-first")


@pytest.mark.parametrize(
    "factors",
    [("wagner", "ring:4"), ("mh:2,4", "ring:5"), ("mh:2,2", "mh:3,2"), ("fat-tree:2", "path:2")],
)
def test_a_product_follows_each_factors_own_route_in_turn(factors):
    table = plan(f"product:{'+'.join(factors)}")
    first, second = (
        plan(f if f.endpoints == f.nodes else Graph("all", f.nodes, f.links))
        for f in table.topology.factors
    )
    size = second.topology.nodes
    assert_minimal(table)
    for path in all_ways(table):
        (a, b), (x, y) = divmod(path[0], size), divmod(path[-1], size)
        expected = [n * size + b for n in first.path(a, x)]
        assert path == expected + [x * size + n for n in second.path(b, y)[1:]]


def test_safe_factors_make_a_safe_product_with_no_more_tags():
    table = plan("product:ring:5+complete:3+ring:4")
    assert is_safe(table) and table.vc_class == (0, 1)


def test_a_product_of_a_disconnected_factor():
    halves = Graph("halves", 4, [(0, 1), (2, 3)])
    assert_minimal(plan(Product("both", [halves, hoplab.network("ring:4")])))


def test_a_product_keeps_a_factors_choices():
    square = Graph("square", 4, [(0, 1), (1, 2), (2, 3), (0, 3)])
    square.default_routing = "ecmp"
    table = plan(Product("both", [hoplab.network("path:2"), square]))
    assert table.mode == "hashed" and table.hops(4, 6, 0) == [(5, 0), (7, 0)]
    assert_minimal(table)


@pytest.mark.parametrize("there", [2, 99])
def test_tabulating_names_a_hop_to_a_stranger(there):
    class Wrong(RoutingFunction):
        def hops(self, node, destination, tag):
            return Hops(np.full_like(node, there), tag)

    with pytest.raises(hoplab.NetworkError, match=f"node 0 for destination 1, sends to {there}"):
        tabulate.tabulate(Wrong(hoplab.network("ring:5")), "wrong")


def test_a_table_too_large_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(tabulate, "MAX_TABLE_ENTRIES", 200)
    with pytest.raises(hoplab.InputError, match="smaller network"):
        tabulate.tabulate(load_routing("ecmp", hoplab.network("hypercube:4")), "ecmp")
