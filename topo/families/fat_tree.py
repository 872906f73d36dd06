"""Folded Clos networks: fat trees, k-ary n-trees and leaf-spine fabrics."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise, product
from math import prod

from hoplab.topo.families.arguments import from_text, require, require_hosts, require_storable
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, tiered
from hoplab.topo.graph import Graph

MAX_LEVELS = 20


class FoldedClos(Graph, Family):
    """An extended generalized fat tree (Öhring, Ibel, Das and Kumar, 1995).

    Between tier i and the one above, a switch has `ups[i]` links up or `downs[i]` links down.
    `tiers` holds the ranges of ids, from the edge up. A tier is numbered subtree by subtree, and an
    address is the tier's name and the place in it.
    """

    default_routing = "ecmp"
    lowest_class = 1

    def __init__(
        self, name: str, downs: Sequence[int], ups: Sequence[int], names: Sequence[str], hosts: int
    ) -> None:
        sizes = [prod(downs[tier:]) * prod(ups[:tier]) for tier in range(len(ups) + 1)]
        require_storable(sum(size * up for size, up in zip(sizes, ups, strict=False)), name)
        self.tiers = [range(*ends) for ends in pairwise([0, *accumulate(sizes)])]
        self._starts, self._uplinks = [tier.start for tier in self.tiers], prod(ups[:1])
        self._ups = ups
        links = []
        for tier, (below, above) in enumerate(pairwise(self.tiers)):
            width, up = prod(ups[:tier]), ups[tier]  # a subtree has `width` switches in this tier
            for place, port in product(range(len(below)), range(up)):
                subtree, rank = divmod(place, width)
                parent = subtree // downs[tier] * width * up + self._rank(rank, width, port, up)
                links.append((below[place], above[parent]))
        named = zip(names, sizes, strict=True)
        labels = [f"{tier}{place}" for tier, size in named for place in range(size)]
        super().__init__(name, sum(sizes), links, labels=labels, edge_switches=sizes[0])
        self.endpoints *= hosts

    def _rank(self, rank: int, width: int, port: int, ports: int) -> int:
        """The place, within its subtree, of the switch behind an up port."""
        return rank * ports + port

    def link_class(self, a: int, b: int) -> str:
        return f"tier{bisect(self._starts, a) - 1 + self.lowest_class}"

    def shares_below(self, switch: int) -> int | None:
        if self.one_host_each:  # `fat-tree:K` keeps its rules, and two tiers split only once
            return None
        return prod(self._ups[: bisect(self._starts, switch) - 1])

    def orbits(self) -> Mapping[int, int]:
        return {tier.start: len(tier) for tier in self.tiers}

    def bisection_width(self) -> int:
        """The uplinks of half the edge switches: each can have a path of its own to the others."""
        return self.edge_switches // 2 * self._uplinks

    def layout(self) -> Layout:
        return tiered(self.tiers)


class LeafFatTree(FoldedClos):
    """The three-level fat tree, with a leaf switch for each of its k^3/4 hosts."""

    default_routing = "balanced-links"
    lowest_class = 0

    def __init__(self, ports: int) -> None:
        half = ports // 2
        super().__init__(f"fat-tree:{ports}", [half, half, ports], [1, half, half], "leac", 1)

    def layout(self) -> Layout:
        return tiered(self.tiers, 3.2 * max(self.edge_switches, 3), [0, 0.6, 1.5, 3])


class KaryNTree(FoldedClos):
    """The k-ary n-tree (Petrini and Vanneschi, 1997): n tiers of k^(n-1) switches, and k^n hosts.

    The links above tier i change digit i of a switch's place, written in base k.
    """

    def __init__(self, k: int, n: int) -> None:
        name = f"kary-ntree:{k},{n}"
        require(k >= 2, name, "k must be at least 2")
        require(1 <= n <= MAX_LEVELS, name, f"give 1 to {MAX_LEVELS} levels")
        require_hosts(k, name)
        super().__init__(name, [k] * (n - 1), [k] * (n - 1), [f"{i}," for i in range(n)], k)

    def _rank(self, rank: int, width: int, port: int, ports: int) -> int:
        return port * width + rank


def _fat_tree(k: int, levels: int | None = None) -> FoldedClos:
    """The fat tree of k-port switches (Al-Fares, Loukissas and Vahdat, 2008), of any height."""
    name = f"fat-tree:{k}" + ("" if levels is None else f",{levels}")
    require(k >= 2 and k % 2 == 0, name, "give an even number of ports, such as 4")
    if levels is None:
        return LeafFatTree(k)
    require(1 <= levels <= MAX_LEVELS, name, f"give 1 to {MAX_LEVELS} levels")
    require_hosts(k, name)
    if levels == 1:
        return FoldedClos(name, [], [], "e", k)
    middle = ["a"] if levels == 3 else [f"a{tier}," for tier in range(1, levels - 1)]
    halves = [k // 2] * (levels - 1)
    return FoldedClos(name, [*halves[1:], k], halves, ["e", *middle, "c"], k // 2)


def _leaf_spine(leaves: int, spines: int) -> FoldedClos:
    name = f"leaf-spine:{leaves},{spines}"
    require(min(leaves, spines) >= 1, name, "both numbers must be at least 1")
    return FoldedClos(name, [leaves], [spines], ["leaf", "spine"], 1)


fat_tree = from_text(_fat_tree, "fat-tree:K[,LEVELS], as in fat-tree:4,3")
kary_ntree = from_text(KaryNTree, "kary-ntree:K,N, as in kary-ntree:4,3")
leaf_spine = from_text(_leaf_spine, "leaf-spine:LEAVES,SPINES, as in leaf-spine:4,2")
