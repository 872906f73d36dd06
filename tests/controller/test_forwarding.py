"""Compiled rules, as bytes, carry packets through fake switches."""

import random
from collections import Counter
from itertools import pairwise, permutations

import networkx as nx
import pytest

from hoplab.common.errors import InputError
from hoplab.controller.compiler import Compiler
from hoplab.controller.pinned import PinnedPath
from hoplab.controller.vlans import DETOUR_VLANS, vlan_tag
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.reroute import reroute
from hoplab.topo.graph import Graph
from tests.controller.fake_network import FakeNetwork, Packet
from tests.routing.test_reroute import random_faults, surviving_graph
from tests.scenarios import plan

# Chains of two-link switches between junctions, a bridge, and a triangle beyond it.
THETA = Graph(
    "theta",
    10,
    [
        (0, 1),
        (0, 2),
        (2, 3),
        (3, 1),
        (0, 4),
        (4, 5),
        (5, 6),
        (6, 1),
        (5, 7),
        (7, 8),
        (8, 9),
        (7, 9),
    ],
)
CASES = [
    ("mh:3,4", "mh-tag"),
    ("petersen", "petersen"),
    ("supercube:11", "supercube"),
    ("ring:7", "dimension-order"),
    ("hypercube:3", "ecmp"),
    ("fat-tree:2", "ecmp"),
    ("mesh:3x3", "west-first"),
    (THETA, "up-down"),
]


def start(net, routing=None, pinned=()):
    table = plan(net, routing=routing)
    compiler = Compiler(table)
    return table, compiler, FakeNetwork(table.topology, compiler.compile(table, pinned))


def assert_forwards_as(network, table):
    for source, destination in permutations(range(table.topology.endpoints), 2):
        packet = network.send(source, destination, flow_hash=7 * source + destination)
        ends = tuple(table.topology.switch_of[[source, destination]].tolist())
        assert (packet is not None) == table.joins(source, destination)
        if packet:
            tags = [table.first_tag[ends], *(vlan_tag(vlan) for (vlan,) in packet.wire)]
            assert table.allows(packet.path, tags)
            assert table.mode == "hashed" or list(packet.path) == table.path(*ends)


@pytest.mark.parametrize(("net", "routing"), [*CASES, ("fat-tree:4", "ecmp"), ("path:1", None)])
def test_all_pairs_go_as_planned_and_switches_report_what_was_sent(net, routing):
    table, _, network = start(net, routing)
    assert_forwards_as(network, table)
    assert [switch.holds() for switch in network.switches] == network.planned


def test_the_papers_example_has_its_tags_on_the_wire():
    table, _, network = start("mh:3,8")
    packet = network.send(0, 23)
    assert packet.path == (0, 1, 9, 11, 19, 23)
    assert "".join(table.tag_names[vlan_tag(vlan)] for (vlan,) in packet.wire) == "HMHMH"


def test_a_path_longer_than_any_ttl():
    assert len(start("path:70")[2].send(0, 69).path) == 70


@pytest.mark.parametrize("net", ["mh:3,4", "ring:5", "hypercube:3"])
def test_strange_packets_never_leave_the_first_switch(net):
    table, _, network = start(net)
    addresses = [f"10.1.0.{host}" for host in range(table.topology.nodes, 40)]
    addresses += ["10.2.0.1", "10.1.1.1", "11.1.0.1", "255.255.255.255", "10.128.0.0"]
    packets = [Packet(address) for address in addresses]
    packets += [Packet("10.1.0.1", eth_type=kind) for kind in (0x0806, 0x86DD)]
    packets += [Packet("10.1.0.1", vlans=(vlan,)) for vlan in (0, 1, 2048, 2080, 4094)]
    for switch in network.switches:
        assert not any(switch.forward(packet, lambda port: True) for packet in packets)


@pytest.mark.parametrize(("net", "routing"), CASES)
def test_any_dead_link_but_a_bridge_is_survived_without_the_controller(net, routing):
    table, _, network = start(net, routing)
    healthy = {(s, d): network.send(s, d) for s, d in table.pairs().tolist()}
    bridges = set(map(frozenset, nx.bridges(nx.Graph(table.topology.links))))
    for link in table.topology.links:
        network.faults = Faults(frozenset({link}))
        for pair, before in healthy.items():
            if set(link) in map(set, pairwise(before.path)):
                packet = network.send(*pair)
                assert (packet is None) == (set(link) in bridges)
                if packet:
                    assert any(vlans[0] in DETOUR_VLANS for vlans in packet.wire)
                    assert {vlans[-1:] for vlans in packet.wire} == set(before.wire)


def test_a_detour_that_meets_a_second_dead_link_is_dropped():
    _, _, network = start("hypercube:3")
    network.faults = Faults(frozenset({(0, 1)}))
    _, a, b, _ = network.send(0, 1).path
    network.faults |= Faults(frozenset({(min(a, b), max(a, b))}))
    assert network.send(0, 1) is None


