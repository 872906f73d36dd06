"""The checker must reject each kind of wrong schedule. mesh:2x2 is the cycle 0-1-3-2."""

import pytest

import hoplab
from hoplab.topo.broadcast.check import check_schedule
from hoplab.topo.broadcast.schedule import Schedule, Send
from hoplab.topo.faults import Faults

SQUARE = hoplab.network("mesh:2x2")


def to(*path, adaptive=False):
    return Send(path, path[-1:], adaptive)


GOOD = ((to(0, 1), to(0, 2)), (to(1, 3),))


@pytest.mark.parametrize(
    ("steps", "flaw"),
    [
        (GOOD[:1], "host 3 ends without the message"),
        ((GOOD[0], (to(1, 3), to(2, 3))), "host 3 gets a second copy"),
        ((*GOOD, (to(1, 0),)), "host 0 gets a second copy"),
        (((to(0, 1), to(0, 2), to(1, 3)),), "host 1 sends the message without holding"),
        ((GOOD[0], (to(0, 3),)), "0-3 is no live link"),
        ((GOOD[0], (to(1, 9, 3),)), "1-9 is no live link"),
        (((to(0, 1), to(0, 2), to(0, 1, 3)),), "channel 0>1 is used twice"),
        (((Send((0, 1), (2, 1)),),), "not hosts along the path"),
        (((Send((0, 1, 3, 2), (3, 1, 2)),),), "not hosts along the path"),
        (((Send((0, 1, 3), (1,)),),), "not hosts along the path"),
        (((Send((), ()),),), "without a path"),
        (((to(0, 1, 3, 2, adaptive=True),),), "no minimal west-first"),
        (((Send((0, 1, 3), (1, 3), True),),), "no minimal west-first"),
        (((to(0, 2),), (to(2, 3, 1, adaptive=True),)), "no minimal west-first"),
    ],
)
def test_a_wrong_schedule_is_rejected(steps, flaw):
    with pytest.raises(hoplab.NetworkError, match=flaw):
        check_schedule(SQUARE, Schedule(0, steps))


def test_the_port_limit():
    check_schedule(SQUARE, Schedule(0, GOOD, ports=2))
    with pytest.raises(hoplab.NetworkError, match="port limit of 1"):
        check_schedule(SQUARE, Schedule(0, GOOD, ports=1))


@pytest.mark.parametrize(
    ("faults", "flaw"),
    [
        (Faults(links=frozenset({(1, 3)})), "1-3 is no live link"),
        (Faults(nodes=frozenset({2})), "0-2 is no live link"),
        (Faults(hosts=frozenset({1})), "host 1 gets the message but takes no part"),
        (Faults(hosts=frozenset({0})), "source 0 is no live host"),
    ],
)
def test_faults_count(faults, flaw):
    with pytest.raises(hoplab.NetworkError, match=flaw):
        check_schedule(SQUARE, Schedule(0, GOOD), faults)
