"""What `info` and `compare` report of a network."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.topo.analysis.bandwidth import bisection_bandwidth, bisection_cables
from hoplab.topo.analysis.cabling import LinkClass, count_cables, link_classes, radix
from hoplab.topo.analysis.graph_metrics import component_labels, measure, measure_graph, subgraph
from hoplab.topo.analysis.hop_counts import hop_counts
from hoplab.topo.analysis.survivors import Survivors
from hoplab.topo.families.family import Family
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.files.imported import ImportedGraph, ReadingChanges
from hoplab.topo.metrics import Bounds, Distances, Metrics, Range, moore_bound
from hoplab.topo.topology import Topology

MAX_LISTED_NODES = 20_000
MAX_LISTED_HOSTS = 200_000
MAX_HOST_SEARCH_NODES = 20_000  # dead hosts alone do not make us build a larger family


@dataclass(frozen=True)
class Component(Record):
    """The distances within a part of the network."""

    nodes: int
    diameter: int
    mean_distance: float


@dataclass(frozen=True)
class NodeEntry(Record):
    """A live switch, the neighbours that it still reaches, and its live hosts' ids and names."""

    id: int
    address: str
    neighbors: tuple[int, ...]
    hosts: tuple[int, ...]
    host_names: tuple[str, ...]


@dataclass(frozen=True)
class Info(Record):
    """The metrics of what survives the faults. Distances are None if it is disconnected.

    `exact` says of each computed metric whether it is exact. If not, the metric is an upper
    bound, and `bounds` gives both ends. `cables` and `ports` count the hosts' links too.

    Parallel cables are one of the `links`; `bisection_cables` counts them singly, where there are
    any. A bisection's halves of the hosts are as equal as whole switches allow, and dead hosts do
    not change it. `distance_sum` is over ordered pairs of switches, and `mean_distance_with_self`
    divides it by N squared, as the Petersen paper does. `unreachable` counts ordered pairs of
    hosts. The Moore bounds are the least that so many switches of `degree_max` allow.
    `link_classes` gives each property's range, in bits a second and seconds.
    """

    network: str
    nodes: int
    endpoints: int
    edge_switches: int
    hosts_min: int
    hosts_max: int
    links: int
    cables: int
    ports: int
    radix: int | None
    cables_per_host: float | None
    ports_per_host: float | None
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
    bisection_cables: int | None
    bisection_bandwidth: float | None
    cost: int | None
    traffic_density: float | None
    largest_component: Component
    link_classes: tuple[LinkClass, ...]
    exact: Mapping[str, bool]
    bounds: Mapping[str, Bounds]
    isolated_nodes: int
    duplicate_labels: int
    parallel_links_merged: int
    self_loops_dropped: int
    extra_terminals_merged: int
    faults: Faults
    dead: Mapping[str, Sequence[str]] = field(metadata={"json": False}, repr=False)  # by name
    node_list: tuple[NodeEntry, ...] | None = None


@dataclass(frozen=True)
class Comparison(Record):
    """Networks side by side."""

    networks: tuple[Info, ...]


@dataclass(frozen=True)
class _Parts:
    """How the hosts are spread over the components, and how far apart they are."""

    distances: Distances | None
    components: int = 1
    unreachable: int = 0
    isolated_nodes: int = 0


