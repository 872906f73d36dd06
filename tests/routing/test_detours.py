from itertools import pairwise

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab.topo.graph import Graph
from hoplab.topo.loading import network
from hoplab.topo.routing.detours import detours


def check_against_networkx(topology):
    graph = nx.Graph(topology.links)
    found = detours(topology)
    bridges = {frozenset(link) for link in nx.bridges(graph)}
    assert set(found) == {link for link in graph.to_directed().edges if set(link) not in bridges}
    for (a, b), path in found.items():
        without = nx.restricted_view(graph, [], [(a, b)])
        assert (path[0], path[-1]) == (a, b)
        assert all(without.has_edge(*link) for link in pairwise(path))
        assert len(path) - 1 == nx.shortest_path_length(without, a, b)


@pytest.mark.parametrize("net", ["mh:3,8", "petersen", "supercube:13", "ring:9", "path:5"])
def test_each_link_but_a_bridge_has_a_shortest_detour(net):
    check_against_networkx(network(net))


@given(st.integers(2, 14), st.integers(1, 24), st.integers(0, 999))
def test_random_graphs(nodes, links, seed):
    check_against_networkx(Graph("random", nodes, nx.gnm_random_graph(nodes, links, seed).edges))


def test_detours_are_spread_over_the_nodes():
    crossed = [node for path in detours(network("hypercube:6")).values() for node in path[1:-1]]
    assert max(map(crossed.count, range(64))) <= 1.5 * len(crossed) / 64
