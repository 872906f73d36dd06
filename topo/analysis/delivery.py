"""Whether every packet arrives, and if not, where it goes wrong."""

from dataclasses import dataclass

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.common.record import Record
from hoplab.topo.analysis.state_graph import FAILS, StateGraph, state_graphs
from hoplab.topo.forwarding.function import RUNS_AWAY, describe_loop, describe_mistake
from hoplab.topo.forwarding.table import ForwardingTable


@dataclass(frozen=True)
class Failure(Record):
    """A packet between two hosts that comes back to `node`, or stops there, after `path`."""

    kind: str  # "loop" or "dead end"
    source: int
    destination: int
    node: int
    path: tuple[int, ...]
    message: str


def require_delivery(table: ForwardingTable) -> None:
    """Refuse a table in which any choice of hops leads a packet into a loop or a dead end."""
    for graph in state_graphs(table):
        if failure := find_failure(table, graph):
            raise NetworkError(failure.message)


def find_failure(table: ForwardingTable, graph: StateGraph) -> Failure | None:
    """The failure of the first source whose packets may not arrive, if there is one."""
    failing = np.argwhere(((graph.starts >= 0) & (graph.hops[graph.starts] == FAILS)).T)
    if not len(failing):
        return None
    (source, draw), destination = failing[0].tolist(), graph.destination
    states = _failing_states(graph, int(graph.starts[draw, source]))
    path = tuple(state % table.topology.nodes for state in states)
    mistake = table.mistakes.get((path[-1], destination))
    if loops := states[-1] in states[:-1]:
        message = describe_loop(table.routing, path[states.index(states[-1]) :], destination)
    else:
        message = describe_mistake(table.routing, path[-1], destination, mistake)
    kind = "loop" if loops or mistake == RUNS_AWAY else "dead end"
    hosts = (table.topology.hosts_of(switch)[0] for switch in (source, destination))
    return Failure(kind, next(hosts), next(hosts), path[-1], path, message)


def _failing_states(graph: StateGraph, state: int) -> list[int]:
    """The states from `state` to a dead end, or to the first that repeats."""
    seen: dict[int, None] = {}
    while state not in seen:
        seen[state] = None
        onward = [s for s in graph.after[state].tolist() if s >= 0 and graph.hops[s] == FAILS]
        if not onward:
            return list(seen)
        state = onward[0]
    return [*seen, state]
