"""Real faults, however they are caused, and their repair."""

import random
import subprocess
import time

import networkx as nx
import pytest

import hoplab
from hoplab.emu.switches.ovs import sizing
from tests.lab.helpers import eventually, hoplab_process

pytestmark = pytest.mark.lab

NET = "mh:3,4"
CONTROLLER = '$(cat "$OVS_RUNDIR/../controller.pid")'


@pytest.fixture(scope="module")
def standing(back_end):
    with hoplab.Lab(NET) as lab:
        yield lab, held(lab)


@pytest.fixture
def lab(standing):
    """Every test ends by showing that repair brings the original rules back."""
    lab, original = standing
    yield lab
    assert not lab.repair().faults
    assert held(lab) == original
    assert lab.probe().passed


def held(lab):
    return [[rule.raw for rule in switch.rules] for switch in lab.rules().switches]


def shell(lab, node, script):
    return lab.exec(node, ["sh", "-c", script], check=True)


def faults_become(lab, links=(), nodes=(), hosts=()):
    wanted = {"links": [*map(list, links)], "nodes": [*nodes], "hosts": [*hosts]}
    eventually(lambda: lab.status().faults.to_json() == wanted)


@pytest.mark.both
def test_broken_pairs_move_and_intact_ones_stay(lab, cli):
    intact, total = lab.trace(11, 0).path, sum(map(len, held(lab)))
    report = cli("fail", lab.name, "link", 0, 1, "--json").json
    assert report["reroute_ms"] > 0
    assert 0 < report["rules_changed"] < total / 2
    assert len(lab.trace(0, 1).path) == 4
    assert lab.trace(11, 0).path == intact
    assert "state UP" not in lab.exec("s0", "ip link show s0-eth2").stdout
    assert cli("repair", lab.name, "link", "0-1").code == 0
    assert lab.trace(0, 1).path == (0, 1)


@pytest.mark.parametrize("seed", range(6))
def test_random_faults_up_to_and_past_the_connectivity(lab, seed):
    rng = random.Random(seed)
    graph = nx.Graph(hoplab.network(NET).links)
    links, nodes = rng.sample(sorted(graph.edges), 2 * seed), rng.sample(range(12), seed % 3)
    host = rng.randrange(12)
    for link in links:
        lab.fail("link", *link)
    for node in nodes:
        lab.fail("node", node)
    lab.fail("host", host)
    graph.remove_edges_from(links)
    graph.remove_nodes_from(nodes)
    live = [(a, b) for a in graph for b in graph if a != b and host not in (a, b)]
    cut_off = sorted(pair for pair in live if not nx.has_path(graph, *pair))
    report = lab.probe()
    assert list(report.unreachable_pairs) == cut_off
    assert report.delivered == report.paths_as_planned == len(live) - len(cut_off)


def test_a_dead_host_is_unreachable_while_its_switch_forwards(lab, cli):
    lab.fail("host", 1)
    assert lab.trace(0, 3).path == (0, 1, 3)
    assert lab.ping(1, 0, count=1).loss == 1
    outcome = cli("trace", lab.name, 0, 1)
    assert (outcome.code, "host 1 is dead" in outcome.err) == (1, True)


@pytest.mark.both
def test_a_link_taken_down_by_hand(lab):
    lab.exec("s1", "ip link set s1-eth2 down", check=True)
    faults_become(lab, links=[(0, 1)])
    assert lab.probe().passed


def test_links_taken_down_and_up_in_mininets_shell(lab):
    hoplab_process("shell", lab.name, input="link s0 s1 down\nlink h5 s5 down\n", check=True)
    faults_become(lab, links=[(0, 1)], hosts=[5])
    assert lab.probe().passed
    hoplab_process("shell", lab.name, input="link s0 s1 up\nlink h5 s5 up\n", check=True)
    faults_become(lab)
    assert lab.probe().delivered == 12 * 11


@pytest.mark.ovs
def test_a_killed_switch_daemon(lab):
    shell(lab, "s5", 'kill -9 $(cat "$OVS_RUNDIR/ovs-vswitchd.pid")')
    faults_become(lab, nodes=[5])
    assert lab.probe().delivered == 11 * 10
    assert not lab.rules(switches=[5]).switches[0].alive


@pytest.mark.both
def test_flapping(lab):
    flap = "ip link set s0-eth2 down; sleep 0.0$i; ip link set s0-eth2 up"
    shell(lab, "s0", f"for i in 0 1 2 3 4 5 6 7 8 9; do {flap}; done")
    lab.fail("node", 1)
    lab.fail("link", 0, 1)
    assert lab.repair("node", 1).faults.links == {(0, 1)}


@pytest.mark.both
def test_forwarding_outlives_the_controller_which_then_reconciles(lab):
    shell(lab, "s0", "ovs-ofctl -O OpenFlow13 del-flows s0 table=0,dl_vlan=2080")
    restarts = lab.status().controller_restarts
    command = lab.command("h0", "ping -q -c 100 -i 0.01 10.1.0.11")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ping:
        shell(lab, "s0", f"kill -9 {CONTROLLER}")
        lab.exec("s6", "ip link set s6-eth2 down", check=True)
        assert "100 received" in ping.communicate()[0]
    faults_become(lab, links=[(2, 6)])
    assert lab.status().controller_restarts == restarts + 1


