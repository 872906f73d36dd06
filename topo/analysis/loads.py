"""How much traffic a table puts on each switch and link."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.common.kernels import Kernel
from hoplab.common.record import Record
from hoplab.topo.analysis.state_graph import StateGraph, state_graphs, steps
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Loads(Record):
    """`node[node]` passes through the switch, its ends excluded; `link[node, port]` leaves it."""

    node: Floats
    link: Floats


def loads(table: ForwardingTable, demand: Floats | None = None) -> Loads:
    """The loads of a unit for each delivered pair of hosts, or of a `demand` between switches.

    A hashed table splits equally at every node; an adaptive one takes the first hop.
    """
    counter = LoadCounter(table, demand)
    for graph in state_graphs(table):
        counter.add(graph)
    return counter.loads()


class LoadCounter:
    """Sums the loads over destinations."""

    def __init__(self, table: ForwardingTable, demand: Floats | None = None) -> None:
        self._table = table
        self._demand = demand
        self._hosts = table.faults.live_counts(table.topology).astype(np.float64)
        self._link = np.zeros(table.topology.adjacency.shape)
        self._sent = np.zeros(table.topology.nodes)
        self._push = _push.sized(steps(table))

    def add(self, graph: StateGraph) -> None:
        sources = np.flatnonzero((graph.start >= 0) & (graph.hops[graph.start] > 0))
        flow = np.zeros(len(graph.hops))
        if self._demand is None:
            demand = self._hosts[sources] * self._hosts[graph.destination]
        else:
            demand = self._demand[sources, graph.destination]
        flow[graph.start[sources]] = demand
        self._sent[sources] += demand
        choices = self._table.live_choices
        self._push(graph.order, graph.after, graph.link, choices, flow, self._link.reshape(-1))

    def loads(self) -> Loads:
        passing = (self._link.sum(axis=1) - self._sent).round(9)
        return Loads(node=np.where(passing > 0, passing, 0.0), link=self._link.round(9))


@Kernel
def _push(order: Ints, after: Ints, link: Ints, choices: int, flow: Floats, load: Floats) -> None:
    for index in range(len(order) - 1, -1, -1):
        state = order[index]
        if flow[state] > 0:
            offered = 1
            while offered < choices and after[state, offered] >= 0:
                offered += 1
            share = flow[state] / offered
            for choice in range(offered):
                flow[after[state, choice]] += share
                load[link[state, choice]] += share
