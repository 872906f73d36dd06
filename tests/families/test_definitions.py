"""The data-centre and low-diameter families, each against its definition."""

from collections import Counter
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from mininet.topo import LinearTopo, SingleSwitchTopo
from mininet.topolib import TreeTopo

import hoplab
from tests.families.graphs import graph_of
from tests.families.test_families import EXAMPLES, links
from tests.families.test_families import product as cartesian

MININET = {
    "single": SingleSwitchTopo(),
    "single:11": SingleSwitchTopo(11),
    "linear": LinearTopo(),
    "linear:12": LinearTopo(12),
    "linear:11,3": LinearTopo(11, 3),
    "linear:n=11,k=2": LinearTopo(n=11, k=2),
    "tree": TreeTopo(),
    "tree:3": TreeTopo(3),
    "tree:3,1": TreeTopo(3, 1),
    "tree:depth=3,fanout=3": TreeTopo(depth=3, fanout=3),
}


def classes(net):
    network = hoplab.network(net)
    return Counter(network.link(*link).link_class for link in network.links)


def radixes(network):
    return {len(network.neighbors(n)) + len(network.hosts_of(n)) for n in range(network.nodes)}


@pytest.mark.parametrize("name", MININET)
def test_mininets_topologies_have_its_names_addresses_and_ports(name):
    ours, theirs = hoplab.network(name), MININET[name]
    hosts = [(ours.host_name(number), ours.host(number)) for number in range(ours.endpoints)]
    addresses = [(host, f"10.0.0.{n}/8") for n, host in enumerate(theirs.hosts(), 1)]
    assert [(called, host.ip) for called, host in hosts] == addresses
    switches = {ours.switch_name(node): ours.datapath_id(node) for node in range(ours.nodes)}
    assert switches == {switch: int(switch[1:]) for switch in theirs.switches()}
    cables = [{(h, host.own_port), (ours.switch_name(host.switch), host.port)} for h, host in hosts]
    for link in ours.links:
        cables.append(
            {(ours.switch_name(a), ours.port_number(a, b)) for a, b in (link, link[::-1])}
        )
    wanted = [{(a, i["port1"]), (b, i["port2"])} for a, b, i in theirs.links(withInfo=True)]
    assert sorted(map(sorted, cables)) == sorted(map(sorted, wanted))


def test_dumbbell_has_its_left_hosts_first():
    network = hoplab.network("dumbbell:3")
    assert network.switch_of.tolist() == [0, 0, 0, 1, 1, 1]
    assert classes(network) == {"bottleneck": 1}


