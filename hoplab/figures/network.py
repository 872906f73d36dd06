"""Pictures of a network, with routes, faults or loads on top."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.colors import Colormap, ListedColormap, Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Rectangle
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from hoplab.common.errors import InputError
from hoplab.figures.curves import SAMPLES, link_curves
from hoplab.figures.layout import layout
from hoplab.figures.lettering import fonts, printable, write_beside, write_inside
from hoplab.topo.families.geometry import Layout, Points
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.topology import Link, Topology

Labels: TypeAlias = str  # auto, id, address or none

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
ROUTE_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_INK, _FAINT, _FILL, _DEAD, _FAULT = "#39424e", "#a3adba", "#eef3f9", "#d9d9d9", "#d62728"
BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
_MAX_NUMBERED_NODES = 300
_OFF_CENTRE = 13  # the sample that carries a dead link's cross: links often meet at their middles


@dataclass(frozen=True)
class Drawing:
    """A network on its axes, for drawing more on top. Nodes have radius 1 in data units."""

    axes: Axes
    points: Points
    curves: Mapping[Link, Points]
    line_width: float

    def curve(self, a: int, b: int) -> Points:
        """The points of the drawn link from `a` to `b`."""
        if (min(a, b), max(a, b)) not in self.curves:
            raise InputError(f"cannot draw a hop from {a} to {b}: no link joins them")
        return self.curves[a, b] if a < b else self.curves[b, a][::-1]

    def add_lines(self, lines: Sequence[Points], width: float = 1, **style: Any) -> None:
        """Draw lines, `width` times as wide as a link."""
        self.axes.add_collection(LineCollection(lines, linewidths=width * self.line_width, **style))

    def add_routes(self, routes: Sequence[Sequence[int]], colors: Sequence[ColorType]) -> None:
        """Draw paths with an arrow on each hop. Hops that share a link run side by side."""
        hops = [(hop, c) for path, c in zip(routes, colors, strict=True) for hop in pairwise(path)]
        sharing = Counter(frozenset(hop) for hop, _ in hops)
        drawn: Counter[frozenset[int]] = Counter()
        lines = []
        for (a, b), _ in hops:
            link = frozenset((a, b))
            lane = (drawn[link] - (sharing[link] - 1) / 2) * min(0.6, 1.6 / sharing[link])
            drawn[link] += 1
            lines.append(_shifted(self.curve(a, b), lane if a < b else -lane))
        paints = [color for _, color in hops]
        self.add_lines(lines, 2.6, colors=paints, zorder=3)
        heads = [_arrow_head(line) for line in lines]
        self.axes.add_collection(PolyCollection(heads, facecolors=paints, zorder=3.5))


def network_figure(topology: Topology, **overlays: Any) -> Figure:
    """A figure of the right size for the network. The keywords are those of `draw_network`."""
    extent = np.ptp(layout(topology).points, axis=0) + 6
    inches = extent * min(0.15, max(11 / extent.max(), min(0.055, 20 / extent.max())))
    figure = Figure(figsize=(float(inches[0]), float(inches[1])))
    draw_network(figure.add_axes((0, 0, 1, 1)), topology, **overlays)
    return figure


def draw_network(
    axes: Axes,
    topology: Topology,
    *,
    routes: Iterable[Sequence[int]] = (),
    faults: Faults = NO_FAULTS,
    link_load: Mapping[Link, float] | None = None,
    node_load: ArrayLike | None = None,
    node_colors: Mapping[int, ColorType] | None = None,
    node_text: Mapping[int, str] | None = None,
    labels: Labels = "auto",
    title: str | None = None,
) -> Drawing:
    """Draw the network on `axes`.

    `link_load[a, b]` colours the half of the link that leaves `a`. `node_text` replaces ids.
    `labels` is `id` for ids in the nodes, `address` for addresses beside them too, or `auto`,
    which shows the addresses that came from a file.
    """
    plan = layout(topology)
    curves = link_curves(topology)
    drawing = Drawing(axes, plan.points, curves, _line_width(axes, plan.points))
    _draw_links(drawing, plan, faults, link_load)
    paths = list(routes)
    colors = [ROUTE_COLORS[index % len(ROUTE_COLORS)] for index in range(len(paths))]
    drawing.add_routes(paths, colors)
    fills = _node_fills(
        drawing, node_load, {**dict.fromkeys(faults.nodes, _DEAD), **(node_colors or {})}
    )
    _draw_nodes(drawing, topology, fills, faults)
    if labels != "none":
        _draw_labels(drawing, topology, fills, node_text or {}, labels)
    _draw_key(drawing, paths, colors, faults)
    if title:
        size = max(11, 1.4 * _inches(axes).max())
        axes.set_title(printable(title), parse_math=False, fontsize=size, fontfamily=fonts())
    axes.update_datalim([plan.points.min(axis=0) - 2, plan.points.max(axis=0) + 2])
    axes.margins(0.01)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return drawing


def _inches(axes: Axes) -> Points:
    return np.array(axes.bbox.size, dtype=np.float64) / float(axes.figure.dpi)


def _line_width(axes: Axes, points: Points) -> float:
    radius = 72 * float(np.min(_inches(axes) / (np.ptp(points, axis=0) + 6)))
    return float(np.clip(0.13 * radius, 0.25, 1.2))


def _draw_links(
    drawing: Drawing, plan: Layout, faults: Faults, load: Mapping[Link, float] | None
) -> None:
    live = [link for link in drawing.curves if not faults.cuts(*link)]
    if load is None:
        inside = [drawing.curves[a, b] for a, b in live if plan.groups[a] == plan.groups[b]]
        between = [drawing.curves[a, b] for a, b in live if plan.groups[a] != plan.groups[b]]
        drawing.add_lines(between, 0.8, colors=_FAINT, zorder=1)
        drawing.add_lines(inside, colors=_INK, zorder=1.5)
    elif live:
        directions = sorted([*live, *((b, a) for a, b in live)], key=lambda hop: load.get(hop, 0))
        values = np.array([load.get(hop, 0) for hop in directions], dtype=float)
        halves = [drawing.curve(*hop)[: SAMPLES // 2 + 1] for hop in directions]
        shades = ListedColormap(colormaps["magma_r"](np.linspace(0.1, 0.9, 128)))
        colors = _color_scale(drawing, values, shades, "load leaving each end of a link")
        drawing.add_lines(halves, 2, colors=colors, zorder=1)
    dead = [curve for link, curve in drawing.curves.items() if faults.cuts(*link)]
    drawing.add_lines(dead, colors=_FAULT, linestyles=(0, (3, 2.5)), zorder=2)
    marks = [drawing.curves[link][_OFF_CENTRE] for link in faults.links]
    drawing.add_lines(_crosses(marks, 0.55), 1.8, colors=_FAULT, zorder=4)


def _node_fills(
    drawing: Drawing, load: ArrayLike | None, chosen: Mapping[int, ColorType]
) -> list[ColorType]:
    fills: list[ColorType] = [_FILL] * len(drawing.points)
    if load is not None:
        values = np.asarray(load, dtype=float)
        fills = list(map(tuple, _color_scale(drawing, values, colormaps["Blues"], "node load")))
    return [chosen.get(node, fill) for node, fill in enumerate(fills)]


def _color_scale(drawing: Drawing, values: Points, shades: Colormap, label: str) -> Points:
    """The values' colours. Their scale is put to the right of the axes, beside any other."""
    axes = drawing.axes
    scale = ScalarMappable(Normalize(0, float(values.max()) or 1), shades)
    width, height = _inches(axes)
    tall = min(3.0, max(2.0, 0.7 * height)) / height
    left = 1 + (0.15 + 0.85 * len(axes.child_axes)) / width
    bar = axes.figure.colorbar(
        scale, cax=axes.inset_axes((left, 0.5 - tall / 2, 0.12 / width, tall))
    )
    bar.set_label(label, fontsize=8)
    bar.ax.tick_params(labelsize=8)
    return np.asarray(scale.to_rgba(values))


