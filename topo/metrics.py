"""The metrics of a graph, each known exactly or within bounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from hoplab.common.record import Record


class Range(NamedTuple):
    """Proved bounds on a whole number."""

    lower: int
    upper: int

    @classmethod
    def exactly(cls, value: int) -> "Range":
        return cls(value, value)


@dataclass(frozen=True)
class Bounds(Record):
    """The true value is proved to lie from `lower` to `upper`."""

    lower: float
    upper: float


@dataclass(frozen=True)
class Distances:
    """Hops between the `nodes` of a connected set. `total` is over ordered pairs."""

    nodes: int
    diameter: Range
    total: Range

    @classmethod
    def exactly(cls, nodes: int, diameter: int, total: int) -> "Distances":
        return cls(nodes, Range.exactly(diameter), Range.exactly(total))


@dataclass(frozen=True)
class Metrics:
    """The sizes, distances and cuts of a graph. `distances` are those of its largest component.

    `congestion`, if known, is the most that a link carries, both ways together, under some routing
    of one unit between every ordered pair. It bounds the bisection width of products.
    """

    nodes: int
    links: int
    degree_min: int
    degree_max: int
    distances: Distances
    node_connectivity: Range
    link_connectivity: Range
    bisection: Range
    congestion: float | None = None

    @classmethod
    def regular(
        cls, degree: int, distances: Distances, bisection: int, congestion: float | None = None
    ) -> "Metrics":
        """The metrics of a regular graph whose connectivity is its degree."""
        n, cut = distances.nodes, Range.exactly(degree)
        width = Range.exactly(bisection)
        return cls(n, n * degree // 2, degree, degree, distances, cut, cut, width, congestion)


def moore_bound(nodes: int, degree: int) -> tuple[int, int]:
    """The least diameter and total distance that a connected graph of this degree can have."""
    if degree <= 2:
        return nodes // 2, nodes * (nodes * nodes // 4)
    hops, total, left, ring = 0, 0, nodes - 1, degree
    while left > 0:
        hops += 1
        total += hops * min(ring, left)
        left, ring = left - ring, ring * (degree - 1)
    return hops, nodes * total


def crossing_pairs(nodes: int) -> int:
    """The ordered pairs with an end in each half."""
    return 2 * (nodes // 2) * (nodes - nodes // 2)


def round_up(bound: float) -> int:
    """The least whole number that a bound allows, in spite of rounding errors."""
    return math.ceil(bound * (1 - 1e-14) - 1e-6)


def product_metrics(factors: Sequence[Metrics]) -> Metrics:
    """The metrics of the Cartesian product of connected graphs, each of at least two nodes."""
    return reduce(_times, sorted(factors, key=lambda factor: factor.nodes))


def _times(g: Metrics, h: Metrics) -> Metrics:
    """Connectivity is by the theorems of Spacapan (nodes) and of Xu and Yang (links)."""
    nodes, degree = g.nodes * h.nodes, g.degree_min + h.degree_min

    def least_cut(in_g: Range, in_h: Range) -> Range:
        return Range(
            *(min(a * h.nodes, b * g.nodes, degree) for a, b in zip(in_g, in_h, strict=True))
        )

    diameter = _weighted_sum(g.distances.diameter, 1, h.distances.diameter, 1)
    total = _weighted_sum(g.distances.total, h.nodes**2, h.distances.total, g.nodes**2)
    link_connectivity = least_cut(g.link_connectivity, h.link_connectivity)
    congestion, lower = None, link_connectivity.lower
    if g.congestion and h.congestion:  # routed factor by factor
        congestion = max(g.congestion * h.nodes, h.congestion * g.nodes)
        lower = max(lower, round_up(crossing_pairs(nodes) / congestion))
    return Metrics(
        nodes,
        g.links * h.nodes + h.links * g.nodes,
        degree,
        g.degree_max + h.degree_max,
        Distances(nodes, diameter, total),
        least_cut(g.node_connectivity, h.node_connectivity),
        link_connectivity,
        Range(lower, min(_cut_across(g, h), _cut_across(h, g))),
        congestion,
    )


def _cut_across(g: Metrics, h: Metrics) -> int:
    """Bisect every copy of g alike. If g is odd, the copy of h at one node is bisected too."""
    if g.nodes % 2 == 0:
        return g.bisection.upper * h.nodes
    return g.bisection.upper * h.nodes + g.degree_max * (h.nodes // 2) + h.bisection.upper


def _weighted_sum(a: Range, times_a: int, b: Range, times_b: int) -> Range:
    return Range(a.lower * times_a + b.lower * times_b, a.upper * times_a + b.upper * times_b)
