"""Reads a trace: a table of messages, each with a size, a start and the messages it waits for."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hoplab.common.errors import InputError, warn
from hoplab.common.rows import MAX_LEADING_ROWS, Row, plain_integer, read_rows, words_of
from hoplab.common.text import file_error, read_text
from hoplab.common.values import Whole
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Topology, components
from hoplab.topo.workload.messages import Workload
from hoplab.topo.workload.ragged import Ragged

MAX_FLITS = 2 * 10**9  # of all messages together, which take the simulator some minutes
FLITS, START = Whole(1, MAX_FLITS), Whole(0, 10**12)
MAX_NAMED = 8  # of the messages in a cycle

# In the order of a file without a header, each with the names that a header may give it.
COLUMNS = {
    "id": {"id", "name", "message", "messageid", "msgid"},
    "source": {"source", "src", "from", "sender"},
    "destination": {"destination", "dst", "dest", "to", "target", "receiver"},
    "flits": {"flits", "size", "length", "sizeflits"},
    "start": {"start", "time", "cycle", "starttime", "startcycle", "startcycles"},
    "after": {"after", "deps", "depends", "dependson", "dependencies"},
}
_REQUIRED = 4


class MessageTrace(NamedTuple):
    """The messages in the order of the file. Their `ids` are numbers if all are."""

    workload: Workload
    ids: Sequence[int | str]


def read_trace(path: str | os.PathLike[str], topology: Topology, faults: Faults) -> MessageTrace:
    """Each message is a batch of its own, and follows the forwarding table."""
    columns, rows = _columns(path, read_rows(read_text(path, "trace"), path))
    if not rows:
        raise file_error(path, f"it holds no message: give rows of {','.join(COLUMNS)}")
    host = cache(lambda name: topology.endpoint(plain_integer(name)))
    place: dict[str, int] = {}
    values, afters = np.zeros((len(rows), 5), np.int64), []
    for index, row in enumerate(rows):
        try:
            name, sender, receiver, flits, start, after = _cells(row, columns)
            if (first := place.setdefault(name, index)) != index:
                raise InputError(f"the id '{name:.40}' is that of line {rows[first].line} already")
            numbers = _whole(FLITS, "flits", flits), _whole(START, "start", start or "0")
            values[index] = row.line, host(sender), host(receiver), *numbers
        except InputError as error:
            raise file_error(path, str(error), row.line) from None
        afters.append(after)
    del rows
    line, source, destination, size, time = values.T
    for index in np.flatnonzero(size.cumsum() > MAX_FLITS).tolist():
        raise file_error(path, f"the trace passes its limit of {MAX_FLITS:,} flits", line[index])
    for index, problem in _undeliverable(topology, faults, source, destination):
        raise file_error(path, problem, line[index])

    awaited = []
    for index, after in enumerate(afters):
        try:
            awaited.append([place[_id(name)] for name in re.findall(r"[^\s,;\[\]]+", after)])
        except KeyError as name:
            raise file_error(path, f"no message has the id {name!s:.40}", line[index]) from None
    waits, names, count = Ragged.of(awaited), [*place], len(place)
    if cycle := _cycle(waits):
        shown = [names[each] for each in (*cycle, cycle[0])]
        if len(shown) > MAX_NAMED:
            shown[MAX_NAMED - 2 : -1] = ["..."]
        problem = f"messages wait for each other in a cycle: {' after '.join(shown)}"
        raise file_error(path, problem, line[cycle[0]])
    each = np.ones(count, np.int64)
    workload = Workload(
        source=source,
        size=size,
        receivers=Ragged.cut(destination, each),
        paths=Ragged.cut(each[:0], 0 * each),
        routed=np.ones(count, bool),
        batches=Ragged.cut(np.arange(count), each),
        start=time.astype(np.float64),
        waiters=Ragged.grouped(waits.row_of, waits.items, 2 * count),
    )
    numbered = all(re.fullmatch(r"0|[1-9][0-9]{0,14}", name) for name in names)
    return MessageTrace(workload, [*map(int, names)] if numbered else names)


def _columns(path: str | os.PathLike[str], rows: list[Row]) -> tuple[list[int | None], list[Row]]:
    """Where each of `COLUMNS` is, with the number of all columns after them; and the rows below."""
    for index, row in enumerate(rows[:MAX_LEADING_ROWS]):
        names = ["".join(words_of(cell)) for cell in row.cells]
        found = [[i for i, name in enumerate(names) if name in own] for own in COLUMNS.values()]
        if not (found[1] and found[2]) or any(map(str.isdecimal, row.cells)):
            continue
        for number, (column, places) in enumerate(zip(COLUMNS, found, strict=True)):
            if len(places) > 1 or (not places and number < _REQUIRED):
                problem = f"it needs one column '{column}', and has {len(places)}"
                raise file_error(path, f"{problem}: the header is {','.join(COLUMNS)}", row.line)
        used = {places[0] for places in found if places}
        if others := [cell for i, cell in enumerate(row.cells) if cell and i not in used]:
            warn(f"{path}: a trace has no use for the columns {', '.join(others)}")
        return [*(places[0] if places else None for places in found), row.width], rows[index + 1 :]
    return [*range(len(COLUMNS) + 1)], rows


def _cells(row: Row, columns: list[int | None]) -> list[str]:
    """The row's text for each of `COLUMNS`. A list of ids at its end may run on."""
    *places, width = columns
    given = row.cells
    cells = [given[at] if at is not None and at < len(given) else "" for at in places]
    if width is not None and len(given) > width:
        if places[-1] != width - 1:
            raise InputError(f"it has {len(given)} values, and the header only {width}")
        cells[-1] = " ".join(given[width - 1 :])
    if not all(cells[:_REQUIRED]):
        lacking = [*COLUMNS][cells.index("")]
        raise InputError(f"'{row}' has no {lacking}: a row is {','.join(COLUMNS)}")
    cells[0] = _id(cells[0])
    return cells


def _id(cell: str) -> str:
    return cell if cell.isdecimal() else plain_integer(cell)


def _whole(kind: Whole, what: str, cell: str) -> int:
    if cell.isdecimal() and len(cell) < 15 and kind.least <= int(cell) <= kind.most:
        return int(cell)  # a million rows leave no time for more
    return kind.read(what, plain_integer(cell))


def _undeliverable(
    topology: Topology, faults: Faults, source: Ints, destination: Ints
) -> Iterator[tuple[int, str]]:
    live = faults.live_hosts(topology)
    part = components(faults.adjacency(topology))[topology.switch_of]
    joined = live[source] & live[destination] & (part[source] == part[destination])
    for index in np.flatnonzero(~joined).tolist():
        ends = int(source[index]), int(destination[index])
        a, b = map(topology.shown_host, ends)
        dead = [topology.shown_host(end) for end in ends if not live[end]]
        yield index, f"host {dead[0]} is dead" if dead else f"no path joins hosts {a} and {b}"


def _cycle(waits: Ragged) -> list[int]:
    """Messages that each wait for the next, and the last for the first; or none."""
    waiter = waits.row_of
    if (waits.items < waiter).all():
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(waits.lengths)
    graph = coo_array((np.ones(len(waiter)), (waiter, waits.items)), shape=(count, count))
    part = connected_components(graph, connection="strong")[1]
    within = part[waiter] == part[waits.items]
    following = dict(zip(waiter[within].tolist(), waits.items[within].tolist(), strict=True))
    seen: dict[int, int] = {}
    message = min(following, default=None)
    while message is not None and message not in seen:
        seen[message], message = len(seen), following[message]
    return [] if message is None else [*seen][seen[message] :]
