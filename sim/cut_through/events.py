"""The events to come, by cycle and kind: a timing wheel, backed by a heap.

The wheel has a row for each kind of event in each of the next few cycles. An event that lies
further ahead, or finds its row full, goes to the heap. Events of one row come in no fixed order.
"""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Records, layout, records
from hoplab.sim.heap import Heap, empty_heap, next_event_time, pop, push
from hoplab.topo.topology import Ints

CREDIT, FRONT, ALARM = range(3)  # credits return; a packet is ready to go; a port may send
KINDS = 4  # and one to spare, for a power of two
MAX_WHEEL_CYCLES = 2048
MAX_WHEEL_ENTRIES = 1 << 25
ENTRY = layout(what="i4", flits="i4")


class Calendar(NamedTuple):
    """`entries` and `lengths` are by cycle, modulo a power of two, and kind."""

    entries: Records
    lengths: Ints
    later: Heap


def empty_calendar(cycles: int, events: int) -> Calendar:
    """A calendar that is fastest up to `cycles` ahead, with `events` of a kind in a cycle."""
    cycles = min(cycles, MAX_WHEEL_CYCLES - 1, MAX_WHEEL_ENTRIES // (2 * KINDS * events))
    rows = KINDS << cycles.bit_length()
    return Calendar(records((rows, events), ENTRY), np.zeros(rows, np.uint32), empty_heap())


@stage
def schedule(calendar: Calendar, now: int, cycle: int, kind: int, what: int, flits: int) -> None:
    """Adds an event of this or a later cycle."""
    row = _row(calendar, cycle, kind)
    length = calendar.lengths[row]
    if (cycle - now) * KINDS < len(calendar.lengths) and length < calendar.entries.shape[1]:
        entry = calendar.entries[row, length]
        entry.what, entry.flits = what, flits
        calendar.lengths[row] = length + 1
    else:
        push(calendar.later, cycle * KINDS + kind, what, flits)


@stage
def take(calendar: Calendar, now: int, kind: int) -> tuple[int, int]:
    """Removes an event of this cycle, and returns its `what` and `flits`; NONE if none is left."""
    row = _row(calendar, now, kind)
    if calendar.lengths[row] > 0:
        calendar.lengths[row] -= 1
        entry = calendar.entries[row, calendar.lengths[row]]
        return entry.what, entry.flits
    if next_event_time(calendar.later) == now * KINDS + kind:
        return pop(calendar.later)
    return np.int32(NONE), np.int32(0)  # type: ignore[return-value]


@stage
def next_cycle(calendar: Calendar, now: int, until: int) -> int:
    """The first cycle from `now` on that has an event, or `until` if that is sooner."""
    until = int(min(until * KINDS, next_event_time(calendar.later))) // KINDS
    for cycle in range(now, min(until, now + len(calendar.lengths) // KINDS)):
        for kind in range(KINDS):
            if calendar.lengths[_row(calendar, cycle, kind)] > 0:
                return cycle
    return until


@stage
def _row(calendar: Calendar, cycle: int, kind: int) -> np.uint64:
    return np.uint64((cycle & (len(calendar.lengths) // KINDS - 1)) * KINDS + kind)
