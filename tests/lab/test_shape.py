"""Links that are changed while the lab runs. A delay is asserted only as a lower bound."""

import json

import pytest

import hoplab
from hoplab.emu.links.settings import LinkSettings
from tests.lab.helpers import hoplab_process

pytestmark = pytest.mark.lab

FLOOD = {"pairs": ["0-1"], "host_rate": "400pps", "seconds": 1, "steady": True}
ONE_MBIT = 1e6 / 8 / 1518  # frames a second


@pytest.fixture(scope="module")
def running():
    with hoplab.Lab("ring:4") as lab:
        yield lab


@pytest.fixture
def lab(running):
    yield running
    running.repair()
    plain = {"rate": "none", "delay": 0, "loss": 0}
    assert running.shape(**plain, links={"host": plain}).shaping is None


def test_an_unshaped_link_gets_a_delay_and_loses_it_again(lab):
    with lab.capture("/dev/null", links=["0-1"]) as capture:
        status = lab.shape((0, 1), delay="200ms")
        assert lab.ping(0, 1, count=2).rtt_min_ms >= 400
    assert capture.stop().frames == 4
    assert [(own.a, own.b, own.settings) for own in status.shaping.links] == [
        (0, 1, LinkSettings(delay_ms=200))
    ]
    assert status.topology.link(0, 1).delay == 0.2
    assert lab.ping(2, 3, count=2).rtt_min_ms < 200
    report = lab.probe()
    assert report.passed and not report.duplicates
    lab.shape("s0-s1", delay=0)
    assert lab.ping(0, 1, count=2).rtt_min_ms < 200


def test_a_rate_and_a_queue_limit_traffic_and_a_later_change_keeps_them(lab):
    lab.shape("0-1", rate="1mbit", queue=10)
    lab.shape("0-1", delay="5ms")
    report = lab.traffic(**FLOOD)
    assert report.shaping.links[0].settings == LinkSettings(1, 5, 0, 10)
    assert report.delivered == pytest.approx(ONE_MBIT + 10, rel=0.2)
    assert report.drops.queues > 250
    lab.shape("0-1", rate="2mbit")
    assert lab.traffic(**FLOOD).delivered == pytest.approx(2 * ONE_MBIT + 10, rel=0.2)


def test_a_hosts_link_gets_a_loss_and_tcp_still_works(lab):
    lab.shape("h0", loss="50%")
    report = lab.traffic(**FLOOD)
    assert 150 < report.drops.links == report.sent - report.delivered < 250
    lab.shape("h0", loss=0, delay="1ms", rate="5mbit")
    assert 0 < lab.iperf(0, 2, seconds=1).mbit_per_s < 5


def test_settings_outlast_faults_and_are_taken_during_them(lab):
    with pytest.warns(hoplab.HoplabWarning, match="silent"):
        lab.fail("link", 0, 1, silent=True)
    lab.shape("0-1", rate="1mbit", delay="50ms", queue=10)
    assert not lab.trace(0, 1).delivered
    lab.repair()
    lab.fail("node", 0)
    lab.shape("0-3", delay="30ms")
    lab.repair()
    assert lab.ping(0, 1, count=1).rtt_ms >= 100
    assert lab.ping(0, 3, count=1).rtt_ms >= 60
    assert lab.traffic(**FLOOD).delivered < 1.2 * (ONE_MBIT + 10)


def test_a_link_keeps_its_default_queue_when_others_get_a_rate(lab):
    first = lab.shape("0-1", rate="1mbit").shaping.links[0].settings.queue
    shaping = lab.shape(rate="3mbit").shaping
    assert shaping.common == LinkSettings(3, queue=44)
    assert [own.settings for own in shaping.links] == [LinkSettings(3, queue=first)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("0 1", "nothing to change: give --rate, --delay, --loss or --queue"),
        ("0 2 --rate 1mbit", "link"),
        ("2 3 --queue 5", "a queue forms only behind a rate"),
        ("--delay 11s", "too long"),
    ],
)
def test_a_wrong_change_is_refused_and_changes_nothing(lab, arguments, cause):
    done = hoplab_process("shape", lab.name, *arguments.split())
    assert done.returncode == 2 and cause in done.stderr
    assert lab.status().shaping is None


def test_a_link_that_had_a_delay_from_the_start_follows_with_the_slowdown():
    with hoplab.Lab("ring:3", links={"0-1": {"delay": "1ms"}}, slowdown=10) as lab:
        done = hoplab_process("shape", lab.name, "--delay", "10ms", "--json", check=True)
        assert json.loads(done.stdout)["shaping"]["common"]["delay_ms"] == 100
        assert all(lab.ping(0, other, count=1).rtt_ms >= 200 for other in (1, 2))
