from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.sim.cut_through import events
from hoplab.sim.cut_through.packet_links import PacketLinks
from hoplab.sim.cut_through.switching import CutThrough
from hoplab.sim.options import RouterParameters, SimulateOptions
from hoplab.sim.packets import new_packets
from tests.sim.cut_through_reference import Reference

UNEQUAL = ["host:rate=4mbit", "0-1:rate=2mbit,delay=9cy", "1-2:rate=8mbit", "3-4:rate=6mbit"]
SCENARIOS = [
    {"net": "mesh:3x3"},
    {"net": "torus:4x3"},
    {"net": "dragonfly:2,1,hosts=2"},
    {"net": "mesh:3x3", "rate": "4mbit", "links": [*UNEQUAL, "4-5:rate=1mbit", "6-7:delay=30cy"]},
    {"net": "mesh:3x3", "routing": "west-first"},
    {"net": "ring:6", "routing": "adaptive"},
    {"net": "torus:3x4", "routing": "adaptive"},
    {"net": "ring:6", "routing": "floyd-warshall"},
]
TABLES = [
    replace(table, mode="first") if table.mode == "adaptive" else table
    for table in (SimulateOptions(**scenario).packet_table for scenario in SCENARIOS)
]


@st.composite
def runs(draw):
    """A table, a router, and a burst of packets that fills the buffers."""
    table, flits = draw(st.sampled_from(TABLES)), draw(st.integers(1, 6))
    router = RouterParameters(
        vcs=max(table.vc_class) + draw(st.integers(1, 2)),
        buffer=flits + draw(st.sampled_from([0, 1, flits, 12])),
        packet_flits=flits,
        speedup=draw(st.sampled_from([None, None, 1.5, 2, 4])),
        hop_delay=draw(st.integers(1, 4)),
        injection_delay=draw(st.integers(0, 3)),
        startup=draw(st.sampled_from([0, 0, 3])),
    )
    rng, count = np.random.default_rng(draw(st.integers(0, 99))), 120
    source, destination = rng.integers(table.topology.endpoints, size=(2, count))
    switch_of = table.topology.switch_of
    offers = new_packets(
        count,
        created=np.sort(rng.integers(20, size=count)),
        source=source,
        destination=destination,
        tag=table.first_tag[switch_of[source], switch_of[destination]],
        salt=np.arange(count),
        short=rng.integers(flits, size=count) * draw(st.booleans()),
    )
    return table, router, offers


def cut_through(table, router):
    return CutThrough(table, PacketLinks(table.topology, router, fit_buffer=False))


@settings(max_examples=40)
@given(runs(), st.sampled_from([2, events.MAX_WHEEL_CYCLES]))
def test_every_packet_arrives_when_the_reference_says(run, wheel):
    table, router, offers = run
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(events, "MAX_WHEEL_CYCLES", wheel)
        engine = cut_through(table, router)
    early = engine.advance(offers, 25)
    flits = engine.checked_account()
    assert flits.created == (router.packet_flits - offers["short"]).sum()
    arrived = np.concatenate([early, engine.advance(offers[:0], 10_000)])
    expected = Reference(table, router).run(offers, int(arrived["time"].max()) + 40)
    assert dict(arrived[["salt", "time"]].tolist()) == expected
    assert bool(engine.deadlock()) == (len(arrived) < len(offers))
    if not engine.deadlock():
        assert (engine.state.channels["credits"] == router.buffer).all()
        assert not engine.state.ports["backlog"][: engine.links.down.start].any()
        carried = engine.carried()[engine.links.between].sum()
        assert carried == arrived["hops"] @ (router.packet_flits - arrived["short"])


def both(net, load=None, **options):
    kinds = "cut-through", "wormhole"
    return [hoplab.simulate(net, load, switching=kind, **options) for kind in kinds]


@pytest.mark.parametrize(
    "options",
    [
        {"net": "mesh:4x4", "startup": 5, "hop_delay": 2},
        {"net": "dragonfly:4,2,hosts=2", "links": ["global:delay=40cy"], "buffer": 128},
        {"net": "torus:4x4", "fail_links": ["random:3"], "packet_mix": "1:50%,12:50%"},
        {"net": "fat-tree:4,3", "routing": "ecmp"},
        {"net": "dragonfly:4,2,hosts=2", "routing": "valiant"},
        {"net": "torus:4x4", "routing": "ugal"},
        {"net": "mesh:4x4", "routing": "o1turn"},
    ],
)
def test_lone_packets_take_as_long_as_under_wormhole_switching(options):
    ours, theirs = both(load=1e-6, packets=200, **options)
    assert ours.zero_load_latency == pytest.approx(theirs.zero_load_latency)
    for name in "latency", "percentiles", "hops", "flits", "flit_hops", "waiting":
        assert getattr(ours.points[0], name) == getattr(theirs.points[0], name)


