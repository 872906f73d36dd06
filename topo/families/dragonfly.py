"""The dragonfly (Kim, Dally, Scott and Abts, 2008) and Dragonfly+ (Shpiner et al., 2017)."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np

from hoplab.common.values import Choice
from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, on_spokes
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Link

_WIRINGS = Choice("wiring", ("relative", "absolute"))


class Grouped(Graph, Family):
    """a*h + 1 groups with one global link between any two: a switches of each have h such links.

    The r-th of those has the group's global ports r*h to r*h + h - 1. With `relative` wiring, port
    k leads k + 1 groups ahead, so that every group is wired alike. With `absolute` wiring, which is
    BookSim's, the ports lead to the other groups in the order of their numbers.
    """

    def _plan(self, family: str, a: int, h: int, wiring: str, local_links: int) -> str:
        """Check and keep the arguments, and return the network's name."""
        self.group_size, self.groups, self.wiring = a, a * h + 1, _WIRINGS.read("wiring", wiring)
        name = f"{family}:{a},{h}" + ("" if wiring == "relative" else f",wiring={wiring}")
        require(min(a, h) >= 1, name, "both numbers must be at least 1")
        require_storable(self.groups * (2 * local_links + a * h) // 2, name)
        return name

    def _global_links(self, first: int) -> Iterator[Link]:
        """`first` is the lowest id of a switch that has some."""
        a, h = self.group_size, (self.groups - 1) // self.group_size

        def gateway(own: int, other: int) -> int:
            relative = self.wiring == "relative"
            port = (other - own - 1) % self.groups if relative else other - (other > own)
            return first + own * a + port // h

        return ((gateway(*pair), gateway(*pair[::-1])) for pair in _pairs(self.groups))

    def group_of(self, switch: Any) -> Any:
        return switch // self.group_size % self.groups

    def link_class(self, a: int, b: int) -> str:
        return "local" if self.group_of(a) == self.group_of(b) else "global"

    def orbits(self) -> Mapping[int, int]:
        first_group = (node for node in range(self.nodes) if self.group_of(node) == 0)
        return dict.fromkeys(first_group, self.groups) if self.wiring == "relative" else {}


class Dragonfly(Grouped):
    """Each group is a complete graph. Switch r of group g has id g*a + r."""

    def __init__(self, a: int, h: int, *, wiring: str = "relative") -> None:
        name = self._plan("dragonfly", a, h, wiring, a * (a - 1) // 2)
        links = [(g * a + r, g * a + s) for g in range(self.groups) for r, s in _pairs(a)]
        labels = [f"{group},{place}" for group in range(self.groups) for place in range(a)]
        super().__init__(name, len(labels), [*links, *self._global_links(0)], labels=labels)

    def layout(self) -> Layout:
        """Groups round a circle. A group's switches lie on an arc, so that its own links show."""
        size = self.group_size
        angles = np.pi * (np.arange(size) - (size - 1) / 2) / max(size - 1, 2)
        return on_spokes(self.groups, max(2.2, 1.25 * (size - 1)) * (1 - np.exp(1j * angles)))


class DragonflyPlus(Grouped):
    """Each group links a leaves, which have the hosts, to a spines, which have the global links.

    Leaf r of group g has id g*a + r, and the spines follow all leaves in the same order.
    """

    default_routing = "ecmp"

    def __init__(self, a: int, h: int, *, wiring: str = "relative") -> None:
        name = self._plan("dragonfly-plus", a, h, wiring, a * a)
        groups, leaves = range(self.groups), self.groups * a
        places = product(groups, range(a), range(a))
        links = [(g * a + leaf, leaves + g * a + spine) for g, leaf, spine in places]
        links += self._global_links(leaves)
        labels = [f"{g},{kind}{r}" for kind, g, r in product(("leaf", "spine"), groups, range(a))]
        super().__init__(name, 2 * leaves, links, labels=labels, edge_switches=leaves)

    def layout(self) -> Layout:
        """Groups round a circle, with their spines inside and their leaves outside."""
        size = self.group_size
        row = -3.6j * (np.arange(size) - (size - 1) / 2)
        drawn = on_spokes(self.groups, np.concatenate([row + max(6, 1.5 * size), row]))
        leaves_first = np.argsort(np.arange(self.nodes) // size % 2, kind="stable")
        return Layout(drawn.points[leaves_first], drawn.groups[leaves_first])


def _pairs(count: int) -> Iterator[tuple[int, int]]:
    return combinations(range(count), 2)


dragonfly = from_text(Dragonfly, "dragonfly:A,H[,wiring=absolute], as in dragonfly:4,2")
dragonfly_plus = from_text(
    DragonflyPlus, "dragonfly-plus:A,H[,wiring=absolute], as in dragonfly-plus:2,2"
)
