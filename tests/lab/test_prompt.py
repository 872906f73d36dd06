"""Mininet's habits at the prompt: each works, or is refused with what to type instead."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from mininet.cli import CLI

import hoplab
from hoplab.emu.links.settings import LinkSettings
from tests.lab.helpers import HOPLAB

pytestmark = [pytest.mark.lab, pytest.mark.ovs]

FIXED, OWN_CONTROLLER = "put them in the topology's file", "a controller of your own"
# In order: a line, and a part of what it must print.
HABITS = [
    ("help", "shape"),
    ("nodes", "h1 h2 h3 s1 s2 s3"),
    ("net", "h1 h1-eth0:s1-eth1"),
    ("ports", "s2 lo:0 s2-eth1:1 s2-eth2:2 s2-eth3:3"),
    ("intfs", "h3: h3-eth0"),
    ("dump", "<Host h1: h1-eth0:10.0.0.1>"),
    ("pingall", "0% dropped (6/6 received)"),
    ("pingall soon", "the timeout is 'soon'"),
    ("pingpair", "0% dropped (2/2 received)"),
    ("pingallfull", "h3->h2: 1/1"),
    ("pingpairfull", "h1->h2: 1/1"),
    ("time noecho h1 echo $HOSTNAME", "h1\r\n*** Elapsed time"),
    ("dpctl dump-ports-desc", "(s3-eth2)"),
    ("sh ovs-ofctl dump-flows s2", "nw_dst=10.0.0.2"),
    ("sh for s in s1 s3; do ovs-ofctl show $s; done | grep -c dpid", "2\n"),
    ("sh sudo ovs-vsctl show", "Bridge s3"),
    ("sh ovs-vsctl list-ports s2", "s2-eth1\ns2-eth2\ns2-eth3"),
    ("sh ovs-vsctl list Bridge", "as `s1 ovs-vsctl list Bridge`"),
    ("sh ifconfig s2-eth3", "mtu 1508"),
    ("sh ip link", "s3-eth2"),
    ("s1 ovs-ofctl dump-flows s1", "nw_dst=10.0.0.1"),
    ("link s1 s2 down", ""),
    ("links", "s1-eth2<->s2-eth2 (DOWN DOWN)"),
    ("py s1.intf('s1-eth2').isUp()", "False"),
    ("py net.ping([h1, h2], timeout=0.5)", "100% dropped"),
    ("py net.configLinkStatus('s1', 's2', 'up')", ""),
    ("link s1 s3 down", "hoplab: "),
    ("link h3 s3 down", ""),
    ("py h3.intf().status()", "DOWN"),
    ("link h3 s3 up", ""),
    ("py s2.stop()", ""),
    ("py s1.connected(), s2.connected(), net.waitConnected()", "(True, False, False)"),
    ("switch s2 start", "node"),
    ("py net.pingAll()", "(6/6 received)\n0.0"),
    ("py h1.intf().config(bw=2, delay='50ms')", "both directions: 2 Mbit/s, 50 ms delay"),
    ("py net.pingFull([h1, h2])[0][2][2] >= 100", "True"),
    ("py h1.intf().config(bw=1, max_queue_size=9)", "1 Mbit/s, a queue of 9 packets"),
    ("py net.linksBetween(s2, s3)[0].intf2.config(delay=2000, loss=1)", "2 ms delay, 1% loss"),
    ("py s3.intf('s3-eth2').params", "{'delay': '2ms', 'loss': 1.0}"),
    ("py net.topo.port('s2', 's3')", "(3, 2)"),
    ("py h1.intf().config(bw=1, jitter='1ms')", "cannot set jitter"),
    ("py h1.intf().config(delay='soon')", "delay is 'soon'"),
    ("py h1.config(cpu=0.5)", "cannot set cpu"),
    ("iperf -t 1", "Mbit/s of TCP"),
    ("iperfudp 500K h1 h2 -t 1", "Mbit/s of UDP"),
    ("py 0 < float(net.iperf(seconds=1)[0].split()[0]) < 1.1", "True"),
    ("py [h.IP() for h in net.hosts if h != h1]", "['10.0.0.2', '10.0.0.3']"),
    ("py h1.cmd('echo $$').strip() == str(h1.pid)", "True"),
    ("px h2.cmdPrint('expr 20 + 22')", "42"),
    ("py h2.pexec('hostname')", "('h2\\n', '', 0)"),
    ("py h3.monitor()", "start one with sendCmd"),
    ("py h3.sendCmd('sleep 0.1; echo late')", ""),
    ("h3 true", "py h3.waitOutput()"),
    ("py h3.waitOutput()", "late"),
    ("py net.get('h9')", "unknown node 'h9'"),
    ("py net.addLink(s1, s3)", FIXED),
    ("py net.addHost('h9')", FIXED),
    ("py net.delLinkBetween(s1, s2)", FIXED),
    ("py net.links[0].delete()", FIXED),
    ("px from mininet.link import TCLink; TCLink(h1, h2)", FIXED),
    ("py h1.setIP('10.0.0.9')", OWN_CONTROLLER),
    ("py h1.setMAC('00:00:00:00:00:09')", OWN_CONTROLLER),
    ("py net.staticArp()", OWN_CONTROLLER),
    ("py net.stop()", "hoplab down"),
    ("py net.start()", "running already"),
    ("c0 ps", "`logs`"),
    ("xterm h1", "-- bash"),
    ("x h1 wireshark", "-- bash"),
    ("gterm h1", "xterm h1"),
    ("source missing.txt", "missing.txt"),
    ("source commands.txt", "from the file"),
    ("h1 getent hosts 10.0.0.3", "h3"),
    ("h1 ping -c1 $(echo h2)", "from h2 (10.0.0.2)"),
    (
        "h1 python3 -c 'import socket; print(socket.getfqdn(), socket.getfqdn(\"10.9.9.9\"))'",
        "h1 10.9",
    ),
    ("h1 grep -h -e ^hosts -e ^nameserver /etc/*.conf", "files dns\r\nnameserver 127.0.0.1"),
]
MACHINE_FILES = [Path("/etc", name) for name in ("hosts", "nsswitch.conf", "resolv.conf")]


def typed(lab, lines, **keywords):
    """What each line prints."""
    script = "".join(f"{line}\npy '<>' * 2\n" for line in lines)
    done = subprocess.run(
        [*HOPLAB, "shell", lab.name],
        input=script.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=200,
        **keywords,
    )
    return done.stdout.decode().split("<><>\n")[:-1]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """What each habit printed, with a `ping` that speaks German unless told not to."""
    folder = tmp_path_factory.mktemp("prompt")
    (folder / "commands.txt").write_text("# a comment\r\nh1 echo from the file\r\n")
    ping = folder / "ping"
    german = "sed 's/packets transmitted/Pakete gesendet/'"
    translate = f'if [ "$LC_ALL" = C ]; then cat; else {german}; fi'
    ping.write_text(f'#!/bin/sh\n{shutil.which("ping")} "$@" | {translate}\n')
    ping.chmod(0o755)
    env = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "DISPLAY": "", "LC_ALL": ""}
    before = [file.read_bytes() for file in MACHINE_FILES]
    with hoplab.Lab("linear:3") as lab:
        printed = typed(lab, [line for line, _ in HABITS], env=env, cwd=folder)
        assert [file.read_bytes() for file in MACHINE_FILES] == before
        yield lab, printed


def test_each_habit_works_or_is_refused(session):
    unexpected = {
        line: printed
        for (line, wanted), printed in zip(HABITS, session[1], strict=True)
        if (wanted not in printed if wanted else printed)
    }
    assert unexpected == {}


def test_every_command_of_mininets_is_tried():
    tried = {word for line, _ in HABITS for word in line.split()[:2]} | {"exit", "quit", "EOF"}
    assert {name[3:] for name in dir(CLI) if name.startswith("do_")} <= tried


def test_the_lab_knows_what_the_prompt_changed(session):
    status = session[0].status()
    assert not status.faults
    assert [own.settings for own in status.shaping.hosts] == [LinkSettings(1, queue=9)]
    assert [own.settings for own in status.shaping.links] == [LinkSettings(None, 2, 0.01)]


def test_ordinary_hosts_take_new_addresses():
    lines = "py h1.setIP('10.0.0.9')", "py h1.setMAC('00:00:00:00:00:09')", "h2 ping -c1 h1"
    with hoplab.Lab("single:2", controller="learning") as lab:
        *_, pinged, neighbours = typed(lab, [*lines, "h2 ip neighbour"])
    assert "bytes from 10.0.0.9" in pinged
    assert "00:00:00:00:00:09" in neighbours
