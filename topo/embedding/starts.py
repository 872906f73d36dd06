"""First placements, for the searches to improve."""

from collections.abc import Iterator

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
from hoplab.topo.topology import Ints

_MAX_IMAGES = 4000
_IMAGE_NODES = 1 << 21


def starts(problem: Problem, guest: Grid, rng: np.random.Generator) -> Iterator[list[int]]:
    """Valid mappings: home repaired, or regular layouts if there is no home; cube symmetries."""
    host = problem.fabric.topology
    has_home = NOWHERE not in problem.home
    layouts = [np.array(problem.home)] if has_home else _layouts(problem, guest)
    for layout in layouts:
        yield _complete(problem, layout)
    if isinstance(host, Cube):
        yield from _healthy_image(problem, gray_mapping(guest), rng)


def _layouts(problem: Problem, guest: Grid) -> list[Ints]:
    host = problem.fabric.topology
    layouts = [*compact_mappings(guest), _in_slices(guest)]
    if isinstance(host, Grid):
        layouts += _as_subgrid(host, guest)
    if not isinstance(host, Cube):
        layouts.append(np.full(guest.nodes, NOWHERE))
    distinct = {layout.tobytes(): layout for layout in layouts}.values()
    # Repairing costs time and stretches links, so only the layouts that fit best are kept.
    spill = [int(np.count_nonzero(layout >= host.endpoints)) for layout in distinct]
    allowed = min(spill) + max(8, guest.nodes // 16)
    return [layout for layout, out in zip(distinct, spill, strict=True) if out <= allowed]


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
    inside = (layout >= 0) & (layout < fabric.nodes)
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
