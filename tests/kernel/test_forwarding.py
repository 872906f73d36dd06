"""Delivery, tags, failover and repair, on one lab."""

import pytest

import hoplab
from tests.lab.helpers import controller_stopped, eventually

LADDER = "mh:3,2"  # links 0-1, 2-3 and 4-5 are its rungs
FULL_MTU = 1500 - 28


@pytest.fixture(scope="module")
def ladder(datapath):
    with hoplab.Lab(LADDER, datapath=datapath) as lab:
        yield lab


@pytest.fixture
def lab(ladder):
    yield ladder
    ladder.repair()


def test_all_pairs_arrive_by_their_planned_paths(lab, datapath):
    report = lab.probe()
    assert report.datapath == datapath
    assert (report.pairs, report.delivered, report.paths_as_planned) == (30, 30, 30)
    assert report.duplicates == 0
    assert report.latency_us.min > 0
    if datapath == "kernel":
        assert "push_vlan" in lab.exec("s0", "ovs-dpctl dump-flows", check=True).stdout


def test_the_tag_changes_on_the_wire(lab):
    trace = lab.trace(0, 5)
    assert trace.as_planned
    assert list(trace.path) == list(hoplab.route(LADDER, 0, 5).path)
    assert len(set(trace.tags)) > 1


def test_ping_tcp_and_udp_pass_at_full_mtu(lab):
    assert lab.ping(0, 5, count=2, size=FULL_MTU).loss == 0
    assert lab.iperf(0, 5, seconds=1).mbit_per_s > 0
    assert lab.iperf(0, 5, seconds=1, udp_mbit=0.5).loss < 1


def test_a_detour_carries_full_frames_while_the_controller_is_stopped(lab):
    lab.ping(0, 5, count=1)
    with controller_stopped(lab):
        lab.exec("s1", "ip link set s1-eth3 down", check=True)  # towards 3: turn back to 0
        trace = eventually(lambda: (seen := lab.trace(0, 5)).delivered and seen)
        assert trace.path == (0, 1, 0, 2, 3, 5)
        assert trace.detoured == (False, False, True, True, False, False)
        assert lab.ping(0, 5, count=2, size=FULL_MTU).loss == 0
        assert lab.iperf(0, 5, seconds=1).mbit_per_s > 0
    eventually(lambda: lab.status().faults.links == {(1, 3)})
    assert not any(lab.trace(0, 5).detoured)


def test_a_dead_switch_is_avoided_until_it_is_repaired(lab):
    before = lab.trace(0, 5).path
    lab.fail("node", 3)
    report = lab.probe()
    assert (report.pairs, report.passed) == (20, True)
    lab.repair("node", 3)
    report = lab.probe()
    assert (report.pairs, report.passed) == (30, True)
    assert lab.trace(0, 5).path == before


def test_a_killed_daemon_is_avoided_though_its_datapath_lives_on(lab, datapath):
    if datapath == "bpf":
        pytest.skip("eBPF switches have no daemon of their own")
    lab.probe()
    lab.exec("s3", ["sh", "-c", 'kill -KILL "$(cat "$OVS_RUNDIR/ovs-vswitchd.pid")"'], check=True)
    eventually(lambda: lab.status().faults.nodes == {3})
    report = lab.probe()
    assert (report.pairs, report.passed) == (20, True)
    assert lab.ping(0, 3, count=1).loss == 1
    lab.repair("node", 3)
    report = lab.probe()
    assert (report.pairs, report.passed) == (30, True)


def test_a_probe_straight_after_a_change_takes_the_new_path(lab):
    for _ in range(3):
        lab.probe()
        lab.fail("link", 1, 3)
        assert lab.probe().passed
        lab.repair("link", 1, 3)
        assert lab.probe().passed


def test_counters_include_what_the_kernel_forwarded(lab):
    def packets():
        return sum(rule.packets or 0 for rule in lab.rules(switches=[0]).switches[0].rules)

    before = packets()
    lab.ping(0, 5, count=10, interval=0.05)
    assert packets() >= before + 20


def test_a_broadcast_follows_its_pinned_paths(lab, datapath):
    result = hoplab.broadcast(LADDER, on="emu", lab=lab)
    assert (result.datapath, result.reached, result.duplicates) == (datapath, 5, 0)
