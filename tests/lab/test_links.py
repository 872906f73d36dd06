"""Shaped links in a real lab. A busy machine only adds time, so times have lower bounds alone."""

import json

import numpy as np
import pytest
from scapy.layers.l2 import Dot1Q
from scapy.utils import rdpcap

import hoplab
from hoplab.common.errors import HoplabWarning
from tests.lab.helpers import assert_measured, controller_stopped, eventually

pytestmark = pytest.mark.lab

DELAY_MS = 4


@pytest.fixture(scope="module")
def standing():
    """A square 0-1-3-2 above a square 2-3-5-4, whose link 4-5 is lossy."""
    own = {"4-5": {"loss": "40%"}}
    with hoplab.Lab("mesh:3x2", rate="5mbit", delay=f"{DELAY_MS}ms", links=own) as lab:
        yield lab


@pytest.fixture
def lab(standing):
    yield standing
    standing.repair()


def queues(lab, switch):
    listed = json.loads(lab.exec(switch, "tc -j qdisc", check=True).stdout)
    return sorted((q["dev"], q["kind"], str(q["options"].get("rate"))) for q in listed)


def has_carrier(lab, switch, interface):
    return "LOWER_UP" in lab.exec(switch, f"ip link show {interface}", check=True).stdout


def test_probes_wait_for_the_delay_and_outlast_the_loss(lab):
    reports = [lab.probe(seed=seed) for seed in range(2)]
    for report in reports:
        assert report.passed and report.pairs == 30
        assert all(row.latency_us.min >= 1000 * DELAY_MS * row.hops for row in report.by_hops)
    assert sum(report.lost_attempts for report in reports) > 0
    assert lab.ping(0, 3, count=2, interval=0.05).rtt_min_ms >= 4 * DELAY_MS


def test_the_hop_cost_leaves_the_delay_out(lab):
    report = lab.probe()
    rows = np.array([(row.hops, row.latency_us.median, row.pairs) for row in report.by_hops])
    slope = np.polyfit(rows[:, 0], rows[:, 1], 1, w=np.sqrt(rows[:, 2]))[0]
    assert report.hop_cost_us == pytest.approx(slope - 1000 * DELAY_MS, abs=1)


def test_loss_is_as_configured_and_blamed_on_the_link(lab):
    def lossy(report):
        return next(link for link in report.links if (link.a, link.b) == (4, 5))

    report = assert_measured(
        lambda: lab.traffic(pairs=["4-5", "0-1"], host_rate="600pps", size=64, seconds=0.7),
        lambda report: 0.3 < report.drops.links / lossy(report).predicted < 0.5,
    )
    assert lossy(report).packets < 0.7 * lossy(report).predicted


def test_a_full_queue_holds_the_rate_and_drops_nothing_on_another_port(lab):
    flood = ["2-0"] * 30 + ["2-3"] * 30
    report = lab.traffic(pairs=[*flood, "2-4"], load=4, seconds=0.5)
    by_end = {link.b: link for link in report.links if link.a == 2}
    assert report.drops.queues > 0 and report.accepted < 0.6 * report.offered
    assert all(by_end[end].utilisation < 1.05 for end in (0, 3))
    assert by_end[4].packets >= by_end[4].predicted - report.drops.machine > 0


def test_the_far_switch_loses_its_carrier(lab):
    for state in "down", "up":
        lab.exec("s0", f"ip link set s0-eth2 {state}", check=True)
        eventually(lambda up=state == "up": has_carrier(lab, "s1", "s1-eth2") == up)
        eventually(lambda up=state == "up": bool(lab.status().faults.links) != up)
    assert lab.trace(0, 1).path == (0, 1)


@pytest.mark.parametrize("first", [0, 1])
def test_a_link_returns_only_when_both_ends_have(lab, first):
    early, late = (f"s{first}", f"s{first}-eth2"), (f"s{1 - first}", f"s{1 - first}-eth2")
    lab.fail("link", 0, 1)
    lab.exec(early[0], f"ip link set {early[1]} up", check=True)
    eventually(lambda: not has_carrier(lab, *early))
    lab.exec(late[0], f"ip link set {late[1]} up", check=True)
    eventually(lambda: not lab.status().faults)
    assert lab.trace(0, 1).path == (0, 1)


def test_both_tags_of_a_detour_cross_delayed_links_in_full_frames(lab, tmp_path):
    with controller_stopped(lab), lab.capture(tmp_path / "detour.pcap", links=["0-2"]):
        lab.exec("s0", "ip link set s0-eth2 down", check=True)
        eventually(lambda: lab.ping(0, 1, count=2, interval=0.05, size=1472).received == 2)
    frames = rdpcap(str(tmp_path / "detour.pcap"))
    assert (1522, 2) in {(len(frame), frame.layers().count(Dot1Q)) for frame in frames}
    eventually(lambda: lab.status().faults)


def test_repairs_restore_the_shaping(lab):
    before = queues(lab, "s0")
    assert ("s0-eth2", "tbf", "625000") in before
    with pytest.warns(HoplabWarning):
        lab.fail("link", 0, 1, silent=True)
    assert queues(lab, "s0") != before
    lab.repair()
    assert queues(lab, "s0") == before
    lab.fail("node", 0)
    lab.repair()
    assert queues(lab, "s0") == before
    assert lab.trace(0, 1).latency_us >= 1000 * DELAY_MS


def test_rules_return_to_the_plan_when_faults_overtake_the_drain(lab):
    def held():
        return [
            sorted((r.match, r.action) for r in switch.rules) for switch in lab.rules().switches
        ]

    before = held()
    script = ["0.05 fail link 0 1", "0.2 repair", "0.35 fail link 2 3", "0.5 repair"]
    lab.traffic(pairs=["0-1"], script=script, seconds=0.6)
    eventually(lambda: held() == before)
