"""Vertex-balanced routing: a shortest path per pair, with node loads as even as they can be.

The measure is the product-network paper's SSD, the sum of the loads' squared deviations from their
mean. A search over one tree per destination comes first, since trees need no tags. Where it stays
above the lower bound on a small graph, HiGHS chooses among all shortest paths.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.topo.analysis.bounds import (
    MAX_PROGRAM_ARCS,
    TOLERANCE,
    relaxed_ssd,
    rounding_bound,
    ssd,
    ssd_bound,
    ssd_from_squares,
)
from hoplab.topo.analysis.flow_programs import Demand, least_squares
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.function import Lookup, RoutingFunction
from hoplab.topo.routing.product import MAX_SEARCHED_NODES, FactorByFactor
from hoplab.topo.routing.trees import Trees, equal_hosts
from hoplab.topo.topology import Ints, Topology

OPENING_SWEEPS = 3
SWEEPS_BEFORE_BOUND = 20
MAX_SWEEPS = 1000
PRESSURE = 0.3
MEMORY = 0.9
TEMPERATURES = (0.1, 0.3, 0.6)  # each for SWEEPS_BEFORE_BOUND sweeps, in turn


@dataclass(frozen=True)
class Balance(Record):
    """Node loads, in `pair_unit`s, and their SSD, which on shortest paths is `bound` or more."""

    load: tuple[int, ...]
    ssd: float
    bound: float

    @property
    def optimal(self) -> bool:
        return self.ssd <= self.bound + TOLERANCE


def balanced(topology: Topology, seed: int = 0) -> RoutingFunction:
    """The routing with the most even node loads that the search finds."""
    return _balance(topology, seed)[0]


def optimum(topology: Topology, *, ordered: bool = True, seed: int = 0) -> Balance:
    """The best balance of a whole graph, for ordered pairs or with one path per unordered pair."""
    trees = Trees(topology, seed, of_nodes=True)
    _, balance = _solve(trees)
    if ordered or not trees.load.any():
        return balance
    demand = trees.demand()
    if demand.size > MAX_PROGRAM_ARCS:
        raise InputError(f"{topology.name} is too large for the optimum over unordered pairs")
    upwards = replace(demand, matrix=np.triu(demand.matrix))
    return _exact(upwards, np.array(balance.load) // 2)[1]


def _balance(topology: Topology, seed: int) -> tuple[RoutingFunction, bool]:
    """The routing, and whether all loads are equal. A product of even factors is even itself."""
    if isinstance(topology, Product) and len(topology.factors) > 1:
        even = []

        def balance_factor(factor: Topology) -> RoutingFunction:
            function, is_even = _balance(factor, seed)
            even.append(is_even)
            return function

        composed = FactorByFactor(topology, balance_factor)
        if all(even) or topology.nodes > MAX_SEARCHED_NODES:
            return composed, all(even)
    function, balance = _solve(Trees(topology, seed, of_nodes=True))
    function.ssd_bound = balance.bound
    return function, balance.ssd == 0


def _solve(trees: Trees) -> tuple[RoutingFunction, Balance]:
    demand = trees.demand()
    function, found = _search(trees, demand)
    # HiGHS would split the heavier pairs of switches over several paths, which no table can.
    if found.optimal or demand.size > MAX_PROGRAM_ARCS or not equal_hosts(trees.topology):
        return function, found
    flows, exact = _exact(demand, np.array(found.load))
    bound = max(found.bound, exact.bound)
    if flows is None or exact.ssd >= found.ssd:
        return function, replace(found, bound=bound)
    return _tagged_lookup(trees.topology, _paths(demand, flows)), replace(exact, bound=bound)


def _search(trees: Trees, demand: Demand) -> tuple[RoutingFunction, Balance]:
    """Search the trees. A surcharge on nodes above the mean leads out of local minima."""
    load, exits = trees.load.copy(), trees.exit.copy()
    bound = rounding_bound(int(load.sum()), len(load)) if trees.has_choices else ssd(load)
    surcharge = np.zeros(len(load))
    for sweep in range(MAX_SWEEPS):
        if sweep == SWEEPS_BEFORE_BOUND and demand.size <= MAX_PROGRAM_ARCS:
            bound = relaxed_ssd(demand, load.astype(float), len(load))
        if ssd(load) <= bound + TOLERANCE or trees.exhausted:
            break
        temperature = TEMPERATURES[sweep // SWEEPS_BEFORE_BOUND % len(TEMPERATURES)]
        trees.sweep(surcharge.min() - surcharge, temperature)
        if sweep >= OPENING_SWEEPS:
            surcharge = MEMORY * surcharge + PRESSURE * (trees.load - trees.load.mean())
        if ssd(trees.load) < ssd(load):
            load, exits = trees.load.copy(), trees.exit.copy()
    if ssd(load) > bound + TOLERANCE and demand.size > MAX_PROGRAM_ARCS:
        live = np.ones(len(load), dtype=bool)
        bound = ssd_bound(demand, load.astype(float), live, whole=True, least_rounds=2)
    return trees.lookup(exits), Balance(tuple(load.tolist()), ssd(load), bound)


def _exact(demand: Demand, expected: Ints) -> tuple[Ints | None, Balance]:
    """The best flows that HiGHS finds, or None with an infinite SSD."""
    squares = least_squares(demand, expected, whole=True)
    bound = ssd_from_squares(squares.bound, round(demand.passages), len(expected))
    if squares.flows is None:
        return None, Balance((), np.inf, bound)
    load = squares.load.astype(np.int64)
    return squares.flows.astype(np.int64), Balance(tuple(load.tolist()), ssd(load), bound)


def _paths(demand: Demand, flows: Ints) -> list[list[int]]:
    """Split the flows into a path per pair. Far sources go first and follow the largest flows."""
    left: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    for to, tail, head, _, flow in np.column_stack([*demand.arcs, flows]).tolist():
        left[to, tail][head] = flow
    paths = []
    for source, to in sorted(np.argwhere(demand.matrix), key=lambda p: -demand.distance[*p]):
        path = [int(source)]
        while path[-1] != to:
            onward = left[to, path[-1]]
            path.append(max(onward, key=onward.__getitem__))
            onward[path[-1]] -= 1
        paths.append(path)
    return paths


def _tagged_lookup(topology: Topology, paths: list[list[int]]) -> Lookup:
    """Give each path the first tag whose tree to that destination it does not contradict."""
    trees: list[Ints] = []
    first_tags = np.zeros((topology.edge_switches, topology.edge_switches), dtype=np.int16)
    for path in paths:
        to = path[-1]
        fits = (all(tree[a, to] in (-1, b) for a, b in pairwise(path)) for tree in trees)
        tag = next((tag for tag, fit in enumerate(fits) if fit), len(trees))
        if tag == len(trees):
            trees.append(np.full((topology.nodes, topology.edge_switches), -1, dtype=np.int16))
        trees[tag][path[:-1], to] = path[1:]
        first_tags[path[0], to] = tag
    return Lookup(topology, np.stack(trees), first_tags)
