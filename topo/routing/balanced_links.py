"""Shortest paths chosen so that the fullest link carries as little for its capacity as it can."""

import numpy as np

from hoplab.topo.analysis.bounds import (
    TOLERANCE,
    link_bound,
    product_link_bound,
    rounded_up,
    rounded_up_on,
    uneven_capacities,
)
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.function import RoutingFunction
from hoplab.topo.routing.product import MAX_SEARCHED_NODES, FactorByFactor
from hoplab.topo.routing.trees import Trees
from hoplab.topo.topology import Topology

OPENING_SWEEPS = 2
SWEEPS_BEFORE_BOUND = 12  # most networks reach their mean load by then, and need no better bound
MAX_SWEEPS = 400
AIM = 0.3  # the target's place between the bound (0) and the best so far (1)
PRESSURE = 0.15
TEMPERATURE = 0.1


def balanced_links(topology: Topology, seed: int = 0) -> RoutingFunction:
    """The routing, with one tag, whose fullest link is the emptiest that the search finds."""
    return _balance(topology, seed)[0]


def _balance(topology: Topology, seed: int) -> tuple[RoutingFunction, float]:
    """The routing and its fullest link's load. A product goes by factors if that is optimal."""
    capacity = uneven_capacities(topology, topology.adjacency >= 0) if _small(topology) else None
    if isinstance(topology, Product) and len(topology.factors) > 1 and capacity is None:
        busiest = []

        def balance_factor(factor: Topology) -> RoutingFunction:
            function, load = _balance(factor, seed)
            busiest.append(load * topology.nodes // factor.nodes)
            return function

        composed = FactorByFactor(topology, balance_factor)
        if not _small(topology) or max(busiest) <= rounded_up(product_link_bound(topology)):
            return composed, max(busiest)
    trees = Trees(topology, seed, of_nodes=False)
    return _search(trees, np.ones(len(trees.load)) if capacity is None else capacity)


def _small(topology: Topology) -> bool:
    """Whether the network is searched as a whole."""
    return not isinstance(topology, Product) or topology.nodes <= MAX_SEARCHED_NODES


def _search(trees: Trees, capacity: Floats) -> tuple[RoutingFunction, float]:
    """Even out all loads for their `capacity`, then press those above a target down.

    This is the method of multipliers: a link that stays above the target is charged from ever
    lower loads, until moves that are bad for other links pay. That leads out of local minima.
    """
    best, exits = float((trees.load / capacity).max(initial=0)), trees.exit.copy()
    if not trees.has_choices:
        return trees.lookup(exits), best
    limited = np.isfinite(capacity)
    bound = rounded_up_on(trees.load.sum() / capacity.sum(), capacity)
    mean = trees.load.sum() / capacity[limited].sum()
    pressure = np.zeros(len(trees.load))
    for sweep in range(MAX_SWEEPS):
        if (
            sweep == (SWEEPS_BEFORE_BOUND if capacity.min() == capacity.max() else 0)
            and best > bound
        ):
            bound = rounded_up_on(
                link_bound(trees.demand(), trees.load.astype(float), capacity), capacity
            )
        if best <= bound + TOLERANCE or trees.exhausted:
            break
        if sweep < OPENING_SWEEPS:  # equally full links are equally far above these loads
            trees.sweep(mean * (capacity - capacity.min()), 0)
        else:
            target = np.full(len(capacity), np.inf)
            least, slack = np.outer([bound, AIM * (best - bound)], capacity[limited])
            target[limited] = np.floor(least + TOLERANCE) + np.floor(slack)
            trees.sweep(target - pressure, TEMPERATURE)
            pressure = np.maximum(0, pressure + PRESSURE * (trees.load - target))
        if (fullest := float((trees.load / capacity).max())) < best:
            best, exits = fullest, trees.exit.copy()
    return trees.lookup(exits), best
