"""The metrics that count hosts, cables and rates, against brute force."""

import math
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.topo.analysis import bandwidth, bisection, hop_counts
from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Host
from tests.families.graphs import graph_of, graphs

RATES = [[None], [5e6], [1e6, 1e7, 4e10], [None, 3e6, 1544000.0]]


@st.composite
def cases(draw):
    """The arguments of `info`: uneven hosts, bundles, missing rates and faults."""
    graph, rng = draw(graphs(most=6)), draw(st.randoms(use_true_random=False))
    rates, host_rates = draw(st.sampled_from(RATES)), draw(st.sampled_from(RATES))
    sizes = draw(st.sampled_from([[1], [2], [1, 2, 3]]))
    counts = [rng.choice(sizes) for _ in range(rng.randint(1, min(4, len(graph))))]
    hosts = [
        Host(switch, link=LinkProperties("host", rng.choice(host_rates)))
        for turn in range(3)
        for switch, count in enumerate(counts)
        if turn < count
    ]
    own = {e: LinkProperties(rate=rng.choice(rates), cables=rng.randint(1, 2)) for e in graph.edges}
    faults = {
        "fail_links": rng.sample(sorted(own), min(len(own), rng.choice([0, 0, 1]))),
        "fail_nodes": rng.sample(sorted(graph), min(len(graph) - 1, rng.choice([0, 0, 1]))),
        "fail_hosts": rng.sample(range(len(hosts)), rng.choice([0, 0, 1])),
    }
    return {"net": Graph("test", len(graph), own, hosts=hosts, properties=own), **faults}


def whole_graph(network, faults):
    """The live switches, and as further nodes all their hosts."""
    graph = nx.restricted_view(graph_of(network), faults.nodes, faults.links).copy()
    nx.set_edge_attributes(graph, {link: network.link(*link) for link in graph.edges}, "link")
    for host in range(network.endpoints):
        if network.host(host).switch in graph:
            graph.add_edge(f"h{host}", network.host(host).switch, link=network.host_link(host))
    return graph


def brute_cut(graph, capacity, may_cut_host):
    """The least cut among the best balanced ones."""
    nodes = list(graph)
    sides = np.array(list(product([False, True], repeat=len(nodes))))
    cost, allowed = np.zeros(len(sides)), np.ones(len(sides), dtype=bool)
    for a, b, link in graph.edges(data="link"):
        cut = sides[:, nodes.index(a)] != sides[:, nodes.index(b)]
        cost += np.where(cut, capacity(link), 0)
        allowed &= ~cut | (link.link_class != "host" or may_cut_host(link))
    hosts = sides[:, [isinstance(node, str) for node in nodes]]
    imbalance = abs(2 * hosts.sum(axis=1) - hosts.shape[1])
    return min(zip(imbalance[allowed], cost[allowed], strict=True))[1]


def brute_bandwidth(graph):
    return brute_cut(graph, lambda link: link.rate or math.inf, lambda link: bool(link.rate))


@settings(max_examples=150)
@given(cases())
def test_hosts_cables_and_bisections(case):
    info = hoplab.info(**case)
    graph = whole_graph(case["net"], info.faults)
    assert all(info.exact.values())
    assert info.bisection_width == brute_cut(graph, lambda link: 1, lambda link: False)
    cables = info.bisection_cables or info.bisection_width
    assert cables == brute_cut(graph, lambda link: link.cables, lambda link: False)
    if info.bisection_bandwidth is not None:
        assert info.bisection_bandwidth == brute_bandwidth(graph)
    else:
        assert not brute_cut(graph, lambda link: link.rate or 0, lambda link: bool(link.rate))

    def ports(switch):
        return sum(link.cables for *_, link in graph.edges(switch, data="link"))

    switches = [node for node in graph if isinstance(node, int)]
    assert info.radix == max(map(ports, switches))
    graph.remove_nodes_from(f"h{host}" for host in info.faults.hosts)
    hosts = [node for node in graph if isinstance(node, str)]
    assert (info.endpoints, info.ports) == (len(hosts), sum(map(ports, switches)))
    assert info.cables == sum(link.cables for *_, link in graph.edges(data="link"))
    hops = dict(nx.all_pairs_shortest_path_length(graph))
    apart = [hops[a].get(b) for a, b in product(hosts, hosts) if a != b]
    assert info.unreachable == apart.count(None)
    if apart:
        mean = None if None in apart else pytest.approx(np.mean(apart) - 2)
        assert info.mean_endpoint_distance == mean


