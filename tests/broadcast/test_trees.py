from itertools import product
from math import ceil, log2

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.topo.broadcast.matching import Matching
from hoplab.topo.graph import Graph

seeds = st.integers(0, 10**6)


def as_network(graph):
    return Graph("random", len(graph), graph.edges)


def links_of(result):
    return {send.path for step in result.schedule for send in step}


def fewest_single_port_steps(graph):
    """By trying every choice of every holder."""
    states, steps = {frozenset([0])}, 0
    while all(len(state) < len(graph) for state in states):
        states = {
            state.union(choice)
            for state in states
            for choice in product(*(set(graph[node]) - state or [node] for node in state))
        }
        steps += 1
    return steps


@pytest.mark.parametrize("labeling", [1, 2])
@pytest.mark.parametrize(("order", "source"), [(1, 0), (1, 7), (2, 0), (2, 58), (3, 739)])
def test_petersen_steps(order, source, labeling):
    def run(algorithm, ports):
        net = f"petersen:{order},{labeling}"
        return hoplab.broadcast(net, algorithm=algorithm, source=source, ports=ports)

    all_port, paper = run("petersen-tree", None), run("petersen-paper", 1)
    assert all_port.steps == run("petersen-tree", 3).steps == 2 * order
    assert paper.steps == 5 * order
    assert links_of(paper) == links_of(all_port)
    assert run("petersen-tree", 1).steps == ceil(log2(10**order))


def test_searched_petersen_trees_compose():
    result = hoplab.broadcast("petersen:4", algorithm="petersen-tree", source=4827, ports=1)
    assert (result.steps, result.reached) == (14, 9999)


@given(seeds)
def test_all_ports_take_the_eccentricity(seed):
    graph = nx.connected_watts_strogatz_graph(24, 4, 0.3, seed=seed)
    assert hoplab.broadcast(as_network(graph)).steps == nx.eccentricity(graph, 0)


@given(seeds, st.integers(0, 4))
def test_one_port_is_optimal_on_small_graphs(seed, chords):
    graph = nx.compose(nx.random_labeled_tree(8, seed=seed), nx.gnm_random_graph(8, chords, seed))
    assert hoplab.broadcast(as_network(graph), ports=1).steps == fewest_single_port_steps(graph)


@pytest.mark.parametrize(("net", "source", "steps"), [("hypercube:8", 77, 8), ("fat-tree:4", 5, 4)])
def test_one_port_doubles_where_the_network_allows(net, source, steps):
    assert hoplab.broadcast(net, source=source, ports=1).steps == steps


@settings(max_examples=100)
@given(seeds, st.sampled_from([None, 1, 2]), st.sets(st.integers(1, 15), max_size=9))
def test_the_tree_goes_round_faults(seed, ports, dead_hosts):
    graph = nx.gnm_random_graph(16, 26, seed)
    dead_links, dead_node = list(graph.edges)[::9], 1 + seed % 15
    faults = {"fail_links": dead_links, "fail_nodes": [dead_node], "fail_hosts": dead_hosts}
    result = hoplab.broadcast(as_network(graph), ports=ports, **faults)
    left = nx.restricted_view(graph, [dead_node], dead_links)
    joined = nx.node_connected_component(left, 0) - dead_hosts - {0}
    assert {node for node, time in enumerate(result.arrivals_us) if time} == joined
    assert result.unreachable == len(set(left) - dead_hosts - joined) - 1
    assert all(nx.is_path(left, path) for path in links_of(result))


@settings(max_examples=100)
@given(seeds, st.integers(1, 3))
def test_a_step_serves_as_many_hosts_as_a_maximum_flow(seed, ports):
    graph = nx.gnm_random_graph(14, 22, seed)
    holders, switches, waiting = {0, 1, 2}, range(3, 8), range(8, 14)
    rows = [sorted(graph[node]) for node in range(14)]
    matching = Matching(rows, [node not in switches for node in range(14)], holders, ports)
    served = [host for host in waiting if matching.offer(host)]

    flow = nx.DiGraph()
    flow.add_edges_from((("in", node) for node in holders), capacity=ports)
    flow.add_edges_from(((node, "out") for node in waiting), capacity=1)
    channels = graph.to_directed().edges
    flow.add_edges_from(((a, b) for a, b in channels if a < 8 and b >= 3), capacity=1)
    assert len(served) == nx.maximum_flow_value(flow, "in", "out")
    assert sorted(send.path[-1] for send in matching.take_sends()) == served
