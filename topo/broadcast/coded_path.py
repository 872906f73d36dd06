"""Deterministic (DB) and Adaptive Broadcast (AB), whose worms leave copies along their paths.

Al-Dubai and Ould-Khaoua (2005) sketch both; the coordinates are our reconstruction.

DB's corners are (0,0) and (X-1,Y-1) of the source's plane, and its worms along the rows stop at
the middle. AB's ties go to the corner at 0, and its west corner snakes east by columns. The paper
limits a worm's destinations without giving the limit, and so takes three steps in 2D; ours has no
limit and takes two.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from hoplab.topo.broadcast.mesh import Box, dimension_ordered, finish, mesh_sides, unicast, worm
from hoplab.topo.broadcast.refusals import misfit, refuse_faults
from hoplab.topo.broadcast.schedule import Schedule, Send, Step
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

Point: TypeAlias = tuple[int, int]

FITS = "a 2D or 3D mesh whose first two sides are at least 2, such as mesh:5x3 or mesh:8x8x8"
PORTS = 2


def deterministic_broadcast(
    topology: Topology, source: int, ports: int | None, faults: Faults
) -> Schedule:
    """To two corners, along z, along the two outer columns, and along the rows."""
    box = _box("db", topology, faults)
    plane = box.place(source)[2]
    corners = [box.node(0, 0, plane), box.node(box.x - 1, box.y - 1, plane)]
    first = [unicast(box, source, corner) for corner in corners]
    return finish(source, [first, _along_z(box, corners), *_columns_and_rows(box)], ports, PORTS)


def adaptive_broadcast(
    topology: Topology, source: int, ports: int | None, faults: Faults
) -> Schedule:
    """To the nearest and the opposite corner, along z, and a snake through each half plane."""
    box = _box("ab", topology, faults)
    x, y, plane = box.place(source)
    near = (0 if 2 * x < box.x else box.x - 1, 0 if 2 * y < box.y else box.y - 1)
    far = (box.x - 1 - near[0], box.y - 1 - near[1])
    corners = [box.node(*corner, plane) for corner in (near, far)]
    first = [replace(unicast(box, source, corner), adaptive=True) for corner in corners]
    _, west_row = min(near, far)
    return finish(source, [first, _along_z(box, corners), _snakes(box, west_row)], ports, PORTS)


def _box(algorithm: str, topology: Topology, faults: Faults) -> Box:
    sides = mesh_sides(topology)
    if len(sides) not in (2, 3) or min(sides[:2]) < 2:
        raise misfit(algorithm, topology, FITS)
    refuse_faults(algorithm, topology, faults)
    return Box(*sides)


def _along_z(box: Box, corners: list[int]) -> Iterator[Send]:
    for corner in corners:
        x, y, _ = box.place(corner)
        for end in (0, box.z - 1):
            yield worm(dimension_ordered(box, corner, box.node(x, y, end)))


@lru_cache(maxsize=4)
def _columns_and_rows(box: Box) -> tuple[Step, Step]:
    east, north, middle = box.x - 1, box.y - 1, box.x // 2

    def in_every_plane(lines: list[tuple[Point, Point]]) -> Step:
        return tuple(
            worm(dimension_ordered(box, box.node(*start, z), box.node(*end, z)))
            for z in range(box.z)
            for start, end in lines
        )

    columns = [((0, 0), (0, north)), ((east, north), (east, 0))]
    halves = [(0, middle - 1), (east, middle)]
    rows = [((start, y), (end, y)) for start, end in halves for y in range(box.y)]
    return in_every_plane(columns), in_every_plane(rows)


@lru_cache(maxsize=4)
def _snakes(box: Box, west_row: int) -> Step:
    """West-first forbids turning west, so the east corner goes west once, then snakes east."""
    middle = box.x // 2
    rows = list(range(box.y)) if west_row == 0 else list(reversed(range(box.y)))
    west = _snake(range(middle), rows)
    east_row, *other_rows = reversed(rows)
    east = [(x, east_row) for x in reversed(range(middle, box.x))]
    east += _snake(range(middle, box.x), other_rows)
    return tuple(
        worm([box.node(x, y, z) for x, y in half]) for z in range(box.z) for half in (west, east)
    )


def _snake(columns: range, rows: list[int]) -> list[Point]:
    return [(x, y) for turn, x in enumerate(columns) for y in (rows[::-1] if turn % 2 else rows)]
