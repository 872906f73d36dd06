from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event, Timer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.sim.options import RouterParameters
from hoplab.sim.packets import new_packets
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.delay_lines import under_way
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.sim.wormhole.switching import Wormhole
from hoplab.topo.analysis.loads import loads
from hoplab.topo.analysis.patterns import traffic_pattern
from tests.scenarios import plan

UNICAST = RouterParameters()
LINE = plan("path:6")
ROUTERS = st.builds(
    replace,
    st.just(UNICAST),
    vcs=st.integers(1, 3),
    buffer=st.integers(1, 9),
    packet_flits=st.integers(1, 20),
    hop_delay=st.integers(1, 5),
    injection_delay=st.integers(0, 6),
    startup=st.integers(0, 40),
    ports=st.sampled_from([1, 2, None]),
)


def wormhole(table, router, **options):
    return Wormhole(table, FlitLinks(table.topology, router), **options)


def arrivals(table, router, *pairs):
    source, destination = np.transpose(pairs)
    offers = new_packets(len(pairs), source=source, destination=destination)
    return sorted(wormhole(table, router).advance(offers, 10_000)["time"].tolist())


@pytest.mark.parametrize("hops", range(6))
def test_the_default_pipeline_takes_3h_plus_12_cycles(hops):
    assert arrivals(LINE, UNICAST, (0, hops)) == [3 * hops + 12]


def test_one_port_hosts_send_and_receive_one_flit_a_cycle():
    all_port = replace(UNICAST, ports=None)
    for pairs in ([(2, 1), (2, 3)], [(1, 2), (3, 2)]):
        assert arrivals(LINE, UNICAST, *pairs)[-1] == 15 + 8
        assert arrivals(LINE, all_port, *pairs) == [15, 15]


def test_virtual_channels_interleave_packets_that_one_channel_queues():
    all_port = replace(UNICAST, ports=None)
    assert arrivals(LINE, replace(all_port, vcs=1), (1, 2), (1, 2)) == [15, 23]
    assert arrivals(LINE, all_port, (1, 2), (1, 2)) == [22, 23]


@given(ROUTERS, st.sampled_from(["dimension-order", "west-first"]))
def test_flits_and_credits_are_conserved_and_all_arrive(router, routing):
    table = plan("mesh:3x3", routing=routing)
    engine = wormhole(table, router)
    traffic = Traffic(table, traffic_pattern("hotspot", table.topology))
    offers = traffic.bernoulli(np.random.default_rng(0), 0.5, 0, 40)
    arrived = [engine.advance(offers, 40)]
    while sum(map(len, arrived)) < len(offers):
        assert engine.now < 100_000
        assert not engine.deadlock()
        engine.checked_account()
        places = engine.state.channels["flits"] + engine.state.channels["credits"]
        for wires in (engine.state.flits, engine.state.credits):
            np.add.at(places, under_way(wires), 1)
        assert (places == router.buffer).all()
        assert engine.state.channels["credits"].min() >= 0
        arrived.append(engine.advance(offers[:0], engine.now + 1 + engine.now // 4))
    packets = np.concatenate(arrived)
    assert sorted(packets["salt"]) == sorted(offers["salt"])
    across, down = np.subtract(
        np.divmod(packets["source"], 3), np.divmod(packets["destination"], 3)
    )
    assert (packets["hops"] == abs(across) + abs(down)).all()
    assert engine.account().delivered == len(offers) * router.packet_flits


@pytest.mark.parametrize("switching", ["wormhole", "store-and-forward"])
@pytest.mark.parametrize(
    ("net", "options"),
    [("mh:2,4", {"routing": "cube-first"}), ("mesh:3x4", {"routing": "ecmp"}), ("fat-tree:4", {})],
)
def test_link_loads_equal_the_predicted_ones(net, options, switching):
    table = plan(net, **options)
    predicted = loads(table, traffic_pattern("uniform", table.topology).demand()).link
    cycles = 160_000 if switching == "wormhole" else 20_000
    (point,) = hoplab.simulate(
        net, 0.15, switching=switching, cycles=cycles, link_loads=True, **options
    ).points
    assert len(point.link_loads) == 2 * len(table.topology.links)
    for entry in point.link_loads:
        a, b = entry.link
        expected = 0.15 * predicted[a, table.topology.port(a, b)]
        assert entry.load == pytest.approx(expected, rel=0.1, abs=0.004)


def test_adaptive_routing_steers_round_a_busy_link(tmp_path):
    flows = tmp_path / "flows.csv"
    flows.write_text("0,6,1\n3,7,1\n")  # both want 3 -> 6 first
    fixed, adaptive = (
        hoplab.simulate("mesh:3x3", 0.7, pattern=flows, routing=routing).points[0]
        for routing in ("dimension-order", "west-first")
    )
    assert (fixed.status, adaptive.status) == ("saturated", "stable")


def test_faults_carry_nothing_and_live_hosts_keep_their_load():
    faults = {"fail_links": ["0-1"], "fail_nodes": [5], "fail_hosts": [10]}
    (point,) = hoplab.simulate(
        "mesh:4x4", 0.1, deadlock_free=True, link_loads=True, **faults
    ).points
    idle = {entry.link for entry in point.link_loads if entry.load == 0}
    assert idle == {(0, 1), (1, 0)} | {link for n in (1, 4, 6, 9) for link in ((5, n), (n, 5))}
    assert point.packets == pytest.approx(14 * 0.1 / 8 * point.cycles, rel=0.05)
    assert point.accepted == pytest.approx(0.1, rel=0.05)


def test_a_long_run_stops_when_it_is_cancelled():
    cancelled = Event()
    engine = wormhole(LINE, replace(UNICAST, packet_flits=10**6), cancelled=cancelled)
    engine.advance(new_packets(0), 0)
    Timer(0.01, cancelled.set).start()
    with pytest.raises(CancelledError):
        engine.advance(new_packets(1000, destination=5), 10**9)
    assert engine.account().queued > 0
