"""Labs with several hosts a switch, and with a network's own names, addresses and ports."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mininet.topo import Topo

import hoplab
from tests.checkout import CHECKOUT
from tests.lab.helpers import eventually, hoplab_process
from tests.lab.stock_mininet import observe

pytestmark = pytest.mark.lab

FILE = Path(__file__).parent / "topologies" / "campus.py"
AS_MININET = {"campus": f"{FILE}:campus", "linear,2,2": "linear:2,2"}


@pytest.fixture(scope="module")
def campus():
    with hoplab.Lab(AS_MININET["campus"]) as lab:
        yield lab


@pytest.fixture(scope="module")
def stock(runtime_folder):
    folder = Path(runtime_folder, "stock")
    folder.mkdir()
    private = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        private.append("--map-root-user")
    command = [*private, sys.executable, "-m", "tests.lab.stock_mininet", folder, FILE, *AS_MININET]
    return json.loads(subprocess.check_output(command, cwd=CHECKOUT, timeout=200))


def prompt(lab, *lines):
    done = hoplab_process("shell", lab.name, input="\n".join(lines) + "\n", check=True)
    assert not done.stderr
    return done.stdout


@pytest.mark.parametrize("topo", AS_MININET)
def test_names_addresses_and_ports_are_stock_mininets(stock, campus, topo):
    with (
        hoplab.Lab.attach(campus.name) if topo == "campus" else hoplab.Lab(AS_MININET[topo]) as lab
    ):
        hosts = [host.name for host in lab.status().hosts]
        switches = [switch.name for switch in lab.rules().switches]
        seen = observe(hosts, switches, lambda name, command: lab.exec(name, command).stdout)
        links = re.findall(r"(\S+)<->(\S+)", prompt(lab, "links"))
        given = stock[topo]["given MACs"]  # Mininet draws the others at random
        assert any(given.values())
        seen["given MACs"] = {name: given[name] and mac for name, mac in seen["given MACs"].items()}
        assert seen | {"links": sorted(map(sorted, links))} == stock[topo]
        report = lab.probe()
        assert report.paths_as_planned == len(hosts) * (len(hosts) - 1)


def test_ordinary_programs_reach_every_subnet_and_the_usual_gateways_address(campus):
    for source, address in ("h1", "10.0.0.4"), ("far", "10.128.0.0"), ("h2", "192.168.1.1"):
        assert campus.exec(source, f"ping -c 1 -W 5 {address}").returncode == 0, address
    assert campus.iperf("web-1", "far", seconds=1).mbit_per_s > 1


def test_the_users_names_are_taken_and_shown(campus, cli, tmp_path):
    assert campus.exec("web-1", "hostname").stdout == "web-1\n"
    assert "(core-eth" in campus.exec("core", "ovs-ofctl show core").stdout
    assert re.search(r"web-1 +192.168.1.10 +00:00:00:00:aa:01 +s7", cli("status", campus.name).out)
    assert "deliver to web-1" in cli("rules", campus.name, "--switch", "s7").out
    assert "link s7-edge-2" in cli("fail", campus.name, "link", "edge-2", "s7").out
    assert re.search(r"s7 .*\n.* core .*\n.* edge-2 ", cli("trace", campus.name, "h1", "h2").out)
    with campus.capture(tmp_path / "web.pcap", links=["web-1-s7", "core-s7"]) as capture:
        campus.ping("web-1", "net", count=1)
    assert capture.stop().ways == dict.fromkeys(["web-1>s7", "s7>web-1", "s7>core", "core>s7"], 1)
    assert not campus.repair().faults


def test_a_host_fails_alone_or_with_its_switch(campus, cli):
    ids = {host.name: host.id for host in campus.status().hosts}
    assert campus.fail("link", "db", "s7").faults.hosts == {ids["db"]}
    assert len(campus.trace("h1", "web-1").path) == 1
    assert "host db is dead" in cli("trace", campus.name, "h1", "db").err
    assert campus.probe().paths_as_planned == 5 * 4
    campus.fail("node", "s7")
    assert campus.probe().paths_as_planned == 3 * 2
    assert campus.repair("node", "s7").faults.hosts == {ids["db"]}
    campus.repair("host", "db")
    assert campus.probe().paths_as_planned == 6 * 5


def test_the_prompt_knows_the_names_and_restores_a_hosts_routes(campus):
    prompt(campus, "link web-1 s7 down")
    eventually(lambda: campus.status().faults.hosts)
    prompt(campus, "link s7 web-1 up")
    eventually(lambda: not campus.status().faults)
    shown = prompt(campus, "web-1 ping -c 1 far", "net hostname", "net", "link h1 core down")
    assert "64 bytes from 172.16.0.9" in shown
    assert "net" in shown.splitlines()
    assert "web-1 web-1-eth0:s7-eth3" in shown
    assert "'h1' is a host" in shown


def test_a_file_that_calls_its_switches_s1_to_s4(tmp_path):
    (file := tmp_path / "ring.edges").write_text("s1 s2\ns2 s3\ns3 s4\ns4 s1\n")
    with hoplab.Lab(file) as lab:
        prompt(lab, "link s1 s2 down")
        at_prompt = eventually(lambda: lab.status().faults)
        lab.repair()
        assert lab.fail("link", "s1", "s2").faults == at_prompt
        assert at_prompt.links == {(0, 1)}
        assert "(s4-eth1)" in lab.exec("s4", "ovs-ofctl show s4").stdout


def test_names_that_no_interface_can_have():
    topo = Topo()
    first, second = (
        topo.addSwitch("distribution-switch", dpid="1"),
        topo.addSwitch("relay", dpid="2"),
    )
    topo.addLink(first, second, delay="1ms")
    for host, switch in ("the-database-server", first), ("lo", second), ("a b", second):
        topo.addLink(topo.addHost(host), switch, delay="1ms")
    with pytest.warns(hoplab.HoplabWarning, match="interface"), hoplab.Lab(topo) as lab:
        assert lab.probe().paths_as_planned == 6
        assert lab.ping("a b", "the-database-server", count=1).received == 1
        assert lab.exec("the-database-server", "hostname").stdout == "the-database-server\n"
        assert lab.rules(switches=["distribution-switch"], raw=True).switches[0].raw
        assert "1 received" in prompt(lab, "lo ping -c 1 the-database-server")


def test_an_unedited_custom_file_with_lossy_links_delivers_all_pairs(cli):
    """Without its direct link, all traffic between the offices crosses the lossy one."""
    file = CHECKOUT / "examples/my_topo.py"
    lossy = "--fail-link", "s1-s2", "--link", "s1-s3:loss=30%", "--link", "host:loss=10%"
    outcome = cli("run", file, *lossy, "--json")
    assert (outcome.code, outcome.json["delivered"], outcome.json["lost"]) == (0, 12, [])
    assert outcome.json["lost_attempts"] > 0
    slow = max(row["latency_us"]["min"] for row in outcome.json["by_hops"])
    assert slow > 40_000


def test_a_dead_path_is_told_from_a_lossy_one():
    with hoplab.Lab("dumbbell:2", links=["host:loss=20%"]) as lab:
        with pytest.warns(hoplab.HoplabWarning, match="nothing will detect"):
            lab.fail("link", 0, 1, silent=True)
        report = lab.probe()
    across = [(a, b) for a in range(4) for b in range(4) if a // 2 != b // 2]
    assert (report.delivered, list(report.lost), report.passed) == (4, across, False)
