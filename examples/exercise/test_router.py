"""Grades router.py, or the file that the variable SUBMISSION names: a test for each task."""

import os
from pathlib import Path

import pytest

import hoplab

ROUTER = f"{os.environ.get('SUBMISSION', Path(__file__).with_name('router.py'))}:route"
TORI = ("torus:4x4", "torus:5x5", "torus:8x8")


@pytest.fixture(scope="module")
def verdicts():
    return [hoplab.check(torus, routing=ROUTER) for torus in TORI]


@pytest.fixture
def delivering(verdicts):
    """A router that loses packets earns nothing for its other qualities."""
    for verdict in verdicts:
        assert verdict.delivered == verdict.pairs, "solve task 1 first"
    return verdicts


def test_1_delivers_between_all_pairs(verdicts):
    for verdict in verdicts:
        assert verdict.delivered == verdict.pairs, f"{verdict.network}: {verdict.failure}"


def test_2_takes_shortest_paths(delivering):
    for verdict in delivering:
        stretch = verdict.max_stretch
        assert stretch == 1, f"{verdict.network}: a path is {stretch:g} times too long"


def test_3_balances_the_links(delivering):
    for verdict in delivering:
        link, load, least = (
            verdict.link_load.busiest,
            verdict.link_load.max,
            verdict.link_load.bound,
        )
        assert load <= least, (
            f"{verdict.network}: {load} pairs use link {link}; {least} is possible"
        )


def test_4_is_free_of_deadlock_with_two_channels(delivering):
    for verdict in delivering:
        cycle, channels = verdict.cycle, verdict.virtual_channels
        assert cycle is None, f"{verdict.network}: these links can wait for each other: {cycle}"
        assert channels <= 2, f"{verdict.network}: it uses {channels} virtual channels"


def test_5_keeps_running_at_full_load(delivering):
    run = hoplab.simulate("torus:8x8", 1.0, routing=ROUTER, cycles=2000).points[0]
    status = run.status
    assert status != "deadlock", f"the network deadlocked after {run.flits.delivered} flits"


def test_6_carries_real_packets(delivering):
    if not hoplab.doctor(quick=True).ok:
        pytest.skip("this machine cannot run labs: see `hoplab doctor`")
    report = hoplab.run("torus:3x3", routing=ROUTER)
    assert report.delivered == report.paths_as_planned == report.pairs
