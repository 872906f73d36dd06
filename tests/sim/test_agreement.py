import pytest

import hoplab
from tests.sim.booksim_figures import CASES, HYPERX, ROUTING_CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case[:3])))
def test_latency_and_saturation_agree_with_booksim(case):
    result = hoplab.simulate(
        case.net,
        [*case.latency, 0.9 * case.saturation, 1.1 * case.saturation],
        pattern=case.pattern,
        vcs=case.vcs,
        self_traffic=True,
        cycles=1500 if case.net == "mesh:8x8x8" else 10_000,
    )
    *light, below, above = result.points
    assert {p.offered: p.latency for p in light} == pytest.approx(case.latency, rel=0.05)
    assert {point.status for point in (*light, below)} == {"stable"}
    assert below.latency < 3 * result.zero_load_latency < above.latency


@pytest.mark.parametrize("case", ROUTING_CASES, ids=lambda case: case.name)
def test_todays_networks_and_routings_agree_with_booksim(case):
    result = hoplab.simulate(case.net, list(case.latency), cycles=7500, warmup=2500, **case.options)
    (full,) = hoplab.simulate(case.net, 1, **case.overload_periods, **case.options).points
    early_exit = 0.35 if (case.net, case.routing) == (HYPERX, "valiant") else 0
    assert result.zero_load_latency == pytest.approx(case.zero_load + early_exit, abs=0.005)
    assert {point.status for point in result.points} == {"stable"}
    assert full.status == "saturated"
    latencies = [point.latency / case.latency[point.offered] - 1 for point in result.points]
    # Beyond saturation on the mesh, the accepted load depends on the seed; see the benchmark.
    assert case.agrees(
        latencies, 0 if case.net == "mesh:8x8" else full.accepted / case.overload - 1
    )


@pytest.mark.parametrize(
    ("net", "links"),
    [
        ("dumbbell:3", ["host:rate=100mbit", "bottleneck:rate=10mbit,delay=25ms"]),
        ("dumbbell:3", ["host:rate=10mbit", "bottleneck:rate=100mbit", "h0-s0:rate=4mbit"]),
        ("fat-tree:4,3", ["host:rate=10mbit", "tier1:rate=20mbit", "tier2:rate=4mbit"]),
    ],
)
def test_store_and_forward_saturates_at_the_predicted_throughput(net, links):
    options = {"switching": "store-and-forward", "saturation": True, "cycles": 5000}
    found = hoplab.simulate(net, [], links=links, **options).saturation
    bound = hoplab.check(net, links=links).throughput_bound
    assert 0.9 * bound < found.throughput <= bound
