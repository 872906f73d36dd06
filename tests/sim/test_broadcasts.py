from dataclasses import replace

import pytest

import hoplab
from hoplab.common.errors import HoplabWarning
from hoplab.sim.next_hops import directed_links
from hoplab.sim.options import RouterParameters
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.sim.wormhole.scripts import timeline_of, write_script
from hoplab.sim.wormhole.switching import Wormhole
from hoplab.topo.broadcast.schedule import Schedule, Send
from tests.scenarios import plan

MESH_ALGORITHMS = ["rd", "edn", "db", "ab", "tree"]


def engine_for(table, router, schedule):
    links, workload = FlitLinks(table.topology, router), schedule.transfers.workload(50)
    return Wormhole(table, links, lambda _: write_script(workload, table, links, "worms"))


def arrivals(engine, schedule, start=0):
    """Of each copy, in the order of the sends."""
    workload = schedule.transfers.workload(50)
    return timeline_of(engine.state.scripts, workload, start).arrived.tolist()


def run(table, schedule, unicasts, start=0):
    """A broadcast at `start`, among unicasts created at cycle 0."""
    router = RouterParameters(vcs=1, packet_flits=50, hop_delay=1, injection_delay=0, ports=1)
    engine = engine_for(table, router, schedule)
    sources, destinations = zip(*unicasts, (schedule.source, EVERYONE), strict=True)
    offers = new_packets(len(sources), source=sources, destination=destinations)
    offers["created"][-1] = start
    assert len(engine.advance(offers, 1000)) == len(offers)
    return engine


@pytest.mark.parametrize(
    ("net", "algorithm", "options"),
    [
        *((net, name, {}) for net in ("mesh:4x4x4", "mesh:8x8") for name in MESH_ALGORITHMS),
        ("mesh:4x4x4", "ab", {"startup": 0, "flits": 1}),
        ("petersen:2", "petersen-tree", {"ports": 1, "startup": 0.15, "flits": 64}),
        ("fat-tree:4", "tree", {}),
        ("torus:5x5", "tree", {"fail_nodes": [1], "fail_hosts": [2], "fail_links": ["0-5"]}),
        ("path:1", "tree", {}),
        ("single:5", "tree", {}),
        ("linear:3,4", "tree", {"fail_hosts": [4]}),
        ("fat-tree:4,3", "tree", {"ports": 1}),
        ("torus:3x3,hosts=3", "tree", {}),
    ],
)
def test_without_contention_every_arrival_equals_the_models(net, algorithm, options):
    for source in range(0, hoplab.network(net).endpoints, 9):
        model, simulated = (
            hoplab.broadcast(net, algorithm=algorithm, source=source, on=on, **options)
            for on in ("model", "sim")
        )
        assert simulated == replace(model, on="sim")


def test_copies_do_not_wait_for_a_busy_host():
    worm = Schedule(0, ((Send((0, 1, 2), (1, 2)),),))
    engine = run(plan("mesh:2x3"), worm, [(4, 1), (5, 2)], start=5)
    assert arrivals(engine, worm, 5) == [51, 52]


@pytest.mark.parametrize("adaptive", [False, True])
def test_only_an_adaptive_send_goes_round_a_held_link(adaptive):
    table = plan("mesh:3x2", routing="west-first")
    schedule = Schedule(2, ((Send((2, 4, 5), (5,), adaptive),),))
    engine = run(table, schedule, [(0, 4)], start=5)
    carried = dict(
        zip(zip(*directed_links(table.topology), strict=True), engine.carried(), strict=False)
    )
    assert carried[2, 3] == (50 if adaptive else 0)
    assert arrivals(engine, schedule, 5) == [52 if adaptive else 98]


def test_a_second_copy_is_counted():
    twice = Schedule(0, ((Send((0, 1), (1,)),), (Send((0, 1, 2), (1, 2)),)))
    assert arrivals(run(plan("path:3"), twice, []), twice) == [51, 101, 102]


@pytest.mark.parametrize("algorithm", MESH_ALGORITHMS)
def test_background_load_delays_copies_and_loses_none(algorithm):
    options = {"algorithm": algorithm, "on": "sim", "startup": 0.03, "flits": 32}
    idle, loaded = (hoplab.broadcast("mesh:4x4x4", load=load, **options) for load in (0, 0.3))
    assert (loaded.reached, loaded.duplicates) == (63, 0)
    assert loaded.completion_us > idle.completion_us
    assert all(a >= b for a, b in zip(loaded.arrivals_us[1:], idle.arrivals_us[1:], strict=True))


