"""Loads in a few metrics, each beside the best that shortest paths allow."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hoplab.common.record import Record
from hoplab.topo.analysis.bounds import (
    all_pairs,
    link_bound,
    pair_unit,
    product_link_bound,
    rounded_up,
    rounded_up_on,
    ssd,
    ssd_bound,
    uneven_capacities,
)
from hoplab.topo.analysis.flow_programs import Demand
from hoplab.topo.analysis.throughput import fullest, utilisation
from hoplab.topo.analysis.verdict import Verdict
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Link


@dataclass(frozen=True)
class NodeLoadSummary(Record):
    """The traffic through live switches. `ssd` sums the squared deviations from `mean`."""

    min: float
    max: float
    mean: float
    ssd: float
    ssd_bound: float
    by_node: tuple[float, ...]


@dataclass(frozen=True)
class LoadPerCapacity(Record):
    """The highest ratio of a link's load to its capacity, and its bound for shortest paths."""

    max: float
    bound: float
    fullest: Link | None


@dataclass(frozen=True)
class LinkLoadSummary(Record):
    """The traffic on live directed links. No routing over shortest paths has `max` below `bound`.

    `by_link` lists (from, to, load), if it was asked for. `per_capacity` is given where the links'
    capacities differ.
    """

    min: float
    max: float
    mean: float
    bound: float
    busiest: Link | None
    by_link: tuple[tuple[int, int, float], ...] | None
    per_capacity: LoadPerCapacity | None


class LoadReport:
    """Summarises a verdict's loads. The bounds are for all connected pairs, delivered or not."""

    def __init__(self, table: ForwardingTable, verdict: Verdict) -> None:
        self._table, self._loads = table, verdict.loads
        topology, faults = table.topology, table.faults
        adjacency, hosts = faults.adjacency(topology), faults.live_counts(topology)
        if verdict.demand is None:
            self._demand = all_pairs(adjacency, verdict.distance, hosts)
        else:
            between = verdict.demand * (verdict.distance[:, : len(hosts)] > 0)
            self._demand = Demand(adjacency, verdict.distance, between)
        self._unit = pair_unit(hosts) if verdict.demand is None else 1
        self._all_pairs = verdict.demand is None and not faults
        self._whole = verdict.demand is None and table.mode != "hashed" and not table.randomised

    def nodes(self, proved: float = 0.0) -> NodeLoadSummary:
        """`proved` is a known bound on the SSD of all pairs, in `pair_unit`s, without faults."""
        everywhere = self._loads.node
        live = ~np.isin(np.arange(len(everywhere)), list(self._table.faults.nodes))
        load = everywhere[live] if live.any() else np.zeros(1)
        if not (proved and self._all_pairs):
            proved = ssd_bound(self._demand, everywhere / self._unit, live, whole=self._whole)
        reached = math.isclose(proved, ssd(load / self._unit), rel_tol=1e-12)
        return NodeLoadSummary(
            min=plain(load.min()),
            max=plain(load.max()),
            mean=plain(load.mean()),
            ssd=ssd(load),
            ssd_bound=ssd(load) if reached else round(proved * self._unit**2, 6),
            by_node=tuple(map(plain, everywhere.tolist())),
        )

    def links(self, *, listed: bool) -> LinkLoadSummary:
        """The links' loads, each `listed` or not."""
        topology, live = self._table.topology, self._demand.adjacency >= 0
        if not live.any():
            return LinkLoadSummary(0, 0, 0, 0, None, () if listed else None, None)
        load = self._loads.link[live]
        tails, heads = np.nonzero(live)[0].tolist(), topology.adjacency[live].tolist()
        if self._all_pairs and isinstance(topology, Product) and len(topology.factors) > 1:
            bound = product_link_bound(topology)
        else:
            bound = link_bound(self._demand, load / self._unit)
        return LinkLoadSummary(
            min=plain(load.min()),
            max=plain(load.max()),
            mean=plain(load.mean()),
            bound=plain(self._unit * (rounded_up(bound) if self._whole else bound)),
            busiest=fullest(topology, self._loads.link),
            by_link=tuple(zip(tails, heads, map(plain, load), strict=True)) if listed else None,
            per_capacity=self._per_capacity(live),
        )

    def _per_capacity(self, live: NDArray[np.bool_]) -> LoadPerCapacity | None:
        topology = self._table.topology
        if (capacity := uneven_capacities(topology, live)) is None:
            return None
        bound = link_bound(self._demand, self._loads.link[live] / self._unit, capacity)
        if self._whole:
            bound = rounded_up_on(bound, capacity)
        used = utilisation(topology, self._loads.link)
        return LoadPerCapacity(
            plain(used.max()), plain(bound * self._unit), fullest(topology, used)
        )


def plain(load: float) -> float:
    """A load as results give it: an integer where it is whole."""
    rounded = round(float(load), 6)
    return int(rounded) if rounded.is_integer() else rounded
