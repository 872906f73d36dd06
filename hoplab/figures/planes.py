"""A 3D mesh as its planes side by side, so that no node hides another."""

from collections.abc import Mapping, Sequence, Set
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection

from hoplab.figures.curves import SAMPLES
from hoplab.figures.drawing import FAINT, FAULT, INK, Drawing
from hoplab.figures.lettering import ScaledText, write_inside
from hoplab.topo.families.geometry import Points
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Link

_PITCH, _GAP, _WIDEST = 4.5, 5.0, 1300  # in node radii
_MAX_IN_A_ROW = 36
_MAX_NUMBERED_NODES = 128
_ALONG = np.linspace(0, 1, SAMPLES)[:, None]


def plane_positions(mesh: Grid) -> Points:
    """Within a plane x runs right and y up. The planes run right, in rows if they are many."""
    places = np.array([mesh.coordinates(node) for node in range(mesh.nodes)])
    size = np.array(mesh.sizes[:2]) * _PITCH + _GAP
    row, column = np.divmod(places[:, 2], np.clip(_WIDEST // size[0], 1, _MAX_IN_A_ROW))
    points: Points = places[:, :2] * _PITCH + np.column_stack([column, -row]) * size
    return points


def jumps(mesh: Grid, path: Sequence[int], stops: Sequence[int]) -> list[int]:
    """The path without the planes that it only passes through, between `stops`."""
    column = [node // mesh.sizes[2] for node in path]
    kept = {path[0], path[-1], *stops}
    return [n for i, n in enumerate(path) if n in kept or len(set(column[i - 1 : i + 2])) > 1]


def draw_planes(
    axes: Axes,
    mesh: Grid,
    routes: Sequence[Sequence[int]],
    fills: Mapping[int, str],
    faults: Faults,
) -> Drawing:
    """Draw the planes. Links along z are left out unless dead; `routes` get arcs for theirs."""
    points, depth = plane_positions(mesh), mesh.sizes[2]
    flat = [(a, b) for a, b in mesh.links if (b - a) % depth == 0]
    hops = {(min(hop), max(hop)) for route in routes for hop in pairwise(route)}
    curves = {link: _curve(mesh, points, link) for link in hops | faults.links}
    radius = 72 * axes.bbox.width / axes.figure.dpi / (np.ptp(points[:, 0]) + 6)
    drawing = Drawing(axes, points, curves, float(np.clip(0.13 * radius, 0.25, 1.2)))

    drawing.add_lines([points[[a, b]] for a, b in flat if not faults.cuts(a, b)], colors=FAINT)
    dead = [points[[a, b]] for a, b in flat if faults.cuts(a, b) and (a, b) not in faults.links]
    dead += [curves[link] for link in faults.links]
    drawing.add_lines(dead, colors=FAULT, linestyles="dashed")
    _draw_nodes(drawing, fills, faults.nodes | {mesh.host(host).switch for host in faults.hosts})
    height = max(1.2, 7 / radius)
    for plane in range(depth):  # node number `plane` is that plane's lower left corner
        x, y = points[plane] + ((mesh.sizes[0] - 1) * _PITCH / 2, -1.4 - height)
        axes.add_artist(ScaledText(x, y, f"z = {plane}", height))
        axes.update_datalim([(x, y - height / 2)])
    axes.update_datalim([points.min(axis=0) - 2, points.max(axis=0) + np.array([2, _PITCH - 1])])
    axes.margins(0.005)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return drawing


def _curve(mesh: Grid, points: Points, link: Link) -> Points:
    """Straight within a plane, and an arc between planes, at a height of its own for each x."""
    start, end = points[list(link)]
    (x, _, z), (_, _, other_z) = map(mesh.coordinates, link)
    rise = 0 if z == other_z else _PITCH - 1 - (_PITCH - 2) * (x + 0.5) / mesh.sizes[0]
    curve: Points = start + _ALONG * (end - start)
    curve[:, 1:] += rise * (1 - (2 * _ALONG - 1) ** 6)
    return curve


def _draw_nodes(drawing: Drawing, fills: Mapping[int, str], failed: Set[int]) -> None:
    nodes = range(len(drawing.points))
    circles = EllipseCollection(
        2,
        2,
        0,
        units="xy",
        offsets=drawing.points,
        offset_transform=drawing.axes.transData,
        facecolors=[fills[node] for node in nodes],
        edgecolors=[FAULT if node in failed else INK for node in nodes],
        linewidths=[drawing.line_width * (2 if node in failed else 0.9) for node in nodes],
        zorder=5,
    )
    drawing.axes.add_collection(circles)
    if len(nodes) <= _MAX_NUMBERED_NODES:
        for node in nodes:
            write_inside(drawing.axes, drawing.points[node], str(node), "black")
