"""Loads in a few metrics, each beside the best that shortest paths allow."""

import math
from dataclasses import dataclass

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.analysis.bounds import link_bound, product_link_bound, rounded_up, ssd, ssd_bound
from hoplab.topo.analysis.flow_programs import Demand
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.verdict import Verdict
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Link


@dataclass(frozen=True)
class NodeLoadSummary(Record):
    """The traffic through live nodes. `ssd` sums the squared deviations from `mean`."""

    min: float
    max: float
    mean: float
    ssd: float
    ssd_bound: float
    by_node: tuple[float, ...]


@dataclass(frozen=True)
class LinkLoadSummary(Record):
    """The traffic on live directed links. No routing over shortest paths has `max` below `bound`.

    `by_link` lists (from, to, load), if it was asked for.
    """

    min: float
    max: float
    mean: float
    bound: float
    busiest: Link | None
    by_link: tuple[tuple[int, int, float], ...] | None


class LoadReport:
    """Summarises a verdict's loads. `matrix` is the traffic that they were counted for."""

    def __init__(self, table: ForwardingTable, verdict: Verdict, matrix: Floats | None) -> None:
        self._table, self._loads, self._matrix = table, verdict.loads, matrix
        delivered = verdict.hops.T > 0
        self._demand = Demand(
            table.faults.adjacency(table.topology),
            verdict.distance,
            delivered if matrix is None else matrix * delivered,
        )
        self._all_pairs = matrix is None and not table.faults and verdict.failure is None
        self._whole = matrix is None and table.mode != "hashed"

    def nodes(self, proved: float = 0.0) -> NodeLoadSummary:
        """`proved` is a bound on the SSD of all pairs in the healthy network, known beforehand."""
        everywhere = self._loads.node
        live = ~np.isin(np.arange(len(everywhere)), list(self._table.faults.nodes))
        load = everywhere[live] if live.any() else np.zeros(1)
        if proved and self._all_pairs:
            bound = proved
        else:
            bound = ssd_bound(self._demand, everywhere, live, whole=self._whole)
        return NodeLoadSummary(
            min=plain(load.min()),
            max=plain(load.max()),
            mean=plain(load.mean()),
            ssd=ssd(load),
            ssd_bound=ssd(load) if math.isclose(bound, ssd(load), rel_tol=1e-12) else bound,
            by_node=tuple(map(plain, everywhere.tolist())),
        )

    def links(self, *, listed: bool) -> LinkLoadSummary:
        topology, live = self._table.topology, self._demand.adjacency >= 0
        if not live.any():
            return LinkLoadSummary(0, 0, 0, 0, None, () if listed else None)
        load = self._loads.link[live]
        tails, heads = np.nonzero(live)[0].tolist(), topology.adjacency[live].tolist()
        if self._all_pairs and isinstance(topology, Product) and len(topology.factors) > 1:
            bound = product_link_bound(topology)
        else:
            bound = link_bound(self._demand, load)
        return LinkLoadSummary(
            min=plain(load.min()),
            max=plain(load.max()),
            mean=plain(load.mean()),
            bound=rounded_up(bound) if self._whole else plain(bound),
            busiest=(tails[load.argmax()], heads[load.argmax()]) if load.any() else None,
            by_link=tuple(zip(tails, heads, map(plain, load), strict=True)) if listed else None,
        )

    def throughput(self) -> float | None:
        """The offered load, in flits/cycle/host, that fills a link or a host's port."""
        matrix = self._demand.matrix
        busiest = max(self._loads.link.max(), matrix.sum(axis=0).max(), matrix.sum(axis=1).max())
        unit = self._table.topology.endpoints - 1 if self._matrix is None else 1
        return round(float(unit / busiest), 6) if busiest else None


def plain(load: float) -> float:
    """A load as results give it: an integer where it is whole."""
    rounded = round(float(load), 6)
    return int(rounded) if rounded.is_integer() else rounded
