"""The figures of a graph, each known exactly or within bounds."""

from dataclasses import dataclass
from typing import NamedTuple


class Range(NamedTuple):
    """Proved bounds on a whole number."""

    lower: int
    upper: int

    @classmethod
    def exactly(cls, value: int) -> "Range":
        return cls(value, value)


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
class Shape:
    """`distances` are those of the largest component.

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
