"""Crossbar speed-up, a mix of packet sizes, and sending exactly the pattern."""

import pytest

import hoplab
from hoplab.common.errors import InputError


def test_speedup_lifts_a_crossbar_from_karols_limit_to_its_links_rate():
    def accepted(speedup):
        options = {"vcs": 1, "packet_flits": 1, "buffer": 32, "cycles": 2000, "self_traffic": True}
        (point,) = hoplab.simulate("single:32", 1, speedup=speedup, **options).points
        assert point.max_host_link_load <= 1
        return point.accepted

    plain, half_more, double = map(accepted, (None, 1.5, 2))
    assert plain == accepted(1) == pytest.approx(2 - 2**0.5, abs=0.015)
    assert plain + 0.2 < half_more < double
    assert 0.95 < double <= 1


@pytest.mark.parametrize("links", [[], ["host:rate=4mbit", "0-1:rate=1mbit"]])
def test_speedup_makes_no_link_faster(links):
    options = {"links": links, "pattern": "bit-complement", "cycles": 4000}
    plain, fast = (hoplab.simulate("mesh:4", [0.002, 1], speedup=s, **options) for s in (1, 3))
    assert fast.points[0].percentiles.median == plain.points[0].percentiles.median
    assert fast.points[1].max_link_load == pytest.approx(1, abs=0.001)
    assert fast.points[1].accepted <= 0.505


def test_a_mix_offers_its_load_in_flits_and_has_each_sizes_latency():
    options = {"packet_mix": "18: 25%, 2: 0.75", "pattern": "bit-complement"}
    result = hoplab.simulate("hypercube:3", [0.001, 0.3], **options)
    idle, loaded = result.points
    assert (result.hardware.packet_mix, result.hardware.packet_flits) == ("2:75%,18:25%", 18)
    assert result.zero_load_latency == 14 + 5
    assert (idle.percentiles.median, idle.percentiles.p90) == (14 + 1, 14 + 17)
    assert loaded.accepted == pytest.approx(0.3, rel=0.03)
    assert loaded.accepted == pytest.approx(loaded.flit_hops / 24 / 21_250, rel=0.02)
    same = hoplab.simulate("hypercube:3", 0.3, **options | {"packet_mix": {2: 0.75, 18: 0.25}})
    assert same.points[0].latency == loaded.latency


@pytest.mark.parametrize("switching", ["wormhole", "store-and-forward"])
@pytest.mark.parametrize("load", [None, 0.2])
def test_each_pair_sends_exactly_the_pattern(switching, load):
    options = {"switching": switching, "link_loads": True}
    (point,) = hoplab.simulate("mesh:5", load, packets=3, each_pair=True, **options).points
    flits = 8 if switching == "wormhole" else 1
    assert point.packets == 3 * 20
    for each in point.link_loads:
        left = max(each.link)
        assert each.flits_per_cycle * point.cycles == pytest.approx(3 * flits * left * (5 - left))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"packet_mix": "2,16"}, "each with its share"),
        ({"packet_mix": "2:50%,2:50%"}, "each size once"),
        ({"packet_mix": "2:50%,0:50%"}, "a size of"),
        ({"packet_mix": "2:50%,8:20%"}, "add up to 70%"),
        ({"packet_mix": "2:1", "packet_flits": 2}, "does not go with"),
        ({"packet_mix": "2:1", "broadcast_share": 0.1}, "does not go with"),
        ({"speedup": 0.5}, "from 1 to 16"),
        ({"speedup": 2, "switching": "store-and-forward"}, "whole packets"),
        ({"each_pair": True}, "needs a count"),
        ({"each_pair": True, "packets": 100_000}, "makes 2,000,000 packets"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        hoplab.simulate("mesh:5", 0.1, **options)
