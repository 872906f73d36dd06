"""First placements, for the searches to improve."""

from collections.abc import Iterator
from math import prod

import numpy as np

from hoplab.topo.embedding.gray import (
    Cube,
    compact_mappings,
    coordinates,
    folded,
    gray_mapping,
    width,
)
from hoplab.topo.embedding.problem import NOWHERE, Problem
from hoplab.topo.families.grid import Grid
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.topology import Ints, Topology

_MAX_IMAGES = 4000
_IMAGE_NODES = 1 << 21
_MAX_SHAPES = 4096
_TRIED_SHAPES = 3


def starts(problem: Problem, guest: Grid, rng: np.random.Generator) -> Iterator[list[int]]:
    """Valid mappings: home repaired, or regular layouts if there is no home; cube symmetries."""
    topology = problem.fabric.topology
    if NOWHERE not in problem.home:
        layouts = [np.array(problem.home)]
    else:
        layouts = (
            _in_blocks(topology, guest) if problem.fabric.shared else _layouts(topology, guest)
        )
    for layout in layouts:
        yield _complete(problem, layout)
    if not problem.least_dilation:
        roomy = problem.usable & (problem.fabric.on_same_switch(problem.usable) >= guest.nodes)
        beside = problem.fabric.distances(int(roomy.argmax())) == 0
        yield np.flatnonzero(roomy & beside)[: guest.nodes].tolist()
    if isinstance(topology, Cube) and not problem.fabric.shared:
        yield from _healthy_image(problem, gray_mapping(guest), rng)


def _layouts(topology: Topology, guest: Grid) -> list[Ints]:
    """Regular layouts with a switch for each guest node, which need not all exist."""
    layouts = [*compact_mappings(guest), _in_slices(guest)]
    if isinstance(topology, Grid):
        layouts += _as_subgrid(topology, guest)
    if not isinstance(topology, Cube):
        layouts.append(np.full(guest.nodes, NOWHERE))
    distinct = {layout.tobytes(): layout for layout in layouts}.values()
    # Repairing costs time and stretches links, so only the layouts that fit best are kept.
    spill = [int(np.count_nonzero(layout >= topology.edge_switches)) for layout in distinct]
    allowed = min(spill) + max(8, guest.nodes // 16)
    return [layout for layout, out in zip(distinct, spill, strict=True) if out <= allowed]


def _in_blocks(topology: Topology, guest: Grid) -> list[Ints]:
    """Layouts of hosts: the guest cut into equal boxes, and the grid of boxes laid on switches."""
    room = int(topology.host_counts.max())
    hosts = np.full((topology.edge_switches + 1, room), NOWHERE)  # the last row is no switch
    for switch, count in enumerate(topology.host_counts):
        hosts[switch, :count] = topology.hosts_of(switch)

    def boxes(box: tuple[int, ...]) -> list[int]:
        return [-(-side // length) for side, length in zip(guest.sizes, box, strict=True)]

    def rank(box: tuple[int, ...]) -> tuple[int, int]:
        """Those that fit the switches go first, and then those with the smallest faces."""
        return max(prod(boxes(box)), topology.edge_switches), prod(box) // min(box)

    shapes: list[tuple[int, ...]] = [()]
    for side in guest.sizes:
        shapes = [(*b, n) for b in shapes for n in range(1, min(side, room // prod(b)) + 1)]
        shapes = sorted(shapes, key=prod)[-_MAX_SHAPES:]
    fullest = sorted(shapes, key=lambda box: (prod(boxes(box)), sum(box)))
    layouts = [_in_slices(guest)]
    for box in dict.fromkeys(sorted(shapes, key=rank)[:_TRIED_SHAPES] + fullest[:_TRIED_SHAPES]):
        outer, inner = np.divmod(coordinates(guest), np.array(box)[:, None])
        which = np.ravel_multi_index(tuple(outer), boxes(box))
        seat = np.ravel_multi_index(tuple(inner), box)
        for layout in _layouts(topology, Grid(guest.name, boxes(box), guest.wraps)):
            layouts.append(hosts[np.minimum(layout[which], topology.edge_switches), seat])
    return layouts


def _in_slices(guest: Grid) -> Ints:
    """Consecutive ids, slice by slice across the longest side, which keeps neighbours close."""
    axes = [coordinates(guest)[dimension] for dimension in np.argsort(guest.sizes, kind="stable")]
    return np.argsort(np.lexsort(axes))


def _as_subgrid(host: Grid, guest: Grid) -> list[Ints]:
    """The guest with its longest side along the host's longest, and so on, if it fits."""
    wanted = sorted(zip(guest.sizes, coordinates(guest), strict=True), key=lambda axis: -axis[0])
    wanted = [(side, along) for side, along in wanted if side > 1]
    offered = sorted(zip(host.sizes, host.strides, strict=True), reverse=True)
    if len(wanted) > len(offered):
        return []
    layout = np.zeros(guest.nodes, dtype=np.int64)
    for (side, along), (room, stride) in zip(wanted, offered, strict=False):
        if side > room:
            return []
        if guest.wraps and not (host.wraps and side == room):
            along = folded(along, side)
        layout += along * stride
    return [layout]


def _complete(problem: Problem, layout: Ints) -> list[int]:
    """Keep what is usable of `layout` in one connected part, and place the rest greedily."""
    fabric = problem.fabric
    inside = (layout >= 0) & (layout < fabric.places)
    wanted = np.where(inside, layout, 0)
    kept = inside & problem.usable[wanted]
    votes = np.append(fabric.part[wanted[kept]].repeat(2), fabric.part[problem.usable.argmax()])
    free = problem.usable & (fabric.part == np.bincount(votes).argmax())
    kept &= free[wanted]
    free[wanted[kept]] = False
    mapping: list[int] = np.where(kept, layout, NOWHERE).tolist()
    for node in np.flatnonzero(~kept).tolist():
        cost = np.where(free, 0.0, np.inf)
        for neighbor, _ in problem.guest.around[node]:
            if mapping[neighbor] != NOWHERE:
                cost += np.square(fabric.distances(mapping[neighbor]), dtype=float)
        mapping[node] = int(cost.argmin())
        free[mapping[node]] = False
    return mapping


def _healthy_image(problem: Problem, gray: Ints, rng: np.random.Generator) -> Iterator[list[int]]:
    """Of random rotations and reflections of the Gray code, the intact one that moves fewest.

    A mesh at dilation 1 is rigid, so no local search would get there.
    """
    host = problem.fabric.topology
    dimensions = width(host.nodes)
    if gray.max() >> dimensions:
        return
    count = min(_MAX_IMAGES, _IMAGE_NODES // len(gray))
    # A few exchanges and flips of bits leave more nodes at home than a full shuffle does.
    boldness = rng.random((count, 1))
    shuffled = np.argsort(
        np.arange(dimensions) + rng.normal(size=(count, dimensions)) * boldness**2 * dimensions
    )
    flips = (rng.random((count, dimensions)) < boldness / 2) @ (1 << np.arange(dimensions))
    images = np.repeat(flips[:, None], len(gray), axis=1)
    for bit in range(dimensions):
        images ^= (gray >> bit & 1) << shuffled[:, bit, None]
    if isinstance(host, Supercube):
        images[images >= host.nodes] -= host.low_nodes
    images = images[problem.usable[images].all(axis=1)]
    images = images[np.diff(np.sort(images)).all(axis=1)]
    images = images[np.ptp(problem.fabric.part[images], axis=1) == 0]
    nearest = np.argsort((images != problem.home).sum(axis=1), kind="stable")
    yield from images[nearest[:3]].tolist()
