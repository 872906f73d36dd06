"""The mesh-hypercube (Omari, "Routing Capabilities of Mesh-Hypercube Network", 2019)."""

from itertools import accumulate
from operator import xor

from hoplab.topo.families.arguments import from_text, require
from hoplab.topo.families.grid import Hypercube, Line
from hoplab.topo.families.product import Product


class Levels(Line):
    """A path whose nodes are written from 1, as the paper writes its levels."""

    def address(self, node: int) -> str:
        return str(node + 1)

    def find_address(self, text: str) -> int | None:
        names_a_level = text.isdecimal() and len(text) < 16 and 1 <= int(text) <= self.nodes
        return int(text) - 1 if names_a_level else None


class MeshHypercube(Product):
    """MH(m, n): a path of m levels times a hypercube of n nodes. (L, X) has id (L-1)*n + X."""

    default_routing = "mh-tag"
    separator = ","

    def __init__(self, levels: int, cube_nodes: int) -> None:
        name = f"mh:{levels},{cube_nodes}"
        require(levels >= 1, name, "it needs at least 1 level")
        dimensions = max(cube_nodes, 1).bit_length() - 1
        require(
            cube_nodes == 1 << dimensions,
            name,
            f"a cube's nodes must be a power of two: try mh:{levels},{1 << dimensions} "
            f"or mh:{levels},{2 << dimensions}",
        )
        super().__init__(name, [Levels(levels), Hypercube(dimensions)])
        self.levels = levels
        self.cube_nodes = cube_nodes

    def factor_class(self, index: int, own: str) -> str:
        return ("level", "cube")[index]

    def disjoint_paths(self, a: int, b: int) -> list[list[int]]:
        """The paper's disjoint shortest paths: one per differing bit, and one more across levels.

        Each rotation of the bits changes level before its last bit, so at a corner of its own. The
        one that ends with the highest bit changes level last; the extra path changes level first.
        """
        size = self.cube_nodes
        differing, rise = (a ^ b) % size, (b // size - a // size) * size
        bits = [1 << i for i in reversed(range(differing.bit_length())) if differing >> i & 1]

        def path(before: list[int], after: list[int]) -> list[int]:
            first = list(accumulate(before, xor, initial=a))
            between = range(first[-1], first[-1] + rise, size if rise > 0 else -size)
            return [*first[:-1], *between, *accumulate(after, xor, initial=first[-1] + rise)]

        rotations = [bits[cut:] + bits[:cut] for cut in range(len(bits), 0, -1)]
        paths = [path(r, []) if r[-1] == bits[0] else path(r[:-1], r[-1:]) for r in rotations]
        return [*paths, path([], bits[::-1])] if rise else paths


mesh_hypercube = from_text(MeshHypercube, "mh:LEVELS,CUBE_NODES, as in mh:4,16")
