"""The parts that layouts are made of. Lengths are in units of a drawn switch's radius."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.topology import Ints, Topology

Points: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Layout:
    """The switches' centres. Links between different `groups` are drawn fainter.

    With `in_rows`, a link that passes switches runs flat between their rows instead of bowing.
    With `hosts_below`, the hosts of a switch that has no link downwards stand in a row under it.
    """

    points: Points
    groups: Ints
    in_rows: bool = False
    hosts_below: bool = False


def ungrouped(points: Points) -> Layout:
    """The layout in which all links are drawn alike."""
    return Layout(points, np.zeros(len(points), dtype=np.int64))


def circle(count: int) -> Points:
    """Points on the unit circle, clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def chordal_ring(count: int) -> Layout:
    """A circle with room for links across it."""
    return ungrouped(circle(count) * max(5.0, 0.65 * count + 2))


def tiered(
    tiers: Sequence[Sequence[int]], width: float | None = None, heights: Sequence[float] = ()
) -> Layout:
    """Rows of switches from the bottom up, each spread over the whole width."""
    width = width or 6.0 * max(map(len, tiers))
    rise = max(6, width / 7)
    points = np.zeros((sum(map(len, tiers)), 2))
    for tier, height in zip(tiers, heights or 1.3 * np.arange(len(tiers)), strict=True):
        points[tier, 0] = (np.arange(len(tier)) + 0.5) / len(tier) * width
        points[tier, 1] = height * rise
    return replace(ungrouped(points), hosts_below=True)


def tree_layout(tree: Topology, roots: Sequence[int]) -> Layout:
    """The `roots` on top, the leaves evenly spaced, and each other switch above its children."""
    depths, children = dict.fromkeys(roots, 0), {}
    waiting = list(reversed(roots))
    while waiting:  # depth first, so that `children` lists the leaves from left to right
        node = waiting.pop()
        children[node] = [far for far in tree.neighbors(node) if far not in depths]
        depths |= dict.fromkeys(children[node], depths[node] + 1)
        waiting += reversed(children[node])
    leaves = [node for node, below in children.items() if not below]
    points = np.zeros((tree.nodes, 2))
    points[leaves, 0] = 6.0 * np.arange(len(leaves))
    rise = max(5.0, 2.0 * len(leaves) / (max(depths.values()) + 1))
    for node, below in reversed(children.items()):
        points[node] = points[below or [node], 0].mean(), -rise * depths[node]
    return replace(ungrouped(points), hosts_below=tree.nodes > 1)


def on_spokes(count: int, block: NDArray[np.complex128], least: float = 5.0) -> Layout:
    """`count` copies of a block round a circle, as groups. Its real axis points outwards."""
    reach = max(least, (np.ptp(block.imag) + 6) * count / (2 * np.pi))
    spots = np.outer(circle(count) @ [1, 1j], reach + block).ravel()
    return Layout(np.column_stack([spots.real, spots.imag]), np.arange(len(spots)) // len(block))


def copies(centres: Points | Sequence[tuple[float, float]], block: Layout) -> Layout:
    """A copy of `block` at each centre, with groups of its own."""
    offsets = np.asarray(centres)
    groups = np.arange(len(offsets))[:, None] * (block.groups.max() + 1) + block.groups
    if len(block.points) == 1:
        groups[:] = 0
    return Layout((offsets[:, None] + block.points).reshape(-1, 2), groups.ravel())


def nest(outer: Points, block: Layout) -> Layout:
    """A copy of `block` at each point of `outer`, enlarged until the copies stand apart."""
    from scipy.spatial.distance import pdist

    centred = block.points - block.points.mean(axis=0)
    span = 2 * np.hypot(*centred.T).max() + 2
    gap = pdist(outer).min() if len(outer) > 1 else 1.0
    return copies(outer * (1.15 * span + 1) / gap, Layout(centred, block.groups))


def repeat(block: Layout, count: int) -> Layout:
    """Copies in a row or a column, slanted so that the links between them miss the switches."""
    size = np.ptp(block.points, axis=0) + 5
    shapes = (count * size[0] / size[1], size[0] / (count * size[1]))
    axis = int(np.argmin(np.abs(np.log(np.array(shapes) / 1.6))))
    slants = sorted(np.linspace(0.35, -0.35, 141), key=abs)
    steps = [np.roll([1, slant], axis) * size[axis] for slant in slants]
    step = max(steps, key=lambda step: min(1.8, _spacing_across(block.points, step)))
    growth = np.clip(1.7 / max(_spacing_across(block.points, step), 1e-9), 1, 1.5)
    row = copies(np.outer(np.arange(count), step), block)
    return Layout(growth * row.points, row.groups)


def product_layout(factors: Sequence[Layout]) -> Layout:
    """A copy of the later factors at every switch of the first. A row may become a column."""
    *outer, drawn = factors
    for points in (factor.points for factor in reversed(outer)):
        drawn = nest(points, drawn) if points[:, 1].any() else repeat(drawn, len(points))
    return drawn


def _spacing_across(points: Points, direction: Points) -> float:
    """The least distance between parallel lines in `direction` through the points."""
    across = points @ [-direction[1], direction[0]] / np.hypot(*direction)
    return float(np.diff(np.sort(across)).min(initial=np.inf))