def test_a_users_rule_stays_through_rerouting_until_its_switch_restarts(lab):
    def users_rules():
        return [rule for rule in lab.rules(switches=[0]).switches[0].rules if rule.priority == 999]

    shell(lab, "s0", "ovs-ofctl -O OpenFlow13 add-flow s0 priority=999,dl_vlan=77,actions=drop")
    assert lab.fail("link", 0, 1).rules_changed
    assert lab.repair().rules_changed
    assert len(users_rules()) == 1
    lab.fail("node", 0)
    lab.repair()
    assert not users_rules()


@pytest.mark.ovs
def test_a_refused_rule_is_an_error(lab):
    limit = "--id=@t create Flow_Table flow_limit=1 overflow_policy=refuse"
    shell(lab, "s0", f"ovs-vsctl -- {limit} -- set Bridge s0 flow_tables:2=@t")
    with pytest.raises(hoplab.NetworkError, match=r"s0 refused a rule.*TABLE_FULL"):
        lab.fail("link", 0, 1)
    with pytest.raises(hoplab.NetworkError, match="refused a rule"):
        lab.probe()
    shell(lab, "s0", "ovs-vsctl clear Bridge s0 flow_tables")


def test_without_bfd_a_silent_fault_is_warned_of_and_loses_packets(lab, cli):
    with pytest.warns(hoplab.HoplabWarning, match="nothing will detect"):
        assert lab.fail("link", 0, 1, silent=True).reroute_ms is None
    outcome = cli("probe", lab.name, "--json")
    assert outcome.code == 1
    assert [0, 1] in outcome.json["lost"]


@pytest.mark.ovs
def test_bfd_finds_a_silent_fault():
    with hoplab.Lab("ring:4", bfd=True) as lab:
        assert (0, 1) in lab.fail("link", 0, 1, silent=True).faults.links
        assert "LOWER_UP" in lab.exec("s0", "ip link show s0-eth2").stdout
        assert lab.trace(0, 1).path == (0, 3, 2, 1)
        lab.repair()
        assert lab.trace(0, 1).path == (0, 1)
        for outage in 0.17, 0.22:  # BFD's timers run out just after such a repair
            start = time.monotonic()
            lab.fail("link", 0, 1)
            time.sleep(max(0, start + outage - time.monotonic()))
            assert not lab.repair().faults
            for _ in range(8):
                assert not lab.status().faults.links & {(0, 1)}
                time.sleep(0.04)


@pytest.mark.ovs
def test_faults_at_the_start_can_be_mended_and_daemons_shared(monkeypatch):
    monkeypatch.setattr(sizing, "MAX_DAEMONS", 3)
    with hoplab.Lab("hypercube:3", fail_nodes=[1], fail_links=["random:1"], seed=4) as lab:
        assert lab.exec("s2", "ovs-vsctl list-br").stdout.split() == ["s0", "s2"]
        assert lab.probe().paths_as_planned == 7 * 6
        lab.exec("s2", ["sh", "-c", "kill -9 $(cat $OVS_RUNDIR/ovsdb-server.pid)"], check=True)
        eventually(lambda: lab.status().faults.nodes == {0, 1, 2})
        assert lab.repair("node", 2).faults.nodes == {0, 1}
        lab.repair()
        assert lab.probe().paths_as_planned == 8 * 7


def test_a_deadlock_free_lab_has_the_table_that_check_proves_whatever_fails():
    def assert_as_planned(lab, dead):
        options = {"deadlock_free": True, "fail_links": dead}
        assert hoplab.check("torus:3x4", **options).cycle is None
        planned = hoplab.rules("torus:3x4", **options).switches
        assert held(lab) == [[rule.raw for rule in switch.rules] for switch in planned]
        for pair in (0, 1), (1, 3), (3, 1), (11, 5):
            seen, route = lab.trace(*pair), hoplab.route("torus:3x4", *pair, **options)
            assert (seen.path, seen.tags, seen.tag_names) == (
                route.path,
                route.tags,
                route.tag_names,
            )
        assert lab.probe().passed

    with hoplab.Lab("torus:3x4", deadlock_free=True, fail_links=["0-1", "2-3"]) as lab:
        assert_as_planned(lab, ["0-1", "2-3"])
        command = lab.command("h9", "ping -q -c 200 -i 0.005 10.1.0.7")
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ping:
            while ping.poll() is None:
                lab.fail("link", 1, 2)
                lab.repair("link", 1, 2)
            assert "200 received, 0% packet loss" in ping.stdout.read()
        lab.fail("link", 1, 2)
        assert_as_planned(lab, ["0-1", "2-3", "1-2"])
        lab.repair()
        assert_as_planned(lab, [])