@pytest.mark.parametrize(("k", "levels"), [(2, 3), (4, 1), (4, 2), (4, 3), (6, 3), (4, 4)])
def test_fat_tree_fills_every_port_and_has_a_path_through_every_core(k, levels):
    network = hoplab.network(f"fat-tree:{k},{levels}")
    cores = (k // 2) ** (levels - 1)
    assert (network.nodes, network.endpoints) == ((2 * levels - 1) * cores, k * cores)
    assert radixes(network) == {k}
    paths = nx.all_shortest_paths(graph_of(network), 0, network.edge_switches - 1)
    tops = sorted(path[levels - 1] for path in paths)
    assert tops == list(range(network.nodes - cores, network.nodes))


def test_fat_tree_of_three_levels_is_the_released_one_without_its_leaves():
    old, new = hoplab.network("fat-tree:6"), hoplab.network("fat-tree:6,3")

    def named(network):
        return {(network.address(a), network.address(b)) for a, b in network.links}

    assert named(new) == {link for link in named(old) if not link[0].startswith("l")}


@pytest.mark.parametrize(("k", "n"), [(2, 1), (2, 4), (3, 3), (4, 3)])
def test_kary_ntree_links_switches_that_differ_in_their_tiers_digit(k, n):
    words = list(product(range(k), repeat=n - 1))
    wanted = [
        (tier * len(words) + i, (tier + 1) * len(words) + j)
        for tier in range(n - 1)
        for (i, low), (j, high) in product(enumerate(words), repeat=2)
        if all(low[-1 - digit] == high[-1 - digit] for digit in range(n - 1) if digit != tier)
    ]
    network = hoplab.network(f"kary-ntree:{k},{n}")
    assert list(network.links) == wanted
    assert network.switch_of.tolist() == [host // k for host in range(k**n)]


def test_leaf_spine_is_complete_bipartite_with_hosts_on_the_leaves():
    network = hoplab.network("leaf-spine:5,3,hosts=2")
    assert list(network.links) == links(nx.complete_bipartite_graph(5, 3))
    assert (network.edge_switches, network.endpoints, network.node("spine0")) == (5, 10, 5)


def test_hyperx_is_a_product_of_complete_graphs():
    network = hoplab.network("hyperx:4x3x2,trunking=2")
    assert list(network.links) == links(cartesian(*map(nx.complete_graph, (4, 3, 2))))
    assert {network.link(*link).cables for link in network.links} == {2}


@pytest.mark.parametrize("q", [2, 3, 4, 5, 7, 8, 9])
def test_polarfly_has_diameter_2_and_no_square(q):
    graph = graph_of(f"polarfly:{q}")
    assert (len(graph), graph.size()) == (q * q + q + 1, q * (q + 1) ** 2 // 2)
    assert nx.diameter(graph) == 2
    assert max(len({*graph[a]} & {*graph[b]}) for a, b in combinations(graph, 2)) == 1


def test_polarfly_links_orthogonal_vectors_and_its_racks_are_fans_of_triangles():
    network, q = hoplab.network("polarfly:7"), 7
    points = np.array([network.address(n).split(",") for n in range(network.nodes)], dtype=int)
    assert list(network.links) == list(
        map(tuple, np.argwhere(np.triu(points @ points.T % q == 0, 1)))
    )
    assert classes(network)["local"] == q * 3 * (q - 1) // 2


@pytest.mark.parametrize(("degree", "lift"), [(3, 1), (3, 2), (3, 30), (4, 6), (7, 8)])
def test_xpander_is_a_lift_of_the_complete_graph_and_ramanujan(degree, lift):
    for seed in range(4):
        graph = graph_of(f"xpander:{degree},{lift},{seed}")
        for node in graph:
            metas = [node // lift, *(far // lift for far in graph[node])]
            assert sorted(metas) == list(range(degree + 1))
        sizes = np.sort(np.abs(np.linalg.eigvalsh(nx.to_numpy_array(graph))))
        assert sizes[-2] < 2 * (degree - 1) ** 0.5


def test_absolute_wiring_is_booksims():
    def router(group, towards):
        return group * 4 + (towards if towards < group else towards - 1) // 2

    network = hoplab.network("dragonfly:4,2,wiring=absolute,hosts=2")
    found = [link for link in network.links if network.link(*link).link_class == "global"]
    assert found == sorted((router(g, t), router(t, g)) for g, t in combinations(range(9), 2))
    assert (network.nodes, network.endpoints) == (36, 72)


@pytest.mark.parametrize("wiring", ["relative", "absolute"])
def test_dragonfly_plus_of_radix_6_joins_bipartite_groups_once(wiring):
    network = hoplab.network(f"dragonfly-plus:3,3,hosts=3,wiring={wiring}")
    assert (network.endpoints, radixes(network)) == (6**4 // 16 + 6**2 // 4, {6})
    graph, groups = graph_of(network), network.group_of(np.arange(network.nodes))
    for group in range(10):
        inside = graph.subgraph(np.flatnonzero(groups == group))
        assert nx.is_isomorphic(inside, nx.complete_bipartite_graph(3, 3))
    between = [(a, b) for a, b in network.links if groups[a] != groups[b]]
    assert sorted((groups[a], groups[b]) for a, b in between) == list(combinations(range(10), 2))
    assert min(between)[0] >= network.edge_switches


def test_slim_fly_of_the_paper():
    network = hoplab.network("slim-fly:19,hosts=15")
    assert (network.nodes, network.endpoints, radixes(network)) == (722, 10_830, {44})


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("dragonfly:4,2", {"local": 54, "global": 36}),
        ("slim-fly:5", {"local": 50, "global": 125}),
        ("mesh:4x3", {"dim0": 9, "dim1": 8}),
        ("hyperx:4x3", {"dim0": 18, "dim1": 12}),
        ("ring:5", {"link": 5}),
        ("mh:3,4", {"level": 8, "cube": 12}),
        ("ccc:3", {"ring": 24, "cube": 12}),
        ("folded-hypercube:3", {"cube": 12, "complement": 4}),
        ("circulant:8,1,4", {"jump1": 8, "jump4": 4}),
        ("tree:3,2", {"tier1": 4, "tier2": 2}),
        ("fat-tree:4", {"tier0": 16, "tier1": 16, "tier2": 16}),
        ("product:dragonfly:2,1+mesh:2x2", {"local": 12, "global": 12, "dim1": 24}),
    ],
)
def test_link_classes(name, wanted):
    assert classes(name) == wanted
    assert set(hoplab.network(name).link_classes) == set(wanted)


@pytest.mark.parametrize("name", EXAMPLES)
def test_links_counted_by_formula_are_those_of_the_built_graph(name):
    network = hoplab.network(name)
    assert network.link_census() == Counter(network.link(*link) for link in network.links)


def test_a_product_says_that_it_drops_its_factors_hosts():
    with pytest.warns(hoplab.HoplabWarning, match="not those of dumbbell:3"):
        assert hoplab.network("product:dumbbell:3+ring:3").endpoints == 6
