"""The supercube, a hypercube for any number of nodes (Sen, 1989)."""

import re
from collections import Counter

from hoplab.topo.families.arguments import MAX_NODES, from_text, require
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout
from hoplab.topo.families.grid import Hypercube
from hoplab.topo.links import PLAIN_LINK, LinkProperties
from hoplab.topo.metrics import Distances, Metrics, Range, crossing_pairs


class Supercube(Family):
    """The (k+1)-cube with each missing node T+v merged into v, where T = 2^k <= N < 2T.

    `low_nodes` is T and `high_nodes` is N - T. The id is the binary address.
    """

    default_routing = "supercube"

    def __init__(self, nodes: int) -> None:
        name = f"supercube:{nodes}"
        require(2 <= nodes <= MAX_NODES, name, "give from 2 to 2^40 nodes, as in supercube:13")
        super().__init__(name, nodes)
        self.dimensions = nodes.bit_length() - 1
        self.low_nodes = 1 << self.dimensions
        self.high_nodes = nodes - self.low_nodes
        self._width = (nodes - 1).bit_length()

    def neighbors(self, node: int) -> tuple[int, ...]:
        twin = node + self.low_nodes
        merged = (node, twin) if node < self.low_nodes and twin >= self.nodes else (node,)
        corners = {corner ^ 1 << bit for corner in merged for bit in range(self.dimensions + 1)}
        found = {c if c < self.nodes else c - self.low_nodes for c in corners}
        return tuple(sorted(found - {node}))

    def address(self, node: int) -> str:
        return f"{node:0{self._width}b}"

    def find_address(self, text: str) -> int | None:
        if re.fullmatch(f"[01]{{{self._width}}}", text) and int(text, 2) < self.nodes:
            return int(text, 2)
        return None

    def distance(self, a: int, b: int) -> int:
        """That of the low k bits, plus 1 between a low and a high end if a|b < N - T."""
        top = self.low_nodes
        changes_half = (a < top) != (b < top) and (a | b) % top < self.high_nodes
        return ((a ^ b) % top).bit_count() + changes_half

    def formulas(self) -> Metrics:
        """Even and odd ids bisect it. No link carries over 4T if all is routed in the low cube."""
        n, k, low, high = self.nodes, self.dimensions, self.low_nodes, self.high_nodes
        ones = [_ones_below(n, bit) for bit in range(k)]
        set_bits = [bit for bit in reversed(range(k)) if high >> bit & 1]
        joined = sum(3**above * 4**bit for above, bit in enumerate(set_bits))
        total = 2 * sum(count * (n - count) for count in ones) + 2 * joined
        links = k * low // 2 + (k + 1) * high - sum(_ones_below(high, bit) for bit in range(k))
        least = Range.exactly(k + (2 * high >= low))
        width = Range(max(least.lower, -(-crossing_pairs(n) // (4 * low))), (n + 1) // 2)
        distances = Distances.exactly(n, k, total)
        most = k + len(set_bits)
        return Metrics(n, links, least.lower, most, distances, least, least, width, 4 * low)

    def link_census(self) -> Counter[LinkProperties]:
        return Counter({PLAIN_LINK: self.formulas().links})

    def layout(self) -> Layout:
        whole = Hypercube(self._width).layout()
        return Layout(whole.points[: self.nodes], whole.groups[: self.nodes])


def _ones_below(stop: int, bit: int) -> int:
    """How many of the numbers below `stop` have the bit set."""
    periods, rest = divmod(stop, 2 << bit)
    return (periods << bit) + max(0, rest - (1 << bit))


supercube = from_text(Supercube, "supercube:NODES, as in supercube:13")
