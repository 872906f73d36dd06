"""One real lab of mh:3,8, used in every way."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import hoplab
from tests.lab.helpers import hoplab_process

pytestmark = pytest.mark.lab

PAPER_PATH = (0, 1, 9, 11, 19, 23)


@pytest.fixture(scope="module")
def lab(back_end):
    with hoplab.Lab("mh:3,8", name="standing") as lab:
        yield lab


def routed_packets(lab, destination):
    """Per switch, the packets that its rules for `destination` have carried on or delivered."""
    return {
        switch.id: sum(
            rule.packets
            for rule in switch.rules
            if rule.kind in ("route", "deliver") and destination in rule.destinations
        )
        for switch in lab.rules().switches
    }


def link_packets(lab):
    """The packets that switches have received from other switches."""
    return sum(
        rule.packets
        for switch in lab.rules().switches
        for rule in switch.rules
        if rule.match == "tagged, from a link"
    )


@pytest.mark.both
def test_all_pairs_are_delivered_on_observed_shortest_paths(lab, back_end):
    report = lab.probe()
    assert (report.pairs, report.delivered, report.paths_as_planned) == (552, 552, 552)
    assert sum(row.hops * row.pairs for row in report.by_hops) == 1376  # the sum of distances
    assert 0 < report.latency_us.min <= report.latency_us.median <= report.latency_us.p99
    assert report.hop_cost_us > 0
    assert report.resources.memory_mb > 50
    assert (report.datapath == "bpf") == (back_end == "bpf") == (report.resources.processes < 24)


@pytest.mark.both
def test_the_tag_changes_on_the_wire_as_in_the_paper(lab, cli):
    trace = cli("trace", lab.name, "1,000", "3,111", "--json").json
    assert tuple(trace["path"]) == PAPER_PATH
    assert trace["tags"] == [0, 1, 2, 1, 2, 1]
    assert "".join(trace["tag_names"]) == "SHMHMH"


def test_a_path_is_observed_and_not_copied_from_the_plan(lab):
    """A user's rule sends one packet out of switch 0 by node 2, not node 1."""
    match = "table=2,priority=999,ip,dl_vlan=1,nw_dst=10.1.0.3"
    ofctl = ["ovs-ofctl", "-O", "OpenFlow13"]
    rule = f"{match},actions=output:3"
    lab.exec("s0", [*ofctl, "add-flow", "s0", rule], check=True)
    try:
        trace, report = lab.trace(0, 3), lab.probe()
        kinds = [rule.kind for rule in lab.rules(switches=[0]).switches[0].rules]
    finally:
        lab.exec("s0", [*ofctl, "--strict", "del-flows", "s0", match], check=True)
    assert (trace.path, trace.delivered, trace.as_planned) == ((0, 2, 3), True, False)
    assert (report.delivered, report.paths_as_planned, report.passed) == (552, 551, False)
    assert kinds.count("foreign") == 1


@pytest.mark.both
def test_full_size_pings_take_the_routed_path_by_the_counters(lab):
    before = routed_packets(lab, 23)
    done = lab.exec("h0", "ping -q -c 40 -i 0.005 -M do -s 1472 10.1.0.23")
    after = routed_packets(lab, 23)
    assert "40 received" in done.stdout
    assert all(after[node] - before[node] >= 40 for node in PAPER_PATH)
    way_back = hoplab.route("mh:3,8", 23, 0).path  # the replies may share a masked rule
    assert {node for node in after if after[node] != before[node]} <= {*PAPER_PATH, *way_back}


def test_latency_agrees_with_ping(lab):
    """Minima, which other load on the machine cannot move far, and a generous factor."""
    there = min(lab.trace(0, 23).latency_us for _ in range(10))
    back = min(lab.trace(23, 0).latency_us for _ in range(10))
    round_trip = 1000 * lab.ping(0, 23, count=20, interval=0.02).rtt_min_ms
    assert 1 / 3 < (there + back) / round_trip < 3


@pytest.mark.both
def test_ping_and_iperf_commands(lab, cli):
    ping = cli("ping", lab.name, "h0", "h23", "-c", 2, "-i", 0.01, "--json").json
    assert (ping["loss"], ping["received"]) == (0, 2)
    assert ping["rtt_ms"] > 0
    assert cli("iperf", lab.name, 0, 23, "-t", 1, "--json").json["mbit_per_s"] > 1
    assert lab.iperf(0, 23, seconds=1, udp_mbit=1).mbit_per_s > 0.1


