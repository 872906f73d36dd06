"""Shares of random faults, and routing what they leave anew."""

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.routing.anew import ON_ANY_GRAPH
from hoplab.topo.scenario import Scenario
from tests.routing.reference import all_ways, as_networkx, is_safe, networks


@given(networks(), st.sampled_from(ON_ANY_GRAPH), st.integers(0, 3))
def test_every_connected_pair_is_delivered_over_live_links(network, routing, faults):
    dead = {"fail_links": network.links[::3], "fail_nodes": [0][: faults & 1]}
    options = {"routing": routing, "fail_hosts": [1][: faults >> 1], **dead}
    table, kept = (Scenario(network, reroute=kind, **options).table for kind in ("all", "broken"))
    assert table.pairs().tolist() == kept.pairs().tolist() and table.routing == routing
    graph = as_networkx(network)
    graph.remove_edges_from(link for link in network.links if table.faults.cuts(*link))
    for path in all_ways(table):
        assert nx.is_path(graph, path)
        if routing not in ("up-down", "least-delay"):
            assert len(path) - 1 == nx.shortest_path_length(graph, path[0], path[-1])
    assert routing != "up-down" or is_safe(table)
    route = hoplab.route(network, 0, 1, reroute="all", **options)
    assert list(route.path) == (table.path(0, 1) if table.joins(0, 1) else [])


def test_routing_anew_gives_more_throughput_and_names_its_routing():
    faults = {"net": "torus:5x5", "fail_links": ["random:10%"]}
    kept, anew = hoplab.check(**faults), hoplab.check(**faults, reroute="all")
    assert (kept.routing, anew.routing) == ("dimension-order", "balanced-links")
    assert anew.passed and anew.throughput_bound == 1 > kept.throughput_bound
    assert hoplab.check("torus:5x5", reroute="all") == hoplab.check("torus:5x5")
    assert hoplab.check(**faults, reroute="all", deadlock_free=True).deadlock_free
    assert hoplab.rules(**faults, reroute="all").routing == "balanced-links"


def test_a_percentage_draws_the_nearest_count():
    def dead(**options):
        return Scenario("torus:8x8,hosts=2", **options).dead

    assert dead(fail_links=["random:10%"]) == dead(fail_links=["random:13"])
    assert len(dead(fail_nodes=["random:12.5%", "random:1"]).nodes) == 9
    assert len(dead(fail_hosts=["random:100%"]).hosts) == 128
    with pytest.warns(hoplab.HoplabWarning, match="0.1% of 128 links rounds to none"):
        assert not dead(fail_links=["random:0.1%"])
    for wrong in "0.1", "101%", "-1%", "":
        with pytest.raises(hoplab.InputError, match="as in random:3 or random:10%"):
            dead(fail_links=[f"random:{wrong}"])
