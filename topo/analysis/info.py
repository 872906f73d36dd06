"""What `info` and `compare` report of a network."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.topo.analysis.graph_metrics import component_labels, measure, measure_graph, subgraph
from hoplab.topo.analysis.hop_counts import hop_counts
from hoplab.topo.families.family import Family
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.files.imported import ImportedGraph, ReadingChanges
from hoplab.topo.metrics import Distances, Metrics, Range, moore_bound
from hoplab.topo.topology import Ints, Topology

MAX_LISTED_NODES = 20_000
MAX_HOST_SEARCH_NODES = 20_000  # dead hosts alone do not make us build a larger family


@dataclass(frozen=True)
class Bounds(Record):
    """The true value is proved to lie from `lower` to `upper`."""

    lower: float
    upper: float


@dataclass(frozen=True)
class Component(Record):
    """The distances within a part of the network."""

    nodes: int
    diameter: int
    mean_distance: float


@dataclass(frozen=True)
class NodeEntry(Record):
    """A live node, and the neighbours that it still reaches."""

    id: int
    address: str
    neighbors: tuple[int, ...]


@dataclass(frozen=True)
class Info(Record):
    """The metrics of what survives the faults. Distances are None if it is disconnected.

    `exact` says of each computed metric whether it is exact. If not, the metric is an upper
    bound, and `bounds` gives both ends.
    """

    network: str
    nodes: int
    endpoints: int
    links: int
    degree_min: int
    degree_max: int
    components: int
    unreachable: int
    diameter: int | None
    mean_distance: float | None
    mean_distance_with_self: float | None
    mean_endpoint_distance: float | None
    distance_sum: int | None
    moore_diameter: int | None
    moore_mean_distance: float | None
    moore_gap: float | None
    node_connectivity: int
    link_connectivity: int
    bisection_width: int
    cost: int | None
    traffic_density: float | None
    largest_component: Component
    exact: Mapping[str, bool]
    bounds: Mapping[str, Bounds]
    isolated_nodes: int
    duplicate_labels: int
    parallel_links_merged: int
    self_loops_dropped: int
    extra_terminals_merged: int
    faults: Faults
    node_list: tuple[NodeEntry, ...] | None = None


@dataclass(frozen=True)
class Comparison(Record):
    """Networks side by side."""

    networks: tuple[Info, ...]


@dataclass(frozen=True)
class _Parts:
    """How the hosts are spread over the components, and how far apart they are."""

    endpoints: int
    distances: Distances | None
    components: int = 1
    unreachable: int = 0
    isolated_nodes: int = 0


def describe(topology: Topology, faults: Faults = NO_FAULTS) -> Info:
    """The network's metrics, without the dead nodes and links."""
    if len(faults.nodes) == topology.nodes:
        raise InputError(f"every node of {topology.name} has failed: fail fewer")
    if faults.links or faults.nodes:
        lost = sum(node < topology.endpoints for node in faults.nodes)
        metrics = measure_graph(_survivors(topology, faults)[0], topology.endpoints - lost)
    else:
        metrics = measure(topology)
    parts = _parts(topology, faults, metrics)
    derived = _derived(metrics, parts)
    known = {name: bounds for name, bounds in derived.items() if bounds is not None}
    values: dict[str, Any] = {name: bounds and bounds.upper for name, bounds in derived.items()}
    largest = metrics.distances
    moore = moore_bound(metrics.nodes, metrics.degree_max) if parts.components == 1 else None
    imported = topology if isinstance(topology, ImportedGraph) else None
    return Info(
        network=topology.name,
        nodes=metrics.nodes,
        endpoints=parts.endpoints,
        links=metrics.links,
        degree_min=metrics.degree_min,
        degree_max=metrics.degree_max,
        components=parts.components,
        unreachable=parts.unreachable,
        moore_diameter=moore[0] if moore else None,
        moore_mean_distance=moore[1] / _pairs(metrics.nodes) if moore else None,
        largest_component=Component(largest.nodes, largest.diameter.upper, _mean(largest).upper),
        exact={name: bounds.lower == bounds.upper for name, bounds in known.items()},
        bounds={name: bounds for name, bounds in known.items() if bounds.lower != bounds.upper},
        isolated_nodes=parts.isolated_nodes,
        duplicate_labels=imported.nodes - len(set(imported.labels or ())) if imported else 0,
        faults=faults,
        **asdict(imported.changes if imported else ReadingChanges()),
        **values,
    )


