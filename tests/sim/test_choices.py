"""Routings under which each packet chooses its own path."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.topo.graph import Graph

pytestmark = pytest.mark.filterwarnings("ignore:buffers of")

SWITCHING = ["wormhole", "cut-through", "store-and-forward"]
PROVEN = ["valiant", "ugal:threshold=0", "adaptive"]  # deadlock-free whatever the faults
ANYWHERE = ["floyd-warshall", "ecmp", "up-down", *PROVEN]
OBLIVIOUS = ["ecmp", "valiant", "o1turn"]


@st.composite
def scenarios(draw, among=None):
    """A small network, a routing that runs on it, and perhaps faults."""
    seed = draw(st.integers(0, 1000))
    net, routings = draw(
        st.sampled_from(
            [
                ("mesh:4x4", [*ANYWHERE, "o1turn", "odd-even"]),
                ("torus:4x5", [*ANYWHERE, "o1turn"]),
                ("dragonfly:3,1,hosts=2", ANYWHERE),
                ("kary-ntree:2,3", ANYWHERE),
                (Graph("random", 14, nx.random_regular_graph(3, 14, seed).edges), ANYWHERE),
            ]
        )
    )
    routing = draw(st.sampled_from([each for each in routings if each in (among or routings)]))
    faults = draw(st.sampled_from([{}, {"fail_links": ["random:2"]}, {"fail_nodes": ["random:1"]}]))
    return {"net": net, "routing": routing, "seed": seed, **faults}


@settings(max_examples=60)
@given(
    scenarios(),
    st.integers(1, 9),
    st.sampled_from(["1:100%", "3:100%", "8:100%", "1:50%,2:25%,7:25%"]),
    st.sampled_from([1, 1, 2]),
    st.sampled_from(["uniform", "permutation"]),
    st.booleans(),
)
def test_what_check_calls_deadlock_free_delivers_all_at_full_load(
    scenario, buffer, mix, speedup, pattern, make_safe
):
    scenario |= {"deadlock_free": make_safe}
    verdict = hoplab.check(**scenario)
    router = {"vcs": verdict.virtual_channels, "buffer": buffer, "packet_mix": mix}
    result = hoplab.simulate(**scenario, **router, speedup=speedup, pattern=pattern, packets=3000)
    (point,) = result.points
    assert verdict.deadlock_free or not (make_safe or scenario["routing"] in PROVEN)
    assert point.packets == 3000 or (point.status == "deadlock" and not verdict.deadlock_free)


@settings(max_examples=20)
@given(scenarios(OBLIVIOUS), st.sampled_from(SWITCHING))
def test_links_carry_the_loads_that_check_expects(scenario, switching):
    each, scenario = 100, scenario | {"deadlock_free": scenario["routing"] != "valiant"}
    expected = hoplab.check(**scenario, loads=True).link_load.by_link
    flits = {} if switching == "store-and-forward" else {"packet_flits": 1}
    (point,) = hoplab.simulate(
        **scenario, **flits, switching=switching, packets=each, each_pair=True, link_loads=True
    ).points
    carried = {link.link: link.flits_per_cycle * point.cycles for link in point.link_loads}
    for a, b, load in expected:
        assert carried[a, b] == pytest.approx(each * load, abs=5 * (each * load) ** 0.5)
    assert point.hops * point.packets == pytest.approx(sum(carried.values()))
    assert sum(carried.values()) == pytest.approx(each * sum(row[2] for row in expected), rel=0.01)


def test_no_head_is_hidden_from_its_escape_behind_another_packet():
    """This deadlocks if a packet may follow another into an adaptive channel without room."""
    options = {"routing": "adaptive", "buffer": 3, "packet_flits": 2, "packets": 5000}
    assert hoplab.simulate("ring:16", **options).points[0].packets == 5000


def clockwise(topology, node, destination, tag):
    """Its escape channel has a cycle too."""
    return [((node + 1) % topology.nodes, new) for new in (0, 1)]


clockwise.vc_class, clockwise.escape_classes = (lambda tag: tag), [1]


@pytest.mark.parametrize("buffer", [2, 4, 5, 7])
def test_a_deadlock_is_found_among_candidates_and_partly_full_buffers(buffer):
    assert not hoplab.check("ring:6", routing=clockwise).deadlock_free
    options = {"routing": clockwise, "packet_flits": 3, "buffer": buffer}
    (point,) = hoplab.simulate("ring:6", 1, cycles=5000, **options).points
    assert point.status == "deadlock"
    assert {channel.link for channel in point.cycle} == {(n, (n + 1) % 6) for n in range(6)}
    (longer,) = hoplab.simulate("ring:6", packets=5000, **options).points
    assert longer.status == "deadlock"


@pytest.mark.parametrize("switching", SWITCHING)
def test_each_selection_policy_divides_light_traffic_in_its_own_way(switching, tmp_path):
    (flows := tmp_path / "flows.csv").write_text("0,3\n")

    def share_by_1(selection, load):
        def either_side(topology, node, destination, tag):
            near = [each for each in topology.neighbors(node) if each == destination]
            return near or sorted(topology.neighbors(node))

        either_side.selection = selection
        options = {"routing": either_side, "pattern": flows, "switching": switching}
        (point,) = hoplab.simulate(
            "mesh:2x2", load, packets=2000, link_loads=True, **options
        ).points
        by_1, by_2 = (each.load for each in point.link_loads if each.link[0] == 0)
        return by_1 / (by_1 + by_2)

    assert share_by_1("first", 0.01) > 0.98
    assert share_by_1("random", 0.01) == pytest.approx(0.5, abs=0.04)
    assert share_by_1("hash", 0.01) == pytest.approx(0.5, abs=0.04)
    assert 0.45 < share_by_1("credits", 0.9) < 0.7


@pytest.mark.parametrize("switching", SWITCHING)
def test_ugal_is_minimal_when_idle_and_detours_round_a_full_link(switching):
    net, options = "dragonfly:4,2,hosts=2", {"pattern": "next-group", "switching": switching}
    minimal = hoplab.simulate(net, [], routing="minimal", **options, saturation=True, cycles=2000)
    load = 0.15 if switching == "store-and-forward" else 0.2  # only the gateway sees its queue
    result = hoplab.simulate(
        net, [0.005, load], routing="ugal", cycles=4000, warmup=4000, **options
    )
    idle, loaded = result.points
    assert result.zero_load_latency == minimal.zero_load_latency
    assert minimal.saturation.throughput <= minimal.throughput_bound == 0.125
    assert idle.non_minimal < 0.02
    assert loaded.status == "stable"
    assert loaded.non_minimal > 1 - 0.125 / load - 0.02
    assert loaded.escaped is minimal.saturation.runs[0].non_minimal is None


@pytest.mark.parametrize("routing", ["valiant", "ugal", "adaptive"])
def test_a_short_search_stays_under_the_bound_that_check_proves(routing):
    options = {"routing": routing, "pattern": "transpose"}
    found = hoplab.simulate("mesh:4x4", [], saturation=True, cycles=20, buffer=256, **options)
    assert 0.2 < found.saturation.throughput <= hoplab.check("mesh:4x4", **options).throughput_bound


@pytest.mark.parametrize(
    ("net", "routing", "link"),
    [
        ("dragonfly:3,1,hosts=2", "valiant", "global:delay=12cy"),
        ("mesh:3x3", "valiant", "0-1:delay=30cy"),
        ("mesh:3x3", "o1turn", "0-1:delay=30cy"),
    ],
)
def test_the_zero_load_latency_is_that_of_lone_packets(net, routing, link):
    options = {"routing": routing, "links": [link], "buffer": 3, "self_traffic": True}
    result = hoplab.simulate(net, 1e-5, packets=20_000, **options)
    assert result.points[0].latency == pytest.approx(result.zero_load_latency, rel=0.015)


def test_the_packets_of_a_traced_message_each_choose_their_path(tmp_path):
    """Four hosts of a switch share its one minimal link, or else all its links."""
    rows = "".join(f"{host},{host},{host + 4},4000,0,\n" for host in range(4))
    (trace := tmp_path / "t.csv").write_text("id,source,destination,flits,start,after\n" + rows)
    minimal, valiant, ugal = (
        hoplab.simulate("hyperx:8,hosts=4", trace=trace, routing=routing, vcs=8)
        for routing in ("minimal", "valiant", "ugal")
    )
    assert minimal.completion > 16_000
    assert max(valiant.completion, ugal.completion) < 8000
    assert np.ptp([message.finish for message in valiant.messages]) < 500
