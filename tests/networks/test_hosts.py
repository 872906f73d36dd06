"""Hosts on switches, and the rule that a name means one thing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.faults import Faults, parse_faults
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Host
from tests.scenarios import plan


def pair():
    """h1 and h3 on s2, h2 on s1, and s3 between those without a host."""
    hosts = [Host(0, "h1"), Host(1, "h2"), Host(0, "h3")]
    return Graph("pair", 3, [(0, 2), (1, 2)], labels=["s2", "s1", "s3"], hosts=hosts)


@pytest.mark.parametrize(
    ("given", "name", "switches", "hosts"),
    [
        ("ring:4,hosts=3", "ring:4,hosts=3", 4, 12),
        ("levi:hosts=2", "levi:hosts=2", 30, 60),
        ("mh:hosts=2,3,8", "mh:3,8,hosts=2", 24, 48),
        ("mesh:2x2, Hosts = 2", "mesh:2x2,hosts=2", 4, 8),
        ("ring:4,hosts=1", "ring:4", 4, 4),
        ("fat-tree:2,hosts=2", "fat-tree:2,hosts=2", 7, 4),
        ("slim-fly:19,hosts=15", "slim-fly:19,hosts=15", 722, 10_830),
        ("product:ring:3+wagner,hosts=2", "product:ring:3+wagner,hosts=2", 24, 48),
        ("petersen:12,hosts=4", "petersen:12,hosts=4", 10**12, 4 * 10**12),
    ],
)
def test_hosts_on_every_network(given, name, switches, hosts):
    topology = hoplab.network(given)
    assert (topology.name, topology.nodes, topology.endpoints) == (name, switches, hosts)
    each = hosts // topology.edge_switches
    assert topology.host(hosts - 1).switch == topology.edge_switches - 1
    assert list(topology.hosts_of(1)) == list(range(each, 2 * each))
    assert hoplab.network(name).endpoints == hosts


def test_hosts_on_a_file(tmp_path):
    (file := tmp_path / "line.edges").write_text("a b\nb c\n")
    for options in "hosts=2", "undirected,hosts=2", "hosts=2,undirected":
        assert hoplab.network(f"{file}:{options}").switch_of.tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("count", ["0", "-1", "1.5", "", "many", "4097"])
def test_an_impossible_number_of_hosts_is_refused(count):
    with pytest.raises(hoplab.InputError, match=r"ring:4.*hosts is .* from 1 to 4,096"):
        hoplab.network(f"ring:4,hosts={count}")


def test_hosts_are_given_once():
    with pytest.raises(hoplab.InputError, match="once"):
        hoplab.network("product:ring:3,hosts=2+ring:4")


def test_hosts_and_switches_are_found_by_name():
    cube = hoplab.network("mesh:2x2,hosts=2")
    assert [cube.endpoint(name) for name in (5, "5", "h5", "id:5")] == [5] * 4
    assert [cube.node(name) for name in (2, "s2", "1,0")] == [2] * 3
    named = pair()
    assert [named.endpoint(name) for name in ("h1", "h3", "s1", 0)] == [0, 2, 1, 0]
    assert [named.node(name) for name in ("s1", "s2", "s3", 0)] == [1, 0, 2, 0]


@pytest.mark.parametrize(
    ("find", "name", "cause"),
    [
        ("endpoint", "s2", "has 2 hosts: give one, as h1 or h3"),
        ("endpoint", "s3", "has no host"),
        ("endpoint", "h0", "has no host 'h0'"),
        ("endpoint", 3, "from 0 to 2"),
        ("node", "h1", "is a host of pair, linked to s2 alone: give a switch"),
        ("node", "s0", "has no node 's0'"),
    ],
)
def test_a_name_of_something_else_is_refused(find, name, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        getattr(pair(), find)(name)


NAMES = st.sampled_from(["s0", "s1", "s2", "s1x", "h0", "h1", "h2", "Oslo", "New York", "1"])


@given(st.lists(NAMES, min_size=3, max_size=3), st.none() | st.lists(NAMES, min_size=3, max_size=5))
def test_a_name_means_one_thing(labels, host_names):
    hosts = host_names and [Host(index % 3, name) for index, name in enumerate(host_names)]
    graph = Graph("g", 3, [(0, 1), (1, 2)], labels=labels, hosts=hosts)
    for topology in graph, graph.with_hosts(2):
        switches = [topology.switch_name(node) for node in range(3)]
        called = [topology.host_name(host) for host in range(topology.endpoints)]
        assert len({*switches, *called}) == 3 + topology.endpoints
        assert [topology.node(name) for name in switches] == [0, 1, 2]
        assert [topology.node(topology.shown(node)) for node in range(3)] == [0, 1, 2]
        assert [topology.endpoint(name) for name in called] == list(range(topology.endpoints))


def test_a_files_names_are_the_labs():
    graph = Graph("g", 4, [(0, 1), (1, 2), (2, 3)], labels=["h1", "s2", "s1", "Oslo"])
    assert [graph.switch_name(node) for node in range(4)] == ["s0", "s2", "s1", "s3"]
    assert [graph.host_name(host) for host in range(4)] == ["h1", "h1x", "h2", "h3"]


def test_a_dead_host_leaves_its_switchs_others():
    topology = pair()
    faults = parse_faults(topology, links=["h1-s2"])
    assert faults == parse_faults(topology, hosts=["h1"]) == Faults(hosts=frozenset({0}))
    assert plan(topology, fail_hosts=["h1"]).pairs().tolist() == [[1, 2], [2, 1]]
    assert plan(topology, fail_nodes=["s2"]).pairs().tolist() == []
    split = plan(topology, fail_nodes=["s3"])
    assert split.pairs().tolist() == [[0, 2], [2, 0]]
    assert split.unreachable_pairs() == ((0, 1), (1, 0), (1, 2), (2, 1))
    assert (split.joins(0, 2), split.joins(0, 1)) == (True, False)


def test_more_hosts_do_not_enlarge_a_table():
    assert (plan("mesh:3x3,hosts=8").port == plan("mesh:3x3").port).all()
