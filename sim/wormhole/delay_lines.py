"""The flits, or the credits, that are on the wires.

All wires of one delay share a *line*: a ring buffer, in which entries fall due in the order of
their coming. So neither the memory nor the work of a cycle grows with a wire's length.
"""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import Records, index, layout, records
from hoplab.topo.topology import Ints

LINE = layout(delay="i4", start="u4", end="u4", front="u4", back="u4")
ENTRY = layout(due="u4", channel="u4")  # `due` is the cycle's low bits, which outlast any delay
LOW_BITS = 0xFFFFFFFF


class DelayLines(NamedTuple):
    """Each line has the `entries` from its `start` to its `end`. The longest line comes first."""

    lines: Records
    entries: Records


def delay_lines(delays: Ints, room: Ints) -> tuple[DelayLines, Ints]:
    """Empty lines for wires of these delays that each hold `room` entries, and each wire's line."""
    negated, line = np.unique(-delays, return_inverse=True)
    sizes = np.bincount(line, room).astype(np.int64) + 1
    start = sizes.cumsum() - sizes
    lines = records(
        len(sizes), LINE, delay=-negated, start=start, end=start + sizes, front=start, back=start
    )
    return DelayLines(lines, records(int(sizes.sum()), ENTRY)), line


def under_way(wires: DelayLines) -> Ints:
    """The channel of each entry."""
    parts = []
    for _, start, end, front, back in wires.lines.tolist():
        ring = np.roll(wires.entries["channel"][start:end], start - front)
        parts.append(ring[: (back - front) % (end - start)])
    return np.concatenate(parts)


@stage
def post(wires: DelayLines, number: int, now: int, channel: int) -> None:
    """Puts a flit or a credit for `channel` on a line."""
    line = wires.lines[number]
    back = line.back
    entry = wires.entries[back]
    line.back = after(back, line.start, line.end)
    entry.due, entry.channel = now + line.delay, channel


@stage
def is_due(wires: DelayLines, place: int, back: int, now: int) -> bool:
    """Whether a line has an entry at `place`, which arrives in this cycle."""
    return bool(place != back and wires.entries[place].due == np.uint32(now))


@stage
def after(place: int, start: int, end: int) -> np.uint32:
    """The next place in a line's ring. Its bounds come as values, which stay in registers."""
    return index(place + 1 if place + 1 != end else start)


@stage
def next_due(wires: DelayLines, now: int, until: int) -> int:
    """The next cycle in which something arrives, or `until` if that is sooner."""
    for line in wires.lines:
        if line.front != line.back:
            until = min(until, now + ((wires.entries[line.front].due - now) & LOW_BITS))
    return until
