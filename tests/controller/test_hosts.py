"""Rules for several hosts a switch, and for a network's own addresses and ports."""

import random
from ipaddress import IPv4Address, IPv4Network

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.controller.addressing import Addressing
from hoplab.controller.compiler import Compiler
from hoplab.controller.pinned import PinnedPath
from hoplab.topo.faults import Faults
from hoplab.topo.graph import Graph
from hoplab.topo.scenario import Scenario
from hoplab.topo.topology import Host
from tests.controller.fake_network import Packet
from tests.controller.test_forwarding import assert_forwards_as, start
from tests.scenarios import plan

SUBNETS = ["10.0.0.0/27", "10.128.0.0/28", "192.168.7.0/24", "64.0.0.0/3", "169.254.0.0/29"]


def pair_with(*hosts, **more):
    return Graph("mine", 2, [(0, 1)], hosts=hosts, **more)


def random_network(rng):
    """Uneven hosts in a few subnets, switches without any, and ports in any order."""
    nodes = rng.randint(3, 7)
    edges = rng.randint(1, nodes)
    links = nx.connected_watts_strogatz_graph(nodes, 2, 0.4, seed=rng).edges
    links = {*links, tuple(rng.sample(range(nodes), 2))}
    ports = [iter(rng.sample(range(1, 40), 30)) for _ in range(nodes)]
    subnets = [IPv4Network(text) for text in rng.sample(SUBNETS, rng.randint(1, 3))]
    hosts, used = [], {None}
    for switch in [*range(edges), *rng.choices(range(edges), k=rng.randint(1, 6))]:
        subnet = rng.choice(subnets)
        ip = f"{subnet[rng.randrange(1, subnet.num_addresses - 1)]}/{subnet.prefixlen}"
        port = rng.choice([None, next(ports[switch])])
        hosts.append(Host(switch, ip=None if ip in used or rng.random() < 0.1 else ip, port=port))
        used.add(ip)
    numbers = {(a, b): next(ports[a]) for link in links for a, b in (link, link[::-1])}
    return Graph("random", nodes, links, hosts=hosts, port_numbers=numbers)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["up-down", "ecmp"]))
def test_any_hosts_addresses_and_ports_deliver_exactly_the_joined_pairs(seed, routing):
    rng = random.Random(seed)
    topology = random_network(rng)
    healthy, compiler, network = start(topology, routing)
    dead = Faults(
        frozenset({rng.choice(topology.links)}), hosts=frozenset({topology.endpoints - 1})
    )
    for network.faults in Faults(), dead:
        table = Scenario(topology, routing=routing).plan.table(network.faults)
        network.install(compiler.compile(table if network.faults else healthy))
        assert_forwards_as(network, table)
        known = {int(IPv4Address(host.ip)) for host in network.hosts}
        for address in {ip ^ 1 << bit for ip in known for bit in (0, 1, 2, 5, 20)} - known:
            assert not network.inject(0, Packet(str(IPv4Address(address))))  # nor does it loop


@pytest.mark.parametrize("net", ["hypercube:6", "mh:4,8", "petersen:2"])
@pytest.mark.parametrize("hosts", [3, 4])
def test_hosts_do_not_enlarge_the_routes(net, hosts):
    one, many = (plan(name) for name in (net, f"{net},hosts={hosts}"))
    for few, more in zip(Compiler(one).compile(one), Compiler(many).compile(many), strict=True):
        assert 0 < len(more.rules) - len(few.rules) <= 12


def test_a_dead_hosts_packets_stop_at_the_first_switch_and_its_neighbours_go_on():
    healthy, compiler, network = start("ring:4,hosts=2")
    network.install(compiler.compile(plan(healthy.topology, fail_hosts=[5])))
    assert not network.switches[0].forward(Packet(network.hosts[5].ip), lambda port: True)
    assert network.send(0, 4).path == (0, 1, 2)


def test_pinned_paths_reach_hosts_of_one_switch_and_avoid_their_addresses():
    topology = pair_with(Host(0, ip="10.128.0.1"), Host(1), Host(0), Host(1, ip="11.0.0.1"))
    pinned = [PinnedPath(2, (0,), (0,)), PinnedPath(2, (0, 1), (0, 1, 3))]
    table, _, network = start(topology, pinned=pinned)
    for index, path in enumerate(pinned):
        arrived = network.inject(2, Packet(network.addressing.pinned_ip(index)))
        assert sorted(packet.reached for packet in arrived) == list(path.deliver)
        assert not network.inject(0, Packet(network.addressing.pinned_ip(index)))
    assert_forwards_as(network, table)


def test_the_usual_numbers_and_those_that_give_way_to_a_networks_own():
    usual = Addressing(hoplab.network("path:2,hosts=3"))
    assert [host.ip for host in usual.hosts] == [f"10.1.0.{n}" for n in (0, 1, 2, 4, 5, 6)]
    assert usual.interfaces(1) == {port: f"s1-eth{port}" for port in (1, 2, 3, 4)}
    assert (usual.gateway, usual.switches[1].link_ports) == ("10.0.0.1", (4,))
    hosts = Host(0, ip="10.0.0.1/24"), Host(1), Host(1, ip="10.1.0.2", port=1)
    own = Addressing(pair_with(*hosts, datapath_ids={1: 1}))
    assert [(host.ip, host.port) for host in own.hosts[1:]] == [("10.1.0.3", 2), ("10.1.0.2", 1)]
    assert [switch.datapath_id for switch in own.switches] == [2, 1]
    assert (own.gateway, own.warnings) == ("169.254.0.1", [])


def test_what_cannot_be_kept_is_warned_of():
    hosts = Host(0, "database-server"), Host(1, "web")
    with pytest.warns(hoplab.HoplabWarning) as caught:
        hoplab.rules(pair_with(*hosts, labels=["a1", "b1"], datapath_ids={0: 1, 1: 1}))
    ids, names = (str(warning.message) for warning in caught)
    assert "b1 has 0x2" in ids
    assert "'database-server' are called _h0-ethN" in names


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (Host(1, ip="10.0.0.1/8"), "shares its address with h0"),
        (Host(1, ip="10.0.0.255"), "broadcast"),
        (Host(1, ip="224.0.0.5"), "no host can be reached"),
        (Host(1, ip="10.0.0"), "no IPv4 address"),
        (Host(1, mac="01:00:00:00:00:02"), "MAC address"),
        (Host(1, port=0), "from 1 to 65,279"),
    ],
)
def test_impossible_addresses_are_refused(second, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        hoplab.rules(pair_with(Host(0, ip="10.0.0.1/24"), second))


def test_rules_are_explained_with_the_hosts_names():
    (switch,) = hoplab.rules("ring:4,hosts=3", switches=[1], fail_hosts=["h0"]).switches
    lines = {(rule.match, rule.action): rule.destinations for rule in switch.rules}
    assert lines["to h4", "deliver to h4"] == (4,)
    assert lines["to h0", "drop"] == (0,)
    assert ("IPv4 from h5", "go to table enter") in lines
    assert "foreign" not in {rule.kind for rule in switch.rules}
