"""Whether every packet arrives, and if not, where it goes wrong."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.common.record import Record
from hoplab.topo.analysis.routes import FAILS, Routes, all_routes
from hoplab.topo.forwarding.function import RUNS_AWAY, describe_dead_end, describe_loop
from hoplab.topo.forwarding.table import ForwardingTable


@dataclass(frozen=True)
class Failure(Record):
    """A packet that does not arrive: it comes back to `node`, or stops there, after `path`."""

    kind: Literal["loop", "dead end"]
    source: int
    destination: int
    node: int
    path: tuple[int, ...]
    message: str


def require_delivery(table: ForwardingTable) -> None:
    """Refuse a table in which any choice of hops leads a packet into a loop or a dead end."""
    for routes in all_routes(table):
        if failure := find_failure(table, routes):
            raise NetworkError(failure.message)


def find_failure(table: ForwardingTable, routes: Routes) -> Failure | None:
    """The failure of the first source whose packets may not arrive, if there is one."""
    failing = np.flatnonzero((routes.start >= 0) & (routes.hops[routes.start] == FAILS))
    if not len(failing):
        return None
    source, destination = int(failing[0]), routes.destination
    states = _failing_states(routes, int(routes.start[source]))
    path = tuple(state % table.topology.nodes for state in states)
    if (entry := states.index(states[-1])) < len(states) - 1:
        message = describe_loop(table.routing, path[entry:], destination)
        return Failure("loop", source, destination, path[-1], path, message)
    message = describe_dead_end(table.routing, path[-1], destination, table.mistakes)
    runs_away = table.mistakes.get((path[-1], destination)) == RUNS_AWAY
    return Failure(
        "loop" if runs_away else "dead end", source, destination, path[-1], path, message
    )


def _failing_states(routes: Routes, state: int) -> list[int]:
    """The states from `state` to a dead end, or to the first that repeats."""
    seen: dict[int, None] = {}
    while state not in seen:
        seen[state] = None
        onward = [s for s in routes.after[state].tolist() if s >= 0 and routes.hops[s] == FAILS]
        if not onward:
            return list(seen)
        state = onward[0]
    return [*seen, state]
