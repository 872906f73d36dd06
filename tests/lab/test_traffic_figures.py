"""Schedules, fault scripts and the figures of events, without a lab."""

import numpy as np
import pytest

import hoplab
from hoplab.emu.traffic.outages import judge, periods
from hoplab.emu.traffic.packets import Packets, schedule
from hoplab.emu.traffic.script import parse_script
from hoplab.emu.traffic.timetable import Event
from hoplab.topo.analysis.pattern import Flows
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.scenario import Scenario

UNIFORM = Flows.of_matrix((1 - np.eye(8)) / 7)
START = 10**18


def test_a_poisson_schedule_has_exponential_gaps():
    packets = schedule(8, UNIFORM, 500, 5, 0, steady=False)
    gaps = np.diff(packets.due[packets.source == 3]) / 1e9
    assert len(packets) == 20_000 and (packets.source != packets.destination).all()
    assert [gaps.mean(), gaps.std()] == pytest.approx([1 / 500] * 2, rel=0.08)


def test_a_steady_schedule_spaces_each_pair_and_the_whole():
    packets = schedule(8, UNIFORM, 70, 2, 0, steady=True)
    assert np.diff(packets.due) == pytest.approx(1e9 / 560, abs=2)
    assert np.diff(packets.due[packets.pair == 1]) == pytest.approx(1e8, abs=2)


@pytest.mark.parametrize("steady", [False, True])
def test_rounds_give_every_pair_the_same_number(steady):
    packets = schedule(8, UNIFORM, 20, 1, 0, steady=steady, rounds=True)
    assert packets.flows().weight.tolist() == [3] * 56


@pytest.mark.parametrize(
    "text",
    [
        "1.5 fail link 0 3,111\n2 repair",
        "version 1\n# why\n\n2s repair all\nat 1500ms: FAIL link 0 '3,111'  # note",
        'time,action,kind,a,b\n1.5,fail,link,0,"3,111"\n2,repair,all,,\n,,,,',
        "Faults of run 2\ntime;action;kind;a;b\n1,5;fail;link;0;3,111\n2;repair;;;",
        '"1.5"\t"fail"\t"link"\t"0"\t"3,111"\n"2"\t"repair"',
        'time,action,kind,a,b,Remarks\n1.5,fail,link,0,"3,111",checked\n2,repair,,,,done',
        'time,command\n1.5,"fail link 0 3,111"\n2,"repair all"',
    ],
)
def test_scripts_as_people_write_them(text):
    lines = parse_script(text.splitlines(), "faults")
    assert [(line.at, line.command) for line in lines] == [
        (1.5, "fail link 0 3,111"),
        (2, "repair all"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fail link 0 1", "line 1: write a time"),
        ("1 fial link 0 1", "did you mean 'fail'"),
        ("at 1 fial link 0 1\n2 repair", "did you mean 'fail'"),
        ("1 repair\nsoon", "line 2: write a time"),
        ("-1 fail node 3", "give a time"),
        ("1,500 fail node 3", "give a time"),
        ("1 fail node 3 silent", "only a link"),
        ("1,fail,link,0,1,checked", "remove 'checked'"),
        ("1 fail all", "say what fails"),
        ("#REF!,fail,node,3\n2,repair", "line 1: write a time"),
        ("version 2\n1 repair", "version 1"),
        ("# nothing", "holds no events"),
    ],
)
def test_bad_scripts(text, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        parse_script(text.splitlines(), "faults")


def test_an_events_figures_ignore_other_pairs_and_later_losses():
    """On ring:5, 0>1 and 2>3 each send every millisecond, and link 0-1 dies at 0.1 s."""
    plan, times = Scenario("ring:5").plan, np.repeat(np.arange(400), 2)
    packets = Packets.of_pairs(5, np.tile([1, 13], 400), times / 1000)
    moved = packets.pair == 1
    packets.sent_ns = START + packets.due
    lost = moved & ((times >= 100) & (times < 107) | (times == 300))
    packets.arrived_ns = np.where(lost, 0, packets.sent_ns + 500_000)
    packets.hops = np.where(moved & (times >= 100), np.where(times < 150, 6, 4), 1)
    dead = Faults(frozenset({(0, 1)}))
    event = Event("fail link 0 1", True, False, 0.1, dead, began=0.1, done=0.101, rerouted=0.15)
    (period,) = periods([event], plan, NO_FAULTS, packets, START)
    report = judge(period, plan.healthy, packets, START)
    assert (report.lost, report.outage_ms, report.resolution_ms) == (7, 7, 1)
    assert (report.stretch, report.max_stretch, report.reroute_ms) == (4, 6, 50)
