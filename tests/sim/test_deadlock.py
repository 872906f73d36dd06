import pytest

import hoplab
from hoplab.topo.graph import Graph
from tests.scenarios import plan

pytestmark = pytest.mark.filterwarnings("ignore:buffers of")

TIGHT = {"buffer": 2, "cycles": 3000}


def test_the_papers_router_deadlocks_on_one_channel_and_shows_the_cycle():
    (point,) = hoplab.simulate("mh:4,16", 0.6, vcs=1, **TIGHT).points
    assert point.status == "deadlock"
    table = plan("mh:4,16")
    for channel, awaited in zip(point.cycle, (*point.cycle[1:], point.cycle[0]), strict=True):
        path = table.path(channel.source, channel.destination)
        place = path.index(channel.link[0])
        assert channel.link[1] == awaited.link[0]
        assert path[place : place + 3] == [*channel.link, awaited.link[1]]


def test_the_same_load_only_saturates_safe_routers():
    for options in ({"routing": "cube-first", "vcs": 1}, {"deadlock_free": True}):
        (point,) = hoplab.simulate("mh:4,16", 0.6, **options, **TIGHT).points
        assert (point.status, point.cycle) == ("saturated", ())


def test_a_deadlock_is_found_while_the_rest_still_moves(tmp_path):
    ring_and_pair = Graph("parts", 7, [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0), (5, 6)])
    flows = tmp_path / "flows.csv"
    flows.write_text("0,2\n1,3\n2,4\n3,0\n4,1\n5,6\n")
    (point,) = hoplab.simulate(ring_and_pair, packets=6000, pattern=flows, vcs=1, buffer=2).points
    assert point.status == "deadlock"
    assert 0 < point.packets < 500  # of the pair's thousand
    assert {channel.link for channel in point.cycle} == {(n, (n + 1) % 5) for n in range(5)}


def test_a_batch_of_packets_ends_in_its_deadlock():
    result = hoplab.simulate("mh:4,16", packets=20_000, vcs=1, buffer=2)
    assert result.deadlocked
    assert result.points[0].flits.in_network > 0


def test_dateline_classes_keep_tori_safe():
    for net in ("ring:8", "torus:5x6", "torus:4x4x4"):
        assert hoplab.check(net).deadlock_free
        assert hoplab.simulate(net, packets=5000, buffer=1).points[0].packets == 5000
