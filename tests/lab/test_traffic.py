"""Load and fault scripts in real labs. Counts are exact; nothing here needs a free CPU."""

import subprocess

import pytest

import hoplab
from tests.lab.helpers import assert_measured, controller_stopped, eventually, paused

pytestmark = pytest.mark.lab

LIGHT = {"host_rate": "40pps", "seconds": 0.2}
STREAM = {"host_rate": "200pps", "steady": True, "size": 200}


@pytest.fixture(scope="module")
def standing(back_end):
    with hoplab.Lab("torus:4x4", rate="2mbit") as lab:
        yield lab


@pytest.fixture
def lab(standing):
    yield standing
    standing.repair()


def carried(report):
    return {(link.a, link.b): link.packets for link in report.links if link.packets}


def test_all_to_all_on_levi_loads_the_nodes_as_predicted(cli):
    with hoplab.Lab("levi", routing="balanced", rate="1mbit") as lab:
        outcome = cli("traffic", lab.name, "--pattern", "all-to-all", "--packets", 2, "--json")
    report = outcome.json
    assert outcome.code == 0 and report["sent"] == report["delivered"] == 2 * 30 * 29
    assert {(n["packets"], n["predicted"], n["expected"]) for n in report["nodes"]} == {(108,) * 3}
    assert report["loads_as_predicted"]
    assert report["completion_s"] > 0.9 * report["completion_bound_s"] > 0
    assert report.keys() >= {"latency_us", "mbit_per_s", "valid"}


@pytest.mark.parametrize("pattern", ["uniform", "transpose", "tornado", "hotspot:5,0.3"])
def test_every_packet_is_counted_where_the_table_sends_it(lab, pattern):
    report = lab.traffic(pattern, **LIGHT)
    assert report.sent == report.delivered > 0 and report.duplicates == 0
    assert report.loads_as_predicted
    assert sum(row.delivered for row in report.timeline) == report.delivered
    assert 0 < report.latency_us.min <= report.latency_us.median <= report.latency_us.max


def test_a_users_matrix_and_a_seed(lab, tmp_path):
    (tmp_path / "flows.csv").write_text("source;destination;weight\n0;2;3\n0;4;1\n")
    report = assert_measured(
        lambda: lab.traffic(tmp_path / "flows.csv", load=0.3, seconds=0.4, steady=True, size=482),
        lambda report: report.offered == pytest.approx(0.3),
    )
    assert carried(report)[0, 4] == 15 and report.sent == 60
    assert sum(node.packets for node in report.nodes) == 45
    first, again, other = (carried(lab.traffic(seed=seed, **LIGHT)) for seed in (1, 1, 2))
    assert first == again != other


def test_other_traffic_is_not_counted(lab):
    with subprocess.Popen(lab.command("h0", "ping -q -i 0.01 -c 100 10.1.0.2")):
        report = lab.traffic(pairs=["0-2"], **LIGHT)
    assert set(carried(report).values()) == {8}


def test_tcp_flows(lab):
    exchange = lab.traffic("bit-complement", tcp=True, packets=3)
    assert exchange.completion_s and exchange.delivered >= 16 * 3
    assert exchange.loads_as_predicted
    greedy = lab.traffic(pairs=["0-1"], tcp=True, seconds=0.6)
    assert 0 < greedy.mbit_per_s < 2.1 and set(carried(greedy)) == {(0, 1)}
    assert greedy.latency_us.median > 0
    paced = lab.traffic(pairs=["0-1"], tcp=True, host_rate="20pps", seconds=0.5, steady=True)
    assert 0 < paced.mbit_per_s <= 20 * 1448 * 8e-6 + 1e-3


def test_an_incast_that_overflows_a_queue_is_not_blamed_on_the_machine(lab):
    lab.shape("1-2", queue=3)
    report = lab.traffic(pairs=["0-2", "1-2", "4-2"], tcp=True, packets=12)
    lab.shape("1-2", queue=lab.status().shaping.common.queue)
    assert report.drops.queues and "was the limit" not in " ".join(report.reasons)