@pytest.mark.parametrize(("net", "routing"), CASES)
def test_random_faults_are_repaired_and_mending_restores_the_rules(net, routing):
    healthy, compiler, network = start(net, routing)
    original = network.planned
    rng = random.Random(2)
    for _ in range(5):
        network.faults = faults = random_faults(healthy.topology, rng)
        graph = surviving_graph(healthy.topology, faults)
        hosts = set(range(healthy.topology.endpoints)) - faults.nodes - faults.hosts
        for pair in permutations(hosts, 2):
            network.send(*pair)  # before the controller acts, a packet may be lost but not loop
        table = reroute(healthy, faults)
        network.install(compiler.compile(table))
        assert_forwards_as(network, table)
        for pair in permutations(hosts, 2):
            assert (table.first_tag[pair] >= 0) == nx.has_path(graph, *pair)
    network.install(compiler.compile(healthy))
    assert [switch.holds() for switch in network.switches] == original


@pytest.mark.parametrize(("net", "routing"), [("mh:2,4", "mh-tag"), ("hypercube:3", "ecmp")])
def test_no_step_of_a_change_loses_a_pair_that_had_a_way(net, routing):
    healthy, compiler, network = start(net, routing)
    one, two = Faults(frozenset({(0, 1)})), Faults(frozenset({(0, 1)}), frozenset({6}))
    for faults in one, two, one, Faults():
        network.faults = faults
        table = reroute(healthy, faults)
        working = [(s, d) for s, d in table.pairs().tolist() if network.send(s, d)]
        assert working
        for _ in network.steps(compiler.compile(table)):
            assert all(network.send(*pair) for pair in working)


@pytest.mark.parametrize(("net", "routing"), [("petersen", None), ("mesh:3x3", "west-first")])
def test_no_step_between_random_faults_moves_an_intact_pair(net, routing):
    healthy, compiler, network = start(net, routing)
    rng, before = random.Random(3), healthy
    for _ in range(4):
        network.faults = random_faults(healthy.topology, rng)
        table = reroute(healthy, network.faults)
        kept = (before.first_tag == healthy.first_tag) & (table.first_tag == healthy.first_tag)
        intact = [(s, d) for s, d in table.pairs().tolist() if kept[s, d]]
        for _ in network.steps(compiler.compile(table)):
            assert all(list(network.send(*pair).path) == healthy.path(*pair) for pair in intact)
        before = table


def test_hashed_flows_use_every_path_although_all_switches_hash_alike():
    _, _, network = start("hypercube:3", "ecmp")
    paths = Counter(network.send(0, 7, flow_hash).path for flow_hash in range(64))
    first_hops = Counter(path[1] for path in paths.elements())
    assert len(paths) == 6
    assert sorted(first_hops.values()) == [21, 21, 22]


def test_pinned_paths_deliver_one_copy_each_even_when_they_cross_themselves():
    pinned = [
        PinnedPath(0, (0, 1, 3, 7), (1, 7)),
        PinnedPath(0, (0, 1, 0, 1, 3, 2, 0, 4), (1, 2, 4)),
        PinnedPath(5, (5,), (5,)),
    ]
    table, _, network = start("hypercube:3", pinned=pinned)
    for index, one in enumerate(pinned):
        arrived = network.inject(one.path[0], Packet(network.addressing.pinned_ip(index)))
        assert sorted(packet.path for packet in arrived) == sorted(
            one.path[: one.path.index(node) + 1] for node in one.deliver
        )
    assert not network.inject(1, Packet("10.128.0.0")), "only its first host may use a path"
    assert_forwards_as(network, table)
    assert [switch.holds() for switch in network.switches] == network.planned
    network.faults = Faults(frozenset({(1, 3)}))
    assert len(network.inject(0, Packet("10.128.0.0"))) == 2


def test_the_packet_of_a_removed_pinned_path_does_not_circle_a_ring():
    _, _, network = start("ring:5")
    assert not network.carry(1, Packet("10.128.0.0", vlans=(2048,), in_port=2))


def test_thousands_of_pinned_paths_fit():
    table = plan("ring:4")
    compiler = Compiler(table)
    switches = compiler.compile(table, [PinnedPath(0, (0, 1, 2), (2,))] * 5000)
    added = switches[1].rules - compiler.compile(table)[1].rules
    assert len({rule.slot for rule in added}) == 5000


@pytest.mark.parametrize(
    ("path", "deliver", "cause"),
    [
        ((), (), "at least one switch"),
        ((0, 2), (2,), "no link"),
        ((0, 1), (3,), "off it"),
        ((9, 0), (0,), "no node"),
        ((0, 1) * 40, (1,), "32 times"),
    ],
)
def test_bad_pinned_paths_are_refused(path, deliver, cause):
    with pytest.raises(InputError, match=cause):
        start("ring:4", pinned=[PinnedPath(path[0] if path else 0, path, deliver)])
