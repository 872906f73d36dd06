"""Where each node is drawn: the family's natural layout, or one computed from the distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, singledispatch

import numpy as np

from hoplab.common.errors import InputError
from hoplab.figures.free_layout import Points, free_layout, known_places, nearest_gap
from hoplab.topo.families.circulant import Circulant
from hoplab.topo.families.cubes import CubeConnectedCycles, FoldedHypercube
from hoplab.topo.families.dragonfly import Dragonfly
from hoplab.topo.families.fat_tree import FatTree
from hoplab.topo.families.grid import Grid, Hypercube, Line
from hoplab.topo.families.named import ChordalRing
from hoplab.topo.families.petersen import RecursivePetersen
from hoplab.topo.families.product import Product
from hoplab.topo.families.slim_fly import SlimFly
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.topology import Ints, Topology

MAX_DRAWN_NODES = 4096
MAX_DRAWN_LINKS = 50_000


@dataclass(frozen=True)
class Layout:
    """Centres of nodes of radius 1. Links between different `groups` are drawn fainter."""

    points: Points
    groups: Ints


def positions(topology: Topology) -> Points:
    """The x and y of each node, in units of a drawn node's radius."""
    return layout(topology).points


@lru_cache(maxsize=2)
def layout(topology: Topology) -> Layout:
    """The positions, and the groups that they form."""
    if topology.nodes > MAX_DRAWN_NODES or len(topology.links) > MAX_DRAWN_LINKS:
        raise InputError(
            f"{topology.name} is too large to draw: the limits are {MAX_DRAWN_NODES:,} nodes and "
            f"{MAX_DRAWN_LINKS:,} links. Draw a smaller one, or export it"
        )
    return _natural(topology)


@singledispatch
def _natural(topology: Topology) -> Layout:
    ring = all((n + 1) % topology.nodes in topology.neighbors(n) for n in range(topology.nodes))
    if ring and topology.nodes <= 64 and not known_places(topology):
        return _ring(topology)
    return _plain(free_layout(topology))


@_natural.register(Circulant)
@_natural.register(ChordalRing)
def _ring(topology: Topology) -> Layout:
    return _plain(_circle(topology.nodes) * max(5.0, 0.65 * topology.nodes + 2))


@_natural.register
def _line(line: Line) -> Layout:
    if line.wraps:
        return _plain(_circle(line.nodes) * max(3.0, 0.65 * line.nodes))
    return _plain(np.outer(np.arange(line.nodes), [4.0, 0.0]))


@_natural.register
def _grid(grid: Grid) -> Layout:
    """x runs right and y up; in three dimensions the planes of z are stacked."""
    places = np.array([grid.coordinates(node) for node in range(grid.nodes)])
    if len(grid.sizes) == 2:
        return _plain(places * 5.0)
    if len(grid.sizes) == 1:
        return _natural(grid.factors[0])
    if len(grid.sizes) > 3:
        block = Grid(grid.name, grid.sizes[-3:], grid.wraps)
        return _product(Product(grid.name, [*grid.factors[:-3], block]))
    depth, rise = max(grid.sizes[1], 2), 4.5 if grid.wraps else 3.2
    shift = 3.2 if grid.wraps else 1.8
    axes = np.array([[shift * depth, 0], [shift, rise], [0, rise * depth + 2]])
    points = places @ axes
    width, height = np.ptp(points, axis=0)
    return Layout(points[:, ::-1] if height > 2 * width else points, places[:, 2])


@_natural.register
def _hypercube(cube: Hypercube) -> Layout:
    edges = np.array([[7.0, 0], [0, 7.0], [3.5, 2.6]])[: cube.dimensions]
    corners = np.arange(1 << len(edges))[:, None] >> np.arange(len(edges)) & 1
    drawn = _plain(corners @ edges)
    for _ in range(3, cube.dimensions):
        drawn = _repeat(drawn, 2)
    return drawn


@_natural.register
def _folded_hypercube(folded: FoldedHypercube) -> Layout:
    return _hypercube(folded.cube)


@_natural.register
def _supercube(supercube: Supercube) -> Layout:
    whole = _hypercube(Hypercube((supercube.nodes - 1).bit_length()))
    return Layout(whole.points[: supercube.nodes], whole.groups[: supercube.nodes])


@_natural.register
def _cube_connected_cycles(ccc: CubeConnectedCycles) -> Layout:
    cycle = _circle(ccc.dimensions) * max(2.2, 0.6 * ccc.dimensions)
    return _nest(_hypercube(ccc.cube).points, _plain(cycle))