def _draw_nodes(
    drawing: Drawing, topology: Topology, fills: Sequence[ColorType], faults: Faults
) -> None:
    """Nodes that carry a host are round, and the others square."""
    shapes: list[Patch] = [
        Circle((x, y), 1) if node < topology.endpoints else Rectangle((x - 0.9, y - 0.9), 1.8, 1.8)
        for node, (x, y) in enumerate(drawing.points)
    ]
    failed = np.isin(np.arange(topology.nodes), sorted(faults.nodes | faults.hosts))
    patches = PatchCollection(shapes, facecolors=fills, zorder=5)
    patches.set_edgecolor([_FAULT if is_failed else _INK for is_failed in failed])
    patches.set_linewidth((np.where(failed, 2.0, 0.9) * drawing.line_width).tolist())
    drawing.axes.add_collection(patches)
    crosses = _crosses(drawing.points[sorted(faults.nodes)], 1.25)
    drawing.add_lines(crosses, 1.8, colors=_FAULT, zorder=4.5)


def _draw_labels(
    drawing: Drawing,
    topology: Topology,
    fills: Sequence[ColorType],
    texts: Mapping[int, str],
    labels: Labels,
) -> None:
    nodes = range(
        topology.nodes if labels != "auto" or topology.nodes <= _MAX_NUMBERED_NODES else 0
    )
    for node, text in ({node: str(node) for node in nodes} | dict(texts)).items():
        dark = np.dot(to_rgb(fills[node]), [0.3, 0.59, 0.11]) < 0.5
        write_inside(drawing.axes, drawing.points[node], text, "white" if dark else "black")
    if labels == "address" or (labels == "auto" and isinstance(topology, ImportedGraph)):
        captions = {n: topology.address(n) for n in nodes if topology.address(n) != str(n)}
        ink = np.reshape(list(drawing.curves.values()), (-1, 2))
        write_beside(drawing.axes, drawing.points, captions, ink)


