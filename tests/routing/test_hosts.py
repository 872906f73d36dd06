"""`route` and `check` with any hosts and capacities, against enumeration of the pairs of hosts."""

import math
from collections import Counter
from itertools import pairwise, permutations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.analysis import bounds
from hoplab.topo.analysis.patterns import traffic_pattern
from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Host
from tests.routing.reference import as_networkx, matrix_of, networks, ways
from tests.scenarios import plan

NAMED = Graph(
    "lab",
    3,
    [(0, 2), (1, 2)],
    labels=["left", "right", "core"],
    hosts=[Host(0, "ann"), Host(1, "bob"), Host(0, "cat")],
)


def capacity(network, a, b):
    return network.capacities[a, network.port(a, b)]


@given(
    networks(),
    st.sampled_from(["ecmp", "up-down", "balanced-links", "balanced", "least-delay"]),
    st.sampled_from([None, "permutation", "hotspot:1,0.5"]),
    st.integers(0, 7),
)
def test_check_counts_pairs_of_hosts(network, routing, pattern, faults):
    options = {
        "routing": routing,
        "fail_links": network.links[: faults & 1],
        "fail_nodes": [0] if faults & 2 else [],
        "fail_hosts": [1] if faults & 4 else [],
    }
    result = hoplab.check(network, pattern=pattern, paths=True, loads=True, **options)
    table, at = plan(network, **options), network.switch_of.tolist()
    graph = as_networkx(network)
    graph.remove_edges_from(options["fail_links"])
    graph.remove_nodes_from(options["fail_nodes"])
    live = [h for h in range(len(at)) if at[h] in graph and h not in options["fail_hosts"]]
    pairs = [(a, b) for a, b in permutations(live, 2) if nx.has_path(graph, at[a], at[b])]
    assert result.pairs == result.delivered == len(pairs)
    assert result.unreachable == len(live) * (len(live) - 1) - len(pairs)
    assert result.path_hosts == tuple(pairs)
    assert result.paths == tuple(tuple(table.path(at[a], at[b])) for a, b in pairs)

    wanted = matrix_of(traffic_pattern(pattern or "uniform", network))
    traffic = np.zeros_like(wanted)
    for a, b in pairs:
        traffic[a, b] = wanted[a, b] and wanted[a, b] / sum(
            wanted[a, d] for s, d in pairs if s == a
        )
    through, counted, offered, stretches = Counter(), Counter(), Counter(), []
    for a, b in pairs:
        for states, share in ways(table, at[a], at[b]):
            path, amount = [n for n, _ in states], share * (traffic[a, b] if pattern else 1)
            through.update(dict.fromkeys(path[1:-1], amount))
            counted.update(dict.fromkeys(pairwise(path), amount))
            offered.update(dict.fromkeys(pairwise(path), share * traffic[a, b]))
            shortest = nx.shortest_path_length(graph, at[a], at[b])
            stretches.append((len(path) - 1) / shortest if shortest else 1)
    assert result.max_stretch == max(stretches, default=None)
    by_node = [through[node] for node in range(network.nodes)]
    assert result.node_load.by_node == pytest.approx(by_node, abs=1e-5)
    for a, b, load in result.link_load.by_link:
        assert load == pytest.approx(counted[a, b], abs=1e-5)
    if result.max_stretch == 1:
        assert result.link_load.bound <= result.link_load.max + 1e-5
        assert result.node_load.ssd_bound <= result.node_load.ssd + 1e-4

    own = np.maximum(traffic.sum(axis=0), traffic.sum(axis=1))
    fills = [capacity(network, *link) / load for link, load in offered.items() if load]
    fills += [network.host_capacities[h] / own[h] for h in live if own[h]]
    assert (result.throughput_bound or 0) == pytest.approx(min(fills, default=0), rel=1e-4)
    rates = {(link, None): (network.link(*link).rate, load) for link, load in offered.items()}
    rates |= {(None, h): (network.host_link(h).rate, own[h]) for h in live}
    mbit = {part: rate / load / 1e6 for part, (rate, load) in rates.items() if rate and load}
    assert (result.throughput_mbit_per_s or 0) == pytest.approx(min(mbit.values(), default=0), 1e-4)
    if mbit:
        limit = result.bottleneck.link, result.bottleneck.host
        assert mbit[limit] == pytest.approx(min(mbit.values()))


