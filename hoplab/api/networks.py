"""`info`, `compare` and `draw`: a network's figures and its picture."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from hoplab.api.plan import FaultOptions, RoutingOptions, plan, read_options
from hoplab.common.errors import InputError, unknown, warn
from hoplab.common.record import Record
from hoplab.topo.analysis.metrics import Comparison, Info, describe, node_list
from hoplab.topo.faults import Faults, LinkName, parse_pair
from hoplab.topo.loading import Net, network
from hoplab.topo.topology import Link, Topology

if TYPE_CHECKING:
    from hoplab.figures.network import Labels, Overlays

_LABELS: "dict[str, Labels]" = {"auto": "auto", "id": "id", "address": "address", "none": "none"}


@dataclass(frozen=True)
class Picture(Record):
    """The picture that was written, and the routes and faults that it shows."""

    network: str
    file: str
    format: str
    paths: tuple[tuple[int, ...], ...]
    faults: Faults


def info(net: Net, *, list_nodes: bool = False, **options: Unpack[FaultOptions]) -> Info:
    """The network's figures, each exact or a bound. With faults, those of what survives.

    `list_nodes` adds each live node with its address and neighbours.

    >>> info("mh:4,16").diameter
    7
    """
    topology = network(net)
    faults = read_options(topology, options, FaultOptions)
    listed = node_list(topology, faults) if list_nodes else None
    return replace(describe(topology, faults), node_list=listed)


def compare(nets: Iterable[Net], **options: Unpack[FaultOptions]) -> Comparison:
    """The `info` of each network. The faults apply to each: try `fail_links=["random:5"]`."""
    if isinstance(nets, str) or not isinstance(nets, Iterable) or hasattr(nets, "edges"):
        raise InputError("give a list of networks to compare, as in ['mh:4,16', 'hypercube:6']")
    topologies = [network(net) for net in nets]
    if not topologies:
        raise InputError("give at least one network to compare")
    faults = [read_options(topology, options.copy(), FaultOptions) for topology in topologies]
    return Comparison(tuple(map(describe, topologies, faults)))


def draw(
    net: Net,
    file: str | os.PathLike[str],
    *,
    routes: Iterable[LinkName] = (),
    disjoint: bool = False,
    loads: bool = False,
    pattern: str | None = None,
    labels: str = "auto",
    title: str | None = None,
    **options: Unpack[RoutingOptions],
) -> Picture:
    """Draw the network as SVG, PNG or PDF, by the file's suffix.

    `routes` are pairs such as `(0, 23)` or `"0-23"`, whose planned or `disjoint` paths are drawn.
    `loads` colours links and nodes by the traffic between all pairs, or that of `pattern`.
    `labels` is `auto`, `id`, `address` or `none`.
    """
    from hoplab.figures.layout import layout
    from hoplab.figures.network import network_figure
    from hoplab.figures.saving import picture_format, save_figure

    if labels not in _LABELS:
        raise unknown("kind of labels", labels, _LABELS)
    kind, topology = picture_format(file), network(net)
    layout(topology)  # refuses what is too large, before any routing
    faults = read_options(topology, options, RoutingOptions)
    fixed = options | RoutingOptions(
        fail_links=faults.links, fail_nodes=faults.nodes, fail_hosts=faults.hosts
    )
    if isinstance(routes, str):
        raise InputError(f"the routes must be a list: write [{routes!r}]")
    pairs = [parse_pair(topology, name) for name in routes]
    loads = loads or pattern is not None
    if not pairs and (disjoint or (options.get("routing") and not loads)):
        raise InputError("name what to route: add --route A-B, or --loads")
    paths = [path for pair in pairs for path in _paths(topology, pair, disjoint, fixed)]
    overlays: Overlays = _loads(topology, pattern, fixed) if loads else {}
    overlays |= {"routes": paths, "faults": faults, "labels": _LABELS[labels], "title": title}
    save_figure(network_figure(topology, **overlays), file)
    return Picture(topology.name, os.fspath(file), kind, tuple(paths), faults)


def _paths(
    topology: Topology, pair: Link, disjoint: bool, options: RoutingOptions
) -> Sequence[tuple[int, ...]]:
    from hoplab.api.routing import route

    planned = route(topology, *pair, disjoint=disjoint, **options)
    if not planned.path:
        warn(f"no route from {pair[0]} to {pair[1]} is drawn: the pair is cut off, or a host dead")
        return []
    return planned.paths or [planned.path]


def _loads(topology: Topology, pattern: str | None, options: RoutingOptions) -> "Overlays":
    from hoplab.topo.analysis.loads import loads
    from hoplab.topo.analysis.patterns import traffic_matrix

    seed = options.get("seed", 0)
    matrix = None if pattern is None else traffic_matrix(pattern, topology, seed=seed)
    load = loads(plan(topology, **options), matrix)
    ports = zip(*np.nonzero(topology.adjacency >= 0), strict=True)
    links = {(int(n), int(topology.adjacency[n, p])): float(load.link[n, p]) for n, p in ports}
    return {"link_load": links, "node_load": load.node}
