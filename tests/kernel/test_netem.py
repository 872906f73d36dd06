"""Delay, rate and loss by the kernel's queueing disciplines. A slow guest only adds time, so
every bound here is one that the links themselves enforce."""

import pytest

import hoplab
from tests.lab.helpers import assert_measured


@pytest.fixture(scope="module")
def lab(datapath):
    rate_only = {"2-3": {"delay": "0ms", "loss": "0%", "rate": "200kbit", "queue": 150}}
    links = {"delay": "20ms", "rate": "2mbit", "loss": "2%", "links": rate_only}
    with hoplab.Lab("path:4", datapath=datapath, **links) as lab:
        yield lab


def test_netem_delays_each_link(lab):
    assert lab.status().shaping.impaired_by == "netem"
    assert 40 <= lab.ping(0, 1, count=10).rtt_min_ms < 80
    assert 80 <= lab.ping(0, 2, count=10).rtt_min_ms < 160


def test_tcp_keeps_to_the_rate_and_leaves_the_link_working(lab):
    assert 0 < lab.iperf(0, 2, seconds=4).mbit_per_s <= 2
    assert lab.ping(0, 2, count=10).received > 0


def test_each_link_loses_its_share(lab):
    lost = lab.ping(0, 2, count=500, interval=0.01).loss
    assert lost == pytest.approx(1 - 0.98**4, abs=0.06)  # five standard deviations


def test_a_full_queue_overflows_and_does_not_block_the_sender(lab):
    """The queue is longer than a socket's buffer, which holds about 92 full frames."""
    report = lab.traffic(pairs=["2-3"], host_rate="200pps", size=1500, seconds=2, steady=True)
    assert report.sent == 400
    assert report.drops.queues > 0
    assert report.delivered > 150


def test_the_settings_outlast_a_dead_switch_and_a_silent_link(lab):
    lab.fail("node", 1)
    lab.repair()
    with pytest.warns(UserWarning, match="silent"):
        lab.fail("link", 0, 1, silent=True)
    assert lab.ping(0, 1, count=2).received == 0
    lab.repair()
    assert lab.ping(0, 2, count=10).rtt_min_ms >= 80


@pytest.fixture(scope="module")
def dumbbell():
    links = ["bottleneck:rate=2mbit,queue=1000", "h1:rate=200kbit,delay=30ms,queue=120"]
    with hoplab.Lab("dumbbell:2", links=links) as lab:
        yield lab


def test_netem_shapes_a_hosts_link_in_both_directions(dumbbell):
    assert dumbbell.status().shaping.impaired_by == "netem"
    assert dumbbell.ping(0, 1, count=5).rtt_min_ms >= 60
    for pair in "0-1", "1-0":
        report = dumbbell.traffic(pairs=[pair], host_rate="200pps", seconds=1, steady=True)
        assert report.drops.queues > 0 and 120 < report.delivered < report.sent


def test_a_queue_of_1000_fills_and_spares_other_ports(dumbbell):
    """It takes 6 s to drain, and 165 packets a second leave while 600 arrive."""
    assert dumbbell.probe().passed  # so that no packet waits for the daemon
    pairs = ["0-2"] * 59 + ["0-1"]
    report = assert_measured(
        lambda: dumbbell.traffic(pairs=pairs, host_rate="610pps", seconds=3, steady=True),
        lambda report: report.drops.queues > 0 and report.latency_us.max > 5.5e6,
    )
    spared = next(k for k in report.host_links if (k.host, k.direction) == (1, "down"))
    assert report.delivered > 1000 and spared.packets == spared.predicted > 0


def test_netem_takes_over_a_link_that_is_changed_while_the_lab_runs():
    with hoplab.Lab("path:2") as lab:
        for settings, least_ms in [
            ({"delay": "100ms"}, 200),
            ({"rate": "200kbit", "queue": 5}, 200),
            ({"delay": "300ms", "rate": "100kbit"}, 600),
        ]:
            assert lab.shape(**settings).shaping.impaired_by == "netem"
            assert lab.ping(0, 1, count=2).rtt_min_ms >= least_ms
        report = lab.traffic(pairs=["0-1"], host_rate="50pps", seconds=1, steady=True)
        assert report.drops.queues > 0
        assert lab.shape(rate="none", delay=0).shaping is None
        assert lab.ping(0, 1, count=3).rtt_min_ms < 200
