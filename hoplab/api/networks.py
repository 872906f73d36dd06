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
from hoplab.common.values import rate_text
from hoplab.topo.analysis.info import Comparison, Info, describe, node_list
from hoplab.topo.faults import Faults, parse_pair
from hoplab.topo.scenario import LinkSpeeds, Scenario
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
    `loads` shows the traffic between all pairs, or that of `pattern`; where links have rates or
    bundles, as their utilisation.
    """
    from hoplab.figures.layout import host_route, layout
    from hoplab.figures.network import network_figure
    from hoplab.figures.saving import require_picture, save_figure

    kind, topology = require_picture(options.file), options.topology
    layout(topology)  # refuses what is too large, before any routing
    faults = options.dead
    pairs = [parse_pair(topology, name, hosts=True) for name in options.routes]
    routes = [(a, path, b) for a, b in pairs for path in _paths(options, (a, b))]
    overlays = _loads(options) if options.shows_loads else {}
    overlays |= {
        "routes": [host_route(topology, *route) for route in routes],
        "faults": faults,
        "labels": options.labels,
        "title": options.title,
    }
    log.info("drawing %s in %s", topology.name, options.file)
    save_figure(network_figure(topology, **overlays), options.file)
    paths = tuple(path for _, path, _ in routes)
    return Picture(topology.name, os.fspath(options.file), kind, paths, faults)


def _paths(options: DrawOptions, pair: Link) -> Sequence[tuple[int, ...]]:
    from hoplab.api.routing import route

    given = options.given(Scenario)  # of which the topology already has the links' settings
    scenario = {name: given[name] for name in given.keys() - LinkSpeeds.options().keys()}
    planned = route(options.topology, *pair, disjoint=options.disjoint, **scenario)
    if not planned.path:
        a, b = map(options.topology.shown_host, pair)
        warn(f"no route from {a} to {b} is drawn: the pair is cut off, or a host dead")
        return []
    if planned.path_choice and not planned.paths:
        options.warn_of_path_choice("a drawing")
    return planned.paths or [planned.path]


def _loads(options: DrawOptions) -> dict[str, object]:
    """Where links have capacities of their own, a load is shown as the share of that.

    The offered load is then 1, or the lower one that fills the first link.
    """
    from hoplab.figures.layout import spot
    from hoplab.topo.analysis.loads import loads
    from hoplab.topo.analysis.throughput import utilisation

    topology, unit = options.topology, options.topology.unit_rate
    as_shares = bool(unit) or bool((topology.capacities > 1).any())
    name, pattern = options.pattern or ("uniform" if as_shares else None), None
    if name is not None:
        pattern = options.pattern_called(name).surviving(options.dead, required=False)
    if options.packet_table.adaptive:
        options.warn_of_path_choice("a drawing")
    load = loads(options.packet_table, pattern.demand() if pattern else None)
    shares = utilisation(topology, load.link)
    ports = zip(*np.nonzero(topology.adjacency >= 0), strict=True)
    links = {(int(n), int(topology.adjacency[n, p])): float(shares[n, p]) for n, p in ports}
    if pattern and spot(topology, 0) >= topology.nodes:
        for host, switch in enumerate(topology.switch_of.tolist()):
            if not unit or topology.host_link(host).rate:
                capacity = topology.host_capacities[host]
                links[spot(topology, host), switch] = pattern.sent[host] / capacity
                links[switch, spot(topology, host)] = pattern.received[host] / capacity
    if not as_shares:
        return {"link_load": links, "node_load": load.node}
    offered = 1 / max([1, *links.values()])
    text = f"{rate_text(float(f'{offered * unit:.3g}'))} a host" if unit else f"load {offered:.3g}"
    return {
        "link_load": {hop: share * offered for hop, share in links.items()},
        "load_name": f"utilisation at {text}",
        "load_scale": 1,
    }