def node_list(topology: Topology, faults: Faults) -> tuple[NodeEntry, ...]:
    """Every live node."""
    if topology.nodes > MAX_LISTED_NODES:
        raise InputError(
            f"{topology.name} has too many nodes to list: the limit is {MAX_LISTED_NODES:,}"
        )
    return tuple(
        NodeEntry(node, topology.address(node), tuple(far for far in row if far >= 0))
        for node, row in enumerate(faults.adjacency(topology).tolist())
        if node not in faults.nodes
    )


def _survivors(topology: Topology, faults: Faults) -> tuple[Ints, Ints]:
    """The adjacency of the live nodes, renumbered, and those of them that have a live host."""
    adjacency = faults.adjacency(topology)
    live = np.delete(np.arange(topology.nodes), sorted(faults.nodes))
    hosts = np.searchsorted(live, np.flatnonzero(faults.live_hosts(topology)))
    return subgraph(adjacency, live), hosts


def _parts(topology: Topology, faults: Faults, metrics: Metrics) -> _Parts:
    endpoints = topology.endpoints - sum(
        n < topology.endpoints for n in faults.nodes | faults.hosts
    )
    connected = metrics.distances.nodes == metrics.nodes
    if connected and endpoints == metrics.nodes:
        return _Parts(endpoints, metrics.distances)
    if connected and topology.endpoints == topology.nodes > MAX_HOST_SEARCH_NODES:
        return _Parts(endpoints, None)
    adjacency, hosts = _survivors(topology, faults)
    part = component_labels(adjacency)
    sizes = np.bincount(part[hosts])
    unreachable = endpoints**2 - int((sizes**2).sum())
    distances = None
    if endpoints and not unreachable:
        orbits = (
            topology.orbits() if isinstance(topology, Family) and connected and not faults else {}
        )
        members = np.flatnonzero(part == part[hosts[0]])
        distances = hop_counts(
            subgraph(adjacency, members),
            np.searchsorted(members, hosts),
            {node: size for node, size in orbits.items() if node < endpoints},
        )
    isolated = 0 if connected else int((adjacency.max(axis=1) < 0).sum())
    return _Parts(endpoints, distances, len(np.unique(part)), unreachable, isolated)


def _derived(metrics: Metrics, parts: _Parts) -> dict[str, Bounds | None]:
    nodes, diameter, total = metrics.nodes, metrics.distances.diameter, metrics.distances.total
    _, least = moore_bound(nodes, metrics.degree_max)
    of_distance = {
        "diameter": Bounds(*diameter),
        "mean_distance": _mean(metrics.distances),
        "mean_distance_with_self": _divided(total, nodes**2),
        "distance_sum": Bounds(*total),
        "moore_gap": _divided(Range(total.lower - least, total.upper - least), _pairs(nodes)),
        "cost": Bounds(*(metrics.degree_max * hops for hops in diameter)),
        "traffic_density": _divided(total, max(1, (nodes - 1) * metrics.links)),
    }
    return {
        **(of_distance if parts.components == 1 else dict.fromkeys(of_distance)),
        "mean_endpoint_distance": _mean(parts.distances) if parts.distances else None,
        "node_connectivity": Bounds(*metrics.node_connectivity),
        "link_connectivity": Bounds(*metrics.link_connectivity),
        "bisection_width": Bounds(*metrics.bisection),
    }


def _pairs(nodes: int) -> int:
    return max(1, nodes * (nodes - 1))


def _mean(distances: Distances) -> Bounds:
    return _divided(distances.total, _pairs(distances.nodes))


def _divided(total: Range, divisor: int) -> Bounds:
    return Bounds(total.lower / divisor, total.upper / divisor)
