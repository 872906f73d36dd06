"""Links' properties, the options that override them, and the capacities that follow."""

import math
from dataclasses import replace

import pytest

import hoplab
from hoplab.topo.graph import Graph
from hoplab.topo.links import HOST_LINK, LinkProperties, bundle
from hoplab.topo.scenario import Network
from hoplab.topo.topology import Host

SLOW = LinkProperties("slow", rate=2e6, delay=0.01, cables=2)


def line(**options):
    """a - b = c, where b = c is a bundle of two cables of 1 Mbit/s."""
    hosts = [Host(0, "h1"), Host(1, "h2"), Host(1, "h3", replace(HOST_LINK, delay=0.002))]
    graph = Graph("line", 3, [(0, 1), (1, 2)], labels="abc", hosts=hosts, properties={(1, 2): SLOW})
    return Network(graph, **options).topology


def test_a_links_setting_wins_over_its_classs_and_that_over_all():
    links = ["b-c:delay=3ms", "SLOW:delay=2ms,rate=5mbit"]
    topology = line(rate="10mbit", delay="150ns", links=links)
    assert topology.link(1, 0) == LinkProperties(rate=1e7, delay=150e-9)
    assert topology.link(2, 1) == replace(SLOW, rate=1e7, delay=0.003)
    assert topology.host_link(0) == HOST_LINK
    assert line().link(1, 2) == SLOW


@pytest.mark.parametrize("own", ["h3", "h3-b", "b-h3", ("h3", "b")])
def test_hosts_links_are_set_together_or_singly(own):
    topology = line(links={own: {"rate": "1mbit"}, "host": "rate=4mbit"})
    assert [topology.host_link(host).rate for host in range(3)] == [4e6, 4e6, 1e6]
    assert topology.host_link(2).delay == 0.002
    assert topology.host_capacities.tolist() == [1, 1, 0.25]


def test_options_leave_the_given_network_as_it_was():
    ring = hoplab.network("ring:4")
    assert ring.capacities.max() == 1
    assert Network(ring, rate="1mbit", links=["0-1:rate=3mbit"]).topology.capacities.max() == 3
    assert (ring.plain_links, ring.capacities.max()) == (True, 1)


@pytest.mark.parametrize(
    ("options", "unit", "first", "second"),
    [
        ({}, 1e6, math.inf, 2),
        ({"links": ["b-c:rate=none"]}, None, 1, 2),
        ({"links": ["a-b:rate=4mbit"]}, 4e6, 1, 0.5),
        ({"rate": "2mbit", "links": ["a-b:rate=4mbit"]}, 2e6, 2, 2),
        ({"links": ["a-b:rate=4mbit", "host:rate=8mbit"]}, 8e6, 0.5, 0.25),
    ],
)
def test_capacities_are_in_one_unit(options, unit, first, second):
    topology = line(**options)
    assert topology.unit_rate == unit
    assert topology.capacities.tolist() == [[first, 0], [first, second], [second, 0]]


def test_a_cycle_time_converts_both_ways():
    topology = line(links=["a-b:delay=100cy"], cycle_time="1ms")
    assert (topology.link(0, 1).delay, topology.link(0, 1).cycles) == (0.1, 100)
    assert (topology.link(1, 2).delay, topology.link(1, 2).cycles) == (0.01, 10)
    assert line(cycle_time="1s").link(1, 2).cycles == 1


def test_parallel_links_add_up():
    cables = [LinkProperties(rate=1e6, queue=10), LinkProperties(rate=3e6, delay=0.1, queue=20)]
    assert bundle(cables) == LinkProperties(rate=4e6, delay=0.1, queue=30, cables=2)
    assert bundle([LinkProperties()] * 3) == LinkProperties(cables=3)


def test_a_huge_network_takes_settings_without_being_built():
    topology = Network("petersen:12", rate="1gbit", links=["0-1:delay=1us"]).topology
    assert topology.link(0, 1).rate == 1e9
    assert topology.link(0, 1).delay == 1e-6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": "0mbit"}, "`rate` is '0mbit': give bits a second"),
        ({"rate": "10"}, "as in 10mbit"),
        ({"delay": "5"}, "with its unit"),
        ({"delay": "1.5cy"}, "a whole number of cycles"),
        ({"delay": "0cy"}, "1cy"),
        ({"cycle_time": "0s"}, "`cycle_time` is '0s'"),
        ({"links": ["slw:rate=1mbit"]}, "did you mean 'slow'"),
        ({"links": ["a-c:rate=1mbit"]}, "no link a-c: node a is linked to b"),
        ({"links": ["h1-b:rate=1mbit"]}, "'h1' is a host"),
        ({"links": ["a-b:rat=1mbit"]}, "did you mean 'rate'"),
        ({"links": ["a-b:rate=0"]}, "link a-b: rate is '0'"),
        ({"links": ["rate=1mbit"]}, "cannot read the link settings"),
    ],
)
def test_an_impossible_link_is_refused(options, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        line(**options)
