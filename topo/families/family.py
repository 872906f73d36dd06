"""The base of the built-in networks: what a family knows of itself beyond its links."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hoplab.topo.families.geometry import Layout
from hoplab.topo.links import LinkProperties
from hoplab.topo.metrics import Metrics
from hoplab.topo.topology import Ints, Topology


class Family(Topology):
    """A network with a structure. What it leaves unanswered is computed from the built graph."""

    def formulas(self) -> Metrics | None:
        """The metrics of the healthy network, without building it."""
        return None

    def orbits(self) -> Mapping[int, int]:
        """One switch of each class that automorphisms map onto one another, with its size.

        The automorphisms keep the links' classes.
        """
        return {}

    def link_census(self) -> Counter[LinkProperties]:
        if not (orbits := self.orbits()):
            return super().link_census()
        ends: Counter[LinkProperties] = Counter()
        for node, size in orbits.items():
            for far in self.neighbors(node):
                ends[self.own_link(min(node, far), max(node, far))] += size
        return Counter({link: count // 2 for link, count in ends.items()})

    def bisection_width(self) -> int | None:
        """The bisection width, where a theorem gives it and `formulas` does not."""
        return None

    def product_width(self, factors: Sequence[object]) -> int | None:
        """The bisection width of a product of `factors`, this one among them, by a theorem."""
        return None

    def group_of(self, switch: Any) -> Any:
        """The group of a switch, or of each in an array; None unless the network has groups."""
        return None

    def shares_below(self, switch: int) -> int | None:
        """Into how many equal shares traffic is split before this switch, if tiers fix that."""
        return None

    def disjoint_paths(self, a: int, b: int) -> list[list[int]] | None:
        """The paths between two switches that the family's paper gives, sharing only their ends."""
        return None

    def layout(self) -> Layout | None:
        """The natural picture."""
        return None


class Regular(Family):
    """A network whose switches are all alike, and whose neighbours follow from a formula."""

    @abstractmethod
    def steps(self, node: Any) -> list[Any]:
        """The neighbours of a switch, each once, in any order; or of an array of switches."""

    def neighbors(self, node: int) -> tuple[int, ...]:
        return tuple(sorted(self.steps(int(node))))

    def orbits(self) -> Mapping[int, int]:
        return {0: self.nodes}

    def _build_adjacency(self) -> Ints:
        adjacency = self._blank_adjacency(len(self.steps(0)))
        for port, far in enumerate(self.steps(np.arange(self.nodes, dtype=np.int32))):
            adjacency[:, port] = far
        adjacency.sort(axis=1)
        return adjacency
