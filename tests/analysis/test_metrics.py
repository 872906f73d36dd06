"""`info` against the reference metrics, NetworkX and brute force."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.analysis import bisection, connectivity, hop_counts
from hoplab.topo.analysis.cuts import CutProblem
from hoplab.topo.analysis.graph_metrics import measure, measure_graph
from hoplab.topo.analysis.info import describe
from hoplab.topo.families.product import Product
from hoplab.topo.faults import Faults
from hoplab.topo.graph import Graph
from hoplab.topo.metrics import Range
from tests.families.graphs import graph_of, graphs
from tests.families.reference import METRICS, PETERSEN_TABLE


def network_of(graph, endpoints=None):
    return Graph("test", len(graph), graph.edges, edge_switches=endpoints)


def brute_bisection(graph, endpoints):
    hosts, others = sorted(graph)[:endpoints], sorted(graph)[endpoints:]
    return min(
        nx.cut_size(graph, [*half, *joined])
        for half in combinations(hosts, endpoints // 2)
        for count in range(len(others) + 1)
        for joined in combinations(others, count)
    )


def assert_equals_networkx(info, graph):
    connected = nx.is_connected(graph)
    degrees = [degree for _, degree in graph.degree]
    assert (info.nodes, info.links) == (len(graph), graph.size())
    assert (info.degree_min, info.degree_max) == (min(degrees), max(degrees))
    assert info.components == nx.number_connected_components(graph)
    assert info.diameter == (nx.diameter(graph) if connected else None)
    assert info.distance_sum == (2 * nx.wiener_index(graph) if connected else None)
    assert info.node_connectivity == nx.node_connectivity(graph)
    assert info.link_connectivity == (nx.edge_connectivity(graph) if len(graph) > 1 else 0)


@pytest.fixture
def no_long_proofs(monkeypatch):
    monkeypatch.setattr(bisection, "MAX_ENUMERATED_NODES", 0)
    monkeypatch.setattr(bisection, "MAX_PROGRAM_WIDTH", 0)


@pytest.mark.parametrize("name", METRICS)
def test_reference_metrics(name, no_long_proofs):
    info = hoplab.info(name)
    found = info.nodes, info.links, info.degree_min, info.degree_max, info.diameter
    found += info.distance_sum, info.node_connectivity, info.link_connectivity
    known = [(got, wanted) for got, wanted in zip(found, METRICS[name], strict=True) if wanted]
    assert [got for got, _ in known] == [wanted for _, wanted in known]
    assert set(info.bounds) <= {"bisection_width"}


@pytest.mark.parametrize("name", PETERSEN_TABLE)
def test_petersen_table_without_building_large_networks(name):
    network = hoplab.network(name)
    info = hoplab.info(network)
    found = info.nodes, info.links, info.degree_max, info.diameter, info.cost
    assert (*found, info.mean_distance_with_self) == pytest.approx(PETERSEN_TABLE[name], abs=1e-4)
    assert all(info.exact.values())
    assert "adjacency" not in vars(network)


@given(graphs(), st.integers(0, 3))
def test_any_graph(graph, switches):
    endpoints = max(1, len(graph) - switches)
    info = describe(network_of(graph, endpoints))
    assert_equals_networkx(info, graph)
    assert info.bisection_width == brute_bisection(graph, endpoints)
    assert all(info.exact.values())


@given(graphs(most=4), graphs(most=5))
def test_products_of_any_graphs(g, h):
    product = Product("test", [network_of(g), network_of(h)])
    info = describe(product)
    assert_equals_networkx(info, nx.cartesian_product(g, h))
    assert (
        Range.exactly(info.bisection_width)
        == measure_graph(product.adjacency, np.ones(info.nodes, int)).bisection
    )


@pytest.mark.parametrize(
    "name",
    [
        "mesh:3x3",
        "mesh:5x3",
        "mesh:3x3x3",
        "mesh:5x4",
        "mh:3,8",
        "mh:5,4",
        "torus:3x3",
        "torus:5x4",
        "torus:5x5",
        "torus:3x3x3",
        "torus:5x2",
        "ring:7",
        "complete:1",
        "complete:7",
        "path:7",
        "path:1",
        "ccc:2",
        "ccc:3",
        "folded-hypercube:1",
        "folded-hypercube:2",
        "folded-hypercube:4",
        "supercube:2",
        "supercube:11",
        "supercube:22",
        "fat-tree:2",
        "dragonfly:3,2",
        "slim-fly:3",
        "circulant:12,2,4",
        "product:fat-tree:2+path:2",
        "torus:3x3,hosts=3",
        "fat-tree:4,3",
        "fat-tree:6,2",
        "kary-ntree:3,3",
        "leaf-spine:5,3,hosts=2",
        "hyperx:3x4,trunking=2",
        "dragonfly:3,1,wiring=absolute",
        "dragonfly-plus:2,1,hosts=2",
    ],
)
def test_formulas_and_symmetry_equal_the_built_graph(name):
    network = hoplab.network(name)
    hosts = [network.host(host) for host in range(network.endpoints)]
    own = {link: network.link(*link) for link in network.links}
    built = Graph(network.name, network.nodes, network.links, hosts=hosts, properties=own)
    by_formula, by_search = describe(network).to_json(), describe(built).to_json()
    for result in by_formula, by_search:
        result["link_classes"].sort(key=lambda each: each["name"])
    assert by_formula == by_search


@given(st.integers(3, 6), st.integers(1, 3), st.integers(1, 3), st.randoms(use_true_random=False))
def test_connectivity_finds_a_neck_between_dense_parts(size, shared, bridges, rng):
    graph = nx.disjoint_union(nx.complete_graph(size + 3), nx.complete_graph(size + 3))
    graph.add_edges_from((n, size + 3 + rng.randrange(size)) for n in [*range(shared)] * bridges)
    graph = nx.relabel_nodes(graph, dict(enumerate(rng.sample(range(len(graph)), len(graph)))))
    nodes, links = connectivity.connectivity(network_of(graph).adjacency)
    assert nodes == Range.exactly(nx.node_connectivity(graph))
    assert links == Range.exactly(nx.edge_connectivity(graph))


@pytest.mark.parametrize("seed", range(4))
def test_integer_program_equals_enumeration(seed, monkeypatch):
    adjacency = hoplab.network(f"jellyfish:14,3,{seed}").adjacency
    hosts = (np.arange(14) < 14 - seed) * (1 + np.arange(14) % (1 + seed))
    problem = CutProblem(adjacency, hosts, 1 + (adjacency + np.arange(14)[:, None]) % (1 + seed))
    assert bisection._solve(problem, Range(0, 99)) == bisection.bisection(problem, Range(0, 99))


def test_bounds_contain_the_truth(monkeypatch):
    network = hoplab.network("jellyfish:24,4")
    truth = describe(network)
    monkeypatch.setattr(bisection, "MAX_ENUMERATED_NODES", 0)
    monkeypatch.setattr(bisection, "MAX_DENSE_NODES", 0)
    monkeypatch.setattr(bisection, "MAX_PROGRAM_WIDTH", 0)
    monkeypatch.setattr(hop_counts, "MAX_STEPS", 0)
    monkeypatch.setattr(hop_counts, "_SAMPLED_STEPS", 500)
    monkeypatch.setattr(connectivity, "MAX_STEPS", 10)
    bounded = describe(network)
    assert not any(bounded.exact.values())
    for name, bounds in bounded.bounds.items():
        assert bounds.lower <= getattr(truth, name) <= bounds.upper == getattr(bounded, name)


def test_sparse_spectrum_equals_the_dense_one():
    network = hoplab.network("jellyfish:80,3")
    gap, _ = bisection.second_eigenpair(CutProblem(network.adjacency, np.ones(80, int)))
    assert gap == pytest.approx(nx.laplacian_spectrum(graph_of(network))[1], abs=1e-6)


def test_congestion_is_the_greatest_link_betweenness():
    network = hoplab.network("jellyfish:20,3")
    shares = nx.edge_betweenness_centrality(graph_of(network), normalized=False)
    assert measure(network).congestion == pytest.approx(2 * max(shares.values()))


def test_long_networks_are_searched_node_by_node():
    adjacency = network_of(nx.path_graph(40)).adjacency
    assert (
        hop_counts.hop_counts(adjacency, np.ones(40, int))
        == measure(hoplab.network("path:40")).distances
    )


@given(st.integers(0, 8), st.integers(0, 4), st.integers(0, 3), st.integers(0, 99))
def test_faults_give_the_metrics_of_the_survivors(links, nodes, hosts, seed):
    names = {"fail_links": links, "fail_nodes": nodes, "fail_hosts": hosts}
    info = hoplab.info("mesh:3x4", seed=seed, **{k: [f"random:{n}"] for k, n in names.items()})
    graph = nx.restricted_view(graph_of("mesh:3x4"), info.faults.nodes, info.faults.links).copy()
    assert_equals_networkx(info, graph)
    live = set(graph) - info.faults.hosts
    cut_off = sum(not nx.has_path(graph, a, b) for a in live for b in live)
    assert (info.endpoints, info.unreachable) == (len(live), cut_off)


def test_fat_tree_metrics_count_its_hosts():
    info = hoplab.info("fat-tree:4")
    assert (info.bisection_width, info.mean_endpoint_distance) == (8, (2 + 2 * 4 + 12 * 6) / 15)


def test_nothing_left_is_refused():
    with pytest.raises(hoplab.InputError, match="every node"):
        describe(hoplab.network("path:2"), Faults(nodes=frozenset({0, 1})))


def test_info_command(cli):
    metrics = cli("info", "mh:3,8", "--fail-node", "3,111", "--nodes", "--json").json
    assert (metrics["nodes"], metrics["links"], metrics["parallel_links_merged"]) == (23, 48, 0)
    assert metrics["node_list"][22] == {
        "id": 22,
        "address": "3,110",
        "neighbors": [14, 18, 20],
        "hosts": [22],
        "host_names": ["h22"],
    }
    assert "largest component" in cli("info", "path:3", "--fail-link", "0-1").out


def test_compare_command_marks_bounds(cli):
    out = cli("compare", "mh:4,16", "dragonfly:4,2").out
    row = next(line for line in out.splitlines() if line.startswith("bisection width"))
    assert row.split()[2:] == ["16", "15", "to", "20"]
    assert len(cli("compare", "ring:4", "wagner", "--json").json["networks"]) == 2


def test_api_refuses_wrong_arguments():
    with pytest.raises(hoplab.InputError, match="fail_links"):
        hoplab.info("ring:4", fail_link=["0-1"])
    with pytest.raises(hoplab.InputError, match="list"):
        hoplab.compare("ring:4")