@given(networks(most=6))
def test_the_bounds_hold_for_every_choice_of_paths(network):
    graph, hosts = as_networkx(network), network.host_counts
    pairs = [pair for pair in permutations(range(len(hosts)), 2) if nx.has_path(graph, *pair)]
    choices = [list(nx.all_shortest_paths(graph, *pair)) for pair in pairs]
    assume(pairs and math.prod(map(len, choices)) <= 300)
    busiest = fullest = ssd = math.inf
    for paths in product(*choices):
        links, through = Counter(), np.zeros(network.nodes)
        for path in paths:
            links.update(dict.fromkeys(pairwise(path), hosts[path[0]] * hosts[path[-1]]))
            through[path[1:-1]] += hosts[path[0]] * hosts[path[-1]]
        busiest, ssd = min(busiest, max(links.values())), min(ssd, through.var() * network.nodes)
        fullest = min(fullest, max(load / capacity(network, *ends) for ends, load in links.items()))
    result = hoplab.check(network)
    assert result.link_load.bound <= busiest and result.node_load.ssd_bound <= ssd + 1e-5
    if uneven := result.link_load.per_capacity:
        assert uneven.bound <= fullest + 1e-5 and fullest - 1e-5 <= uneven.max <= 1.25 * fullest


@pytest.mark.parametrize("routing", ["balanced", "balanced-links", "dimension-order"])
def test_equal_hosts_scale_every_load_and_bound(routing):
    one, three = (hoplab.check(net, routing=routing) for net in ("mesh:3x4", "mesh:3x4,hosts=3"))
    assert (three.link_load.max, three.link_load.bound) == (
        9 * one.link_load.max,
        9 * one.link_load.bound,
    )
    assert three.node_load.ssd_bound == pytest.approx(81 * one.node_load.ssd_bound)
    assert three.node_load.ssd == pytest.approx(81 * one.node_load.ssd)


def test_balancing_weighs_by_hosts():
    """The 25 pairs between switches 0 and 1 get a spine to themselves."""
    hosts = [Host(switch) for switch in (0, 1, 2, 3, *[0, 1] * 4)]
    spines = Graph("spines", 6, product(range(4), (4, 5)), hosts=hosts)
    load = hoplab.check(spines).link_load
    assert load.max == 25 and hoplab.check(spines, routing="floyd-warshall").link_load.max == 35


@pytest.mark.parametrize("net", ["torus:4x4", "levi"])
@pytest.mark.parametrize("program_arcs", [0, bounds.MAX_PROGRAM_ARCS])
def test_balancing_spares_slow_links(net, program_arcs, monkeypatch):
    monkeypatch.setattr(bounds, "MAX_PROGRAM_ARCS", program_arcs)
    network = hoplab.network(net)
    slow = dict.fromkeys(network.links[::7], "rate=5mbit")
    options = {"routing": "balanced-links", "rate": "10mbit", "links": slow}
    load = hoplab.check(net, **options).link_load.per_capacity
    blind = hoplab.check(net, routing="balanced-links", loads=True).link_load.by_link
    assert load.max < max(2 * load for a, b, load in blind if (min(a, b), max(a, b)) in slow)
    assert load.bound <= load.max <= 1.1 * load.bound


