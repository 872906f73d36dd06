"""A binary heap of timed events, which keeps those of one time in the order of their coming."""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import Records, Row, layout, records

EVENT = layout(time="f8", order="i8", what="i4", where="i4")
HEAP_COUNTS = layout(length="i8", order="i8")


class Heap(NamedTuple):
    """The first `counts.length` of `events` are the heap."""

    events: Records
    counts: Records


def empty_heap(room: int = 0) -> Heap:
    """A heap with room for this many events."""
    return Heap(records(room, EVENT), records(1, HEAP_COUNTS))


def with_room(heap: Heap, events: int) -> Heap:
    """The heap, able to hold this many events."""
    if len(heap.events) >= events:
        return heap
    return heap._replace(events=np.resize(heap.events, events))


@stage
def next_event_time(heap: Heap) -> float:
    """The time of the earliest event."""
    return heap.events[0].time if heap.counts[0].length > 0 else np.inf


@stage
def push(heap: Heap, time: float, what: int, where: int) -> None:
    """Adds an event."""
    events, counts = heap.events, heap.counts[0]
    place = counts.length
    counts.length += 1
    counts.order += 1
    while place > 0 and _earlier(time, counts.order, events[(place - 1) >> 1]):
        events[place] = events[(place - 1) >> 1]
        place = (place - 1) >> 1
    event = events[place]
    event.time, event.order, event.what, event.where = time, counts.order, what, where


@stage
def pop(heap: Heap) -> tuple[int, int]:
    """Removes the earliest event, and returns its `what` and `where`."""
    events, counts = heap.events, heap.counts[0]
    what, where = events[0].what, events[0].where
    counts.length -= 1
    length = counts.length
    last, place, child = events[length], 0, 1
    while child < length:
        right = events[child + 1]
        if child + 1 < length and _earlier(right.time, right.order, events[child]):
            child += 1
        if _earlier(last.time, last.order, events[child]):
            break
        events[place] = events[child]
        place, child = child, 2 * child + 1
    events[place] = last
    return what, where


@stage
def _earlier(time: float, order: int, other: Row) -> bool:
    return bool(time < other.time or (time == other.time and order < other.order))
