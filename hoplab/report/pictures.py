"""The networks, and their link loads as heat maps."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from hoplab.common.errors import InputError
from hoplab.figures.layout import layout
from hoplab.figures.network import Labels, draw_network, network_figure
from hoplab.figures.report_plots import scatter_figure
from hoplab.report.agreement import SOURCES, LinkLoads, Trio, trios
from hoplab.report.charts import Sketch
from hoplab.report.page import Illustration
from hoplab.report.samples import CASE, Sample, grouped, settings_of, slug, words
from hoplab.topo.faults import Faults, parse_faults
from hoplab.topo.topology import Topology

MAX_DRAWN_NODES = 512
MAX_DRAWN_LINKS = 2048
_PANEL_INCHES = 3.6
_SCALE_INCHES = 0.95


def drawable(topology: Topology) -> bool:
    """Whether a picture of the size of a page would show anything."""
    if topology.nodes > MAX_DRAWN_NODES or len(topology.links) > MAX_DRAWN_LINKS:
        return False
    try:
        layout(topology)
    except InputError:
        return False
    return True


def networks(topologies: Mapping[str, Topology]) -> Iterator[Sketch]:
    for name, topology in topologies.items():
        if drawable(topology):
            yield partial(_network, name, topology)


def _network(name: str, topology: Topology) -> Illustration:
    caption = f"{name}: {topology.nodes:,} nodes, {len(topology.links):,} links."
    return Illustration(slug("network", name), caption, network_figure(topology))


def heat_maps(samples: Sequence[Sample], topologies: Mapping[str, Topology]) -> Iterator[Sketch]:
    """One for each case: its first seed, and the settings with the most back ends to show."""
    for same in grouped(trios(samples), lambda trio: tuple(map(trio.parameter, CASE))):
        trio = max(same, key=lambda each: len(each.link_loads(each.seeds[0])))
        topology = topologies[str(trio.parameter("network"))]
        if trio.link_loads(trio.seeds[0]) and drawable(topology):
            yield partial(_heat_map, trio, topology)


def _heat_map(trio: Trio, topology: Topology) -> Illustration:
    seed = trio.seeds[0]
    loads = trio.link_loads(seed)
    first = trio.samples[next(iter(loads))][0]
    panels = {
        SOURCES[name] + (" (invalid run)" if trio.invalid(name) else ""): found
        for name, found in loads.items()
    }
    figure = _panels(
        topology, parse_faults(topology, **first.point.faults.model_dump(), seed=seed), panels
    )
    case = words(first, CASE)
    settings = [words(trio.samples[name][0], settings_of(trio.samples[name])) for name in loads]
    details = "; ".join(filter(None, [case, *settings, f"seed {seed}" * (len(trio.seeds) > 1)]))
    return Illustration(
        slug("loads", case), f"Link loads per unit of offered load ({details}).", figure
    )


def _panels(topology: Topology, faults: Faults, panels: Mapping[str, LinkLoads]) -> Figure:
    extent = np.ptp(layout(topology).points, axis=0) + 6
    wide, high = extent * min(0.15, _PANEL_INCHES * 1.4 / extent[1], _PANEL_INCHES / extent[0])
    step = wide + _SCALE_INCHES
    figure = Figure(figsize=(step * len(panels), high))
    for index, (title, loads) in enumerate(panels.items()):
        axes = figure.add_axes((index / len(panels), 0, wide / step / len(panels), 1))
        labels: Labels = "id" if topology.nodes <= 64 else "none"
        draw_network(axes, topology, link_load=loads, faults=faults, title=title, labels=labels)
    return figure


def link_scatter(samples: Sequence[Sample]) -> Iterator[Illustration]:
    """Every link of every case in one plot."""
    series: dict[str, tuple[list[float], list[float]]] = {}
    for trio in trios(samples):
        for loads in map(trio.link_loads, trio.seeds):
            predicted = loads.pop("analysis", {})
            for name, found in loads.items() if predicted else ():
                label = SOURCES[name] + (", invalid run" if trio.invalid(name) else "")
                x, y = series.setdefault(label, ([], []))
                x += predicted.values()
                y += [found.get(link, 0) for link in predicted]
    if series:
        caption = "Each directed link of each case, per unit of offered load."
        yield Illustration("agreement-links", caption, scatter_figure(series))
