"""Lower bounds on the loads of any routing over shortest paths.

Small networks get the optimum of a linear program. Larger ones get its dual: put a price on each
link or node, and no routing costs less than every pair taking its cheapest shortest path.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.flow_programs import (
    EXACT_STEPS,
    Demand,
    least_busiest_link,
    least_squares,
)
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.distances import distances, packed
from hoplab.topo.families.product import Product
from hoplab.topo.topology import Ints, Topology, components

MAX_PROGRAM_ARCS = 8_000
QUICK_PROGRAM_ARCS = 2_500
PRICING_ARCS = 30_000_000  # arcs visited over all rounds of pricing
MAX_ROUNDS = 150
TOLERANCE = 1e-6


def pair_unit(hosts: Ints) -> int:
    """The number that divides every load of all pairs, given each edge switch's live hosts.

    A table gives all hosts of two switches the same path, so they move together.
    """
    return max(1, int(np.gcd.reduce(hosts))) ** 2


def all_pairs(adjacency: Ints, distance: Ints, hosts: Ints) -> Demand:
    """The pairs of `hosts` that `distance` joins, counted in `pair_unit`s."""
    joined = distance[:, : len(hosts)] > 0
    if pair_unit(hosts) == hosts.max() ** 2:  # a byte for each pair of switches will do
        return Demand(adjacency, distance, joined & (hosts > 0) & (hosts > 0)[:, None])
    return Demand(adjacency, distance, joined * np.outer(hosts, hosts) / pair_unit(hosts))


def rounded_up(bound: float) -> int:
    """The bound on a whole number that follows from a computed one."""
    return math.ceil(bound - TOLERANCE - 1e-9 * abs(bound))


def rounded_up_on(bound: float, capacity: Floats) -> float:
    """The least ratio from `bound` up that a whole load has to one of the capacities."""
    limited: list[float] = np.unique(capacity[capacity < math.inf]).tolist()
    return min(rounded_up(bound * each) / each for each in limited)


def uneven_capacities(topology: Topology, live: NDArray[np.bool_]) -> Floats | None:
    """The capacities of the `live` ports, or None if they are all the same."""
    if topology.plain_links:
        return None
    capacity = topology.capacities[live]
    return capacity if len(np.unique(capacity)) > 1 else None


def link_bound(demand: Demand, load: Floats, capacity: Floats | None = None) -> float:
    """What the busiest link must carry; with a `capacity` for each, the fullest for its capacity.

    `load`, some routing's on each live link, is a start.
    """
    if not demand.hops:
        return 0.0
    capacity = np.ones(demand.links) if capacity is None else capacity
    load = load / capacity
    bound = any_path_bound(demand, capacity)
    if load.max() <= bound + TOLERANCE:
        return bound
    if demand.size <= MAX_PROGRAM_ARCS:
        return max(bound, least_busiest_link(demand, capacity))
    cheapest = partial(_cheapest_loads, demand, of_nodes=False)
    return priced_bound(bound, load, capacity, cheapest, _rounds(demand))[0]


def any_path_bound(demand: Demand, capacity: Floats) -> float:
    """What the fullest link must carry for its capacity, however long the paths are."""
    return float(max(demand.hops / capacity.sum(), _busiest_switch(demand, capacity)))


def priced_bound(
    bound: float,
    load: Floats,
    capacity: Floats,
    cheapest_loads: Callable[[Floats], Floats],
    rounds: int,
    gap: float | None = None,
) -> tuple[float, Floats]:
    """A better `bound` on the fullest link, and the best mixture of routings that was seen.

    `load` is some routing's, over the capacity. `cheapest_loads` gives the links' loads at their
    prices. It stops once `load` is proved the best, or else the mixture within a share `gap`.
    """
    enough, best = load.max() - TOLERANCE, load
    for done in range(rounds):
        sharpness = 10 + 190 * done / rounds
        price = np.exp(sharpness * (load / load.max() - 1))
        if done % 8 == 0:  # the best prices are often 1 across a cut and 0 elsewhere
            cut = _above_widest_gap(load) if done else load >= enough
            price = np.where(cut & np.isfinite(capacity), capacity, 0)
        cheapest = cheapest_loads(price / capacity) / capacity
        bound = max(bound, float(price @ cheapest / price.sum()))
        if bound >= (enough if gap is None else best.max() * (1 - gap)):
            break
        load = _best_mix(load, cheapest, sharpness)
        best = min(best, load, key=np.max)
        if not load.any():  # all can go over links without a limit
            break
    return bound, best


def product_link_bound(product: Product) -> float:
    """`link_bound` for all pairs. A shortest path is one in each factor, on some copy of it."""

    def factor_bound(factor: Topology) -> float:
        if isinstance(factor, Product):
            return product_link_bound(factor)
        distance = distances(factor.adjacency, np.arange(factor.nodes))
        demand = Demand(factor.adjacency, distance, distance > 0)
        return link_bound(demand, _cheapest_loads(demand, np.ones(demand.links), of_nodes=False))

    # Only the copies in one component share traffic, and the largest component has most.
    reach = {f: int(np.bincount(components(f.adjacency)).max()) for f in set(product.factors)}
    largest = math.prod(reach[f] for f in product.factors)
    return max(largest // reach[f] * factor_bound(f) for f in reach)


def ssd(load: Floats | Ints) -> float:
    """The sum of the squared deviations from the mean."""
    return round(float(((load - load.mean()) ** 2).sum()), 6) if len(load) else 0.0


def rounding_bound(total: int, nodes: int) -> float:
    """The `ssd` of whole loads that are as even as their total allows."""
    return round(total % nodes * (nodes - total % nodes) / nodes, 6)


def ssd_from_squares(squares: float, total: int, nodes: int) -> float:
    """The bound on `ssd` from one on the sum of squares, which has the parity of the total."""
    least = rounded_up(squares - 1e-3)
    least += (least - total) % 2
    return max(rounding_bound(total, nodes), round((least * nodes - total**2) / nodes, 6))


def ssd_bound(
    demand: Demand, load: Floats, live: NDArray[np.bool_], *, whole: bool, least_rounds: int = 0
) -> float:
    """How uneven the `live` nodes' loads must be; `whole` if demands are whole and unsplit."""
    total, nodes = round(demand.passages), int(live.sum())
    bound = rounding_bound(total, nodes) if whole and nodes else 0.0
    if not demand.hops or ssd(load[live]) <= bound + TOLERANCE:
        return bound
    if whole and demand.size <= QUICK_PROGRAM_ARCS:
        return relaxed_ssd(demand, load, nodes)
    # Frank-Wolfe steps; each set of prices gives a bound by the Cauchy-Schwarz inequality.
    for _ in range(max(least_rounds, _rounds(demand))):
        price = np.where(live, load - load[live].mean(), 0)
        if price @ price <= max(bound, 0.1 if whole else TOLERANCE):
            break
        cheapest = _cheapest_loads(demand, price, of_nodes=True)
        bound = max(bound, max(0.0, float(price @ cheapest)) ** 2 / float(price @ price))
        gain = float(price @ (load - cheapest))
        if gain <= 1e-4 * (price @ price):
            break
        load = load + min(1, gain / ((cheapest - load) ** 2).sum()) * (cheapest - load)
    return round(bound, 6)


