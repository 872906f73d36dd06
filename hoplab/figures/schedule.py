"""A broadcast, one panel to a step."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from hoplab.figures.layout import host_route, positions, spot
from hoplab.figures.lettering import fonts, printable
from hoplab.figures.network import ROUTE_COLORS, Labels, draw_network
from hoplab.figures.planes import draw_planes, jumps, plane_positions
from hoplab.topo.broadcast.mesh import mesh_sides
from hoplab.topo.broadcast.schedule import Schedule, Send
from hoplab.topo.families.geometry import Points
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

MAX_PANELS = 16
_MAX_NUMBERED_NODES = 128
_SOURCE, _HOLDER, _NEW, _WAITING, _DEAD = "#f08a7e", "#9ecbea", "#ffd43b", "#ffffff", "#d9d9d9"
_FAULT = "#d62728"
_PROGRESS = _WAITING, _HOLDER, _NEW, _SOURCE
_TITLE, _PAD, _MARGIN = 0.35, 0.1, 0.4  # inches: above a panel, round it, and round them all


def schedule_figure(
    topology: Topology, schedule: Schedule, faults: Faults, algorithm: str
) -> Figure:
    """Each panel shows a step's sends and who holds the message. Many steps share panels."""
    points = positions(topology)  # refuses a network too large to draw
    if mesh := _solid_mesh(topology):
        points = plane_positions(mesh)
    panels = list(_panels(schedule))
    figure, all_axes = _sheet(points, len(panels))
    fills = dict.fromkeys(np.flatnonzero(faults.live_hosts(topology)).tolist(), _WAITING)
    fills[schedule.source] = _SOURCE
    for axes, (name, sends) in zip(all_axes, panels, strict=True):
        informed = [host for send in sends for host in send.deliver]
        _draw_panel(axes, topology, sends, fills | dict.fromkeys(informed, _NEW), faults)
        axes.set_title(f"{name}: {len(sends):,} sent, {len(informed):,} informed", fontsize=10)
        fills |= dict.fromkeys(informed, _HOLDER)
    source = topology.shown_host(schedule.source)
    title = printable(f"{algorithm} on {topology.name} from host {source}")
    figure.suptitle(title, y=1, fontsize=13, parse_math=False, fontfamily=fonts())
    key = _key(faults, apart=len(points) > topology.nodes)
    figure.legend(handles=key, loc="lower center", ncols=len(key), frameon=False, fontsize=9)
    return figure


def _solid_mesh(topology: Topology) -> Grid | None:
    """The network, if it is drawn as planes, in which a switch stands for its one host."""
    sides = mesh_sides(topology)
    solid = len(sides) == 3 and sides[2] > 1 and topology.one_host_each
    return topology if isinstance(topology, Grid) and solid else None


def _panels(schedule: Schedule) -> Iterator[tuple[str, list[Send]]]:
    if not schedule.steps:
        yield "No steps", []
        return
    share = math.ceil(len(schedule.steps) / MAX_PANELS)
    for first in range(0, len(schedule.steps), share):
        steps = schedule.steps[first : first + share]
        name = f"Steps {first + 1}-{first + len(steps)}" if steps[1:] else f"Step {first + 1}"
        yield name, [send for step in steps for send in step]


def _sheet(points: Points, count: int) -> tuple[Figure, list[Axes]]:
    """`count` axes of the network's shape, in as many columns as make the sheet nearest 3:2."""
    extent = np.ptp(points, axis=0) + 8

    def rows(columns: int) -> int:
        return math.ceil(count / columns)

    def misfit(columns: int) -> float:
        shape = columns * extent[0] / (rows(columns) * extent[1])
        return abs(math.log(shape / 1.5)) + (columns * rows(columns) - count) / 3

    columns = min(range(1, count + 1), key=misfit)
    longest = max(columns * extent[0], rows(columns) * extent[1])
    width, height = extent * min(0.11, max(14 / longest, min(0.05, 22 / longest)))
    cell = max(width, 2.8) + 2 * _PAD, height + _TITLE + _PAD
    sheet = columns * cell[0], rows(columns) * cell[1] + 2 * _MARGIN
    figure = Figure(figsize=sheet)
    all_axes = []
    for row, column in (divmod(index, columns) for index in range(count)):
        corner = column * cell[0], sheet[1] - _MARGIN - (row + 1) * cell[1]
        frame = np.divide([corner, cell], sheet)
        figure.add_artist(Rectangle(tuple(frame[0]), *frame[1], fill=False, color=_DEAD))
        left, bottom = corner[0] + (cell[0] - width) / 2, corner[1] + _PAD
        box = (left / sheet[0], bottom / sheet[1], width / sheet[0], height / sheet[1])
        all_axes.append(figure.add_axes(box))
    return figure, all_axes


def _draw_panel(
    axes: Axes, topology: Topology, sends: Sequence[Send], fills: dict[int, str], faults: Faults
) -> None:
    """`fills` has the colours of the live hosts."""
    paints = list(islice(cycle(ROUTE_COLORS), len(sends)))
    if mesh := _solid_mesh(topology):
        routes = [jumps(mesh, send.path, send.deliver) for send in sends]
        dead = {node: _DEAD if node in faults.nodes else _WAITING for node in range(mesh.nodes)}
        drawing = draw_planes(axes, mesh, routes, dead | fills, faults)
    else:
        routes = [host_route(topology, each.sender, each.path, each.deliver[-1]) for each in sends]
        for send, paint in zip(sends, paints.copy(), strict=True):
            for host in send.deliver[:-1]:  # a worm's copy, from the switch to its host
                routes.append([*dict.fromkeys((topology.host(host).switch, spot(topology, host)))])
                paints.append(paint)
        labels: Labels = "auto" if len(positions(topology)) <= _MAX_NUMBERED_NODES else "none"
        # Where hosts share their switch's place, the one that is furthest on colours it.
        fills = dict(sorted(fills.items(), key=lambda item: _PROGRESS.index(item[1])))
        drawing = draw_network(axes, topology, faults=faults, host_colors=fills, labels=labels)
        for backdrop in axes.collections:
            if backdrop.get_zorder() < 2:  # the live links, which would hide the sends
                backdrop.set_alpha(0.3)
        if legend := axes.get_legend():
            legend.remove()
    drawing.add_routes(routes, paints)


def _key(faults: Faults, apart: bool) -> list[Line2D]:
    def dot(label: str, fill: str, outline: str = "black") -> Line2D:
        return Line2D([], [], ls="", marker="o", ms=9, mfc=fill, mec=outline, label=label)

    key = [
        dot("source", _SOURCE),
        dot("holds the message", _HOLDER),
        dot("gets a copy", _NEW),
        dot("no copy", _WAITING),
    ]
    if faults.hosts:
        key.append(dot("dead host", _DEAD if apart else _WAITING, _FAULT))
    if faults.nodes:
        key.append(dot("dead node", _DEAD, _FAULT))
    if faults.links or faults.nodes:
        key.append(Line2D([], [], color=_FAULT, ls="--", label="dead link"))
    return key
