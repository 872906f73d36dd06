"""Bounds on the throughput of a routing that chooses its paths by the queues.

Its loads cannot be known beforehand. But put a price on each link, and no selection policy costs
less than one that always takes the cheapest path that it is offered. That bounds the throughput
from above, and the mixture of those cheapest selections, which exists, from below.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.bounds import any_path_bound, priced_bound
from hoplab.topo.analysis.flow_programs import Demand
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.phases import Phases
from hoplab.topo.analysis.state_graph import StateGraph, state_graphs
from hoplab.topo.analysis.throughput import Throughput, throughput
from hoplab.topo.distances import distances
from hoplab.topo.forwarding.function import ADAPTIVE_MODES
from hoplab.topo.forwarding.table import ForwardingTable, TwoPhase
from hoplab.topo.topology import Ints

WORK = 300_000_000  # hops priced over all rounds; counting keeps results repeatable
MAX_ROUNDS = 400
MAX_ENTRIES = 50_000_000  # of a table whose hops are all kept in memory
GAP = 0.005


def limits_of(
    table: ForwardingTable,
    demand: Floats,
    idle: Floats,
    hosts: tuple[Floats, Floats],
    rounds: int = MAX_ROUNDS,
) -> Throughput:
    """A table's `throughput`, given its links' loads and what its `hosts` send and receive.

    Only an adaptive table needs the `demand` between switches: its loads are an `idle` network's.
    """
    if not table.adaptive:
        return throughput(table.topology, idle, *hosts)
    topology, adjacency = table.topology, table.faults.adjacency(table.topology)
    live, distance = adjacency >= 0, distances(adjacency, np.arange(topology.edge_switches))
    demand = demand * (distance[:, : len(distance)] > 0)
    capacity = topology.capacities[live]
    if not (load := idle[live] / capacity).any():
        return throughput(topology, idle, *hosts)
    least = any_path_bound(Demand(adjacency, distance, demand), capacity)
    work = table.port.size // table.tags
    if table.two_phase:
        choices = int(np.count_nonzero(demand)) * int(np.diff(table.two_phase.span).max())
        work = 10 * work + choices // 4  # a round handles both phases, and several whole matrices
    rounds = min(rounds, WORK // work) if table.port.size <= MAX_ENTRIES else 0
    if rounds and least < (1 - GAP) * load.max():
        select = _ugal(table, table.two_phase, demand) if table.two_phase else _hops(table, demand)

        def cheapest(price: Floats) -> Floats:
            by_port = np.zeros(live.size)
            by_port[live.ravel()] = price
            return select(by_port)[live.ravel()]

        even = cheapest(np.zeros(len(load))) / capacity  # ties are split equally
        load = min(load, even, key=np.max)
        least, load = priced_bound(least, load, capacity, cheapest, rounds, GAP)
    best = np.zeros(live.shape)
    best[live] = load * np.where(np.isfinite(capacity), capacity, 0)
    limits = throughput(topology, best * min(1, least / load.max()) if load.any() else best, *hosts)
    return replace(limits, attainable=throughput(topology, best, *hosts).bound)


class _Paths:
    """The hops towards many goals in flat arrays. Each state comes after all that follow it.

    State 0 is every goal. `start[draw, source, goal]` is a packet's first state, or 0.
    """

    def __init__(self, table: ForwardingTable, graphs: Iterable[StateGraph]) -> None:
        counts, after, link, start = [np.zeros(2, dtype=np.int32)], [], [], []
        states = 1
        for graph in graphs:
            number = np.zeros(len(graph.after) + 1, dtype=np.int32)  # the last stands for -1
            number[graph.order] = np.arange(states, states := states + len(graph.order))
            offered = graph.after[graph.order] >= 0
            counts.append(offered.sum(axis=1, dtype=np.int32))
            after.append(number[graph.after[graph.order][offered]])
            link.append(graph.link[graph.order][offered])
            start.append(number[graph.starts])
        self.start = np.stack(start, axis=-1)
        self._hops = np.concatenate(counts).cumsum(), np.concatenate(after), np.concatenate(link)
        self._chooses = table.mode in ADAPTIVE_MODES
        self._steps = 6 * len(self._hops[1])

    def costs(self, price: Floats) -> Floats:
        """The cost from each state on: of the cheapest path, or the mean if it cannot choose."""
        return _costs.sized(self._steps)(*self._hops, self._chooses, price)

    def loads(self, price: Floats, cost: Floats, sent: Floats) -> Floats:
        """The links' loads if each source has `sent` so much to each goal at that `cost`."""
        share = sent / np.maximum((self.start > 0).sum(axis=0), 1)
        flow = np.zeros(len(cost))
        for start in self.start:
            flow += np.bincount(start.ravel(), share.ravel(), len(cost))
        return _send.sized(self._steps)(*self._hops, self._chooses, price, cost, flow)


