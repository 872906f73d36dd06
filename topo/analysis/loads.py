"""How much traffic a table puts on each switch and link."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.common.kernels import Kernel
from hoplab.common.record import Record
from hoplab.topo.analysis.phases import Phases
from hoplab.topo.analysis.state_graph import StateGraph, state_graphs, steps
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

Floats: TypeAlias = NDArray[np.float64]
COLUMNS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Loads(Record):
    """`node[node]` passes through the switch, its ends excluded; `link[node, port]` leaves it."""

    node: Floats
    link: Floats


def loads(
    table: ForwardingTable, demand: Floats | None = None, round_trips: Floats | None = None
) -> Loads:
    """The loads of a unit for each delivered pair of hosts, or of a `demand` between switches.

    A hashed table splits equally at every node, and a randomised one gives the expected loads.
    An adaptive one takes its first choices, which for UGAL are the minimal paths. Under Valiant's
    routing, each switch's `round_trips` go to an intermediate and come back.
    """
    counter = LoadCounter(table, demand, round_trips)
    for graph in state_graphs(table):
        counter.add(graph)
    return counter.loads()


class LoadCounter:
    """Sums the loads over destinations."""

    def __init__(
        self,
        table: ForwardingTable,
        demand: Floats | None = None,
        round_trips: Floats | None = None,
    ) -> None:
        self._table = table
        self._demand, self._round_trips = demand, round_trips
        self._block, self._columns = -1, np.empty((0, 0))
        self._hosts = table.faults.live_counts(table.topology).astype(np.float64)
        self._link = np.zeros(table.topology.adjacency.shape)
        self._sent = np.zeros(table.topology.nodes)
        self._push = _push.sized(steps(table))
        self._phases = table.valiant and Phases(table, table.valiant)

    def add(self, graph: StateGraph) -> None:
        if self._demand is None:
            demand = self._hosts * self._hosts[graph.destination]
        else:
            block, column = divmod(graph.destination, COLUMNS_AT_ONCE)
            if block != self._block:  # one column alone would miss the cache in every row
                columns = self._demand[:, block * COLUMNS_AT_ONCE :][:, :COLUMNS_AT_ONCE]
                self._block, self._columns = block, columns.copy().T.copy()
            demand = self._columns[column]
        demand = demand * (graph.longest() > 0)
        if self._phases and self._round_trips is not None:
            demand[graph.destination] = self._round_trips[graph.destination]
        self._sent[: len(demand)] += demand
        self._send(graph, self._phases.turning(demand) if self._phases else demand, self._link)

    def _send(self, graph: StateGraph, demand: Floats, load: Floats) -> None:
        flow = np.zeros(len(graph.hops) + 1)  # the last takes what starts nowhere
        draws = np.count_nonzero(graph.starts >= 0, axis=0).clip(1) if len(graph.starts) > 1 else 1
        for start in graph.starts:
            flow[start] += demand / draws
        choices = self._table.live_choices
        self._push(graph.order, graph.after, graph.link, choices, flow, load.reshape(-1))

    def loads(self) -> Loads:
        link = self._link.copy()
        if self._phases:
            demand = self._sent[: len(self._hosts)] * self._phases.share
            for graph in state_graphs(self._table, first_phase=True):
                self._send(graph, demand, link)
        passing = (link.sum(axis=1) - self._sent).round(9)
        return Loads(node=np.where(passing > 0, passing, 0.0), link=link.round(9))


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
