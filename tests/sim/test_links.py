"""Hosts, and links' latencies and widths, against theory."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.common.errors import HoplabWarning
from hoplab.sim.options import SimulateOptions
from hoplab.sim.packets import new_packets
from hoplab.sim.simulator import Simulator
from hoplab.sim.wormhole import zero_load
from hoplab.sim.wormhole.delay_lines import under_way
from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Host

pytestmark = pytest.mark.filterwarnings("ignore::hoplab.common.errors.HoplabWarning")

QUEUED = {"switching": "store-and-forward"}
BOTH = pytest.mark.parametrize("switching", ["wormhole", "store-and-forward"])
RATES = st.sampled_from([None, 1e6, 3e6, 4e6, 10e6, 25e6])
LINKS = st.builds(
    LinkProperties, rate=RATES, cycles=st.none() | st.integers(1, 30), cables=st.integers(1, 3)
)
ROUTERS = st.fixed_dictionaries(
    {
        "vcs": st.integers(1, 3),
        "buffer": st.integers(1, 9),
        "packet_flits": st.integers(1, 20),
        "hop_delay": st.integers(1, 5),
        "injection_delay": st.integers(0, 6),
        "startup": st.integers(0, 40),
        "ports": st.sampled_from([1, 2, "all"]),
    }
)


@st.composite
def networks(draw, graph):
    """The graph with any links, and unequal numbers of hosts on some of its switches."""
    switches = [0, 1, *draw(st.lists(st.integers(0, 2), max_size=3))]
    plain = draw(st.booleans())
    hosts = [Host(switch) if plain else Host(switch, link=draw(LINKS)) for switch in switches]
    properties = {(min(link), max(link)): draw(LINKS) for link in graph.edges}
    return Graph("any", len(graph), graph.edges, hosts=hosts, properties=properties)


def dumbbell(hosts, middle, host_link=None):
    own = {"link": host_link} if host_link else {}
    ends = [Host(side, **own) for side in (0, 1) for _ in range(hosts)]
    return Graph("two", 2, [(0, 1)], hosts=ends, properties={(0, 1): middle})


def across(net, load, **options):
    """The point for traffic that all crosses the middle."""
    return hoplab.simulate(net, load, pattern="bit-complement", **options).points[0]


def lone_latencies(simulator, source, destination, salts=(0,)):
    """Each packet is sent when the one before it and its credits are long gone."""
    switch_of, gap = simulator.table.topology.switch_of, 10_000
    source, destination, salt = (
        each.ravel() for each in np.broadcast_arrays(source[:, None], destination[:, None], salts)
    )
    offers = new_packets(
        len(source),
        created=gap * np.arange(len(source)),
        source=source,
        destination=destination,
        tag=simulator.table.first_tag[switch_of[source], switch_of[destination]],
        salt=salt,
    )
    arrived = simulator.engine().advance(offers, gap * len(offers))
    assert len(arrived) == len(offers)
    return arrived["time"] - arrived["created"]


@given(networks(nx.Graph([(0, 3), (3, 4), (4, 1), (4, 2)])), ROUTERS | st.just(QUEUED))
def test_the_zero_load_latency_is_the_mean_of_lone_packets(net, options):
    simulator = Simulator(SimulateOptions(net, pattern="hotspot", **options))
    source, destination, weight = simulator.traffic.pattern.flows()
    latencies = lone_latencies(simulator, source, destination)
    assert simulator.zero_load_latency == pytest.approx(np.average(latencies, weights=weight))


@pytest.mark.parametrize("routing", ["ecmp", "west-first"])
@pytest.mark.parametrize("exact", [True, False])
def test_the_zero_load_latency_follows_every_path(routing, exact, monkeypatch):
    monkeypatch.setattr(zero_load, "MAX_EXACT_HOSTS", 100 * exact)
    links = ["0-1:rate=1mbit", "3-4:delay=40cy", "1-4:rate=30mbit"]
    options = SimulateOptions("mesh:2x3", routing=routing, rate="10mbit", links=links, buffer=3)
    simulator = Simulator(options)
    source, destination, _ = simulator.traffic.pattern.flows()
    latencies = lone_latencies(simulator, source, destination, range(400))
    assert simulator.zero_load_latency == pytest.approx(latencies.mean(), rel=0.01)


@pytest.mark.parametrize(
    ("net", "options", "latency"),
    [
        ("path:2", {"delay": "1cy"}, 15),
        ("path:2", {"delay": "100cy"}, 15 + 99),
        ("path:2", {"delay": "100ns", "cycle_time": "1ns"}, 15 + 99),
        ("path:2", {"links": ["host:delay=5cy"]}, 15 + 2 * 4),
        ("path:2", {"rate": "1mbit", "links": ["host:rate=4mbit"]}, 15 + 8 * 3),
        ("path:1,hosts=3", {}, 12),
        ("path:2", {"delay": "1cy", **QUEUED}, 1),
        ("path:2", {"delay": "100cy", **QUEUED}, 100),
        ("path:1,hosts=3", QUEUED, 2),
    ],
)
def test_known_latencies(net, options, latency):
    result = hoplab.simulate(net, packets=1, **options)
    assert result.zero_load_latency == result.points[0].latency == pytest.approx(latency)
    assert result.points[0].waiting == pytest.approx(0)


def test_a_stored_packet_takes_its_size_over_the_rate_plus_the_delay():
    host = LinkProperties("host", rate=100e6, delay=0.00005)
    net = dumbbell(1, LinkProperties(rate=10e6, delay=0.025), host)
    result = hoplab.simulate(net, packets=1, **QUEUED)
    seconds = 2 * (12_000 / 100e6 + 0.00005) + 12_000 / 10e6 + 0.025
    assert result.points[0].latency * result.cycle_time == pytest.approx(seconds)
    assert result.unit_mbit_per_s == 100


@BOTH
@pytest.mark.parametrize("width", [0.01, 0.3, 1, 2, 2.5, 6])
def test_a_full_link_carries_its_width(switching, width):
    net = dumbbell(16, LinkProperties(rate=width * 1e6), LinkProperties("host", rate=1e6))
    point = across(net, min(1, width / 8), switching=switching, cycles=4000, link_loads=True)
    assert point.status == "saturated"
    for link in point.link_loads:
        assert link.flits_per_cycle == pytest.approx(width, rel=0.03)
        assert link.load == pytest.approx(1, rel=0.03)


@BOTH
def test_a_bundle_carries_a_flit_a_cycle_on_each_cable(switching):
    point = across(dumbbell(8, LinkProperties(cables=3)), 0.8, switching=switching, cycles=4000)
    assert point.accepted * 8 == pytest.approx(3, rel=0.02)


@BOTH
def test_a_link_without_a_rate_among_rated_ones_holds_nothing_up(switching):
    net = dumbbell(8, LinkProperties(), LinkProperties("host", rate=1e6))
    point = across(net, 0.9, switching=switching)
    assert (point.status, point.max_link_load) == ("stable", 0)
    assert point.max_host_link_load == pytest.approx(0.9, rel=0.08)


@BOTH
@pytest.mark.parametrize("flow", ["0,1", "1,0"])
def test_a_slow_host_sends_and_receives_at_its_own_rate(switching, flow, tmp_path):
    (flows := tmp_path / "flows.csv").write_text(f"source,destination\n{flow}\n")
    hosts = [Host(0, link=LinkProperties("host", rate=rate)) for rate in (8e6, 2e6)]
    net = Graph("one", 1, [], hosts=hosts)
    result = hoplab.simulate(net, 0.5, pattern=flows, switching=switching)
    assert result.throughput_bound == 0.25
    assert result.points[0].accepted == pytest.approx(0.25, rel=0.01)


def test_a_host_with_two_cables_sends_on_both():
    net = dumbbell(1, LinkProperties(cables=4), LinkProperties("host", cables=2))
    assert across(net, 1.7).status == "stable"
    with pytest.raises(hoplab.InputError, match="give 0 to 2"):
        across(net, 2.1)


def test_credits_limit_a_long_link_until_the_buffers_are_those_of_the_warning():
    round_trip = (3 + 49) + (2 + 49)
    with pytest.warns(HoplabWarning, match=f"buffer={round_trip} would do"):
        small = hoplab.simulate("path:2", 1, delay="50cy", vcs=1)
    assert small.buffer_needed == round_trip
    assert "credit round trip" in small.warnings[0]
    assert small.points[0].max_link_load == pytest.approx(8 / round_trip, rel=0.01)
    for buffer in (round_trip - 1, round_trip):
        result = hoplab.simulate(
            "path:2,hosts=2", 1, delay="50cy", vcs=1, buffer=buffer, pattern="bit-complement"
        )
        assert result.points[0].max_link_load == pytest.approx(buffer / round_trip, rel=0.003)
        assert (result.buffer_needed is None) == (not result.warnings) == (buffer == round_trip)


@pytest.mark.parametrize(("width", "busy"), [(0.25, 0.5), (4, 0.8)])
def test_a_link_of_any_width_is_an_m_d_1_queue(width, busy):
    links = [f"0-1:rate={width}mbit,delay=7cy"]
    point = across(
        "path:2", busy * width, rate="1mbit", links=links, cycles=int(2e5 / width), **QUEUED
    )
    assert point.waiting == pytest.approx(busy / (2 * (1 - busy)) / width, rel=0.05)
    assert point.latency == pytest.approx(point.waiting + 1 / width + 6)


def test_a_queue_of_one_drops_as_m_d_1_2_does():
    """A departure leaves the server idle if nothing came during its service."""
    busy = 0.7
    point = across("path:2", busy, links=["0-1:queue=1"], cycles=100_000, **QUEUED)
    lost = 1 - 1 / (np.exp(-busy) + busy)
    assert point.dropped / (point.dropped + point.packets) == pytest.approx(lost, rel=0.03)
    assert (point.status, point.percentiles.max <= 2) == ("saturated", True)
    assert across("path:2", 0.05, links=["0-1:queue=1"], **QUEUED).status == "stable"
    batch = hoplab.simulate("path:2", packets=100, links=["0-1:queue=9"], **QUEUED).points[0]
    assert (batch.packets, batch.dropped, batch.flits.dropped) == (20, 80, 80)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"links": ["0-1:loss=1%"]}, "loss, which the simulator does not model"),
        ({"links": ["host:loss=1%"], **QUEUED}, "loss, which the simulator does not model"),
        ({"links": ["0-1:queue=10"]}, "finite queue"),
        ({"links": ["host:rate=1mbit"], "ports": 2}, "has one port"),
    ],
)
def test_what_is_not_modelled_is_said(options, cause):
    with pytest.warns(HoplabWarning, match=cause):
        (said,) = hoplab.simulate("ring:3", packets=1, **options).warnings
    assert cause in said


def test_a_bottleneck_that_is_wider_than_the_simulators_links_is_said():
    net = dumbbell(128, LinkProperties(rate=100e6), LinkProperties("host", rate=1e6))
    with pytest.warns(HoplabWarning, match="64 flits a cycle at most"):
        across(net, None, packets=1)


@pytest.mark.parametrize(
    ("middle", "cycle_time"),
    [
        (LinkProperties(rate=10e6, delay=0.025), 150e-6),
        (LinkProperties(rate=100e9, delay=0.025), 25e-6),
        (LinkProperties(delay=0.025), 250e-6),
        (LinkProperties(cycles=5), None),
    ],
)
def test_the_default_cycle_time(middle, cycle_time):
    result = hoplab.simulate(dumbbell(1, middle), packets=1)
    assert result.cycle_time == pytest.approx(cycle_time)
    assert result.points[0].latency == 14 + (middle.cycles or round(0.025 / cycle_time))


@BOTH
@pytest.mark.parametrize("middle", [{"rate": 64e3}, {"rate": 10e9, "delay": 0.1}])
def test_the_search_finds_the_limit_of_a_very_slow_or_long_link(switching, middle):
    net = dumbbell(2, LinkProperties(**middle), LinkProperties("host", rate=10e9))
    options = {"cycles": 20_000} if "delay" in middle else {}
    result = hoplab.simulate(net, [], saturation=True, switching=switching, **options)
    assert 0.7 * result.throughput_bound < result.saturation.throughput <= result.throughput_bound


@given(networks(nx.cycle_graph(5)), ROUTERS, st.booleans())
def test_a_run_ends_with_all_delivered_or_in_a_real_deadlock(net, router, safe):
    options = {**router, "vcs": None if safe else 1, "deadlock_free": safe}
    simulator = Simulator(SimulateOptions(net.with_hosts(2) if safe else net, **options))
    engine, arrived = simulator.engine(), 0
    offers = simulator.traffic.at_once(np.random.default_rng(0), 60)
    for until in (10, 50, 300, 10**7):
        arrived += len(engine.advance(offers[: 60 * (until == 10)], until))
        engine.checked_account()
        places = engine.state.channels["flits"] + engine.state.channels["credits"]
        for wires in (engine.state.flits, engine.state.credits):
            np.add.at(places, under_way(wires), 1)
        assert (places == router["buffer"]).all()
    assert bool(engine.deadlock()) == (arrived < 60)
    assert arrived == 60 or not safe


@pytest.mark.parametrize("links", [["link:delay=40cy"], ["link:rate=2mbit", "host:rate=1mbit"]])
def test_a_ring_of_long_or_wide_links_deadlocks(links):
    options = {"routing": "floyd-warshall", "vcs": 1, "buffer": 2, "packet_flits": 30}
    (point,) = hoplab.simulate(
        "ring:7,hosts=3", 1, pattern="uniform", links=links, **options
    ).points
    assert point.status == "deadlock"
    for channel, awaited in pairwise([*point.cycle, point.cycle[0]]):
        assert channel.link[1] == awaited.link[0]


@BOTH
def test_a_dead_host_leaves_its_neighbours_sending(switching):
    result = hoplab.simulate("path:2,hosts=3", 0.2, fail_hosts=[1], switching=switching)
    (point,) = result.points
    assert point.packets * (8 if result.hardware else 1) / point.cycles == pytest.approx(
        1, rel=0.05
    )
    assert point.hops == pytest.approx(2 * 2 * 3 / (5 * 4), rel=0.05)


@BOTH
@pytest.mark.parametrize("seed", range(4))
def test_a_short_search_stays_below_the_proven_bound(switching, seed):
    options = {"pattern": "transpose", "seed": seed}
    result = hoplab.simulate(
        "mesh:4x4", [], saturation=True, cycles=20, switching=switching, **options
    )
    bound = hoplab.check("mesh:4x4", **options).throughput_bound
    assert result.saturation.load <= result.saturation.throughput <= bound
    assert result.throughput_bound == pytest.approx(bound)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--delay 25ms --cycle-time 1ns", "such as --cycle-time 25us"),
        ("--rate 1bit --link host:rate=1gbit", "times apart"),
        ("--loss 1%", "No such option"),
        ("--queue 10", "No such option"),
    ],
)
def test_links_that_cannot_be_simulated_are_refused(cli, arguments, cause):
    outcome = cli("sim", "path:2", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