def test_hosts_of_one_switch(cli):
    result = hoplab.check("path:1,hosts=4", faults=1, deadlock_free=True)
    assert (result.pairs, result.delivered, result.max_hops, result.max_stretch) == (12, 12, 0, 1)
    assert (result.throughput_bound, result.bottleneck.host) == (1, 0)
    assert hoplab.route("ring:3,hosts=2", "h2", 3, disjoint=True).paths == ((1,),)
    assert "h2 to h3 in ring:3,hosts=2, by dimension-order: 0 hops" in (
        cli("route", "ring:3,hosts=2", 2, 3).out
    )
    for options in {}, {"deadlock_free": True}, {"routing": "ecmp"}:
        assert hoplab.route("ring:3,hosts=2", 0, 5, fail_hosts=[5], **options).path == ()
        assert hoplab.route("ring:3,hosts=2", 0, 4, fail_hosts=[5], **options).path == (0, 2)


def test_a_users_routing_is_given_switches_and_its_failure_names_hosts():
    result = hoplab.check("ring:4,hosts=3", routing=lambda net, node, to, tag: to)
    assert (result.pairs, result.delivered) == (132, 132 - 4 * 9)
    assert (result.failure.source, result.failure.destination, result.failure.path) == (6, 0, (2,))


def test_the_worst_case_counts_hosts():
    worst = hoplab.check("path:3,hosts=2", faults=1, fault_kind="link").worst_case
    assert (worst.unreachable.value, worst.link_load.value, worst.sets_disconnected) == (16, 4, 2)
    assert worst.throughput_bound.value == 3 / 4


def test_text_has_the_users_names(cli, monkeypatch):
    monkeypatch.setattr("hoplab.topo.loading.network", lambda net: NAMED)
    out = cli("check", "lab", "--paths", "--link", "left-core:rate=1mbit").out
    assert "ann to bob: left -> core -> right" in out and "ann to cat: left\n" in out
    assert "1 Mbit/s a host, limited by left -> core (1mbit)" in out
    out = cli("route", "lab", "cat", "bob", "--fail-node", "core", "--fail-host", "ann").out
    assert out.startswith("No path from cat to bob in lab without node core, host ann")


def test_optimal_is_claimed_only_where_it_is_true(cli):
    def line(name, *arguments):
        return next(x for x in cli("check", *arguments).out.splitlines() if x.startswith(name))

    slow = "torus:4x4", "--rate", "10mbit", "--link", "0-1:rate=1mbit"
    assert "optimal" in line("busiest link", "torus:4x4")
    assert "optimal" not in line("busiest link", *slow) + line("fullest link", *slow)
    assert "optimal" in line("fullest link", *slow, "--routing", "balanced-links")


def test_parallel_cables_add_up():
    twice = {(0, 1): LinkProperties(cables=2)}
    hosts = [Host(switch) for switch in (0, 1) * 4]
    result = hoplab.check(Graph("pair", 2, [(0, 1)], hosts=hosts, properties=twice))
    assert (result.throughput_bound, result.throughput_mbit_per_s) == (2 * 7 / 16, None)


def test_cut_off_traffic_is_shared_as_in_the_simulator():
    options = {"routing": "ecmp", "fail_links": ["random:24"]}
    assert hoplab.check("fat-tree:4", **options).throughput_bound <= 1
    split = [hoplab.check("path:9", fail_links=["5-6"], pattern=p) for p in (None, "uniform")]
    assert {each.throughput_bound for each in split} == {hoplab.check("path:6").throughput_bound}


def test_a_routing_that_delivers_nothing_earns_no_praise(cli, tmp_path):
    (tmp_path / "my.py").write_text("def route(topology, node, destination, tag): ...")
    arguments = "check", "ring:5", "--routing", f"{tmp_path}/my.py:route"
    result, text = cli(*arguments, "--json").json, cli(*arguments).out
    assert (result["deadlock_free"], result["throughput_bound"]) == (False, None)
    assert result["link_load"]["bound"] == 3 and "optimal" not in text and "not proved" in text
