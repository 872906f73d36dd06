"""Several hosts a switch, their own links, and long queues, in real labs."""

import json
import os
import sys
import warnings
from pathlib import Path

import pytest

import hoplab
from hoplab.emu.linux.buffers import FRAME_CHARGE
from hoplab.topo.graph import Graph
from hoplab.topo.links import HOST_CLASS, LinkProperties
from hoplab.topo.topology import Host
from tests.lab.helpers import assert_measured, eventually
from tests.lab.test_rootless import as_nobody

pytestmark = pytest.mark.lab

LIGHT = {"host_rate": "50pps", "seconds": 0.3, "size": 200}
ANN, BOB, CAT, DAN, EVE = range(5)
BURST = """
import socket, sys, time
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(1100):
    udp.sendto(bytes(1472), (sys.argv[1], 9))
    time.sleep(0.0001)
"""


def network():
    """west - middle - east, and a detour round the middle. Hosts of a switch are not in a row."""

    def link(**properties):
        return LinkProperties(HOST_CLASS, **properties)

    hosts = [
        Host(0, "ann", link(rate=2e6, queue=20)),
        Host(1, "bob", link(rate=4e6, delay=0.01, queue=150)),
        Host(0, "cat"),
        Host(2, "dan", link(loss=0.3)),
        Host(1, "eve", ip="192.168.7.1/24"),
    ]
    links = [(0, 1), (1, 2), (0, 3), (3, 4), (2, 4)]
    rates = {(0, 1): LinkProperties(rate=8e6), (1, 2): LinkProperties(rate=1e6)}
    labels = ["west", "middle", "east", "x", "y"]
    return Graph("named", 5, links, labels=labels, hosts=hosts, properties=rates)


@pytest.fixture(scope="module")
def running():
    with hoplab.Lab(network()) as lab:
        yield lab


@pytest.fixture
def lab(running):
    yield running
    running.repair()


def own_link(report, host, direction):
    return next(k for k in report.host_links if (k.host, k.direction) == (host, direction))


def test_every_packet_is_counted_on_its_hosts_links_and_between_the_switches(lab):
    pairs = ["ann-cat", "ann-bob", "eve-bob", "bob-ann", "cat-eve"]
    for protocol in {}, {"tcp": True}:
        report = lab.traffic(pairs=pairs, packets=4, **protocol)
        assert report.completion_s and report.loads_as_predicted
        assert own_link(report, ANN, "up").packets >= 8 <= own_link(report, BOB, "down").packets
        assert {(k.a, k.b) for k in report.links if k.packets} == {(0, 1), (1, 0)}
        assert not any(node.packets for node in report.nodes)
    assert report.completion_bound_s == pytest.approx(8 * 8 * 1514 / 2e6, abs=1e-4)


def test_the_settings_of_hosts_links_are_shown(lab, cli):
    shaping = cli("status", lab.name, "--json").json["shaping"]
    rates = {(k["host"], k["switch"]): k["settings"]["mbit_per_s"] for k in shaping["hosts"]}
    assert rates == {(ANN, 0): 2, (BOB, 1): 4, (DAN, 2): None} and shaping["unit_mbit_per_s"] == 4
    text = cli("traffic", lab.name, "--pair", "cat-bob", "--packets", 1).out
    assert all(part in text for part in ("west>middle", "middle>bob", "4 Mbit/s, 10 ms delay"))


@pytest.mark.parametrize("pair", ["bob-eve", "eve-bob"])
def test_a_hosts_link_has_its_delay_and_its_whole_queue_in_both_directions(lab, pair):
    full_queue_us = 150 * 8 * 1514 / 4
    report = assert_measured(
        lambda: lab.traffic(pairs=[pair], load=3, seconds=0.4, steady=True),
        lambda report: report.drops.queues and report.latency_us.max > 0.95 * full_queue_us,
    )
    assert report.latency_us.min >= 10_000
    assert max(k.utilisation or 0 for k in report.host_links) < 1.05


def test_each_link_is_used_by_its_own_rate(lab):
    """A load of 1 is the fastest host's 4 Mbit/s, which is half of west-middle, twice ann's."""
    report = lab.traffic(pairs=["ann-eve"], load=0.25, seconds=0.6, steady=True)
    between = next(k for k in report.links if k.packets)
    assert report.sent == round(0.6 * 1e6 / (8 * 1518)) == between.packets
    assert own_link(report, ANN, "up").utilisation / between.utilisation == pytest.approx(4, 0.1)
    assert between.utilisation <= 0.13


