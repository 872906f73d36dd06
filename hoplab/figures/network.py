"""Pictures of a network, with routes, faults or loads on top."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Rectangle
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from hoplab.figures.curves import link_curves
from hoplab.figures.drawing import FAULT, INK, inches
from hoplab.figures.drawing import Drawing as Drawing
from hoplab.figures.hosts import has_named_hosts
from hoplab.figures.layout import positions, spot
from hoplab.figures.lettering import fits_inside, fonts, printable, write_beside, write_inside
from hoplab.figures.links import draw_links, load_colours
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.topology import Link, Topology

Labels: TypeAlias = str  # auto, id, address or none

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
ROUTE_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
_FILL, _HOST_FILL, _DEAD = "#eef3f9", "#fdf3dc", "#d9d9d9"
_MAX_NUMBERED_NODES = 300


def network_figure(topology: Topology, **overlays: Any) -> Figure:
    """A figure of the right size for the network. The keywords are those of `draw_network`."""
    extent = np.ptp(positions(topology), axis=0) + 6
    size = extent * min(0.15, max(11 / extent.max(), min(0.055, 20 / extent.max())))
    figure = Figure(figsize=(float(size[0]), float(size[1])))
    draw_network(figure.add_axes((0, 0, 1, 1)), topology, **overlays)
    return figure


def draw_network(
    axes: Axes,
    topology: Topology,
    *,
    routes: Iterable[Sequence[int]] = (),
    faults: Faults = NO_FAULTS,
    link_load: Mapping[Link, float] | None = None,
    load_name: str = "load leaving each end of a link",
    load_scale: float | None = None,
    colour_bar: bool = True,
    node_load: ArrayLike | None = None,
    node_colors: Mapping[int, ColorType] | None = None,
    host_colors: Mapping[int, ColorType] | None = None,
    labels: Labels = "auto",
    title: str | None = None,
) -> Drawing:
    """Draw the network on `axes`. In routes and links, a host is given by its `spot`.

    `link_load[a, b]` colours the half of the link that leaves `a`, on a scale up to `load_scale`.
    `labels` is `id` for ids in the nodes, `address` for addresses beside them too, or `auto`,
    which shows the names that came from a file.
    """
    points = positions(topology)
    radius = 72 * float(np.min(inches(axes) / (np.ptp(points, axis=0) + 6)))
    drawing = Drawing(axes, points, link_curves(topology), float(np.clip(0.13 * radius, 0.25, 1.2)))
    colours = load_colours(load_scale or max((link_load or {}).values(), default=0))
    keys = draw_links(drawing, topology, faults, link_load, colours, labels != "none")
    if link_load and colour_bar:
        drawing.add_colour_bar(colours, load_name)
    paths = list(routes)
    colors = [ROUTE_COLORS[index % len(ROUTE_COLORS)] for index in range(len(paths))]
    drawing.add_routes(paths, colors)
    chosen = {spot(topology, host): color for host, color in (host_colors or {}).items()}
    fills = _fills(drawing, topology, faults, node_load, {**chosen, **(node_colors or {})})
    _draw_nodes(drawing, topology, fills, faults)
    if labels != "none":
        _draw_labels(drawing, topology, fills, labels)
    if len(paths) <= len(ROUTE_COLORS):
        names = [" → ".join(_end_name(topology, path[end]) for end in (0, -1)) for path in paths]
        pairs = zip(names, colors, strict=True)
        keys[:0] = (Line2D([], [], color=color, lw=2.5, label=name) for name, color in pairs)
    _draw_key(drawing, topology, keys, faults)
    if title:
        size = max(11, 1.4 * inches(axes).max())
        axes.set_title(printable(title), parse_math=False, fontsize=size, fontfamily=fonts())
    axes.update_datalim([points.min(axis=0) - 2, points.max(axis=0) + 2])
    axes.margins(0.01)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return drawing


def _fills(
    drawing: Drawing,
    topology: Topology,
    faults: Faults,
    load: ArrayLike | None,
    chosen: Mapping[int, ColorType],
) -> list[ColorType]:
    fills: list[ColorType] = [_FILL] * topology.nodes
    if load is not None:
        values = np.asarray(load, dtype=float)
        scale = ScalarMappable(Normalize(0, float(values.max()) or 1), colormaps["Blues"])
        drawing.add_colour_bar(scale, "node load")
        fills = list(map(tuple, scale.to_rgba(values)))
    for switch in faults.nodes:
        fills[switch] = _DEAD
    hosts = range(len(drawing.points) - topology.nodes)
    fills += [_DEAD if faults.kills(topology, host) else _HOST_FILL for host in hosts]
    return [chosen.get(node, fill) for node, fill in enumerate(fills)]


def _draw_nodes(
    drawing: Drawing, topology: Topology, fills: Sequence[ColorType], faults: Faults
) -> None:
    """Hosts are round, and so are the switches that stand for theirs. The others are square."""
    count = len(drawing.points)
    rounded = range(topology.nodes, count) or range(topology.edge_switches)
    shapes: list[Patch] = [
        Circle((x, y), 1) if node in rounded else Rectangle((x - 0.9, y - 0.9), 1.8, 1.8)
        for node, (x, y) in enumerate(drawing.points)
    ]
    dead_hosts = {spot(topology, host) for host in faults.hosts}
    failed = np.isin(np.arange(count), sorted(faults.nodes | dead_hosts))
    patches = PatchCollection(shapes, facecolors=fills, zorder=5)
    patches.set_edgecolor([FAULT if is_failed else INK for is_failed in failed])
    patches.set_linewidth((np.where(failed, 2.0, 0.9) * drawing.line_width).tolist())
    drawing.axes.add_collection(patches)
    drawing.add_crosses(drawing.points[sorted(faults.nodes)], 1.25, 4.5)


def _draw_labels(
    drawing: Drawing, topology: Topology, fills: Sequence[ColorType], labels: Labels
) -> None:
    """Where hosts are drawn apart, `auto` writes names in place of ids."""
    count, switches = len(drawing.points), topology.nodes
    by_name = labels == "auto" and count > switches
    own_names = isinstance(topology, ImportedGraph) or has_named_hosts(topology)
    if labels == "auto":
        count = max(each for each in (0, switches, count) if each <= _MAX_NUMBERED_NODES)
    captions = {}
    for node in range(count):
        text = str(node if node < switches else node - switches)
        name = _name(topology, node)
        if by_name and (own_names or node >= switches):
            text = name if fits_inside(name) else ""
        if name != text and (labels == "address" or (labels == "auto" and own_names)):
            captions[node] = name
        dark = np.dot(to_rgb(fills[node]), [0.3, 0.59, 0.11]) < 0.5
        write_inside(drawing.axes, drawing.points[node], text, "white" if dark else "black")
    if captions:
        ink = np.reshape(list(drawing.curves.values()), (-1, 2))
        write_beside(drawing.axes, drawing.points, captions, ink)


def _name(topology: Topology, node: int) -> str:
    if node < topology.nodes:
        return topology.address(node)
    return topology.host(node - topology.nodes).name or topology.host_name(node - topology.nodes)


def _end_name(topology: Topology, node: int) -> str:
    return str(node) if node < topology.nodes else printable(_name(topology, node))


def _draw_key(drawing: Drawing, topology: Topology, keys: list[Line2D], faults: Faults) -> None:
    dot: dict[str, Any] = {"ls": "", "marker": "o", "mfc": _FILL}
    apart = len(drawing.points) > topology.nodes
    marks: list[tuple[object, str, dict[str, Any]]] = [
        (faults.links or faults.nodes, "dead link", {"ls": "--"}),
        (faults.nodes, "dead node", {"ls": "", "marker": "x", "mew": 2}),
        (faults.hosts, "dead host", {**dot, "mew": 1.5, "mfc": _DEAD if apart else _FILL}),
    ]
    keys += [Line2D([], [], color=FAULT, label=name, **look) for any_, name, look in marks if any_]
    if not (apart or topology.one_host_each):
        counts = topology.host_counts if topology.listed_hosts else [len(topology.hosts_of(0))]
        hosts = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
        keys.append(Line2D([], [], color=INK, label=f"a switch with {hosts} hosts", **dot))
    if keys:
        columns = len(keys) if len(keys) <= 5 else 4
        legend = drawing.axes.legend(handles=keys, ncols=columns, fontsize=9, **BELOW)
        for text, key in zip(legend.get_texts(), keys, strict=True):  # users' names stay text
            text.set(text=key.get_label(), parse_math=False, fontfamily=fonts())