@pytest.mark.parametrize("algorithm", MESH_ALGORITHMS)
def test_the_mixed_load(algorithm):
    result = hoplab.simulate("mesh:4x4x4", [0.01, 1], broadcast_share=0.1, algorithm=algorithm)
    light, heavy = result.points
    assert (result.routing == "west-first") == (algorithm == "ab")
    assert (light.status, heavy.status) == ("stable", "saturated")
    assert light.broadcasts == pytest.approx(0.1 * light.packets, rel=0.15)
    assert light.unicast_latency < light.latency < light.broadcast_latency
    assert light.latency == pytest.approx(result.zero_load_latency, rel=0.15)
    assert light.cycles == 20 * light.warmup


@pytest.mark.parametrize("net", ["single:6", "tree:2,3", "mesh:3x3,hosts=2"])
def test_a_mixed_load_among_several_hosts_a_switch(net):
    result = hoplab.simulate(net, 0.01, broadcast_share=0.2, fail_hosts=[1])
    (point,) = result.points
    assert point.status == "stable"
    assert point.latency == pytest.approx(result.zero_load_latency, rel=0.15)
    live, unicasts = hoplab.network(net).endpoints - 1, point.packets - point.broadcasts
    assert point.broadcasts == pytest.approx(0.2 * 0.01 / 32 * live * point.cycles, rel=0.15)
    assert unicasts == pytest.approx(4 * point.broadcasts, rel=0.15)


def test_a_copy_takes_the_delay_and_the_rate_of_its_hosts_link():
    worm = Schedule(0, ((Send((0, 1, 2), (1, 2)),), (Send((1, 0), (0,)),)))
    table = plan("path:3", links=["host:rate=4mbit", "h1-s1:rate=1mbit", "h2-s2:delay=31cy"])
    engine = run(table, worm, [])
    assert arrivals(engine, worm)[:2] == [1 + 4 * 50, 52 + 30]
    assert engine.carried()[engine.links.down].tolist() == [50, 50, 50]


def test_a_host_is_free_to_send_while_a_copy_is_on_its_way_to_it():
    relayed = Schedule(0, ((Send((0, 1), (1,)),), (Send((1, 2), (2,)),)))
    table = plan("path:3", links=["h1-s1:delay=201cy"])
    router = RouterParameters(vcs=1, buffer=500, packet_flits=50, hop_delay=1, injection_delay=0)
    offers = new_packets(2, created=[0, 100], source=[0, 1], destination=[EVERYONE, 2])
    arrived = engine_for(table, router, relayed).advance(offers, 1000)
    assert arrived["time"].tolist() == [100 + 251, 251 + 251]


def test_a_light_mixed_load_has_the_models_broadcast_latency():
    paper = {"startup": 500, "hop_delay": 1, "injection_delay": 0}
    (point,) = hoplab.simulate(
        "mesh:4x4x4", 1e-5, broadcast_share=1, algorithm="db", **paper
    ).points
    model = hoplab.broadcast("mesh:4x4x4", algorithm="db", flits=32, average="all").model_average
    assert point.broadcast_latency * 0.003 == pytest.approx(model.completion_us, rel=0.01)
    assert point.unicast_latency is None


def test_rounding_and_saturation_are_warned_of():
    with pytest.warns(HoplabWarning, match="simulating 333"):
        hoplab.broadcast("mesh:2x2", on="sim", startup=1)
    with pytest.warns(HoplabWarning, match="saturates"):
        hoplab.broadcast("mesh:2x2", on="sim", load=0.6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"load": 0.1}, "add on='sim'"),
        ({"on": "sim", "load": -1}, "from 0 up"),
        ({"on": "sim", "load": 3}, "more than a host can send"),
        ({"on": "sim", "flit_time": 0}, "longer flit time"),
        ({"on": "sim", "flits": 10**8}, "flits at most"),
    ],
)
def test_impossible_broadcasts_are_refused(options, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        hoplab.broadcast("mesh:2x2", **options)