def _hops(table: ForwardingTable, demand: Floats) -> Callable[[Floats], Floats]:
    """The function from prices to loads, for packets that choose at each switch."""
    paths = _Paths(table, state_graphs(table))
    return lambda price: paths.loads(price, paths.costs(price), demand)


def _ugal(
    table: ForwardingTable, two_phase: TwoPhase, demand: Floats
) -> Callable[[Floats], Floats]:
    """As `_hops`, for packets that draw an intermediate and then choose whether to go there."""
    first = _Paths(table, state_graphs(table, first_phase=True))
    second, turn = _Paths(table, state_graphs(table)), Phases(table, two_phase).turn
    steps = 5 * int(np.count_nonzero(demand)) * turn.shape[1]

    def loads(price: Floats) -> Floats:
        before, after = first.costs(price), second.costs(price)
        costs = before[first.start[0]], after[second.start[0].T].copy()
        out, back = _choose.sized(steps)(demand, two_phase.span, two_phase.region, turn, *costs)
        return first.loads(price, before, out) + second.loads(price, after, back.T)

    return loads


@Kernel
def _choose(
    demand: Floats, span: Ints, region: Ints, turn: Ints, before: Floats, after: Floats
) -> tuple[Floats, Floats]:
    """What is sent in each phase: by `[source, intermediate]`, and by `[destination, turn]`.

    Those are also the places of the costs `before` and `after`. A tie is split equally.
    """
    out, back = np.zeros(before.shape), np.zeros(after.shape)
    for source in range(len(demand)):
        low, high = span[source, 0], span[source, 1]
        for destination in range(len(demand)):
            direct = demand[source, destination]
            if direct > 0 and region[source] != region[destination]:
                share, minimal = direct / (high - low), after[destination, source]
                for i in range(low, high):
                    cost = before[source, i] + after[destination, turn[source, i]]
                    if cost <= minimal:
                        detour = share if cost < minimal else share / 2
                        out[source, i] += detour
                        back[destination, turn[source, i]] += detour
                        direct -= detour
            back[destination, source] += max(direct, 0.0)
    return out, back


@Kernel
def _costs(first: Ints, after: Ints, link: Ints, chooses: bool, price: Floats) -> Floats:
    cost = np.zeros(len(first) - 1)
    for state in range(1, len(cost)):
        least, total = np.inf, 0.0
        for hop in range(first[state], first[state + 1]):
            offer = price[link[hop]] + cost[after[hop]]
            least, total = min(least, offer), total + offer
        cost[state] = least if chooses else total / (first[state + 1] - first[state])
    return cost


@Kernel
def _send(
    first: Ints, after: Ints, link: Ints, chooses: bool, price: Floats, cost: Floats, flow: Floats
) -> Floats:
    load = np.zeros(len(price))
    for state in range(len(cost) - 1, 0, -1):
        if flow[state] > 0:
            most, taken = cost[state] if chooses else np.inf, 0
            for hop in range(first[state], first[state + 1]):
                taken += price[link[hop]] + cost[after[hop]] <= most
            for hop in range(first[state], first[state + 1]):
                if price[link[hop]] + cost[after[hop]] <= most:
                    flow[after[hop]] += flow[state] / taken
                    load[link[hop]] += flow[state] / taken
    return load