@settings(max_examples=150)
@given(cases(), st.booleans())
def test_bounds_without_proofs_contain_the_truth(case, unbuilt):
    truth = hoplab.info(**case)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bisection, "MAX_ENUMERATED_NODES", 0)
        patch.setattr(bisection, "MAX_PROGRAM_WIDTH", 0)
        patch.setattr(hop_counts, "MAX_STEPS", 0)
        patch.setattr(hop_counts, "_SAMPLED_STEPS", 0)
        if unbuilt:
            patch.setattr(bandwidth, "MAX_WEIGHED_LINKS", 0)
            patch.setattr(bandwidth, "MAX_SPECTRUM_PORTS", 0)
        bounded = hoplab.info(**case)
    for name in truth.exact:
        bounds, value = bounded.bounds.get(name), getattr(bounded, name)
        assert (bounds.lower if bounds else value) <= getattr(truth, name) <= value


@pytest.mark.parametrize(
    ("net", "options", "mbit"),
    [
        ("dumbbell:3", {"rate": "10mbit"}, 10),
        ("dumbbell:300", {"rate": "1gbit", "links": ["host:rate=1mbit"]}, 300),
        ("single:5", {"links": ["host:rate=10mbit"]}, 20),
        ("linear:3,2", {"rate": "10mbit", "links": ["host:rate=1mbit"]}, 3),
        ("fat-tree:4,3", {"rate": "10mbit", "links": ["tier2:rate=1mbit", "host:rate=10mbit"]}, 8),
        ("fat-tree:16,3", {"rate": "1mbit", "links": ["host:rate=1mbit"]}, 512),
        ("leaf-spine:4,2,hosts=48", {"rate": "40mbit", "links": ["host:rate=10mbit"]}, 160),
        ("hyperx:4x4,trunking=2", {"rate": "1mbit"}, 32),
        ("torus:4x4", {"rate": "10mbit", "links": ["dim1:rate=1mbit"]}, 8),
        ("ring:4", {"links": ["0-1:rate=1mbit"]}, math.inf),
    ],
)
def test_bisection_bandwidth(net, options, mbit):
    info = hoplab.info(net, **options)
    assert (info.bisection_bandwidth, info.exact["bisection_bandwidth"]) == (mbit * 1e6, True)


def test_a_million_switches_with_hosts_and_rates_are_not_built():
    network = hoplab.network("petersen:6,hosts=4")
    network._build_adjacency = None
    info = hoplab.info(network, rate="1gbit", links=["host:rate=1gbit", "0-1:delay=1ms"])
    assert (info.endpoints, info.radix, info.bisection_bandwidth) == (4_000_000, 22, 5e14)
    assert info.mean_endpoint_distance == pytest.approx(9 * 4e6 / (4e6 - 1))
    assert [each.links for each in info.link_classes] == [1_500_000] * 6 + [4_000_000]


def test_info_shows_the_classes_and_the_users_names(cli):
    options = "--link", "tier1:rate=10mbit,loss=1%", "--link", "s1-s2:rate=1mbit,delay=2ms"
    arguments = "info", "tree:2,3", *options, "--fail-host", "h2", "--nodes"
    lines = [" ".join(line.split()) for line in cli(*arguments).out.splitlines()]
    assert "class tier1 3 links, rate 1mbit to 10mbit, delay 0s to 2ms, loss 1%" in lines
    assert {"dead hosts h2", "0 s2 3 h1 h3", "bisection bandwidth 1mbit exact"} <= set(lines)
    tier, hosts = cli(*arguments, "--json").json["link_classes"]
    assert (tier["rate"], hosts["links"], hosts["rate"]) == ({"min": 1e6, "max": 1e7}, 8, None)


def test_compare_counts_ports_and_cables_a_host(cli):
    fat, slim = cli("compare", "fat-tree:4,3", "slim-fly:5,hosts=4", "--json").json["networks"]
    assert (fat["endpoints"], fat["ports_per_host"], fat["cables_per_host"]) == (16, 5, 3)
    assert (slim["radix"], slim["ports_per_host"], slim["cables_per_host"]) == (11, 2.75, 1.875)


@given(cases())
def test_the_integer_program_proves_the_same_bandwidth(case):
    truth = hoplab.info(**case).bisection_bandwidth
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bisection, "MAX_ENUMERATED_NODES", 0)
        solved = hoplab.info(**case)
    assert solved.bisection_bandwidth == truth
