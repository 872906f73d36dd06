"""The networks, and their link loads as heat maps."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hoplab.common.errors import InputError
from hoplab.common.wording import count_of
from hoplab.figures.layout import layout
from hoplab.figures.network import draw_network, network_figure
from hoplab.figures.report_plots import scatter_figure
from hoplab.report.agreement import SOURCES, LinkLoads, Trio, trios
from hoplab.report.charts import Sketch
from hoplab.report.measurements import LINE_SEPARATOR, SweepPoint
from hoplab.report.page import Illustration, Note
from hoplab.report.samples import Sample, case_of, grouped, settings_of, slug, words
from hoplab.topo.faults import Faults, parse_faults
from hoplab.topo.scenario import LinkSpeeds, Network
from hoplab.topo.topology import Topology

MAX_DRAWN_NODES = 512
MAX_DRAWN_LINKS = 2048
_PANEL_INCHES = 3.6
_GAP_INCHES = 0.3


def drawable(topology: Topology) -> bool:
    """Whether a picture of the size of a page would show anything."""
    if topology.nodes > MAX_DRAWN_NODES or len(topology.links) > MAX_DRAWN_LINKS:
        return False
    try:
        layout(topology)
    except InputError:
        return False
    return True


def networks(topologies: Mapping[str, Topology], labels: Mapping[str, str]) -> Iterator[Sketch]:
    for name, topology in topologies.items():
        if drawable(topology):
            title = f"{labels[name]} ({name})" if name in labels else name
            yield partial(_network, name, title, topology)


def _network(name: str, title: str, topology: Topology) -> Illustration:
    parts = (topology.nodes, "switch"), (topology.endpoints, "host"), (len(topology.links), "link")
    caption = f"{title}: {', '.join(count_of(*part) for part in parts)}."
    return Illustration(slug("network", name), caption, network_figure(topology))


def heat_maps(
    samples: Sequence[Sample], topologies: Mapping[str, Topology]
) -> Iterator[Sketch | Note]:
    """One for each case: its first seed, and the settings with the most back ends to show.

    Those of one pattern stand together, on one scale. Patterns differ too much to share it.
    """
    shown = {name for name, topology in topologies.items() if drawable(topology)}
    usable = [each for each in samples if each.point.network in shown and not each.result.outdated]
    cases = grouped(trios(usable), lambda trio: tuple(map(trio.parameter, case_of(usable))))
    fullest = (max(same, key=lambda trio: len(trio.link_loads(trio.seeds[0]))) for same in cases)
    maps = [(trio, loads) for trio in fullest if (loads := trio.link_loads(trio.seeds[0]))]
    for same in grouped(maps, lambda each: each[0].parameter("pattern")):
        top = max(max(panel.values()) for _, loads in same for panel in loads.values())
        yield Note(f"Under the pattern {same[0][0].parameter('pattern')}, on one colour scale:")
        yield from (partial(_heat_map, trio, loads, topologies, top) for trio, loads in same)


def _heat_map(
    trio: Trio, loads: Mapping[str, LinkLoads], topologies: Mapping[str, Topology], top: float
) -> Illustration:
    seed, first = trio.seeds[0], trio.samples[next(iter(loads))][0]
    panels = {
        SOURCES[name] + (" (invalid run)" if trio.invalid(name) else ""): found
        for name, found in loads.items()
    }
    topology = _with_links(topologies[first.point.network], first.point)
    faults = parse_faults(topology, **first.point.faults.model_dump(), seed=seed)
    case = words(first, first.case)
    settings = [words(trio.samples[name][0], settings_of(trio.samples[name])) for name in loads]
    details = "; ".join(filter(None, [case, *settings, f"seed {seed}" * (len(trio.seeds) > 1)]))
    caption = f"Each link's load over its capacity, per unit of offered load ({details})."
    return Illustration(slug("loads", case), caption, _panels(topology, faults, panels, top))


def _with_links(topology: Topology, point: SweepPoint) -> Topology:
    """The network with the point's link settings, whose rates the picture shows."""
    if topology.overrides:  # `run` gives the network with its settings
        return topology
    given: dict[str, Any] = {k: v for k, v in point.scenario.items() if k in LinkSpeeds.options()}
    if "links" in given:
        given["links"] = given["links"].split(LINE_SEPARATOR)
    return Network(topology, **given).topology


def _panels(
    topology: Topology, faults: Faults, panels: Mapping[str, LinkLoads], top: float
) -> Figure:
    """The last panel has the colour bar."""
    extent = np.ptp(layout(topology).points, axis=0) + 6
    wide, high = extent * min(0.15, _PANEL_INCHES * 1.4 / extent[1], _PANEL_INCHES / extent[0])
    step = wide + _GAP_INCHES
    figure = Figure(figsize=(step * len(panels), high))
    for index, (title, loads) in enumerate(panels.items()):
        draw_network(
            figure.add_axes((index / len(panels), 0, wide / step / len(panels), 1)),
            topology,
            link_load=loads,
            load_scale=top,
            load_name="share of capacity, leaving each end",
            colour_bar=index == len(panels) - 1,
            faults=faults,
            title=title,
            labels="auto" if topology.nodes <= 64 else "none",
        )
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
