"""A picture of a guest on its network, with the faults and the nodes that moved."""

from collections import Counter
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from hoplab.figures.layout import positions, spot
from hoplab.figures.lettering import ScaledText, fonts, printable
from hoplab.figures.network import ROUTE_COLORS, Drawing, draw_network
from hoplab.topo.embedding.link_paths import links_of
from hoplab.topo.embedding.result import Embedding
from hoplab.topo.families.geometry import Points
from hoplab.topo.topology import Topology

_DIRECT, _STRETCHED, _MOVE = ROUTE_COLORS[:3]
_AT_HOME, _MOVED = "#bfe0f7", "#9be0c4"
_MAX_LABELLED_NODES = 300
_MAX_ARROWS = 16
_INCHES_PER_RADIUS = 0.24
_LARGEST_PANEL = 16  # inches


def embedding_figure(embedding: Embedding) -> Figure:
    """The guest beside the network. A guest node shows its host above its coordinates."""
    shown = [embedding.guest_topology] * embedding.placed + [embedding.topology]
    extents = [np.ptp(positions(topology), axis=0) + 6 for topology in shown]
    sizes = [e * min(_INCHES_PER_RADIUS, _LARGEST_PANEL / e.max()) for e in extents]
    sizes[0] *= min(1, max(sizes[-1].max(), 5) / sizes[0].max())
    width, height = sum(size[0] for size in sizes), max(size[1] for size in sizes)
    figure = Figure(figsize=(width, height))
    panels, left = [], 0.0
    for across, up in np.array(sizes) / [width, height]:
        panels.append(figure.add_axes((left, (1 - up) / 2, across, up)))
        left += across
    keys = []
    if embedding.placed:
        _draw_guest(panels[0], embedding)
        keys = _keys(embedding)
    _draw_network(panels[-1], embedding)
    _finish(figure, _title(embedding), keys)
    return figure


def _fills(embedding: Embedding) -> list[str]:
    """For each guest node, its colour."""
    moved = {move.guest for move in embedding.replacements}
    return [_MOVED if role in moved else _AT_HOME for role in range(len(embedding.mapping))]


def _draw_guest(axes: Axes, embedding: Embedding) -> None:
    guest = embedding.guest_topology
    fills = dict(enumerate(_fills(embedding)))
    drawing = draw_network(axes, guest, node_colors=fills, labels="none")
    curves = [drawing.curve(a, b) for a, b in embedding.guest_links]
    drawing.add_lines(curves, 3, colors=[_color(path) for path in embedding.paths], zorder=3)
    if guest.nodes <= _MAX_LABELLED_NODES:
        for role, host in enumerate(embedding.mapping):
            _label(drawing, role, _host_label(embedding.topology, host), guest.address(role))


def _draw_network(axes: Axes, embedding: Embedding) -> None:
    topology, mapping = embedding.topology, embedding.mapping
    fills = dict(zip(mapping, _fills(embedding), strict=True))
    drawing = draw_network(
        axes, topology, faults=embedding.faults, host_colors=fills, labels="none"
    )
    crossings = Counter(used for path in embedding.paths for used in links_of(path))
    alone = {p for p in embedding.paths if len(p) == 2 and crossings[links_of(p)[0]] == 1}
    others = [path for path in embedding.paths if path not in alone]
    own = ((topology.host(host).switch, spot(topology, host)) for host in mapping)
    direct = [drawing.curve(a, b) for a, b in (*alone, *own) if a != b]
    drawing.add_lines(direct, 3, colors=_DIRECT, zorder=2.5)
    drawing.add_routes(others, [_color(path) for path in others])
    for old, new in _arrows(embedding):
        _draw_arrow(drawing, old, new)
    if len(drawing.points) <= _MAX_LABELLED_NODES:
        address = embedding.guest_topology.address
        roles = {spot(topology, host): address(role) for role, host in enumerate(mapping)}
        names = dict(enumerate(map(str, range(topology.nodes))))
        if len(drawing.points) > topology.nodes:
            names = {node: topology.switch_name(node) for node in names}
            names |= {spot(topology, h): topology.host_name(h) for h in range(topology.endpoints)}
        for place, name in names.items():
            _label(drawing, place, name, roles.get(place))


