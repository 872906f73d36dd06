"""Captures, read back by Scapy and by tcpdump."""

import json
import os
import signal
import subprocess

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.l2 import Dot1Q
from scapy.utils import rdpcap

import hoplab
from hoplab import Probe
from tests.lab.helpers import HOPLAB

pytestmark = pytest.mark.lab

# The paper's example: the tag starts as S, and says H after a cube link and M after a mesh link.
WAY = [("s0>s1", "H"), ("s1>s9", "M"), ("s9>s11", "H"), ("s11>s19", "M"), ("s19>s23", "H")]
TAGS = {1: "S", 2: "H", 3: "M"}


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab("mh:3,8") as lab:
        yield lab


def way_of(frames):
    return list(dict.fromkeys((frame.sniffed_on, TAGS[frame[Dot1Q].vlan]) for frame in frames))


def test_probes_ping_tcp_and_udp_take_the_same_way_and_tags(lab, tmp_path):
    with lab.capture(tmp_path / "all.pcapng") as capture:
        lab.trace(0, 23)
        lab.ping(0, 23, count=1, size=1472)
        lab.traffic(pairs=["0-23"], packets=1, tcp=True)
        lab.exec("h0", ["bash", "-c", "head -c 1472 /dev/zero > /dev/udp/10.1.0.23/9"], check=True)
        lab.trace(0, 23)
    frames = rdpcap(str(tmp_path / "all.pcapng"))
    assert len(frames) == capture.stop().frames == sum(capture.stop().ways.values())
    assert [frame.time for frame in frames] == sorted(frame.time for frame in frames)
    outward = [frame for frame in frames if frame[IP].dst == "10.1.0.23"]
    probes = [frame for frame in outward if Probe in frame]
    assert way_of(probes) == WAY
    assert {(frame[Probe].source, frame[Probe].destination) for frame in probes} == {(0, 23)}
    for protocol in ICMP, TCP, UDP:
        full = [frame for frame in outward if protocol in frame and frame[IP].len == 1500]
        assert way_of(full) == WAY and {len(frame) for frame in full} == {1518}


def test_tcp_traffic_sends_single_segments_though_hosts_usually_bundle_them(lab, tmp_path):
    with lab.capture(tmp_path / "tcp.pcap", links=["0-1"]):
        report = lab.traffic(pairs=["0-1"], packets=30, tcp=True)
    assert report.delivered >= 30 and report.loads_as_predicted
    assert max(map(len, rdpcap(str(tmp_path / "tcp.pcap")))) == 1518


@pytest.mark.parametrize("name", ["some.pcap", "some.pcapng"])
def test_chosen_links_until_a_count_for_tcpdump(lab, tmp_path, name):
    capture = lab.capture(tmp_path / name, links=["9-1"], hosts=["h23"], count=3)
    lab.ping(0, 23, count=3, interval=0.05)
    assert capture.wait().ways == {"s1>s9": 1, "s23>h23": 1, "h23>s23": 1}
    with (tmp_path / name).open("rb") as file:
        read = subprocess.run(["tcpdump", "-enr", "-"], stdin=file, capture_output=True, text=True)
    on_link, at_host, reply = read.stdout.splitlines()
    assert "vlan 3" in on_link and "10.1.0.0 > 10.1.0.23: ICMP echo request" in on_link
    assert "vlan" not in at_host and "echo reply" in reply


def test_a_time_limit(lab, cli, tmp_path):
    outcome = cli("capture", lab.name, "-o", tmp_path / "idle.pcap", "--seconds", 0.1, "--json")
    assert (outcome.code, outcome.json["frames"], outcome.json["seconds"]) == (0, 0, 0.1)
    assert len(rdpcap(str(tmp_path / "idle.pcap"))) == 0


def test_ctrl_c_keeps_the_frames_for_the_caller_of_sudo(lab, tmp_path):
    path = tmp_path / "kept.pcap"
    with subprocess.Popen(
        [*HOPLAB, "capture", lab.name, "-o", path, "--seconds", "200", "--json"],
        env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "1234"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"capturing" in process.stderr.readline()
        lab.trace(0, 23)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 0 and report["frames"] == len(rdpcap(str(path))) == 5
    assert path.stat().st_uid == (os.geteuid() or 1234)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount the small disk")
def test_a_full_disk_keeps_the_frames_so_far(lab, tmp_path):
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=16k none disk; "$@"; code=$?; cp disk/* .; exit $code'
    capture = *HOPLAB, "capture", lab.name, "-o", "disk/a.pcap", "--seconds", "60"
    with subprocess.Popen(
        ["unshare", "-m", "sh", "-c", script, "sh", *capture],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert "capturing" in process.stderr.readline()
        while process.poll() is None:
            lab.ping(0, 23, count=2, interval=0.05)
        message = process.stderr.read()
    frames = len(rdpcap(str(tmp_path / "a.pcap")))
    assert message == f"hoplab: disk/a.pcap ends after {frames} frames: No space left on device\n"
    assert process.returncode == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("--link 0-3", "no link 0-3"), ("--host 99", "no node"), ("--count 0", "whole number")],
)
def test_a_refusal_keeps_the_old_file(lab, cli, tmp_path, arguments, cause):
    (tmp_path / "old.pcap").write_text("old")
    outcome = cli("capture", lab.name, "-o", tmp_path / "old.pcap", *arguments.split())
    assert outcome.code == 2 and cause in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
