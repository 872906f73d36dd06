"""Users' Ryu apps, on real switches."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mininet.topo import Topo

import hoplab
from tests.lab.apps.monitor_ports import CRASH, EXIT, REFUSED
from tests.lab.helpers import HOPLAB, SHORTEST_PATH, eventually, hoplab_process, processes

pytestmark = [pytest.mark.lab, pytest.mark.ovs]

APPS = Path(__file__).parent / "apps"
MONITOR = APPS / "monitor.py"


class Line(Topo):
    def build(self):
        s1, s2 = self.addSwitch("s1"), self.addSwitch("s2")
        self.addLink(self.addHost("h1", defaultRoute="via 10.0.0.254"), s1)
        self.addLink(self.addHost("h2"), s2)
        self.addLink(s1, s2)


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab(Line, controller=MONITOR, ipv6=True) as running:
        yield running


def broadcast(lab, port):
    code = (
        "from socket import *; s = socket(AF_INET, SOCK_DGRAM); "
        f"s.setsockopt(SOL_SOCKET, SO_BROADCAST, 1); s.sendto(b'', ('10.255.255.255', {port}))"
    )
    lab.exec("h1", [sys.executable, "-c", code], check=True)


def errors(lab, word):
    return [(e.message, e.count) for e in lab.status().controller_errors if word in e.message]


def line_of(code):
    return 1 + next(n for n, line in enumerate(MONITOR.read_text().splitlines()) if code in line)


def test_hosts_are_ordinary_ones(lab):
    assert lab.exec("h1", "ip -4 neighbour").stdout == ""  # the start has sent nothing
    assert lab.ping("h1", "h2", count=1).received == 1
    assert "10.0.0.2 dev h1-eth0 lladdr 00:00:00:00:00:02" in lab.exec("h1", "ip neigh").stdout
    assert "via 10.0.0.254" in lab.exec("h1", "ip route show default").stdout
    assert lab.exec("h2", "ip route show default").stdout == ""
    assert lab.exec("h1", ["ping", "-c1", "-W20", lab.status().hosts[1].ipv6]).returncode == 0


def test_threads_behave_as_in_ryu(lab):
    said = eventually(lambda: [line for line in lab.logs().lines if line.startswith("hub:")])
    assert said == ["hub: made, wait False, timeout, timer, answered \N{CHECK MARK}"]
    ((message, _),) = eventually(lambda: errors(lab, "ValueError"))
    assert message.endswith(f"monitor.py: ValueError at line {line_of('raise V')}: from a thread")


def test_a_handlers_exception_is_counted_in_the_status_and_traced_in_the_logs(lab):
    broadcast(lab, CRASH)
    broadcast(lab, CRASH)
    eventually(lambda: [count for _, count in errors(lab, "KeyError")] == [2])
    shown = hoplab_process("status", lab.name).stdout
    assert f"KeyError at line {line_of('nobody')}: 'nobody' (2 times)" in " ".join(shown.split())
    assert "KeyError: 'nobody'" in hoplab_process("logs", lab.name).stdout.splitlines()


def test_a_refused_rule_is_told_and_following_shows_only_what_is_new(lab):
    parts = lab.follow_logs(lines=0)
    assert next(parts).lines == ()
    broadcast(lab, REFUSED)
    told = next(line for part in parts for line in part.lines if "refused" in line)
    assert told == "hoplab: switch s1 refused OFPT_FLOW_MOD(14): OFPBMC_BAD_PREREQ(9)"
    assert len(errors(lab, "BAD_PREREQ")) == 1
    assert any("BAD_PREREQ" in line for line in lab.logs(switch="s1").lines)
    assert not any("BAD_PREREQ" in line for line in lab.logs(switch="s2").lines)


def test_results_name_the_controller(lab):
    (listed,) = (each for each in hoplab.labs().labs if each.name == lab.name)
    logs = json.loads(hoplab_process("logs", lab.name, "-n", 2, "--json").stdout)
    assert {listed.controller, lab.status().controller, logs["controller"]} == {str(MONITOR)}
    assert (listed.routing, len(logs["lines"])) == (None, 2)


def test_pinned_paths_are_refused(lab):
    with pytest.raises(hoplab.InputError, match=r"pinned paths needs Hoplab's own controller"):
        hoplab.broadcast(Line, on="emu", lab=lab)


def test_a_killed_relay_comes_back_by_itself_and_an_app_with_repair(lab):
    (relay,) = processes(lab, "control.relay")
    relay.kill()
    eventually(lambda: broadcast(lab, EXIT) or errors(lab, "has ended, with code 7"))
    assert lab.repair().revived == (str(MONITOR),)
    assert not errors(lab, "has ended") and not lab.status().process_problems
    assert lab.probe().delivered == 2


def test_an_app_that_ends_is_shown_and_following_ends_with_the_lab(lab):
    command = [*HOPLAB, "logs", lab.name, "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == "loading app monitor\n"
        broadcast(lab, EXIT)
        eventually(lambda: errors(lab, "has ended, with code 7"))
        lab.down()
        follower.communicate(timeout=60)
    assert follower.returncode == 0


def test_the_example_discovers_shortest_paths_and_reroutes():
    with hoplab.Lab("ring:5", controller=SHORTEST_PATH, fail_links=["2-3"]) as ring:

        def path(a, b):
            return ring.trace(a, b).path

        assert ring.probe().delivered == 20
        assert "10 one-way links" not in "".join(ring.logs().lines)  # it never saw 2-3
        assert path(2, 3) == (2, 1, 0, 4, 3)
        ring.repair()
        eventually(lambda: path(2, 3) == (2, 3))
        ring.fail("node", 1)
        eventually(lambda: path(0, 2) == (0, 4, 3, 2))
        ring.repair()
        eventually(lambda: path(0, 2) == (0, 1, 2))
        assert ring.status().controller_errors == ()


def test_stplib_cuts_a_ring_under_openflow_1_0():
    with hoplab.Lab("ring:3", controller=APPS / "spanning_hub.py") as ring:
        probed = ring.probe(wait=60)
        assert (probed.delivered, probed.duplicates, probed.loops) == (6, 0, ())
        ports = "".join(ring.exec(s, f"ovs-ofctl show {s}").stdout for s in ("s0", "s1", "s2"))
        assert ports.count("NO_FLOOD") == 1
        assert ring.status().controller_errors == ()
        ring.fail("link", 0, 1)  # stplib answers with a port-mod that says the port is up
        assert ring.trace(0, 1).path == (0, 2, 1)
        assert ring.status().faults.links == {(0, 1)}


def test_an_app_that_cannot_be_imported_stops_the_start(tmp_path):
    (tmp_path / "mine.py").write_text("import ryu\n\nimport missing_module\n")
    done = hoplab_process("up", "single:2", "--controller", "mine.py", cwd=tmp_path)
    assert done.returncode == 2
    assert "mine.py: ModuleNotFoundError at line 3: No module named 'missing_module'" in done.stderr
    assert "lab" not in [each.name for each in hoplab.labs().labs]
