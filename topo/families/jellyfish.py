"""Jellyfish (Singla, Hong, Popa and Godfrey, 2012): a connected random regular graph.

The generator is our own, so that a name means the same graph whatever libraries are installed.
"""

import random
from itertools import combinations, pairwise

from hoplab.topo.families.arguments import from_text, require, require_storable
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Link, components


def regular_name(family: str, nodes: int, degree: int, seed: int | None) -> str:
    """The name `FAMILY:NODES,DEGREE[,SEED]`, if there is such a regular graph."""
    name = f"{family}:{nodes},{degree}" + ("" if seed is None else f",{seed}")
    require(2 <= degree < nodes, name, "the degree must be at least 2, and below the nodes")
    require(nodes * degree % 2 == 0, name, "an odd degree needs an even number of nodes")
    require_storable(nodes * degree // 2, name)
    return name


def random_regular(name: str, nodes: int, degree: int, seed: int) -> Graph:
    """A connected graph in which every node has `degree` links."""
    rng = random.Random(seed)
    if degree == 2:
        order = rng.sample(range(nodes), nodes)
        return Graph(name, nodes, pairwise([*order, order[0]]))
    if 2 * degree >= nodes:  # so dense that it is connected, and its complement is easier to draw
        absent = _pair_ports(nodes, nodes - 1 - degree, rng)
        return Graph(name, nodes, set(combinations(range(nodes), 2)) - absent)
    while True:
        graph = Graph(name, nodes, _pair_ports(nodes, degree, rng))
        if not components(graph.adjacency).any():
            return graph


def _pair_ports(nodes: int, degree: int, rng: random.Random) -> set[Link]:
    """Join free ports at random; where some cannot be joined, free two more and try again."""
    links: list[Link] = []
    present: set[Link] = set()
    free = [node for node in range(nodes) for _ in range(degree)]
    while free:
        rng.shuffle(free)
        pairs, free = zip(free[::2], free[1::2], strict=True), []
        before = len(links)
        for a, b in pairs:
            link = min(a, b), max(a, b)
            if a == b or link in present:
                free += link
            else:
                links.append(link)
                present.add(link)
        if links and len(links) == before:
            undone = links.pop(rng.randrange(len(links)))
            present.remove(undone)
            free += undone
    return present


def _jellyfish(nodes: int, degree: int, seed: int | None = None) -> Graph:
    return random_regular(regular_name("jellyfish", nodes, degree, seed), nodes, degree, seed or 0)


jellyfish = from_text(_jellyfish, "jellyfish:NODES,DEGREE[,SEED], as in jellyfish:32,4")
