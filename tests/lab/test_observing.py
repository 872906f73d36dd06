"""Probes, loops, faults, traffic and rules in labs whose controller is a user's."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import hoplab
from tests.lab.helpers import FIXED_TREE, SHORTEST_PATH, eventually

pytestmark = [pytest.mark.lab, pytest.mark.ovs]

# It installs one rule and then does nothing, so that the tests can play its part.
OLD_APP = """
from ryu.base import app_manager
from ryu.controller import handler, ofp_event

class Idle(app_manager.RyuApp):
    OFP_VERSIONS = [1]

    @handler.set_ev_cls(ofp_event.EventOFPSwitchFeatures, handler.CONFIG_DISPATCHER)
    def greet(self, event):
        switch, p = event.msg.datapath, event.msg.datapath.ofproto_parser
        match = p.OFPMatch(in_port=1, dl_type=0x800, nw_proto=6, tp_dst=9, nw_tos=8)
        actions = [p.OFPActionSetTpDst(99), p.OFPActionEnqueue(2, 5), p.OFPActionOutput(0xFFFB)]
        switch.send_msg(p.OFPFlowMod(switch, match, 0, 0, 600, priority=7, actions=actions))
"""
# On ring:4 a switch has its host on port 1, and then its neighbours in ascending order.
PORT = {(a, b): 2 + i for a in range(4) for i, b in enumerate(sorted({(a + 1) % 4, (a + 3) % 4}))}
IP = [f"10.1.0.{host}" for host in range(4)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    app = tmp_path_factory.mktemp("app") / "idle.py"
    app.write_text(OLD_APP)
    with hoplab.Lab("ring:4", controller=app) as lab:
        yield lab


@pytest.fixture
def lab(running):
    """The ring as a learning switch on the path 0 1 2 3, which never reroutes."""
    for node in range(4):
        unused = [f"in_port={PORT[a, b]},actions=" for a, b in ((0, 3), (3, 0)) if a == node]
        flood = ",".join(["1", *(str(PORT[node, far]) for far in range(4) if abs(far - node) == 1)])
        ports = [
            1 if to == node else PORT[node, node + (1 if to > node else -1)] for to in range(4)
        ]
        routes = [f"priority=2,ip,nw_dst={IP[to]},actions={ports[to]}" for to in range(4)]
        install(running, node, *routes, f"priority=1,actions={flood}")
        install(running, node, *(f"priority=3,{rule}" for rule in unused))
    yield running
    for node in range(4):
        ofctl(running, node, "del-flows", "cookie=5/-1")
    if running.status().faults:
        running.repair()


def ofctl(lab, node, command, *arguments, **keywords):
    words = ["ovs-ofctl", "-O", "OpenFlow13", command, f"s{node}", *arguments]
    lab.exec(f"s{node}", words, check=True, **keywords)


def install(lab, node, *rules):
    if rules:
        ofctl(lab, node, "add-flows", "-", input="".join(f"cookie=5,{rule}\n" for rule in rules))
        lab.rules(switches=[node])  # which empties the switch's cache


def circle(lab, match, action=""):
    for node in range(4):
        install(lab, node, f"priority=9,{match},actions={action}{PORT[node, (node + 1) % 4]}")


def test_paths_and_stretch_are_observed_also_in_a_flood(lab):
    install(lab, 1, f"priority=4,ip,nw_dst={IP[2]},actions=all")
    report = lab.probe()
    assert (report.passed, report.paths_as_planned, report.max_stretch) == (True, None, 3)
    for seen in report.paths:
        a, b = seen.source, seen.destination
        assert seen.path == tuple(range(a, b + 1) if a < b else range(a, b - 1, -1))
        assert seen.stretch == (3 if abs(a - b) == 3 else 1) and seen.setup_us > 0
    assert {(s.source, s.destination) for s in report.paths if s.flooded} == {(1, 2)}
    trace = lab.trace(3, 0)
    assert (trace.path, trace.stretch, trace.as_planned) == ((3, 2, 1, 0), 3, None)


def test_a_lost_pair_is_placed_by_its_probe_or_by_its_arp(lab, cli):
    for host in range(4):
        lab.exec(host, "ip neighbour flush all", check=True)
    install(lab, 2, f"priority=5,ip,nw_src={IP[0]},nw_dst={IP[3]},actions=")
    install(lab, 1, f"priority=5,arp,arp_spa={IP[1]},actions=")
    done = cli("probe", lab.name, "--wait", 0, "--json")
    places = {
        (s["source"], s["destination"]): (s["packet"], s["switch"]) for s in done.json["last_seen"]
    }
    assert (done.code, done.json["loops"], places.pop((0, 3))) == (1, [], ("probe", 2))
    assert places == {(host, 1): ("ARP reply", 1) for host in (0, 2, 3)}


def test_a_loop_is_named_stopped_and_shown_until_it_is_repaired(lab, cli):
    circle(lab, f"ip,nw_dst={IP[2]}")
    install(lab, 0, f"priority=9,in_port={PORT[0, 3]},ip,actions={PORT[0, 1]}")
    lab.ping(0, 2, count=1)
    (loop,) = eventually(lambda: lab.status().loops)
    assert (loop.cycle, loop.storm) == ((0, 1, 2, 3), False)
    assert eventually(lambda: lab.status().faults.links) == {loop.blocked}
    shown = cli("status", lab.name).out
    assert f"a packet from {IP[0]} to {IP[2]} went round s0 > s1 > s2 > s3 > s0" in shown
    lab.repair()
    assert not lab.status().loops and not lab.status().faults


def test_a_loop_that_the_ttl_ends_is_named_by_the_probe(lab):
    install(lab, 1, f"priority=9,in_port={PORT[1, 2]},ip,nw_dst={IP[3]},actions=dec_ttl,in_port")
    install(lab, 2, f"priority=9,in_port={PORT[2, 1]},ip,nw_dst={IP[3]},actions=dec_ttl,in_port")
    trace = lab.trace(0, 3)
    assert (trace.delivered, trace.loops[0].cycle, trace.path[:4]) == (False, (1, 2), (0, 1, 2, 1))


FLOOD = """
import socket, time
s = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
s.bind((socket.if_nameindex()[1][1], 0))
for _ in range(100):
    for _ in range(50):
        s.send(b"\\xff" * 6 + b"\\2" * 6 + b"\\x88\\xb5" + bytes(50))
    time.sleep(0.01)
