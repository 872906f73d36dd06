"""The links of a picture: wider where they are faster, and coloured by their loads."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from hoplab.common.values import rate_text, time_text
from hoplab.common.wording import count_of
from hoplab.figures.curves import SAMPLES
from hoplab.figures.drawing import FAINT, FAULT, INK, Drawing
from hoplab.figures.layout import layout
from hoplab.figures.lettering import write_caption
from hoplab.topo.faults import Faults
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Link, Topology

_MAX_LETTERED_LINKS = 16
_MAX_KEYS = 5
_THINNEST, _WIDEST = 0.8, 3.2
_OFF_CENTRE = 13  # the sample that carries a dead link's cross: links often meet at their middles


class Gauge(NamedTuple):
    """How a link of some rate, or so many cables, is drawn. `width` is None if it has no rate."""

    text: str
    width: float | None


def load_colours(top: float) -> ScalarMappable:
    """The colours of the loads from 0 to `top`."""
    shades = ListedColormap(colormaps["magma_r"](np.linspace(0.1, 0.9, 128)))
    return ScalarMappable(Normalize(0, top or 1), shades)


def draw_links(
    drawing: Drawing,
    topology: Topology,
    faults: Faults,
    load: Mapping[Link, float] | None,
    colours: ScalarMappable,
    lettered: bool,
) -> list[Line2D]:
    """Draw the links, hosts' own too, and return the keys to their widths."""
    gauges, groups = _gauges(drawing, topology), layout(topology).groups
    widths = {link: gauge.width for link, gauge in gauges.items() if gauge.width}
    dead = [
        (a, b) for a, b in drawing.curves if faults.cuts(a, b) or b - topology.nodes in faults.hosts
    ]
    live = sorted(drawing.curves.keys() - dead)
    loaded = (
        [] if load is None else [(a, b) for a, b in live if b < topology.nodes or (a, b) in load]
    )
    if load is not None and loaded:
        hops = sorted([*loaded, *((b, a) for a, b in loaded)], key=lambda hop: load.get(hop, 0))
        halves = [drawing.curve(*hop)[: SAMPLES // 2 + 1] for hop in hops]
        paints = colours.to_rgba(np.array([load.get(hop, 0) for hop in hops], dtype=float))
        bold = [1 + widths.get((min(hop), max(hop)), 1) for hop in hops]
        drawing.add_lines(halves, bold, colors=paints, zorder=1)
    plain = sorted({*live} - {*loaded})
    if gauges:
        dark = [link for link in plain if link in widths]
    else:
        dark = [(a, b) for a, b in plain if groups[a] == groups[b] and load is None]
    faint = [drawing.curves[link] for link in sorted({*plain} - {*dark})]
    drawing.add_lines(faint, 0.8, colors=FAINT, zorder=1)
    dark_widths = [widths.get(link, 1) for link in dark] or 1
    drawing.add_lines([drawing.curves[link] for link in dark], dark_widths, colors=INK, zorder=1.5)
    dashed = [drawing.curves[link] for link in dead]
    drawing.add_lines(dashed, colors=FAULT, linestyles=(0, (3, 2.5)), zorder=2)
    drawing.add_crosses((drawing.curves[link][_OFF_CENTRE] for link in faults.links), 0.55, 4)
    if lettered and not topology.plain_links:
        texts = {link: _text(topology.link(*link)) for link in live if link[1] < topology.nodes}
        _letter(drawing, {link: text for link, text in texts.items() if text})
    return _keys(drawing, {gauges[link] for link in live if gauges}, 0 if load is None else 1)


def _gauges(drawing: Drawing, topology: Topology) -> dict[Link, Gauge]:
    """Each link's gauge, on a logarithmic scale; none if the links are all alike."""
    if topology.plain_links:
        return {}
    links = {
        (a, b): topology.link(a, b)
        if b < topology.nodes
        else topology.host_link(b - topology.nodes)
        for a, b in drawing.curves
    }
    rated = any(link.rate for link in links.values())
    amounts = {ends: link.rate if rated else link.cables for ends, link in links.items()}
    if len(distinct := set(amounts.values())) < 2:
        return {}
    least, most = (math.log(pick(filter(None, distinct))) for pick in (min, max))

    def gauge(amount: float | None) -> Gauge:
        if not amount:
            return Gauge("unlimited", None)
        share = (math.log(amount) - least) / (most - least) if most > least else 0.4
        text = rate_text(amount) if rated else count_of(int(amount), "cable")
        return Gauge(text, _THINNEST + share * (_WIDEST - _THINNEST))

    return {ends: gauge(amount) for ends, amount in amounts.items()}


def _text(link: LinkProperties) -> list[str]:
    """The link's rate, or else its cables, above its delay."""
    cables = count_of(link.cables, "cable") if link.cables > 1 else ""
    cycles = f"{link.cycles}cy" if link.cycles else ""
    size = rate_text(link.rate) if link.rate else cables
    return [text for text in (size, time_text(link.delay) if link.delay else cycles) if text]


def _letter(drawing: Drawing, texts: Mapping[Link, list[str]]) -> None:
    """Write on each link, as near its middle as the other texts and the nodes leave room for."""
    if len(texts) > _MAX_LETTERED_LINKS:
        return
    taken = drawing.points
    for link, lines in texts.items():
        places = drawing.curves[link][[16, 14, 18, 12, 20, 10, 22]]
        room = np.hypot(*((places[:, None] - taken) / (2.5, 1)).T).min(axis=0)
        place = places[room.clip(max=1.6).argmax()]
        for row, line in enumerate(lines):
            lift = 0.9 * np.array([0, (len(lines) - 1) / 2 - row])  # the patches touch
            write_caption(drawing.axes, place + lift, line, 0.85, opacity=1)
        taken = np.vstack([taken, place])


def _keys(drawing: Drawing, gauges: set[Gauge], bolder: float) -> list[Line2D]:
    ordered = sorted(gauges, key=lambda gauge: gauge.width or math.inf)
    picks = np.linspace(0, len(ordered) - 1, min(len(ordered), _MAX_KEYS)).round().astype(int)
    return [
        Line2D(
            [],
            [],
            color=INK if width else FAINT,
            lw=(width + bolder if width else 0.8) * drawing.line_width,
            label=text,
        )
        for text, width in (ordered[pick] for pick in picks)
    ]
