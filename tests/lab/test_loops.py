"""What counts as a loop or as a path, on made-up frames."""

from itertools import pairwise

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

from hoplab.emu.control.loops import LoopFinder
from hoplab.emu.probes.paths import delivering
from hoplab.emu.probes.taps import HopRecord

FRAME = b"\xff" * 6 + b"\2" * 6 + b"\x88\xb5" + bytes(50)
TRIANGLE = [(0, 1), (1, 2), (2, 0)]


def found(arcs, laps=40, sent=0, times=(0, 0.1, 0.3), frame=lambda lap, arc: FRAME):
    """At each of the times, hosts send the frame that often, and it crosses all arcs."""
    finder, loops = LoopFinder(2), []
    for now in times:
        for _ in range(sent):
            finder.add(FRAME, None, now)
        for lap in range(laps):
            for arc in arcs:
                finder.add(frame(lap, arc), arc, now)
        loops += finder.loops(now)
    return loops


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(3, 12), st.integers(3, 25), st.integers(0, 1000))
def test_a_storm_is_cut_down_to_a_spanning_forest(nodes, links, seed):
    graph = nx.gnm_random_graph(nodes, links, seed)
    loops = [loop for loop in found([*graph.to_directed().edges]) if len(loop.cycle) > 2]
    for loop in loops:
        assert all(graph.has_edge(*hop) for hop in pairwise([*loop.cycle, loop.cycle[0]]))
    left = nx.restricted_view(graph, [], [loop.blocked for loop in loops])
    assert nx.is_forest(left)
    assert nx.number_connected_components(left) == nx.number_connected_components(graph)


def test_a_frame_is_known_whatever_its_tags_addresses_and_ttl():
    def routed(lap, arc):
        header = b"\x45" + bytes(7) + bytes([lap, 17, lap, arc[0]]) + bytes(range(40))
        return bytes([2 * arc[0]] * 12) + b"\x81\x00\x00\x05" * arc[0] + b"\x08\x00" + header

    (loop,) = found(TRIANGLE, frame=routed)
    assert (loop.cycle, loop.storm, loop.packet) == (
        (0, 1, 2),
        False,
        "a packet from 0.1.2.3 to 4.5.6.7",
    )


def test_a_storm_is_named_by_its_broadcast():
    def mostly_replies(lap, arc):
        return FRAME if lap < 2 else b"\2" + FRAME[1:]

    assert [loop.storm for loop in found(TRIANGLE, frame=mostly_replies)] == [True]


def test_what_is_no_loop():
    assert found(TRIANGLE, sent=1)
    assert not found(TRIANGLE, sent=40), "hosts sent every copy"
    assert not found(TRIANGLE, times=(0, 0.1)), "it ended with a change of rules"
    assert not found([(0, 1), (1, 2), (0, 2)]), "it has no cycle"
    assert not found(TRIANGLE, frame=lambda lap, arc: FRAME + bytes(arc)), "each link has its own"


def test_the_path_of_a_flood_is_that_of_the_copy_that_was_passed_on():
    def path(arcs, switch, until):
        records = [HopRecord(time, b, 0, (), a) for time, (a, b) in enumerate(arcs)]
        return [record.node for record in delivering(records, switch, until)]

    assert path([(None, 0), (0, 1), (1, 2)], 0, 9) == [0], "it also went on to other switches"
    assert path([(None, 0), (0, 1), (1, 0), (0, 2)], 2, 9) == [0, 1, 0, 2], "it turned back"
    blocked = [(None, 0), (0, 2), (0, 1), (1, 2), (2, 0)]
    assert path(blocked, 2, 3) == path(blocked[:4], 2, 3) == [0, 1, 2]
    first_only = [(None, 0), (0, 2), (0, 1), (1, 2), (2, 1)]
    assert path(first_only, 2, 3) == [0, 2]
