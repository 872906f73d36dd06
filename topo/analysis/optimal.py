"""The most throughput that any routing gives a pattern: the maximum concurrent flow.

Small networks get the optimum of a linear program. Larger ones get bounds by multiplicative
weights (Garg and Koenemann): traffic goes over the cheapest paths again and again, and raises the
prices of the links that it uses. The mean of those routings is one that exists, and no routing
costs less at the mean prices than the cheapest paths do.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoplab.common.errors import InputError, spell, warn
from hoplab.common.kernels import Kernel
from hoplab.common.record import Record
from hoplab.topo.analysis.flow_programs import Demand, least_busiest_link
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.pattern import Pattern
from hoplab.topo.analysis.throughput import filling_load, host_utilisation
from hoplab.topo.distances import distances, packed
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Topology

log = logging.getLogger(__name__)

MAX_EXACT_ARCS = 12_000  # edge switches times directed links, as are the next two
MAX_ARCS = 300_000_000
WORK = 30_000_000_000  # over all rounds; counting keeps results repeatable
MAX_ROUNDS = 20_000
GAP = 0.02
# At first, what one destination's traffic adds to the logarithm of a price, and all's at most.
FIRST_STEP, FIRST_ROUND = 0.2, 20


@dataclass(frozen=True)
class OptimalThroughput(Record):
    """Some routing reaches `lower`, and none exceeds `upper`; in the unit of `throughput_bound`."""

    lower: float
    upper: float


def require_optimal_size(topology: Topology) -> None:
    """Refuse a network on which the bounds would get too few rounds to mean anything."""
    if (arcs := topology.edge_switches * int((topology.adjacency >= 0).sum())) > MAX_ARCS:
        raise InputError(
            f"{topology.name} is too large for {spell('optimal')}: its switches with hosts times "
            f"its directed links are {arcs:,}, and the limit is {MAX_ARCS:,}"
        )


def optimal_throughput(
    pattern: Pattern, faults: Faults, reached: float | None = None
) -> OptimalThroughput | None:
    """The bounds for what is left of `pattern`; `reached` is what some routing is known to give."""
    topology, pattern = pattern.topology, pattern.surviving(faults, required=False)
    adjacency = faults.adjacency(topology)
    distance = distances(adjacency, np.arange(topology.edge_switches))
    matrix = pattern.demand() * (distance[:, : len(distance)] > 0)
    demand, capacity = (
        Demand(adjacency, distance, matrix, False),
        topology.capacities[adjacency >= 0],
    )
    # The least and the most that the fullest link can carry for its capacity, at a load of 1.
    least = float(host_utilisation(topology, pattern.sent, pattern.received).max())
    most = 1 / reached if reached else np.inf
    if not matrix.any() or np.isinf(capacity).all() or most <= least * (1 + 1e-6):
        most = least
    elif len(distance) * demand.links <= MAX_EXACT_ARCS:
        least = most = max(least, least_busiest_link(demand, capacity))
    else:
        for low, high in _narrowing(demand, capacity):
            least = max(least, low)
            most = max(least, min(most, high))
            log.info("the optimal throughput lies from %.4g to %.4g", 1 / most, 1 / least)
            if most <= least * (1 + GAP):
                break
        else:
            warn(f"the bounds on the optimal throughput are still {most / least - 1:.1%} apart")
    lower, upper = filling_load(most), filling_load(least)
    return OptimalThroughput(lower, upper) if lower and upper else None


def _narrowing(demand: Demand, capacity: Floats) -> Iterator[tuple[float, float]]:
    """Lower and upper bounds on the fullest link, from ever more rounds with ever smaller steps."""
    first, heads = packed(demand.adjacency)
    tails = np.repeat(np.arange(len(first) - 1), np.diff(first))
    back = np.lexsort((tails, heads))  # each link's reverse
    sent = np.ascontiguousarray(demand.matrix.T, dtype=np.float64)
    destinations, rng = np.flatnonzero(sent.any(axis=1)), np.random.default_rng(0)
    links: Any = [each.astype(np.uint32) for each in (first, heads, back)]  # faster as indices
    send, weight = _send.compiled(), 1 / capacity

    def one_round(price: Floats, step: float) -> tuple[Floats, float]:
        used = np.zeros(len(price))
        order = rng.permutation(destinations)
        return used, send(links[0], links[1], links[2], weight, sent, order, step, price, used)

    price = np.where(weight > 0, 1.0, 0.0)
    used, squares = one_round(price, 0)
    step = min(FIRST_STEP * used.sum() / squares, FIRST_ROUND / used.max()) if squares else 0
    rounds = min(MAX_ROUNDS, WORK // (len(destinations) * (demand.links + 20 * len(first))))
    mean_used, mean_price, report = np.zeros(len(price)), np.zeros(len(price)), 4
    for done in range(1, rounds + 1):
        used, _ = one_round(price, step * (1 + done / 8) ** -0.7)
        price = np.where(weight > 0, np.maximum(price / price.max(), 1e-9), 0)
        share = 3 / (done + 2)  # later rounds count for more
        mean_used += share * (used - mean_used)
        mean_price += share * (price / price.sum() - mean_price)
        if done in (report, rounds):
            cheapest, _ = one_round(mean_price, 0)
            yield float(mean_price @ cheapest), float(mean_used.max())
            report += 4 + done // 8


@Kernel
def _send(
    first: Ints,
    heads: Ints,
    back: Ints,
    weight: Floats,
    sent: Floats,
    destinations: Ints,
    step: float,
    price: Floats,
    used: Floats,
) -> float:
    """Send each destination's traffic over Dijkstra's tree of cheapest paths; raise their prices.

    `used` gathers load times `weight`. Returns the sum of the squares of what was added to it.
    """
    nodes, squares = len(first) - 1, 0.0
    length = (price * weight)[back]  # of the link that arrives where this one leaves
    toward, order = np.empty(nodes, np.uint32), np.empty(nodes, np.uint32)
    # A binary heap from index 1, in arrays: `heapq` takes much longer.
    heap, place = np.empty(nodes + 1, np.uint32), np.empty(nodes, np.uint32)
    for destination in destinations:
        cost, flow = np.full(nodes, np.inf), np.zeros(nodes)
        flow[: len(sent)] = sent[destination]
        cost[destination], heap[1] = 0.0, destination
        size, settled, waiting = 1, 0, np.count_nonzero(flow)
        while waiting:
            node, last = heap[1], heap[size]
            size, at = size - 1, 1
            while 2 * at <= size:
                child = 2 * at + (cost[heap[2 * at + 1]] < cost[heap[2 * at]])
                if cost[heap[child]] >= cost[last]:
                    break
                heap[at], place[heap[child]], at = heap[child], at, child
            heap[at], place[last] = last, at
            order[settled], settled, waiting = node, settled + 1, waiting - (flow[node] > 0)
            for link in range(first[node], first[node + 1]):
                there, offer = heads[link], cost[node] + length[link]
                if offer < cost[there]:
                    size += cost[there] == np.inf
                    at = size if cost[there] == np.inf else int(place[there])
                    cost[there], toward[there] = offer, back[link]
                    while at > 1 and cost[heap[at // 2]] > offer:
                        heap[at], place[heap[at // 2]], at = heap[at // 2], at, at // 2
                    heap[at], place[there] = there, at
        for node in order[settled - 1 : 0 : -1]:
            if flow[node] > 0:
                link = toward[node]
                added = flow[node] * weight[link]
                flow[heads[link]] += flow[node]
                used[link] += added
                squares += added * added
                price[link] *= 1 + step * added
                length[back[link]] = price[link] * weight[link]
    return squares
