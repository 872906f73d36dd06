"""`info`, `compare` and `draw`: a network's metrics and its picture."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hoplab.api.network_options import CompareOptions, DrawOptions, InfoOptions
from hoplab.common.errors import warn
from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.topo.analysis.info import Comparison, Info, describe, node_list
from hoplab.topo.faults import Faults, parse_pair
from hoplab.topo.scenario import FaultOptions
from hoplab.topo.topology import Link

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture(Record):
    """The picture that was written, and the routes and faults that it shows."""

    network: str
    file: str
    format: str
    paths: tuple[tuple[int, ...], ...]
    faults: Faults


@takes(InfoOptions)
def info(options: InfoOptions) -> Info:
    """The network's metrics, each exact or a bound. With faults, those of what survives.

    >>> info("mh:4,16").diameter
    7
    """
    listed = node_list(options.topology, options.dead) if options.list_nodes else None
    return replace(describe(options.topology, options.dead), node_list=listed)


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """The `info` of each network. The faults apply to each: try `fail_links=["random:5"]`."""
    # A wrong name is refused before any network is measured.
    cases = [(network.topology, network.dead) for network in options.networks()]
    return Comparison(tuple(describe(*case) for case in cases))


@takes(DrawOptions)
def draw(options: DrawOptions) -> Picture:
    """Draw the network as SVG, PNG or PDF, by the file's suffix.

    `routes` are pairs such as `(0, 23)` or `"0-23"`, whose planned or `disjoint` paths are drawn.
    `loads` shows the traffic between all pairs, or that of `pattern`.
    """
    from hoplab.figures.layout import layout
    from hoplab.figures.network import network_figure
    from hoplab.figures.saving import picture_format, save_figure

    kind, topology = picture_format(options.file), options.topology
    layout(topology)  # refuses what is too large, before any routing
    faults = options.dead
    pairs = [parse_pair(topology, name) for name in options.routes]
    paths = [path for pair in pairs for path in _paths(options, pair)]
    overlays = _loads(options) if options.shows_loads else {}
    overlays |= {
        "routes": paths,
        "faults": faults,
        "labels": options.labels,
        "title": options.title,
    }
    log.info("drawing %s in %s", topology.name, options.file)
    save_figure(network_figure(topology, **overlays), options.file)
    return Picture(topology.name, os.fspath(options.file), kind, tuple(paths), faults)


def _paths(options: DrawOptions, pair: Link) -> Sequence[tuple[int, ...]]:
    from hoplab.api.routing import route

    planned = route(
        options.topology,
        *pair,
        disjoint=options.disjoint,
        routing=options.routing,
        deadlock_free=options.deadlock_free,
        **options.given(FaultOptions),
    )
    if not planned.path:
        warn(f"no route from {pair[0]} to {pair[1]} is drawn: the pair is cut off, or a host dead")
        return []
    return planned.paths or [planned.path]


def _loads(options: DrawOptions) -> dict[str, object]:
    from hoplab.topo.analysis.loads import loads
    from hoplab.topo.analysis.patterns import traffic_pattern

    topology, demand = options.topology, None
    if options.pattern is not None:
        pattern = traffic_pattern(options.pattern, topology, seed=options.seed)
        demand = pattern.surviving(options.dead, share=False, required=False).demand()
    load = loads(options.table, demand)
    ports = zip(*np.nonzero(topology.adjacency >= 0), strict=True)
    links = {(int(n), int(topology.adjacency[n, p])): float(load.link[n, p]) for n, p in ports}
    return {"link_load": links, "node_load": load.node}
