"""`route`: planned paths, faults and disjoint paths."""

from itertools import pairwise, permutations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.analysis import paths as pair_paths
from hoplab.topo.faults import NO_FAULTS
from tests.routing.reference import as_networkx, graphs
from tests.scenarios import plan


def assert_disjoint(topology, paths, a, b):
    inner = [node for path in paths for node in path[1:-1]]
    assert len(set(inner) - {a, b}) == len(inner)
    assert len(set(map(tuple, paths))) == len(paths)
    for path in paths:
        assert (path[0], path[-1]) == (a, b)
        assert all(y in topology.neighbors(x) for x, y in pairwise(path))


def test_the_papers_example_with_its_tags_and_parallel_paths(cli):
    result = cli("route", "mh:3,8", "1,000", "3,111", "--disjoint", "--json").json
    assert result["path"] == [0, 1, 9, 11, 19, 23]
    assert "".join(result["tag_names"]) == "SHMHMH"
    assert result["paths"] == [
        [0, 4, 6, 14, 22, 23],
        [0, 1, 5, 13, 21, 23],
        [0, 2, 3, 7, 15, 23],
        [0, 8, 16, 17, 19, 23],
    ]
    shown = cli("route", "mh:3,8", 0, 23, "--disjoint").out
    assert "2,011" in shown and "0 -> 4 -> 6 -> 14 -> 22 -> 23" in shown


def test_every_pair_of_a_mesh_hypercube_has_the_promised_parallel_paths():
    network = hoplab.network("mh:3,16")
    for a, b in permutations(range(48), 2):
        paths = pair_paths.disjoint_paths(network, a, b, NO_FAULTS)
        assert_disjoint(network, paths, a, b)
        assert len(paths) == ((a ^ b) % 16).bit_count() + (a // 16 != b // 16)
        assert {len(path) - 1 for path in paths} == {network.distance(a, b)}


@given(graphs(most=12), st.integers(0, 2))
def test_disjoint_paths_are_the_most_and_then_the_shortest(graph, dead):
    split = nx.DiGraph()
    split.add_edges_from((((n, 0), (n, 1)) for n in range(graph.nodes)), capacity=1)
    for a, b in graph.links[dead:]:
        split.add_edges_from([((a, 1), (b, 0)), ((b, 1), (a, 0))], capacity=1, weight=1)
    for b in range(1, graph.endpoints):
        flow = nx.max_flow_min_cost(split, (0, 1), (b, 0))
        options = {"routing": "floyd-warshall", "fail_links": graph.links[:dead]}
        paths = hoplab.route(graph, 0, b, disjoint=True, **options).paths
        assert_disjoint(graph, paths, 0, b)
        assert len(paths) == sum(flow[0, 1].values())
        assert sum(len(path) - 1 for path in paths) == nx.cost_of_flow(split, flow)


@pytest.mark.parametrize(
    ("net", "options"),
    [
        ("mh:2,4", {"fail_links": ["0-1"], "fail_hosts": [5]}),
        ("mh:2,4", {"deadlock_free": True}),
        ("hypercube:3", {"routing": "ecmp", "fail_nodes": [3]}),
        ("mesh:3x3", {"routing": "west-first", "fail_nodes": [1, 3]}),
        ("wagner", {"routing": "balanced", "fail_links": ["random:2"], "seed": 4}),
    ],
)
def test_route_agrees_with_the_table(net, options):
    table = plan(net, **options)
    for a in range(table.topology.nodes):
        for b in range(table.topology.nodes):
            result = hoplab.route(net, a, b, **options)
            assert list(zip(result.path, result.tags, strict=True)) == table.walk(a, b)


def test_a_million_nodes_are_never_built():
    network = hoplab.network("petersen:6")
    result = hoplab.route(network, 0, 987654, disjoint=True)
    assert result.hops == 10 and len(result.paths) == 18
    assert_disjoint(network, result.paths, 0, 987654)
    repaired = hoplab.route(network, 0, 987654, fail_nodes=[result.path[3]])
    assert repaired.hops == 10 and result.path[3] not in repaired.path
    assert (
        hoplab.route(network, 0, 5, fail_nodes=network.neighbors(5)[1:], fail_links=[(0, 5)]).path
        == ()
    )
    assert "adjacency" not in vars(network)


@pytest.mark.parametrize("net", ["torus:5x4", "product:supercube:6+petersen", "circulant:8,2"])
def test_distances_by_formula(net):
    network = hoplab.network(net)
    found = nx.shortest_path_length(as_networkx(network), 3)
    for node in range(network.nodes):
        assert network.distance(3, node) == found.get(node)


def test_a_pair_that_is_cut_off_fails(cli):
    result = cli("route", "path:4", 0, 3, "--fail-link", "1-2", "--disjoint", "--json")
    assert (result.code, result.json["path"], result.json["paths"]) == (1, [], [])
    assert "not connected" in cli("route", "path:4", 0, 3, "--fail-link", "1-2").out
    assert "a host is dead" in cli("route", "path:4", 0, 3, "--fail-host", 3).out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["ring:5", 0, 5], "no node '5'"),
        (["fat-tree:4", 0, 20], "has no host"),
        (["path:999999999", 0, 888888888], "hops apart"),
        (["petersen:6", 0, 1, "--routing", "up-down"], "a forwarding table holds"),
    ],
)
def test_bad_input(cli, arguments, complaint):
    result = cli("route", *arguments)
    assert result.code == 2 and complaint in result.err


def test_a_pair_with_one_shortest_path_waits_for_no_balancing(monkeypatch):
    table = plan("jellyfish:24,3")
    for b in range(24):
        assert list(hoplab.route("jellyfish:24,3", 0, b).path) == table.path(0, b)
    monkeypatch.setattr("hoplab.topo.routing.balanced_links.Trees", None)
    near = table.topology.neighbors(0)[0]
    assert hoplab.route("jellyfish:24,3", 0, near).path == (0, near)