"""


def test_floods_of_one_frame_from_both_ends_and_heavy_traffic_are_no_loop(lab):
    both = f"""{sys.executable} -c '{FLOOD}'"""
    with ThreadPoolExecutor() as pool:
        floods = [pool.submit(lab.exec, host, both, check=True) for host in (0, 3)]
        report = lab.traffic(host_rate="500pps", seconds=1, size=100)
        assert all(flood.result() for flood in floods)
    assert report.delivered and not report.loops and not lab.status().loops


def test_traffic_follows_the_observed_paths_and_an_outage_lasts(lab):
    report = lab.traffic("all-to-all", packets=2, size=100)
    assert (report.delivered, report.routing, report.loads_as_predicted) == (24, None, None)
    crossed = {(link.a, link.b): link.packets for link in report.links}
    assert crossed == {(link.a, link.b): link.predicted for link in report.links}
    assert (crossed[1, 2], crossed[0, 3]) == (8, 0)
    script = ["0.3s fail link 1 2", "0.8s repair"]
    report = lab.traffic(pairs=["0-1", "0-2"], steady=True, seconds=1.5, size=100, script=script)
    failing, repairing = report.events
    assert (failing.recovered, failing.reroute_ms, repairing.recovered) == (False, None, True)
    assert failing.lost > 100 and failing.outage_ms > 200
    assert lab.fail("link", 1, 2).reroute_ms is None
    script = ["0.1s fail link 0 1", "0.4s repair link 0 1"]  # which cuts host 1 off meanwhile
    cut, joined = lab.traffic(pairs=["0-1"], seconds=1, size=100, script=script).events
    assert cut.unreachable > 100 and (cut.lost, joined.recovered) == (0, True)


def test_rules_of_any_kind_are_explained(running):
    ofctl(running, 0, "add-group", "group_id=4,type=ff,bucket=watch_port:2,2,bucket=watch_port:3,3")
    rules = {
        "priority=60,arp,dl_dst=ff:ff:ff:ff:ff:ff,arp_tpa=10.1.0.2,actions=controller:128": (
            "eth_type=0x0806 (ARP), eth_dst=ff:ff:ff:ff:ff:ff (broadcast), arp_tpa=10.1.0.2 (h2)",
            "to the controller (max_len=128)",
        ),
        "priority=50,dl_vlan=9,reg1=3,actions=pop_vlan,resubmit(,2),group:4": (
            "vlan_vid=9, reg1=3",
            "pop_vlan, resubmit_table(in_port=65528,table_id=2), group 4 [first live of: "
            "output 2 (s1) while port 2 is up | output 3 (s3) while port 3 is up]",
        ),
        "priority=40,ip,nw_dst=10.2.0.0/16,actions=dec_ttl,write_actions(1),goto_table:3": (
            "eth_type=0x0800 (IPv4), ipv4_dst=10.2.0.0/255.255.0.0",
            "dec_nw_ttl, write_actions(output 1 (h0)), go to table 3",
        ),
        "priority=30,hard_timeout=99,actions=": ("anything", "drop; hard_timeout=99"),
    }
    install(running, 0, *rules)
    *views, old = running.rules(switches=[0]).switches[0].rules
    ofctl(running, 0, "del-flows", "cookie=5/-1")
    assert [(view.match, view.action) for view in views] == [*rules.values()]
    assert [(port.number, port.node) for port in views[1].out_ports] == [(2, 1), (3, 3)]
    assert (old.priority, old.in_port.host, old.next_nodes) == (7, 0, (1,))
    assert old.match == (
        "in_port=1 (h0), eth_type=0x0800 (IPv4), ip_dscp=2, ip_proto=6 (TCP), tcp_dst=9"
    )
    assert old.action == (
        "set tcp_dst=99, set_queue(queue_id=5), output 2 (s1), pop_queue, flood; idle_timeout=600"
    )


def test_a_learning_switch_on_a_ring_is_a_storm(cli, tmp_path):
    page = tmp_path / "storm.html"
    done = cli("run", "ring:3", "--controller", "learning", "--json", "--report", page)
    (loop,) = done.json["loops"]
    assert (done.code, sorted(loop["cycle"]), loop["storm"]) == (1, [0, 1, 2], True)
    assert "Broadcast storm: an ARP request" in page.read_text()


def test_run_times_the_outage_of_an_app_that_reroutes(cli):
    done = cli("run", "ring:3", "--controller", SHORTEST_PATH, "--fail-link", "0-1", "--json")
    after, before, failover = done.json, done.json["before"], done.json["failover"]
    assert (done.code, before["mean_hops"], after["faults"]["links"]) == (0, 1, [[0, 1]])
    assert (after["paths"][0]["path"], after["max_stretch"]) == ([0, 2, 1], 1)
    assert failover["affected"] == failover["recovered"] == 2
    assert failover["outage_ms"] > 0 and failover["rules_changed"] > 0


def test_run_fails_an_app_that_does_not_reroute(cli):
    done = cli("run", "ring:3", "--controller", FIXED_TREE, "--fail-link", "0-1", "--wait", 2)
    assert done.code == 1
    assert "6 of 6 pairs delivered" in done.out and "2 of 6 pairs" in done.out
    assert "it lasts: of 4 pairs whose path was cut, 0 came back" in done.out
    assert "the probe was last seen at s0" in done.out