@pytest.mark.both
def test_the_switches_hold_the_planned_rules(lab, cli):
    held = cli("rules", lab.name, "--json").json["switches"]
    planned = cli("rules", "mh:3,8", "--json").json["switches"]
    assert len(held) == 24
    for real, plan in zip(held, planned, strict=True):
        assert [rule["raw"] for rule in real["rules"]] == [rule["raw"] for rule in plan["rules"]]
    assert "tag H" in cli("rules", lab.name, "--switch", "1,001").out
    assert "n_packets=" in cli("rules", lab.name, "--switch", 1, "--raw").out


STORM = """
import socket
raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
raw.bind(("h0-eth0", 0))
me = bytes.fromhex("02000a010000")
ip = lambda *to: bytes([0x45, 0, 0, 46, 0, 0, 0, 0, 64, 17, 0, 0, 10, 1, 0, 0, *to]) + bytes(26)
for frame in [
    b"\\xff" * 6 + me + b"\\x08\\x06" + bytes(46),
    b"\\xff" * 6 + me + b"\\x08\\x00" + ip(10, 255, 255, 255),
    b"\\xff" * 6 + me + b"\\x08\\x00" + ip(10, 1, 0, 24),
    b"\\x33\\x33\\0\\0\\0\\1" + me + b"\\x86\\xdd\\x60" + bytes(45),
    b"\\xff" * 6 + me + b"\\x81\\x00\\x00\\x02\\x08\\x00" + ip(10, 1, 0, 5),
]:
    raw.send(frame)
"""


@pytest.mark.both
def test_broadcast_arp_and_multicast_frames_go_nowhere(lab):
    def dropped():
        (switch,) = lab.rules(switches=[0]).switches
        return sum(rule.packets for rule in switch.rules if rule.action == "drop")

    links, drops = link_packets(lab), dropped()
    lab.exec("h0", [sys.executable, "-c", STORM], check=True)
    assert (link_packets(lab), dropped()) == (links, drops + 5)


def test_exec_refuses_an_empty_or_unfinished_command(lab, cli):
    outcome = cli("exec", lab.name, "h0", "--", "")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1) and "no command" in outcome.err
    with pytest.raises(hoplab.InputError, match="No closing quotation"):
        lab.exec("h0", "echo 'a")


def test_exec_passes_streams_folder_and_exit_code(lab, tmp_path):
    script = "cat; hostname; pwd; ls /sys/class/net; echo oops >&2; exit 7"
    done = hoplab_process(
        "exec", lab.name, "h3", "--", "sh", "-c", script, input="in\n", cwd=tmp_path
    )
    assert (done.returncode, done.stderr) == (7, "oops\n")
    assert done.stdout.split() == ["in", "h3", str(tmp_path), "h3-eth0", "lo"]
    assert "(s3-eth1)" in lab.exec("s3", "ovs-ofctl show s3").stdout
    assert lab.exec("h3", "no-such-program").returncode == 127


def test_a_running_program_gets_signals(lab):
    script = "trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen(lab.command("h1", ["sh", "-c", script]), stdout=subprocess.PIPE) as p:
        assert p.stdout.readline() == b"ready\n"
        p.send_signal(signal.SIGTERM)
    assert p.returncode == 5


def test_the_shell_is_mininets_with_our_commands(lab):
    script = "h0 ping -c 1 h5\nnet\npingpair\ntrace 0 23 --json\ns1 ovs-ofctl show s1\n"
    done = hoplab_process("shell", lab.name, input=script)
    assert (done.returncode, done.stderr) == (0, "")
    assert "64 bytes from 10.1.0.5" in done.stdout
    assert "s0-eth2:s1-eth2" in done.stdout
    assert "0% dropped (2/2 received)" in done.stdout
    (trace,) = (json.loads(line) for line in done.stdout.splitlines() if line.startswith("{"))
    assert tuple(trace["path"]) == PAPER_PATH


def test_commands_may_overlap(lab):
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda seed: lab.probe(pairs=100, seed=seed), range(3)))
    assert [(r.delivered, r.paths_as_planned, r.duplicates) for r in reports] == [(100, 100, 0)] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ping standing 0 24", "no node '24'"),
        ("ping standing 0 1 -c 0", "--count is 0"),
        ("trace standing 3 3", "two different hosts"),
        ("exec standing x3 -- true", "as in h0 or s0"),
        ("rules standing --switch 99", "no node '99'"),
        ("fail standing link 0 23", "no link 0-23"),
        ("fail standing lnk 0 1", "did you mean 'link'"),
        ("fail standing node 3 --silent", "only a link"),
        ("up ring:3 --name standing", "hoplab down standing"),
    ],
)
def test_bad_input_leaves_the_lab_as_it_was(lab, cli, arguments, cause):
    outcome = cli(*arguments.split())
    assert outcome.code == 2
    assert cause in outcome.err
    assert not lab.status().faults