def _host_label(topology: Topology, host: int) -> str:
    return topology.host_name(host) if spot(topology, host) >= topology.nodes else str(host)


def _color(path: tuple[int, ...]) -> str:
    return _STRETCHED if len(path) > 2 else _DIRECT


def _label(drawing: Drawing, place: int, name: str, role: str | None) -> None:
    x, y = drawing.points[place]
    size = min(0.8, 3.2 / len(name))
    drawing.axes.add_artist(ScaledText(x, y + (0.32 if role else 0), name, size))
    if role:
        height = min(0.55, 2.6 / (len(role) + 2))
        drawing.axes.add_artist(ScaledText(x, y - 0.38, f"({role})", height))


def _arrows(embedding: Embedding) -> list[tuple[int, int]]:
    """The spots of dead hosts and their replacements, unless so many would bury the picture."""
    topology, faults = embedding.topology, embedding.faults
    forced = (move for move in embedding.replacements if faults.kills(topology, move.old))
    ends = ((spot(topology, move.old), spot(topology, move.new)) for move in forced)
    moves = [(old, new) for old, new in ends if old != new]
    return moves if len(moves) <= _MAX_ARROWS else []


def _draw_arrow(drawing: Drawing, old: int, new: int) -> None:
    """A bow from rim to rim, on the side where it keeps clearest of the other nodes."""
    spots = drawing.points @ [1, 1j]
    others = np.delete(spots, [old, new])
    along = np.linspace(0, 1, 200)
    bows = [
        spots[old] + (spots[new] - spots[old]) * (along + 1j * bend * along * (1 - along))
        for bend in (-0.5, 0.5, -0.8, 0.8, -1.1, 1.1)
    ]
    bow = max(bows, key=lambda bow: np.abs(bow[:, None] - others).min(initial=1.5))
    bow = bow[np.abs(bow - spots[new]) > 1.7]
    heading = (spots[new] - bow[-1]) / abs(spots[new] - bow[-1])
    head = bow[-1] + heading * np.array([0.7, 0.4j - 0.2, -0.4j - 0.2])
    drawing.add_lines([_points(bow)], 1.8, colors=_MOVE, linestyles=":", zorder=4)
    drawing.axes.add_patch(Polygon(_points(head), facecolor=_MOVE, zorder=4))


def _points(spots: Any) -> Points:
    return np.column_stack([spots.real, spots.imag])


def _keys(embedding: Embedding) -> list[Line2D]:
    colors = {*_fills(embedding), *map(_color, embedding.paths)}
    dot = {"ls": "", "marker": "o", "ms": 9, "mec": "black", "mew": 0.6}
    keys: list[tuple[bool, str, dict[str, Any]]] = [
        (_AT_HOME in colors, "guest node", {"mfc": _AT_HOME, **dot}),
        (_MOVED in colors, "moved guest node", {"mfc": _MOVED, **dot}),
        (_DIRECT in colors, "guest link", {"color": _DIRECT, "lw": 3}),
        (_STRETCHED in colors, "stretched guest link", {"color": _STRETCHED, "lw": 3}),
        (bool(_arrows(embedding)), "replacement", {"color": _MOVE, "ls": ":", "lw": 2}),
    ]
    return [Line2D([], [], label=name, **look) for shown, name, look in keys if shown]


def _title(embedding: Embedding) -> str:
    subject = printable(f"{embedding.guest} in {embedding.network}, by {embedding.method}")
    if not embedding.placed:
        return f"{subject}: no embedding\n{fill(printable(embedding.reason or ''), 70)}"
    return (
        f"{subject}: dilation {embedding.dilation}, congestion {embedding.congestion}, "
        f"{embedding.moved} moved"
    )


def _finish(figure: Figure, title: str, keys: list[Line2D]) -> None:
    """One title and one legend for both panels, the latter taking over the faults' keys."""
    size = max(11, 0.8 * figure.get_figwidth())
    figure.suptitle(title, y=1, va="bottom", parse_math=False, fontsize=size, fontfamily=fonts())
    handles: list[Any] = list(keys)
    if legend := figure.axes[-1].get_legend():
        handles += legend.legend_handles
        legend.remove()
    if handles:
        below: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "frameon": False,
        }
        figure.legend(handles=handles, ncols=4, fontsize=0.85 * size, **below)
