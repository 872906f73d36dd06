"""The mesh-hypercube paper's propositions and examples."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import networkx as nx

from hoplab.api.routing import check, route
from hoplab.reproduction import published
from hoplab.reproduction.findings import Claim, Finding, Trial, listed
from hoplab.reproduction.searched import all_distances
from hoplab.topo.families.mesh_hypercube import MeshHypercube

EXAMPLE = MeshHypercube(3, 8)
INSTANCES = [
    MeshHypercube(levels, cube)
    for levels, cube in [(2, 2), (2, 4), (3, 4), (3, 8), (4, 16), (8, 8), (1, 64)]
]


def theorems() -> Iterator[Finding]:
    claim = "The distance is the level gap plus the Hamming distance H"
    yield Claim("proposition-1", "Proposition 1", claim).for_all("pairs", _distances())
    claim = "H disjoint shortest paths join a pair on one level, and H + 1 any other"
    yield Claim("proposition-2", "Proposition 2", claim).for_all(
        "pairs", _parallel_paths(), "By maximum flow, from the first node of each level."
    )
    yield Claim("figure-2", "Figure 2", "Each listed path is a shortest path").for_all(
        "paths", map(_listed_path, published.MH_PARALLEL_PATHS)
    )
    ours = route(EXAMPLE, "1,000", "3,111").addresses
    yield Claim("figure-5", "Figure 5", "The route of the worked example").equals(
        published.MH_ROUTE, listed((f"({address})" for address in ours), " ")
    )
    checks = [check(net) for net in INSTANCES]
    yield Claim("minimal", "Section 4", "The routing delivers all pairs on shortest paths").for_all(
        "networks",
        (
            (c.passed and c.max_stretch == 1, f"stretch {c.max_stretch}, {c.network}")
            for c in checks
        ),
    )


def _gaps(net: MeshHypercube, a: int, b: int) -> tuple[int, int]:
    """The levels and the bits that two nodes differ by."""
    (level, corner), (other_level, other_corner) = net.coordinates(a), net.coordinates(b)
    return abs(level - other_level), (corner ^ other_corner).bit_count()


def _distances() -> Iterator[Trial]:
    for net in INSTANCES:
        hops = all_distances(net)
        for a, b in combinations(range(net.nodes), 2):
            yield hops[a, b] == sum(_gaps(net, a, b)), f"{a} to {b} in {net.name}"


def _parallel_paths() -> Iterator[Trial]:
    """The cube's symmetry maps any pair to one whose first node is its level's first."""
    for net in INSTANCES:
        hops, arcs = all_distances(net), list(nx.Graph(net.links).to_directed().edges)
        for a in range(0, net.nodes, net.cube_nodes):
            for b in range(a + 1, net.nodes):
                on_the_way = [(x, y) for x, y in arcs if hops[a, x] + 1 + hops[y, b] == hops[a, b]]
                found = nx.node_connectivity(nx.DiGraph(on_the_way), a, b)
                levels, bits = _gaps(net, a, b)
                yield found == bits + (levels > 0), f"{found} from {a} to {b} in {net.name}"


def _listed_path(text: str) -> Trial:
    path = text.split()
    for a, b in pairwise(path):
        if EXAMPLE.node(b) not in EXAMPLE.neighbors(EXAMPLE.node(a)):
            return False, f"in {text}, no link joins {a} to {b}"
    ends = EXAMPLE.node(path[0]), EXAMPLE.node(path[-1])
    return len(path) - 1 == EXAMPLE.distance(*ends), f"{text} is too long"
