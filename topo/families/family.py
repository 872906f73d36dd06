"""The base of the built-in networks: what a family knows of itself beyond its links."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hoplab.topo.families.geometry import Layout
from hoplab.topo.metrics import Metrics
from hoplab.topo.topology import Ints, Topology


class Family(Topology):
    """A network with a structure. What it leaves unanswered is computed from the built graph."""

    def formulas(self) -> Metrics | None:
        """The metrics of the healthy network, without building it."""
        return None

    def orbits(self) -> Mapping[int, int]:
        """One switch of each class that automorphisms map onto one another, with its size."""
        return {}

    def bisection_width(self) -> int | None:
        """The bisection width, where a theorem gives it and `formulas` does not."""
        return None

    def product_width(self, factors: Sequence[object]) -> int | None:
        """The bisection width of a product of `factors`, this one among them, by a theorem."""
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