def test_overloading_the_machine_is_not_valid(lab):
    report = lab.traffic(host_rate="400kpps", size=64, seconds=0.2)
    assert not report.valid and "sender fell behind" in " ".join(report.reasons)
    assert sum(vars(report.drops).values()) == report.sent - report.delivered


@pytest.mark.ovs
def test_a_switch_that_falls_behind_is_told_from_a_full_queue(lab):
    with paused(lab, "s0", "ovs-vswitchd.pid"):
        report = lab.traffic(pairs=["0-1", "5-6"], host_rate="1500pps", seconds=0.3, steady=True)
    if report.datapath == "user":  # the kernel forwards without the daemon
        assert report.drops.machine > 0 and not report.valid
        assert "outside the configured queues" in " ".join(report.reasons)
    assert report.drops.queues > 0


def test_a_script_reports_loss_and_stretch_for_each_event(lab):
    script = ["0.2s fail link 0 1", "1.2s repair link 0-1", "1.9s fail host 1"]

    def run():
        lab.repair()
        return lab.traffic(pairs=["0-1"], script=script, seconds=2.4, **STREAM)

    report = assert_measured(run, lambda report: all(e.stretch for e in report.events[:2]))
    failed, mended, cut_off = report.events
    assert [event.command for event in report.events] == [line[5:] for line in script]
    assert failed.changed.links == {(0, 1)} and failed.at_s >= 0.2
    assert failed.max_stretch == failed.stretch == 3
    assert failed.lost < failed.affected and failed.outage_ms >= 0
    assert mended.stretch < 3
    assert cut_off.unreachable > 0 and cut_off.lost == 0
    assert report.timeline[-1].delivered == 0
    assert lab.status().faults.hosts == {1}


def test_an_undetected_fault_lasts_until_its_repair(lab, cli, tmp_path):
    (tmp_path / "faults.txt").write_text("0.2 fail link 0 1 --silent\n0.7 repair\n")
    arguments = f"--pair 0-1 --host-rate 200pps --size 200 --steady --script {tmp_path}/faults.txt"
    report = assert_measured(
        lambda: cli("traffic", lab.name, *arguments.split(), "--seconds", 1, "--json").json,
        lambda report: sum(event["outage_ms"] for event in report["events"]) > 300,
    )
    assert [event["reroute_ms"] for event in report["events"]] == [None, None]
    assert report["drops"]["faults"] == report["sent"] - report["delivered"] > 0


@pytest.mark.both
def test_failover_carries_tcp_at_full_mtu_without_the_controller(lab):
    with controller_stopped(lab):
        lab.exec("s0", "ip link set s0-eth2 down", check=True)
        eventually(lambda: lab.ping(0, 1, count=1, size=1472).received)
        report = lab.traffic(pairs=["0-1", "1-0"], tcp=True, packets=20)
        assert not lab.status().faults
        assert any(lab.trace(0, 1).detoured)
    assert report.completion_s and report.delivered >= 40
    assert len(carried(report)) == 6 and (0, 1) not in carried(report)
    eventually(lambda: lab.status().faults)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--pattern", "tornedo"], "did you mean 'tornado'"),
        (["--load", "0.1", "--packets", "3"], "give one"),
        (["--load", "nan"], "give a number"),
        (["--host-rate", "5"], "2mbit or 500pps"),
        (["--host-rate", "1gbit", "--seconds", "600"], "5,000,000 at most"),
        (["--size", "9000"], "from 46 to 1,500"),
        (["--pair", "3-3"], "two different hosts"),
        (["--tcp", "--pattern", "hotspot"], "cannot keep the proportions"),
        (["--event", "0.1 fail link 0 1", "--event", "1 fail link 0 5"], "no link 0-5"),
        (["--event", "3s fail node 1", "--seconds", "2"], "raise --seconds"),
        (["--script", "missing.txt"], "cannot read the fault script"),
    ],
)
def test_refusals_leave_the_lab_alone(standing, cli, arguments, cause):
    outcome = cli("traffic", standing.name, *arguments)
    assert outcome.code == 2 and cause in outcome.err
    assert not standing.status().faults
