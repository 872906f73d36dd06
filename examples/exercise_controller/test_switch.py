"""Grades switch.py, or the file that the variable SUBMISSION names: a test for each task."""

import os
from pathlib import Path

import pytest

import hoplab

APP = os.environ.get("SUBMISSION", Path(__file__).with_name("switch.py"))
WAIT = 5  # seconds that the controller gets after the start, and after a fault


@pytest.fixture(scope="module", autouse=True)
def labs_can_run():
    if not hoplab.doctor(quick=True).ok:
        pytest.fail("this machine cannot run labs: use sudo, or see `hoplab doctor`")


@pytest.fixture(scope="module")
def tree():
    """The probes of a tree, and the rules of switch s2 after a ping between its two hosts."""
    with hoplab.Lab("tree:2,2", controller=APP) as lab:
        report = lab.probe(wait=WAIT)
        lab.ping("h1", "h2", count=20, interval=0.01)
        return report, lab.rules(switches="s2").switches[0].rules


@pytest.fixture(scope="module")
def ring():
    """The ring is probed, loses a link that is in use, and is probed again."""
    with hoplab.Lab("ring:4", controller=APP) as lab:
        before = lab.probe(wait=WAIT)
        used = [seen.path[:2] for seen in before.paths if seen.stretch]
        if not (before.passed and used):
            return before, None
        lab.fail("link", *used[0])
        return before, lab.probe(wait=WAIT)


def require_delivery(report):
    """Fail with what the probes showed."""
    topology = report.topology
    for loop in report.loops:
        pytest.fail(loop.text(topology))
    for error in report.controller_errors:
        pytest.fail(error.message)
    for lost in report.last_seen:
        ends = " to ".join(map(topology.host_name, (lost.source, lost.destination)))
        pytest.fail(f"{ends}: {lost.text(topology)}")
    assert not report.duplicates, "some packets arrive twice"


def test_1_delivers_on_a_tree(tree):
    require_delivery(tree[0])


def test_2_floods_only_what_it_does_not_know(tree):
    require_delivery(tree[0])
    flooded = sum(seen.flooded for seen in tree[0].paths)
    assert not flooded, f"the packets of {flooded} pairs are still flooded after the first"


def test_3_leaves_known_traffic_to_the_switches(tree):
    require_delivery(tree[0])
    carried = sum(rule.packets for rule in tree[1] if rule.out_ports)
    assert carried >= 38, f"rules carried {carried} of the 40 packets of a ping"


def test_4_delivers_on_a_ring_without_a_storm(ring):
    require_delivery(ring[0])


def test_5_survives_a_dead_link(ring):
    assert ring[1], "solve task 4 first, with packets that cross the links"
    require_delivery(ring[1])
