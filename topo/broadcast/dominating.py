"""Extended Dominating Nodes (EDN) of Tsai and McKinley: three ports, dimension-ordered unicasts.

Each plane has four *top* nodes, A to D in order of x. Once they hold the message, k+1 steps
finish a plane of side 4*2^k. The coordinates are our reconstruction, and the start for depths
4*3^m is our own design.

Four nodes dominate a 4x4 tile. A block of twice the side has 16 such nodes in its quarters, and the
middle four are its own tops, which inform the other twelve in one step. In 2D two steps reach A to
D. In 3D three steps reach them in one plane of each quarter of the depth, and m more in all planes.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import TypeAlias

from hoplab.topo.broadcast.mesh import Box, finish, is_power, mesh_sides, unicast
from hoplab.topo.broadcast.refusals import misfit, refuse_faults
from hoplab.topo.broadcast.schedule import Schedule, Step
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

Point: TypeAlias = tuple[int, int]
Pairs: TypeAlias = list[tuple[int, int]]  # the (sender, receiver) of each unicast of a step

FITS = (
    "a mesh XxX or XxXxZ, with X one of 4, 8, 16, 32, ... and Z one of 4, 8, 16, 32, ... "
    "or 12, 36, 108, ..., such as mesh:8x8, mesh:4x4x16 or mesh:8x8x12"
)
PORTS = 3
TILE = 4
TILE_TOPS = ((0, 1), (1, 3), (2, 0), (3, 2))


def extended_dominating_nodes(
    topology: Topology, source: int, ports: int | None, faults: Faults
) -> Schedule:
    """k+3 steps in 2D; k+m+4 for a depth of 4*2^m or 4*3^m."""
    sides = mesh_sides(topology)
    if len(sides) not in (2, 3) or sides[0] != sides[1] or not is_power(sides[0], 2, TILE):
        raise misfit("edn", topology, FITS)
    box = Box(*sides)
    if box.z == 1:
        start = _start_in_plane(box, source)
    elif is_power(box.z, 2, TILE):
        start = _start_by_halves(box, source)
    elif is_power(box.z, 3, TILE):
        start = _start_by_thirds(box, source)
    else:
        raise misfit("edn", topology, FITS)
    refuse_faults("edn", topology, faults)
    drafts = [_unicasts(box, pairs) for pairs in start]
    return finish(source, [*drafts, *_finish_planes(box)], ports, PORTS)


@cache
def top_nodes(side: int) -> tuple[Point, ...]:
    """A, B, C and D of a square block: those of its quarters' tops that lie in the middle."""
    if side == TILE:
        return TILE_TOPS
    tops = _quarter_tops(side)
    columns, rows = sorted({x for x, _ in tops}), sorted({y for _, y in tops})
    return tuple(sorted((x, y) for x, y in tops if x in columns[2:6] and y in rows[2:6]))


def _quarter_tops(side: int) -> list[Point]:
    half = side // 2
    shifts = product((0, half), repeat=2)
    return [(x + east, y + north) for east, north in shifts for x, y in top_nodes(half)]


def _tops(box: Box, plane: int) -> list[int]:
    return [box.node(x, y, plane) for x, y in top_nodes(box.x)]


def _unicasts(box: Box, pairs: Pairs) -> Step:
    return tuple(unicast(box, sender, receiver) for sender, receiver in pairs)


def _start_in_plane(box: Box, source: int) -> list[Pairs]:
    a, b, c, d = _tops(box, 0)
    hub, other = (c, b) if box.place(source)[1] == box.place(b)[1] else (b, c)
    return [[(source, hub)], [(hub, a), (hub, d), (source, other)]]


def _start_by_halves(box: Box, source: int) -> list[Pairs]:
    """Three steps to the tops of a plane in each quarter of the depth, then doubling along z."""
    quarter = box.z // 4
    here = box.place(source)[2]
    there = here ^ 2 * quarter
    twin = source - here + there
    (_, b, c, _), (_, far_b, far_c, _) = _tops(box, here), _tops(box, there)
    steps = [
        [(source, b), (source, twin)],
        [(b, far_b), (source, c), (twin, far_c)],
        _fill_two_planes(box, here, here ^ quarter) + _fill_two_planes(box, there, there ^ quarter),
    ]
    gap = quarter // 2
    while gap:
        planes = range(here % (2 * gap), box.z, 2 * gap)
        steps.append(_along_z(box, [(plane, plane ^ gap) for plane in planes]))
        gap //= 2
    return steps


def _start_by_thirds(box: Box, source: int) -> list[Pairs]:
    """Three steps to the tops of each quarter's middle plane, then trisection along z.

    From the middle of its slab a top node sends once up and once down, so the two never share a
    channel. The hub lies outside the source's plane, which keeps their second sends apart.
    """
    quarter = box.z // 4
    bottom, low, high, top = range(quarter // 2, box.z, quarter)
    hub_plane, other_plane = (high, low) if box.place(source)[2] == low else (low, high)
    (_, hub, c, _), (_, far_b, far_c, _) = _tops(box, hub_plane), _tops(box, other_plane)
    steps = [
        [(source, hub)],
        [(hub, c), (hub, far_b), (source, far_c)],
        _fill_two_planes(box, low, bottom) + _fill_two_planes(box, high, top),
    ]
    gap = quarter // 3
    while gap:
        middles = range(3 * gap // 2, box.z, 3 * gap)
        steps.append(_along_z(box, [(z, z + move) for z in middles for move in (-gap, gap)]))
        gap //= 3
    return steps


def _fill_two_planes(box: Box, plane: int, partner: int) -> Pairs:
    """B and C of `plane` inform the six other top nodes of both planes."""
    a, b, c, d = _tops(box, plane)
    far_a, far_b, far_c, far_d = _tops(box, partner)
    return [(b, a), (b, d), (b, far_b), (c, far_a), (c, far_c), (c, far_d)]


def _along_z(box: Box, moves: list[tuple[int, int]]) -> Pairs:
    """For each (plane, other plane), the top nodes of one inform those of the other."""
    return [pair for a, b in moves for pair in zip(_tops(box, a), _tops(box, b), strict=True)]


@lru_cache(maxsize=4)
def _finish_planes(box: Box) -> tuple[Step, ...]:
    steps = []
    side = box.x
    while side >= TILE:
        moves = list(_block_moves(side))
        pairs = [
            (box.node(x + east, y + north, z), box.node(to_x + east, to_y + north, z))
            for z in range(box.z)
            for east, north in product(range(0, box.x, side), repeat=2)
            for (x, y), (to_x, to_y) in moves
        ]
        steps.append(_unicasts(box, pairs))
        side //= 2
    return tuple(steps)


def _block_moves(side: int) -> Iterator[tuple[Point, Point]]:
    """The step in which a block's top nodes inform its quarters' tops, or the rest of a tile."""
    if side == TILE:
        for x, y in TILE_TOPS:
            around = ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1))
            yield from (((x, y), to) for to in around if min(to) >= 0 and max(to) < TILE)
        return
    by_x = sorted(_quarter_tops(side))
    groups = (top_nodes(side), by_x[:4], by_x[-4:])
    by_y = (sorted(group, key=lambda point: point[1]) for group in groups)
    for (x, y), west, east in zip(*by_y, strict=True):
        yield from (((x, y), to) for to in ((x, y ^ side // 2), west, east))
