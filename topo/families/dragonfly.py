"""The dragonfly (Kim, Dally, Scott and Abts, 2008)."""

from collections.abc import Mapping

import numpy as np

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, circle
from hoplab.topo.topology import Graph


class Dragonfly(Graph, Family):
    """a*h + 1 complete groups of a routers, with one global link between any two groups.

    Router r of group g has id g*a + r and the group's global ports r*h to r*h + h - 1. Port k
    leads k + 1 groups ahead, so that every group is wired alike.
    """

    def __init__(self, routers: int, global_links: int) -> None:
        name = f"dragonfly:{routers},{global_links}"
        require(min(routers, global_links) >= 1, name, "both numbers must be at least 1")
        ports = routers * global_links
        groups = ports + 1
        require_storable(groups * routers * (routers - 1 + global_links) // 2, name)
        links = []
        for group in range(groups):
            first = group * routers
            links += [(first + a, first + b) for a in range(routers) for b in range(a)]
            for port in range(ports - group):
                far = (group + port + 1) * routers + (ports - 1 - port) // global_links
                links.append((first + port // global_links, far))
        labels = [f"{group},{router}" for group in range(groups) for router in range(routers)]
        super().__init__(name, groups * routers, links, labels=labels)
        self.routers = routers
        self.groups = groups

    def orbits(self) -> Mapping[int, int]:
        return dict.fromkeys(range(self.routers), self.groups)

    def layout(self) -> Layout:
        """Groups round a circle. A group's routers lie on an arc, so that its own links show."""
        size = self.routers
        angles = np.pi * (np.arange(size) - (size - 1) / 2) / max(size - 1, 2)
        arc = max(2.2, 1.25 * (size - 1)) * (np.exp(1j * angles) - 1)
        reach = max(5.0, (np.ptp(arc.imag) + 6) * self.groups / (2 * np.pi))
        spots = np.outer(circle(self.groups) @ [1, 1j], reach - arc).ravel()
        return Layout(np.column_stack([spots.real, spots.imag]), np.arange(self.nodes) // size)


dragonfly = from_text(
    Dragonfly, "dragonfly:ROUTERS_A_GROUP,GLOBAL_LINKS_A_ROUTER, as in dragonfly:4,2"
)
