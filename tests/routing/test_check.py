"""`check`: verdicts, loads and the worst case over faults, against plain enumeration."""

from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.common import kernels
from hoplab.topo.analysis import turns
from hoplab.topo.analysis.delivery import require_delivery
from hoplab.topo.analysis.loads import loads
from hoplab.topo.graph import Graph
from tests.routing.reference import all_ways, as_networkx, counted_loads, dependency_graph, graphs
from tests.scenarios import plan


def assert_verdict(net, **options):
    table, result = plan(net, **options), hoplab.check(net, paths=True, loads=True, **options)
    topology, pairs = table.topology, table.pairs().tolist()
    surviving = as_networkx(topology)
    surviving.remove_edges_from(link for link in topology.links if table.faults.cuts(*link))
    distance = dict(nx.all_pairs_shortest_path_length(surviving))
    stretches = [(len(path) - 1) / distance[path[0]][path[-1]] for path in all_ways(table)]
    assert result.pairs == result.delivered == len(pairs)
    assert result.max_stretch == max(stretches, default=None)
    assert list(map(list, result.paths)) == [table.path(*pair) for pair in pairs]

    nodes, links = counted_loads(table)
    expected = [nodes[node] for node in range(topology.nodes)]
    assert result.node_load.by_node == pytest.approx(expected, abs=1e-5)
    listed = {(a, b): load for a, b, load in result.link_load.by_link if load}
    assert listed == pytest.approx(dict(links), abs=1e-5)

    graph = dependency_graph(table)
    assert result.deadlock_free == nx.is_directed_acyclic_graph(graph)
    if not result.deadlock_free:
        channels = [(*link, c) for link, c in zip(result.cycle, result.cycle_classes, strict=True)]
        assert all(graph.has_edge(*turn) for turn in pairwise([*channels, channels[0]]))


@given(graphs(most=10), st.sampled_from(["ecmp", "up-down", "balanced-links"]), st.booleans())
def test_verdicts_on_any_graph(graph, routing, faulty):
    assert_verdict(graph, routing=routing, fail_links=graph.links[:faulty], fail_nodes=[1][:faulty])


@pytest.mark.parametrize("interpreted_steps", [0, np.inf])
@pytest.mark.parametrize(
    ("net", "options"),
    [
        ("mh:3,4", {"fail_hosts": [2]}),
        ("torus:4x5", {"fail_links": ["0-1"]}),
        ("mesh:3x4", {"routing": "west-first"}),
        ("hypercube:4", {"routing": "ecmp", "deadlock_free": True}),
    ],
)
def test_verdicts_compiled_and_interpreted(net, options, interpreted_steps, monkeypatch):
    monkeypatch.setattr(kernels, "INTERPRETED_STEPS", interpreted_steps)
    monkeypatch.setattr(turns, "MAX_SLOTS", 37)  # so that turns spill
    assert_verdict(net, **options)


def test_weighted_loads():
    table = plan("hypercube:3", routing="ecmp", fail_nodes=[5])
    matrix = np.random.default_rng(0).random((8, 8))
    found, (nodes, links) = loads(table, matrix), counted_loads(table, matrix)
    assert found.node == pytest.approx([nodes[node] for node in range(8)])
    for (a, b), load in links.items():
        assert found.link[a, table.topology.port(a, b)] == pytest.approx(load)


def test_the_known_cycles(cli):
    result = cli("check", "mh:2,4", "--json")
    assert (result.code, result.json["deadlock_free"]) == (0, False)
    assert result.json["cycle"] == [[1, 3], [3, 7], [7, 5], [5, 1]]
    assert "1 -> 3 -> 7 -> 5 -> 1" in cli("check", "mh:2,4").out
    assert len(hoplab.check("ring:5", routing="floyd-warshall").cycle) == 5
    assert hoplab.check("mesh:4x4").cycle is None
    assert hoplab.check("mh:3,8", routing="cube-first").deadlock_free
    assert hoplab.check("mh:3,8", routing="mesh-first").deadlock_free