def test_one_virtual_channel_that_never_fills_queues_as_under_wormhole_switching():
    ours, theirs = both("mesh:4x4", 0.3, vcs=1, buffer=512, cycles=5000, link_loads=True)
    assert ours.points[0].latency == pytest.approx(theirs.points[0].latency, rel=0.02)
    loads = [[link.load for link in result.points[0].link_loads] for result in (ours, theirs)]
    assert loads[0] == pytest.approx(loads[1], abs=0.01)


def test_a_slow_link_holds_a_packet_until_its_tail_can_follow():
    links = ["host:rate=4mbit", "1-2:rate=1mbit"]
    result = hoplab.simulate("path:4", 1e-6, packets=300, switching="cut-through", links=links)
    assert result.points[0].waiting == pytest.approx(0, abs=1e-6)
    assert result.points[0].percentiles.max == 3 * 3 + 12 + 3 * 8
    assert result.zero_load_latency == pytest.approx(3 * 20 / 12 + 12 + 3 * 8 * 8 / 12)


@pytest.mark.parametrize(
    "link", ["rate=4mbit,delay=200cy", "rate=1mbit", "rate=6mbit", "rate=12mbit"]
)
def test_the_default_buffer_fills_any_link(link):
    links = ["host:rate=4mbit", f"0-1:{link}"]
    options = {"pattern": "bit-complement", "links": links, "switching": "cut-through"}
    result = hoplab.simulate("path:2,hosts=4", 1, cycles=4000, vcs=1, **options)
    assert not result.warnings
    assert result.points[0].max_link_load == pytest.approx(1, abs=0.005)
    assert result.points[0].accepted == pytest.approx(result.throughput_bound, rel=0.01)


def test_speed_up_lifts_head_of_line_blocking():
    """A switch with first-in, first-out inputs carries 2 - sqrt(2) (Karol, Hluchyj and Morgan)."""
    options = {"switching": "cut-through", "vcs": 1, "packet_flits": 1, "buffer": 16}
    plain, faster = (
        hoplab.simulate("path:1,hosts=64", 1, cycles=500, speedup=s, **options) for s in (None, 2)
    )
    assert plain.points[0].accepted == pytest.approx(2 - 2**0.5, abs=0.02)
    assert faster.points[0].accepted > 0.9


def test_ugal_is_minimal_under_uniform_traffic_and_detours_round_a_busy_link():
    def run(routing, pattern, load):
        options = {"routing": routing, "pattern": pattern, "speedup": 2, "cycles": 3000}
        net = "dragonfly:4,2,hosts=2"
        return hoplab.simulate(net, load, switching="cut-through", **options).points[0]

    assert run("ugal", "uniform", 0.1).non_minimal < 0.1
    assert run("minimal", "next-group", 0.3).accepted == pytest.approx(1 / 8, rel=0.02)
    detoured = run("ugal", "next-group", 0.3)
    assert (detoured.status, detoured.non_minimal > 0.5) == ("stable", True)


@pytest.mark.filterwarnings("ignore:buffers of")
@pytest.mark.parametrize("routing", ["valiant", "ugal", "adaptive"])
@pytest.mark.parametrize("net", ["torus:5x4", "dragonfly:4,2,hosts=2", "slim-fly:5"])
def test_what_is_proved_deadlock_free_delivers_a_burst(net, routing):
    options = {"routing": routing, "buffer": 8, "packets": 3000, "switching": "cut-through"}
    (point,) = hoplab.simulate(net, **options).points
    assert (point.status, point.flits.delivered) == ("stable", 3000 * 8)


@pytest.mark.filterwarnings("ignore:buffers of")
def test_a_deadlock_is_a_cycle_of_full_buffers(cli):
    arguments = "ring:8 --routing floyd-warshall --vcs 1 --buffer 8 --switching cut-through"
    outcome = cli("sim", *arguments.split(), "--load", 0.9)
    assert "Deadlock at load 0.9" in outcome.out
    assert "cut-through, 1 x 8-flit buffers" in outcome.out
    options = {"routing": "floyd-warshall", "vcs": 1, "buffer": 8, "switching": "cut-through"}
    links = [channel.link for channel in hoplab.simulate("ring:8", 0.9, **options).points[0].cycle]
    assert len(links) == 8
    assert [head for _, head in links] == [tail for tail, _ in links[1:] + links[:1]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"buffer": 7}, "cannot hold a packet of 8"),
        ({"broadcast_share": 0.1}, "belongs to wormhole"),
        ({"trace": "messages.csv"}, "belongs to wormhole"),
        ({"server": "node"}, "needs switching"),
        ({"packet_flits": 10**6, "links": ["0-1:rate=1kbit", "host:rate=1gbit"]}, "slowest link"),
    ],
)
def test_what_it_cannot_do_is_refused(options, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        hoplab.simulate("mesh:2x2", switching="cut-through", **options)