@_natural.register
def _petersen(network: RecursivePetersen) -> Layout:
    """A pentagon round a pentagram; each further factor puts one at every node of another."""
    behind_spoke = [0, 3, 1, 4, 2] if network.labeling == 1 else range(5)
    base = np.vstack([9.0 * _circle(5), 4.6 * _circle(5)[behind_spoke]])
    drawn = _plain(base)
    for _ in range(1, network.order):
        drawn = _nest(base, drawn)
    return drawn


@_natural.register
def _product(product: Product) -> Layout:
    """A copy of the later factors at every node of the first."""
    drawn = _natural(product.factors[-1])
    for factor in reversed(product.factors[:-1]):
        while isinstance(factor, Product) and [type(f) for f in factor.factors] == [Line]:
            factor = factor.factors[0]
        if isinstance(factor, Line) and not factor.wraps:
            drawn = _repeat(drawn, factor.nodes)
        else:
            drawn = _nest(_natural(factor).points, drawn)
    return drawn


@_natural.register
def _fat_tree(tree: FatTree) -> Layout:
    width = 3.2 * max(tree.endpoints, 3)
    heights = np.array([0, 0.6, 1.5, 3]) * max(6, width / 7)
    rows = [
        [((place + 0.5) / len(tier) * width, height) for place in range(len(tier))]
        for tier, height in zip(tree.tiers, heights, strict=True)
    ]
    return _plain(np.vstack(rows))


@_natural.register
def _dragonfly(dragonfly: Dragonfly) -> Layout:
    """Groups round a circle. A group's routers lie on an arc, so that its own links show."""
    size = dragonfly.routers
    angles = np.pi * (np.arange(size) - (size - 1) / 2) / max(size - 1, 2)
    arc = max(2.2, 1.25 * (size - 1)) * (np.exp(1j * angles) - 1)
    reach = max(5.0, (np.ptp(arc.imag) + 6) * dragonfly.groups / (2 * np.pi))
    turns = _circle(dragonfly.groups) @ [1, 1j]
    spots = np.outer(turns, reach - arc).ravel()
    return Layout(np.column_stack([spots.real, spots.imag]), np.arange(dragonfly.nodes) // size)


@_natural.register
def _slim_fly(network: SlimFly) -> Layout:
    """The columns of side 0 as a row of polygons, above those of side 1."""
    q = network.q
    radius = max(3.2, 0.7 * q)
    pitch = 2 * radius + 6
    centres = [(x * pitch, -side * pitch * q / 2.2) for side in range(2) for x in range(q)]
    return _copies(centres, _plain(_circle(q) * radius))


def _plain(points: Points) -> Layout:
    return Layout(points, np.zeros(len(points), dtype=np.int64))


def _circle(count: int) -> Points:
    """Points on the unit circle, clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _copies(centres: Points | Sequence[tuple[float, float]], block: Layout) -> Layout:
    offsets = np.asarray(centres)
    groups = np.arange(len(offsets))[:, None] * (block.groups.max() + 1) + block.groups
    if len(block.points) == 1:
        groups[:] = 0
    return Layout((offsets[:, None] + block.points).reshape(-1, 2), groups.ravel())


def _nest(outer: Points, block: Layout) -> Layout:
    """A copy of `block` at each point of `outer`, enlarged until the copies stand apart."""
    centred = block.points - block.points.mean(axis=0)
    span = 2 * np.hypot(*centred.T).max() + 2
    return _copies(outer * (1.15 * span + 1) / nearest_gap(outer), Layout(centred, block.groups))


def _repeat(block: Layout, count: int) -> Layout:
    """Copies in a row or a column, slanted so that the links between them miss the nodes."""
    size = np.ptp(block.points, axis=0) + 5
    shapes = (count * size[0] / size[1], size[0] / (count * size[1]))
    axis = int(np.argmin(np.abs(np.log(np.array(shapes) / 1.6))))
    slants = sorted(np.linspace(0.35, -0.35, 141), key=abs)
    steps = [np.roll([1, slant], axis) * size[axis] for slant in slants]
    step = max(steps, key=lambda step: min(1.8, _spacing_across(block.points, step)))
    growth = np.clip(1.7 / max(_spacing_across(block.points, step), 1e-9), 1, 1.5)
    copies = _copies(np.outer(np.arange(count), step), block)
    return Layout(growth * copies.points, copies.groups)


def _spacing_across(points: Points, direction: Points) -> float:
    """The least distance between parallel lines in `direction` through the points."""
    across = points @ [-direction[1], direction[0]] / np.hypot(*direction)
    return float(np.diff(np.sort(across)).min(initial=np.inf))
