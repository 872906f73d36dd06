"""TCP experiments and iperf3's quirks, in real labs, against what theory says of them."""

import json
import os
import runpy
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scapy.utils import rdpcap

import hoplab
from hoplab import Probe
from hoplab.emu.congestion import jain_index
from hoplab.emu.probes.format import PROBE_PORTS
from tests.checkout import CHECKOUT
from tests.lab.helpers import eventually, hoplab_process

pytestmark = pytest.mark.lab

EXAMPLES = BUFFERBLOAT, FAIRNESS = [
    CHECKOUT / "examples" / "tcp" / name for name in ("bufferbloat.py", "fairness.py")
]
PAYLOAD = 1448 / 1518  # of a full frame


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab("dumbbell:2", rate="4mbit", delay="10ms", queue=20) as running:
        yield running


def rows_of(example, seconds, capsys):
    """The numbers in each row of the table that an example prints."""
    runpy.run_path(example)["main"](seconds)
    lines = capsys.readouterr().out.replace("ms", "").splitlines()[1:]
    return [[float(word) for word in line.split()] for line in lines]


def test_jains_index():
    assert [jain_index(rates) for rates in ([2, 2, 2], [5, 0, 0, 0], [1, 3])] == [1, 0.25, 0.8]
    assert jain_index([0, 0]) is None


def test_bufferbloat_adds_the_time_of_a_full_queue(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    short, long = rows_of(BUFFERBLOAT, 4, capsys)
    assert (short[0], short[3], long[0], long[3]) == (20, 182, 100, 830)
    for _, mbit_per_s, longest, theory in short, long:
        assert longest == pytest.approx(theory, rel=0.15)
        assert mbit_per_s == pytest.approx(1.5 * PAYLOAD, rel=0.2)
    assert len([*tmp_path.glob("bufferbloat-*.png")]) == 2


def test_equal_flows_share_equally_and_a_far_one_gets_less(capsys):
    (_, *equal, fair), (_, far, *near, unfair) = rows_of(FAIRNESS, 4, capsys)
    assert sum(equal) == pytest.approx(5 * PAYLOAD, rel=0.1)
    assert fair == pytest.approx(jain_index(equal), abs=0.01)
    assert unfair < 0.85 < fair
    assert far < min(near) / 2


def test_parallel_flows_have_timelines_and_a_plot(lab, tmp_path):
    plot = tmp_path / "flows.svg"
    arguments = "h0", "h2", "--flows", 3, "--congestion", "reno", "-t", 2, "-o", plot, "--json"
    result = json.loads(hoplab_process("iperf", lab.name, *arguments, check=True).stdout)
    assert (result["congestion"], len(result["flows"])) == ("reno", 3)
    assert result["mbit_per_s"] == pytest.approx(4 * PAYLOAD, rel=0.15)
    assert result["retransmits"] == sum(flow["retransmits"] for flow in result["flows"]) > 0
    # Little's law: the windows together hold what the link carries in a round trip.
    late = [sample for flow in result["flows"] for sample in flow["timeline"][8:19]]
    rates = [sample["cwnd"] * 1448 * 8e-3 / sample["rtt_ms"] for sample in late]
    assert 3 * sum(rates) / len(rates) == pytest.approx(4 * PAYLOAD, rel=0.25)
    assert all(sample["rtt_ms"] >= 20 for sample in late)
    assert all(text in plot.read_text() for text in ("3 reno flows", "flow 3", "round trip (ms)"))


def test_results_name_the_congestion_control_that_the_flows_use(lab):
    own = lab.exec("h0", "cat /proc/sys/net/ipv4/tcp_congestion_control").stdout.strip()
    assert lab.iperf(0, 2, seconds=1).congestion == own
    other = "cubic" if own == "reno" else "reno"
    watch = [
        "timeout",
        "60",
        "sh",
        "-c",
        f"until ss -tin | grep -q ' {other} '; do sleep 0.1; done",
    ]
    with subprocess.Popen(lab.command("h0", watch)) as seen:
        report = lab.traffic(pairs=["0-2"], tcp=True, congestion=other, seconds=1)
    assert (seen.returncode, report.congestion, report.fairness) == (0, other, 1)
    assert report.tcp_flows[0].mbit_per_s == pytest.approx(report.mbit_per_s, rel=0.05)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda lab: lab.iperf(0, 2, congestion="cubic,reno"), "one congestion control"),
        (lambda lab: lab.iperf(0, 2, congestion="nonesuch"), "choose from .*reno"),
        (lambda lab: lab.iperf(0, 2, udp_mbit=1, flows=2), "is for TCP"),
        (lambda lab: lab.traffic(congestion="reno"), "add tcp=True"),
    ],
)
def test_wrong_options_are_refused(lab, call, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        call(lab)


def test_a_failure_of_iperf3_is_reported_with_its_cause(lab):
    lab.exec("h1", "ip route add prohibit " + lab.status().hosts[3].ip, check=True)
    with pytest.raises(hoplab.NetworkError, match="from host h1 to h3 failed: unable to"):
        lab.iperf(1, 3)
    lab.exec("h1", "ip route flush type prohibit", check=True)


def test_udp_gives_what_arrived_even_if_its_handshake_is_lost(lab):
    """A filter takes the host's UDP away until it has taken a datagram."""

    def tc(line):
        return lab.exec("h0", f"tc {line}", check=True).stdout

    udp = "protocol ip u32 match ip protocol 17 0xff action mirred egress redirect dev lo"
    tc("qdisc add dev h0-eth0 clsact")
    tc(f"filter add dev h0-eth0 egress {udp}")
    with ThreadPoolExecutor() as pool:
        test = pool.submit(lab.iperf, 0, 2, seconds=1, udp_mbit=12)
        eventually(lambda: " 0 pkt" not in tc("-s filter show dev h0-eth0 egress"))
        tc("qdisc del dev h0-eth0 clsact")
        result = test.result()
    assert result.mbit_per_s == pytest.approx(4 * PAYLOAD, rel=0.2)
    assert result.loss == pytest.approx(2 / 3, abs=0.1)


@pytest.mark.skipif(not shutil.which("tshark") and "CI" not in os.environ, reason="needs tshark")
def test_wireshark_reads_probes_as_scapy_does(lab, tmp_path):
    with lab.capture(tmp_path / "probes.pcap") as capture:
        lab.traffic(pairs=["1-2", "3-0"], host_rate="50pps", seconds=0.2, steady=True)
    report = capture.stop()
    names = "source", "destination", "tag", "sequence", "sent_ns"
    command = ["tshark", "-X", f"lua_script:{report.dissector}", "-r", report.path, "-T", "fields"]
    command += [f"-ehoplab.{name}" for name in (*names, "age_us")]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    frames = rdpcap(report.path)
    assert len(lines) == len(frames) > 10
    for line, frame in zip(lines, frames, strict=True):
        *fields, age_us = map(int, line.split())
        assert fields == [getattr(frame[Probe], name) for name in names]
        assert age_us == pytest.approx(float(frame.time * 10**6 - fields[-1] // 1000), abs=2)
    assert f"= {PROBE_PORTS[0]}, {PROBE_PORTS[-1]}" in Path(report.dissector).read_text()
