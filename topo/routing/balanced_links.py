"""Shortest paths chosen so that the busiest link carries as little as possible."""

import numpy as np

from hoplab.topo.analysis.bounds import all_pairs, link_bound, product_link_bound, rounded_up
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
    """The routing, with one tag, whose busiest link is the lightest that the search finds."""
    return _balance(topology, seed)[0]


def _balance(topology: Topology, seed: int) -> tuple[RoutingFunction, int]:
    """The routing and its busiest link's load. A product goes by factors if that is optimal."""
    if isinstance(topology, Product) and len(topology.factors) > 1:
        busiest = []

        def balance_factor(factor: Topology) -> RoutingFunction:
            function, load = _balance(factor, seed)
            busiest.append(load * topology.nodes // factor.nodes)
            return function

        composed = FactorByFactor(topology, balance_factor)
        large = topology.nodes > MAX_SEARCHED_NODES
        if large or max(busiest) <= rounded_up(product_link_bound(topology)):
            return composed, max(busiest)
    return _search(Trees(topology, seed, of_nodes=False))


def _search(trees: Trees) -> tuple[RoutingFunction, int]:
    """Even all loads out, then press those above a target down.

    This is the method of multipliers: a link that stays above the target is charged from ever
    lower loads, until moves that are bad for other links pay. That leads out of local minima.
    """
    best, exits = int(trees.load.max(initial=0)), trees.exit.copy()
    if not trees.has_choices:
        return trees.lookup(exits), best
    bound = rounded_up(trees.load.mean())
    pressure = np.zeros(len(trees.load))
    for sweep in range(MAX_SWEEPS):
        if sweep == SWEEPS_BEFORE_BOUND and best > bound:
            demand = all_pairs(trees.topology, trees.distance)
            bound = rounded_up(link_bound(demand, trees.load.astype(float)))
        if best <= bound or trees.exhausted:
            break
        if sweep < OPENING_SWEEPS:
            trees.sweep(0, 0)
        else:
            target = bound + int(AIM * (best - bound))
            trees.sweep(target - pressure, TEMPERATURE)
            pressure = np.maximum(0, pressure + PRESSURE * (trees.load - target))
        if trees.load.max() < best:
            best, exits = int(trees.load.max()), trees.exit.copy()
    return trees.lookup(exits), best