def relaxed_ssd(demand: Demand, load: Floats, nodes: int) -> float:
    """The linear program's bound on the SSD of whole loads, solved until it is modelled exactly."""
    for _ in range(4):
        squares = least_squares(demand, np.rint(load).astype(np.int64), whole=False)
        if abs(squares.load - load).max() < EXACT_STEPS:
            break
        load = squares.load
    return ssd_from_squares(squares.bound, round(demand.passages), nodes)


def _busiest_switch(demand: Demand, capacity: Floats) -> float:
    """What a switch's hosts send or receive has only that switch's links to spread over."""
    traffic = np.maximum(demand.matrix.sum(axis=0), demand.matrix.sum(axis=1))
    room = np.bincount(np.nonzero(demand.adjacency >= 0)[0], capacity, len(traffic))[: len(traffic)]
    return float((traffic[room > 0] / room[room > 0]).max())


def _rounds(demand: Demand) -> int:
    return min(MAX_ROUNDS, PRICING_ARCS // demand.size)


def _above_widest_gap(load: Floats) -> NDArray[np.bool_]:
    """The busiest links, down to the widest gap among those above the mean."""
    levels = np.sort(load[load >= load.mean() - TOLERANCE])
    lowest = float(levels[np.diff(levels, prepend=levels[0]).argmax()])
    return load >= lowest


def _best_mix(load: Floats, other: Floats, sharpness: float) -> Floats:
    """The mixture of two routings with the least soft maximum."""
    mixes = load + 0.5 ** np.arange(12)[:, None] * (other - load)
    cost = np.logaddexp.reduce(sharpness * mixes / load.max(), axis=1)
    best: Floats = mixes[cost.argmin()]
    return best


def _cheapest_loads(demand: Demand, price: Floats, *, of_nodes: bool) -> Floats:
    """The loads when every pair takes its cheapest shortest path."""
    first, heads = packed(demand.adjacency)
    priced = heads if of_nodes else np.arange(len(heads), dtype=np.int32)
    load, send = np.zeros(len(price)), _send_cheaply.sized(12 * demand.size)
    for to, distance in enumerate(demand.distance):
        flow = np.zeros(len(distance))
        flow[: len(demand.matrix)] = demand.matrix[:, to]
        near_first = np.argsort(distance, kind="stable")
        send(first, heads, priced, price, distance, near_first, flow, load)
    if of_nodes:
        load[: len(demand.matrix)] -= demand.matrix.sum(axis=0)
    return load


@Kernel
def _send_cheaply(
    first: Ints,
    heads: Ints,
    priced: Ints,
    price: Floats,
    distance: Ints,
    near_first: Ints,
    flow: Floats,
    load: Floats,
) -> None:
    cost, exits = np.zeros(len(distance)), np.full(len(distance), -1)
    for node in near_first:
        for link in range(first[node], first[node + 1]):
            if distance[heads[link]] < distance[node]:
                offer = price[priced[link]] + cost[heads[link]]
                if exits[node] < 0 or offer < cost[node]:
                    cost[node], exits[node] = offer, link
    for node in near_first[::-1]:
        if exits[node] >= 0:
            load[priced[exits[node]]] += flow[node]
            flow[heads[exits[node]]] += flow[node]
