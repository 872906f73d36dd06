"""Everything that one pass over a table's state graphs proves."""

from dataclasses import dataclass

import numpy as np

from hoplab.topo.analysis.delivery import Failure, find_failure
from hoplab.topo.analysis.dependencies import Cycle, Dependencies
from hoplab.topo.analysis.loads import Floats, LoadCounter, Loads
from hoplab.topo.analysis.state_graph import state_graphs
from hoplab.topo.distances import distances
from hoplab.topo.forwarding.function import RUNS_AWAY
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


@dataclass(frozen=True, eq=False)
class Verdict:
    """`hops[destination, source]` is a pair's longest path over all choices; 0 if not delivered.

    `distance[destination, node]` counts the fewest surviving hops, or is -1. `pairs` counts the
    ordered pairs of live hosts that are connected, and `unreachable` those that are not.
    """

    pairs: int
    unreachable: int
    hops: Ints
    distance: Ints
    failure: Failure | None
    loop_free: bool
    cycle: Cycle | None
    virtual_channels: int
    loads: Loads

    @property
    def delivered(self) -> int:
        return int(np.count_nonzero(self.hops))

    def stretch(self, distance: Ints) -> float | None:
        """The greatest ratio of a delivered pair's hops to `distance`."""
        hosts = len(self.hops)
        longer = self.hops > distance[:, :hosts]
        longer &= self.hops > 0
        worst = (self.hops[longer] / distance[:, :hosts][longer]).max(initial=1)
        return float(worst) if self.hops.any() else None


def verify(table: ForwardingTable, matrix: Floats | None = None) -> Verdict:
    """Follow every choice of every pair. `matrix` weights the loads, as in `loads`."""
    topology, faults = table.topology, table.faults
    counter, dependencies = LoadCounter(table, matrix), Dependencies(table)
    hops = np.zeros(table.first_tag.shape, dtype=np.int32)
    failure, loop_free = None, RUNS_AWAY not in table.mistakes.values()
    for graph in state_graphs(table):
        counter.add(graph)
        dependencies.add(graph)
        hops[graph.destination] = np.maximum(graph.hops[graph.start], 0) * (graph.start >= 0)
        failure = failure or find_failure(table, graph)
        loop_free &= not graph.loops
    distance = distances(faults.adjacency(topology), np.arange(topology.endpoints))
    live = faults.live_hosts(topology)
    pairs = int(np.count_nonzero((distance[:, : len(live)] > 0) & live & live[:, None]))
    return Verdict(
        pairs=pairs,
        unreachable=int(live.sum() * (live.sum() - 1)) - pairs,
        hops=hops,
        distance=distance,
        failure=failure,
        loop_free=loop_free,
        cycle=dependencies.cycle(),
        virtual_channels=dependencies.classes,
        loads=counter.loads(),
    )


def all_paths(table: ForwardingTable) -> list[tuple[int, ...]]:
    """Each delivered pair's path of first choices, by source and then destination."""
    nodes, found = table.topology.nodes, []
    ids = list(range(nodes))  # so that all paths share their integers
    for graph in state_graphs(table):
        onward: dict[int, tuple[int, ...]] = {}
        states = graph.order[graph.hops[graph.order] > 0]
        for state, after in zip(states.tolist(), graph.after[states, 0].tolist(), strict=True):
            onward[state] = (ids[state % nodes], *onward.get(after, [graph.destination]))
        found += [onward[state] for state in graph.start.tolist() if state in onward]
    return sorted(found, key=lambda path: (path[0], path[-1]))