def describe(topology: Topology, faults: Faults = NO_FAULTS) -> Info:
    """The network's metrics, without the dead nodes and links."""
    if len(faults.nodes) == topology.nodes:
        raise InputError(f"every node of {topology.name} has failed: fail fewer")
    live = Survivors(topology, faults)
    built = Survivors(topology, replace(faults, hosts=frozenset())) if faults.hosts else live
    if faults.links or faults.nodes:
        metrics = measure_graph(built.adjacency, built.hosts)
    else:
        metrics = measure(topology)
    parts = _parts(live, metrics)
    derived = _derived(metrics, parts) | {
        "bisection_cables": bisection_cables(built, metrics),
        "bisection_bandwidth": bisection_bandwidth(built, metrics),
    }
    known = {name: bounds for name, bounds in derived.items() if bounds is not None}
    values: dict[str, Any] = {name: bounds and bounds.upper for name, bounds in derived.items()}
    largest = metrics.distances
    moore = moore_bound(metrics.nodes, metrics.degree_max) if parts.components == 1 else None
    imported = topology if isinstance(topology, ImportedGraph) else None
    return Info(
        network=topology.name,
        nodes=metrics.nodes,
        radix=radix(built, metrics),
        link_classes=link_classes(live),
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
        dead={
            "links": ["-".join(map(topology.shown, link)) for link in sorted(faults.links)],
            "switches": [topology.shown(node) for node in sorted(faults.nodes)],
            "hosts": [topology.shown_host(host) for host in sorted(faults.hosts)],
        },
        **asdict(imported.changes if imported else ReadingChanges()),
        **values,
        **_counts(live),
    )


def node_list(topology: Topology, faults: Faults) -> tuple[NodeEntry, ...]:
    """Every live switch."""
    if topology.nodes > MAX_LISTED_NODES or topology.endpoints > MAX_LISTED_HOSTS:
        raise InputError(
            f"{topology.name} has too many nodes to list: the limits are {MAX_LISTED_NODES:,} "
            f"switches and {MAX_LISTED_HOSTS:,} hosts"
        )

    def entry(node: int, row: list[int]) -> NodeEntry:
        hosts = tuple(host for host in topology.hosts_of(node) if host not in faults.hosts)
        names = tuple(map(topology.host_name, hosts))
        neighbors = tuple(far for far in row if far >= 0)
        return NodeEntry(node, topology.address(node), neighbors, hosts, names)

    rows = enumerate(faults.adjacency(topology).tolist())
    return tuple(entry(node, row) for node, row in rows if node not in faults.nodes)


def _counts(live: Survivors) -> dict[str, Any]:
    hosts, sizes = live.host_links.total(), [size for size in live.host_counts if size]
    cables = count_cables(live.links + live.host_links)
    ports = cables + count_cables(live.links)
    return {
        "endpoints": hosts,
        "edge_switches": sum(live.host_counts[size] for size in sizes),
        "hosts_min": min(sizes, default=0),
        "hosts_max": max(sizes, default=0),
        "cables": cables,
        "ports": ports,
        "cables_per_host": cables / hosts if hosts else None,
        "ports_per_host": ports / hosts if hosts else None,
    }


def _parts(live: Survivors, metrics: Metrics) -> _Parts:
    topology, hosts = live.topology, live.host_links.total()
    connected = metrics.distances.nodes == metrics.nodes
    if connected and hosts and len(live.host_counts) == 1:
        pairs = (hosts // metrics.nodes) ** 2  # of hosts, for each pair of switches
        total = Range(*(pairs * hops for hops in metrics.distances.total))
        return _Parts(Distances(hosts, metrics.distances.diameter, total))
    large = topology.edge_switches == topology.nodes > MAX_HOST_SEARCH_NODES
    if connected and large and not topology.listed_hosts:
        return _Parts(None)
    part = component_labels(live.adjacency)
    unreachable = hosts**2 - sum(int(size) ** 2 for size in np.bincount(part, live.hosts))
    distances = None
    if hosts and not unreachable:
        intact = connected and not live.faults
        orbits = topology.orbits() if intact and isinstance(topology, Family) else {}
        members = np.flatnonzero(part == part[live.hosts.argmax()])
        distances = hop_counts(subgraph(live.adjacency, members), live.hosts[members], orbits)
    isolated = 0 if connected else int((live.adjacency.max(axis=1) < 0).sum())
    return _Parts(distances, len(np.unique(part)), unreachable, isolated)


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
