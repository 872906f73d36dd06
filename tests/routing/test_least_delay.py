"""`least-delay` against NetworkX's Dijkstra, and the delay and rate that `route` gives."""

from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.api import routing_path
from hoplab.common import kernels
from tests.routing.reference import as_networkx, assert_minimal, networks
from tests.scenarios import plan


@given(networks(most=8), st.integers(0, 3), st.booleans())
def test_paths_have_least_delay_and_then_fewest_hops(network, faults, large):
    options = {"routing": "least-delay", "fail_links": network.links[::2][:faults]}
    table, graph = plan(network, **options), as_networkx(network)
    graph.remove_edges_from(options["fail_links"])
    for a, b in graph.edges:
        graph[a][b]["cost"] = 1 + 100 * round(network.link(a, b).delay * 1000)
    for a, b in permutations(range(network.edge_switches), 2):
        path = table.path(a, b)
        assert bool(path) == nx.has_path(graph, a, b)
        if path:
            assert nx.path_weight(graph, path, "cost") == nx.dijkstra_path_length(
                graph, a, b, "cost"
            )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routing_path, "MAX_TABLE_NODES", 0 if large else 100)
        route = hoplab.route(network, 0, 1, **options)
    assert list(route.path) == table.path(0, 1)
    links = [network.link(*ends) for ends in pairwise(route.path)]
    links += [network.host_link(0), network.host_link(1)] if links else []
    assert (route.delay_ms or 0) == pytest.approx(1000 * sum(link.delay for link in links))
    assert route.mbit_per_s == min((link.rate / 1e6 for link in links if link.rate), default=None)


def test_without_delays_it_takes_shortest_paths_and_spreads_them(monkeypatch):
    tables = []
    for steps in 0, np.inf:
        monkeypatch.setattr(kernels, "INTERPRETED_STEPS", steps)
        tables.append(plan("torus:6x5", routing="least-delay"))
    assert_minimal(tables[0])
    assert (tables[0].port == tables[1].port).all()
    spread, fixed = (hoplab.check("hypercube:5", routing=r) for r in ("least-delay", "up-down"))
    assert spread.link_load.max < fixed.link_load.max


def test_delays_in_cycles_count_one_for_a_plain_link(cli):
    def route(delay):
        return hoplab.route("ring:5", 0, 1, routing="least-delay", links=[f"0-1:delay={delay}"])

    assert (route("4cy").path, route("4cy").delay_cycles) == ((0, 1), 4)
    assert route("5cy").path == (0, 4, 3, 2, 1)
    out = cli("route", "ring:5", 0, 2, "--delay", "1.5ms", "--link", "1-2:rate=2mbit").out
    assert "2 hops, delay 3ms, narrowest link 2mbit" in out


def test_times_and_cycles_need_a_cycle_time():
    options = {"routing": "least-delay", "delay": "1us", "links": ["0-1:delay=5000cy"]}
    with pytest.raises(hoplab.InputError, match="cycle_time='1ns'"):
        hoplab.route("ring:5", 0, 1, **options)
    assert hoplab.route("ring:5", 0, 1, cycle_time="1ns", **options).hops == 4
    assert hoplab.route("ring:5", 0, 1, cycle_time="0.1ns", **options).hops == 1
