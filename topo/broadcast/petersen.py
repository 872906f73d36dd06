"""Broadcasts on the recursive Petersen network RP(p)."""

from collections.abc import Iterator
from functools import lru_cache

from hoplab.topo.broadcast.refusals import misfit, refuse_faults
from hoplab.topo.broadcast.schedule import Schedule, Send, Step
from hoplab.topo.broadcast.tree import spanning_tree
from hoplab.topo.families.petersen import RecursivePetersen
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Topology

FITS = "a recursive Petersen network, such as petersen or petersen:2"
SEARCHED_DIGITS = 3  # 1,000 nodes nearly fill the 2^10 of ten single-port steps


def petersen_tree(topology: Topology, source: int, ports: int | None, faults: Faults) -> Schedule:
    """The paper's tree takes the optimal 2p steps with three ports or more. With fewer, we search.

    Searched trees of three digits follow each other. With one port that takes 4, 7, 10, 14 and 17
    steps for p = 1 to 5: the bound log2 N.
    """
    network = _require_petersen("petersen-tree", topology, faults)
    if ports is None or ports >= 3:
        return paper_tree(network, source, ports, faults)
    steps: list[Step] = []
    for first in range(0, network.order, SEARCHED_DIGITS):
        digits = min(SEARCHED_DIGITS, network.order - first)
        stride = 10 ** (network.order - first - digits)
        size = 10**digits
        block = _searched_steps(digits, network.labeling, source // stride % size, ports)
        copies = range(source % stride, network.nodes, stride * size)  # one for each holder
        steps += [_in_every_copy(step, copies, stride) for step in block]
    return Schedule(source, tuple(steps), ports)


def paper_tree(topology: Topology, source: int, ports: int | None, faults: Faults) -> Schedule:
    """The paper's tree whatever the ports, in its best order: 5p steps with one port."""
    network = _require_petersen("petersen-paper", topology, faults)
    steps = _all_port_steps(network, source)
    if ports is None:
        return Schedule(source, steps)
    links = [link for step in steps for link in _ends(step)]
    return spanning_tree(Graph(network.name, network.nodes, links), source, ports, NO_FAULTS)


def _require_petersen(algorithm: str, topology: Topology, faults: Faults) -> RecursivePetersen:
    if not isinstance(topology, RecursivePetersen):
        raise misfit(algorithm, topology, FITS)
    refuse_faults(algorithm, topology, faults)
    return topology


def _ends(step: Step) -> list[tuple[int, int]]:
    return [(send.path[0], send.path[-1]) for send in step]


def _all_port_steps(network: RecursivePetersen, source: int) -> tuple[Step, ...]:
    """The tree of Nanavati, Iyengar and El-Amawy (1995): 2p steps."""
    petersen, roots = network.factors[0], network.coordinates(source)

    def children(node: int, reached_through: int) -> Iterator[tuple[int, int]]:
        for digit in range(reached_through, network.order):
            stride, root = network.strides[digit], roots[digit]
            here = node // stride % 10
            if here == root or here in petersen.neighbors(root):
                onwards = (there for there in petersen.neighbors(here) if there != root)
                yield from ((node + (there - here) * stride, digit) for there in onwards)

    steps = []
    senders = [(source, 0)]
    while sends := [(node, child) for node, digit in senders for child in children(node, digit)]:
        steps.append(tuple(Send((node, to), (to,)) for node, (to, _) in sends))
        senders = [child for _, child in sends]
    return tuple(steps)


@lru_cache(maxsize=8)
def _search_from_zero(digits: int, ports: int) -> tuple[Step, ...]:
    return spanning_tree(RecursivePetersen(digits), 0, ports, NO_FAULTS).steps


def _searched_steps(
    digits: int, labeling: int, source: int, ports: int
) -> list[list[tuple[int, int]]]:
    """One search serves every source and labeling, since all nodes of RP look alike."""
    network = RecursivePetersen(digits, labeling)
    image = [0]
    for root in network.coordinates(source):
        image = [10 * high + low for high in image for low in _isomorphism(labeling, root)]
    steps = _search_from_zero(digits, ports)
    return [[(image[a], image[b]) for a, b in _ends(step)] for step in steps]


@lru_cache
def _isomorphism(labeling: int, root: int) -> tuple[int, ...]:
    """Each node of the default Petersen graph as a node under `labeling`, with 0 as `root`."""
    import networkx as nx

    default, labeled = (nx.Graph(RecursivePetersen(1, which).links) for which in (2, labeling))
    maps = nx.isomorphism.GraphMatcher(default, labeled).isomorphisms_iter()
    image = next(image for image in maps if image[0] == root)
    return tuple(image[node] for node in range(10))


def _in_every_copy(step: list[tuple[int, int]], copies: range, stride: int) -> Step:
    pairs = ((base + a * stride, base + b * stride) for base in copies for a, b in step)
    return tuple(Send(pair, pair[1:]) for pair in pairs)