def test_a_hosts_losses_are_not_taken_for_packets_passed_on(lab):
    report = lab.traffic(pairs=["cat-dan"], host_rate="500pps", seconds=0.4, size=64)
    assert 0.15 < report.drops.links / report.sent < 0.45
    assert [node.packets for node in report.nodes] == [0, report.sent, 0, 0, 0]
    assert own_link(report, DAN, "down").packets == report.delivered


def test_a_script_takes_the_users_names_and_a_dead_host_leaves_its_neighbour_alone(lab):
    script = ["0.2s fail host bob", "0.9s fail link west middle"]
    report = lab.traffic(pairs=["cat-eve", "cat-bob"], script=script, **LIGHT | {"seconds": 1.6})
    host, link = report.events
    assert host.changed.hosts == {BOB} and host.unreachable > 0 and not host.affected
    assert link.changed.links == {(0, 1)} and link.affected > 0 and link.max_stretch >= 4
    crossing = next(k for k in report.links if (k.a, k.b) == (3, 4))  # bob's are dropped at west
    assert crossing.predicted <= link.affected
    after = lab.traffic("all-to-all", packets=1, size=64)
    assert after.sent == 4 * 3 and own_link(after, BOB, "down").predicted == 0
    lab.repair()
    assert lab.ping("bob", "eve", count=1).rtt_ms >= 20


def test_rates_that_the_relay_cannot_carry_get_a_warning_and_netems_do_not():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", hoplab.HoplabWarning)
        with hoplab.Lab("single:2", links=["host:rate=150mbit,delay=1ms"]) as lab:
            relayed = lab.status().shaping.impaired_by == "relay"
    assert sum("slowdown=10 divides" in str(each.message) for each in caught) == relayed


def test_many_flows_load_a_fat_trees_core_equally_and_single_flows_do_not():
    def worst(report):
        assert report.delivered == report.sent
        return max(abs(link.packets / link.predicted - 1) for link in report.links)

    with hoplab.Lab("fat-tree:4,3") as lab:
        many = lab.traffic("all-to-all", packets=30, size=64)
        single = lab.traffic("all-to-all", packets=1, size=64, flows=1)
    assert (many.flows, single.flows) == (4096, 1)
    assert worst(many) < 0.2 and worst(single) > 0.3  # 0.2 is four standard deviations


def backlog(lab, switch):
    listed = json.loads(lab.exec(switch, "tc -s -j qdisc", check=True).stdout)
    return max(qdisc["qlen"] for qdisc in listed if qdisc["kind"] == "tbf")


def test_a_queue_of_1000_fills_and_spares_other_ports_also_after_a_restart():
    with hoplab.Lab("path:3", links=["0-1:rate=10kbit,queue=1000"]) as lab:
        restarts = (
            lambda: None,
            lambda: (lab.fail("node", 1), lab.repair()),
            lambda: lab.traffic(
                pairs=["1-2"], script=["0 fail node 1", "0.1 repair"], host_rate="5pps", seconds=0.5
            ),
        )
        for restart in restarts:
            restart()
            eventually(lambda: not lab.status().faults)
            assert backlog(lab, "s1") == 0
            lab.exec("h1", [sys.executable, "-c", BURST, lab.status().hosts[0].ip], check=True)
            eventually(lambda: backlog(lab, "s1") > 990, seconds=8)
            assert lab.ping(1, 2, count=5, interval=0.01, size=1472).received == 5


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.ovs
def test_without_root_a_queue_may_be_longer_than_any_sockets_buffer():
    queue = 1000 + 2 * int(Path("/proc/sys/net/core/wmem_max").read_text()) // FRAME_CHARGE
    if queue > 6000 or as_nobody("unshare -Urnm mount -t tmpfs none /tmp", "666").returncode:
        pytest.skip("any user may fill very long queues here, or none may start a lab")
    bits = queue * 1518 * 8 // 3  # a second, so that a full queue takes three
    script = f"""
        hoplab up path:2 --name mine --rate {bits}bit --queue {queue} >/dev/null
        hoplab traffic mine --pair 0-1 --load 3 --steady --seconds 3 --json
        hoplab down mine >/dev/null
    """
    report = assert_measured(
        lambda: json.loads(as_nobody(script, "666", niceness=-9).stdout),  # as fast as root's labs
        lambda report: report["drops"]["queues"] and report["latency_us"]["max"] > 2.9e6,
    )
    assert report["delivered"] > queue
