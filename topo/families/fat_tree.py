"""The three-level fat tree of k-port switches (Al-Fares, Loukissas and Vahdat, 2008)."""

from collections.abc import Mapping

import numpy as np

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, ungrouped
from hoplab.topo.topology import Graph


class FatTree(Graph, Family):
    """The k^3/4 leaves are the endpoints and come first; then edge, aggregation and core nodes.

    `tiers` holds the four ranges of ids. An address is the tier's initial and the place in it.
    """

    def __init__(self, ports: int) -> None:
        name = f"fat-tree:{ports}"
        require(ports >= 2 and ports % 2 == 0, name, "give an even number of ports, such as 4")
        require_storable(3 * ports**3 // 4, name)
        half = ports // 2
        leaves = range(ports * half * half)
        edge = range(leaves.stop, leaves.stop + ports * half)
        aggregation = range(edge.stop, edge.stop + ports * half)
        core = range(aggregation.stop, aggregation.stop + half * half)
        links = [(leaf, edge[leaf // half]) for leaf in leaves]
        for index in range(ports * half):
            pod, place = divmod(index, half)
            links += [(edge[index], aggregation[pod * half + up]) for up in range(half)]
            links += [(aggregation[index], core[place * half + up]) for up in range(half)]
        self.ports = ports
        self.tiers = (leaves, edge, aggregation, core)
        named_tiers = zip("leac", self.tiers, strict=True)
        labels = [f"{letter}{place}" for letter, tier in named_tiers for place in range(len(tier))]
        super().__init__(name, core.stop, links, labels=labels, edge_switches=len(leaves))

    def orbits(self) -> Mapping[int, int]:
        return {tier.start: len(tier) for tier in self.tiers}

    def bisection_width(self) -> int:
        return self.endpoints // 2

    def layout(self) -> Layout:
        width = 3.2 * max(self.endpoints, 3)
        heights = np.array([0, 0.6, 1.5, 3]) * max(6, width / 7)
        rows = [
            [((place + 0.5) / len(tier) * width, height) for place in range(len(tier))]
            for tier, height in zip(self.tiers, heights, strict=True)
        ]
        return ungrouped(np.vstack(rows))


fat_tree = from_text(FatTree, "fat-tree:PORTS, as in fat-tree:4")