def test_throughput_bounds():
    uniform = hoplab.check("mesh:6x6")
    assert uniform.link_load.max == uniform.link_load.bound == 54
    assert uniform.throughput_bound == hoplab.check("mesh:6x6", pattern="uniform").throughput_bound
    assert uniform.throughput_bound == pytest.approx(35 / 54, abs=1e-6)
    transpose = hoplab.check("mesh:6x6", pattern="transpose")
    assert transpose.throughput_bound == 1 / 5 and transpose.link_load.bound < 5
    assert hoplab.check("complete:5", pattern="hotspot:0,1").throughput_bound == 1 / 4


@pytest.mark.parametrize(("other", "busiest"), [("{path}", 3), ("path:2", 3), ("path:4", 12)])
def test_the_link_bound_of_a_product_with_a_disconnected_factor(tmp_path, other, busiest):
    path = tmp_path / "parts.edges"
    path.write_text("0 1\n1 2\n2 0\n3 4\n")
    load = hoplab.check(f"product:{path}+{other.format(path=path)}").link_load
    assert load.bound == load.max == busiest


def test_faults_that_are_no_list_are_refused():
    with pytest.raises(hoplab.InputError, match="`fail_nodes` must be a list"):
        hoplab.check("ring:5", fail_nodes=5)


def test_a_name_that_is_no_text_is_refused():
    with pytest.raises(hoplab.InputError, match=r"unknown .* '5'"):
        hoplab.check("ring:5", faults=1, fault_kind=5)


def test_a_later_choice_that_loops_is_found():
    table = plan("ring:4", routing="ecmp")
    table.port[0, 3, 2, 1] = table.topology.port(3, 0)
    with pytest.raises(hoplab.NetworkError, match="destination 2: 0 -> 3 -> 0"):
        require_delivery(table)


@pytest.mark.parametrize("net", ["path:1", Graph("apart", 3, [])])
def test_a_network_with_no_pairs(net):
    result = hoplab.check(net, paths=True, faults=1)
    assert result.passed and (result.pairs, result.paths, result.max_stretch) == (0, (), None)


def test_the_worst_case_is_the_worst_of_all_sets():
    worst = hoplab.check("mesh:2x3", faults=2, fault_kind="link").worst_case
    each = [
        plan("mesh:2x3", fail_links=two) for two in combinations(plan("mesh:2x3").topology.links, 2)
    ]
    assert worst.exhaustive and worst.sets == len(each) == 21
    assert worst.unreachable.value == max(30 - len(table.pairs()) for table in each)
    assert worst.sets_disconnected == sum(len(table.pairs()) < 30 for table in each)
    assert worst.max_hops.value == max(len(path) - 1 for t in each for path in all_ways(t))
    assert worst.link_load.value == max(max(counted_loads(table)[1].values()) for table in each)
    again = hoplab.check("mesh:2x3", fail_links=worst.link_load.faults.links)
    assert again.link_load.max == worst.link_load.value


def test_a_sample_says_so_and_finds_the_cut_that_chance_would_miss(cli):
    cliques = [link for low in (0, 6) for link in combinations(range(low, low + 6), 2)]
    dumbbell = Graph("dumbbell", 12, [*cliques, (0, 6), (1, 7)])
    worst = hoplab.check(dumbbell, faults=2, fault_sets=4).worst_case
    assert (worst.exhaustive, worst.sets, worst.unreachable.value) == (False, 4, 72)
    assert "SAMPLED, 5 of 300" in cli("check", "petersen", "--faults", 2, "--fault-sets", 5).out


def test_further_faults_add_to_the_given_ones():
    options = {"fail_links": ["0-1"], "deadlock_free": True}
    worst = hoplab.check("ring:5", faults=1, fault_kind="node", **options).worst_case
    assert (worst.sets, worst.sets_disconnected, worst.sets_with_cycle) == (5, 3, 0)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"faults": -1}, "whole number"),
        ({"faults": 11}, "10 live links and nodes"),
        ({"faults": 1, "fault_kind": "links"}, "did you mean 'link'"),
        ({"faults": 1, "fault_sets": 0}, "whole number"),
        ({"pattern": "transpose"}, "undefined"),
        ({"router": "ecmp"}, "unknown option 'router'"),
        ({"seed": -1}, "whole number"),
    ],
)
def test_bad_input(options, complaint):
    with pytest.raises(hoplab.InputError, match=complaint):
        hoplab.check("ring:5", **options)


def test_kernels_run_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)  # no file, so nowhere to cache
    assert kernels.Kernel(namespace["double"]).compiled()(21) == 42