def _draw_key(
    drawing: Drawing, routes: Sequence[Sequence[int]], colors: Sequence[ColorType], faults: Faults
) -> None:
    keys = []
    if len(routes) <= len(ROUTE_COLORS):
        for path, color in zip(routes, colors, strict=True):
            keys.append(Line2D([], [], color=color, lw=2.5, label=f"{path[0]} → {path[-1]}"))
    marks: list[tuple[object, str, dict[str, Any]]] = [
        (faults.links or faults.nodes, "dead link", {"ls": "--"}),
        (faults.nodes, "dead node", {"ls": "", "marker": "x", "mew": 2}),
        (faults.hosts, "dead host", {"ls": "", "marker": "o", "mfc": _FILL, "mew": 1.5}),
    ]
    keys += [Line2D([], [], color=_FAULT, label=name, **look) for any_, name, look in marks if any_]
    if keys:
        columns = len(keys) if len(keys) <= 5 else 4
        drawing.axes.legend(handles=keys, ncols=columns, fontsize=9, **BELOW)


def _crosses(centres: Iterable[Points], size: float) -> list[Points]:
    strokes = size * np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
    return [centre + stroke for centre in centres for stroke in strokes]


def _shifted(line: Points, distance: float) -> Points:
    dx, dy = (line[-1] - line[0]) / np.hypot(*(line[-1] - line[0]))
    return line + distance * np.array([-dy, dx], dtype=np.float64)


def _arrow_head(line: Points) -> Points:
    """A triangle on the middle of the line, pointing along it."""
    middle = SAMPLES // 2
    step = line[middle + 1] - line[middle - 1]
    dx, dy = step / np.hypot(*step)
    shape = np.array([(0.7, 0), (-0.5, 0.55), (-0.5, -0.55)])
    head: Points = line[middle] + shape @ [(dx, dy), (-dy, dx)]
    return head
