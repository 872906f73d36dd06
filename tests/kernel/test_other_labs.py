"""Shared daemons, select groups, and an ordinary user."""

import json

import pytest

import hoplab
from hoplab.emu.switches.ovs import sizing
from tests.lab.test_rootless import as_nobody


@pytest.fixture(scope="module")
def shared():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizing, "MAX_DAEMONS", 2)
        with hoplab.Lab("hypercube:3", routing="ecmp") as lab:
            yield lab


def test_switches_that_share_a_daemon_keep_their_own_paths(shared):
    assert shared.exec("s0", "ovs-vsctl list-br").stdout.split() == ["s0", "s1", "s2", "s3"]
    assert shared.probe().passed
    shared.fail("node", 1)
    report = shared.probe()
    assert (report.pairs, report.passed) == (42, True)
    shared.repair()
    report = shared.probe()
    assert (report.pairs, report.passed) == (56, True)


def test_select_groups_spread_flows_over_the_ports(shared):
    def sent():
        counters = [f"/sys/class/net/s0-eth{port}/statistics/tx_packets" for port in (2, 3, 4)]
        return map(int, shared.exec("s0", ["cat", *counters], check=True).stdout.split())

    before = sent()
    flows = "for port in {5000..5099}; do echo >/dev/udp/10.1.0.7/$port; done"
    shared.exec("h0", ["bash", "-c", flows], check=True)
    assert min(new - old for new, old in zip(sent(), before, strict=True)) >= 10
    assert shared.iperf(0, 7, seconds=1).mbit_per_s > 0


def test_an_ordinary_user_gets_the_kernel_datapath_without_a_tun_device():
    done = as_nobody("hoplab run path:2 --json", tun_mode="600")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["datapath"], report["paths_as_planned"]) == ("kernel", 2)
