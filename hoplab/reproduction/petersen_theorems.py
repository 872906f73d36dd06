"""The recursive Petersen paper's theorems and algorithms, coded as printed, against the graph."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations, permutations, product
from typing import TypeAlias

import networkx as nx

from hoplab.api.broadcasting import broadcast
from hoplab.api.routing import check
from hoplab.reproduction.findings import Claim, Finding, Trial, listed
from hoplab.reproduction.searched import all_distances, searched
from hoplab.topo.families.petersen import RecursivePetersen, petersen_graph

Label: TypeAlias = tuple[int, int]  # (cycle, place): cycle 0 is the outer one

LABELS = [divmod(node, 5) for node in range(10)]
ORDERS = (1, 2, 3)


def _gap(m: int, n: int) -> int:
    """The paper's circled dot."""
    return min((m - n) % 5, (n - m) % 5)


def adjacent_in_labeling_1(a: Label, b: Label) -> bool:
    (s, m), (t, n) = sorted((a, b))
    return _gap(m, n) == 1 if s == t else _gap(2 * m, n) == 0


def distance_in_labeling_1(a: Label, b: Label) -> int:
    (s, m), (t, n) = sorted((a, b))
    return _gap(m, n) if s == t else _gap(2 * m, n) + 1


def adjacent_in_labeling_2(a: Label, b: Label) -> bool:
    (s, m), (t, n) = a, b
    return _gap(m, n) == 1 + s if s == t else m == n


def distance_in_labeling_2(a: Label, b: Label) -> int:
    (s, m), (t, n) = a, b
    if s != t:
        return _gap(m, n) + 1
    return 3 - _gap(m, n) if s else _gap(m, n)


def printed_path(a: Label, b: Label) -> list[Label]:
    """The three cases of Section 3.3."""
    (s, m), (t, n) = a, b
    if s != t:
        return [a, b] if m == n else [a, (s, n) if _gap(m, n) == 1 + s else (t, m), b]
    step = (1 + s) * (-1 if _gap(m, n) == (m - n) % 5 else 1)
    path = [a]
    while path[-1] != b:
        path.append((s, (path[-1][1] + step) % 5))
    return path


def base_graph() -> Iterator[Finding]:
    graph = nx.Graph(petersen_graph(2).links)
    pairs = list(combinations(graph, 2))
    yield Claim("girth", "Proposition 2.1", "The shortest cycle has length").equals(
        5, nx.girth(graph)
    )
    yield Claim("disjoint-paths", "Propositions 2.2, 2.3", "3 disjoint paths join a pair").for_all(
        "pairs", ((nx.node_connectivity(graph, *pair) == 3, str(pair)) for pair in pairs)
    )
    pentagons = [set(cycle) for cycle in nx.simple_cycles(graph, length_bound=5)]
    yield Claim("five-cycles", "Proposition 2.5", "Any pair lies on a 5-cycle").for_all(
        "pairs", ((any(set(pair) <= cycle for cycle in pentagons), str(pair)) for pair in pairs)
    )
    symmetries = list(nx.vf2pp_all_isomorphisms(graph, graph))
    yield Claim("labelings", "Lemma 2.1", "Labelings on the same two cycles").equals(
        20, sum(len({moved[node] // 5 for node in range(5)}) == 1 for moved in symmetries)
    )
    yield Claim("theorem-3.1", "Theorem 3.1", "A pair has one shortest path").for_all(
        "pairs", ((len(list(nx.all_shortest_paths(graph, *p))) == 1, str(p)) for p in pairs)
    )


def printed_formulas() -> Iterator[Finding]:
    yield _adjacency("2.1", 1, adjacent_in_labeling_1)
    yield _distance("2.2", 1, distance_in_labeling_1)
    yield _adjacency("2.3", 2, adjacent_in_labeling_2)
    yield _distance("2.4", 2, distance_in_labeling_2)
    yield Claim("router", "Section 3.3", "The printed algorithm finds shortest paths").for_all(
        "ordered pairs", _printed_paths(nx.Graph(petersen_graph(2).links))
    )


def _adjacency(number: str, labeling: int, formula: Callable[[Label, Label], bool]) -> Finding:
    claim = f"The adjacency of labeling {labeling} gives the Petersen graph"
    links = [(a, b) for a, b in combinations(range(10), 2) if formula(LABELS[a], LABELS[b])]
    is_petersen = nx.is_isomorphic(nx.Graph(links), nx.petersen_graph())
    same = is_petersen and tuple(links) == petersen_graph(labeling).links
    return Claim(f"theorem-{number}", f"Theorem {number}", claim).equals("true", str(same).lower())


def _distance(number: str, labeling: int, formula: Callable[[Label, Label], int]) -> Finding:
    hops = all_distances(petersen_graph(labeling))

    def trial(a: int, b: int) -> Trial:
        said = formula(LABELS[a], LABELS[b])
        seen = f"{LABELS[a]} to {LABELS[b]} gives {said}, and breadth-first search {hops[a, b]}"
        return said == hops[a, b], seen

    claim = f"The formula gives the distance in labeling {labeling}"
    return Claim(f"theorem-{number}", f"Theorem {number}", claim).for_all(
        "ordered pairs", (trial(a, b) for a, b in product(range(10), repeat=2))
    )


def _printed_paths(graph: "nx.Graph[int]") -> Iterator[Trial]:
    for a, b in permutations(range(10), 2):
        path = printed_path(LABELS[a], LABELS[b])
        shortest = [LABELS[node] for node in nx.shortest_path(graph, a, b)]
        yield path == shortest, f"it takes {listed(path, ' ')}, not {listed(shortest, ' ')}"


def recursive_network() -> Iterator[Finding]:
    nets = [RecursivePetersen(order) for order in ORDERS]
    metrics = [searched(net) for net in nets]
    formulas: dict[str, tuple[str, Callable[[int], float]]] = {
        "links": ("RP(p) has 10^p nodes and 10^p * 3p/2 links", lambda p: 10**p * 3 * p / 2),
        "degree_max": ("Its degree is 3p", lambda p: 3 * p),
        "diameter": ("Its diameter is 2p", lambda p: 2 * p),
        "connectivity": ("Its connectivity is 3p", lambda p: 3 * p),
        "mean_distance_with_self": (
            "Its mean distance, each node's own 0 included, is 3p/2",
            lambda p: 3 * p / 2,
        ),
    }
    for name, (claim, formula) in formulas.items():
        found = zip(ORDERS, (getattr(each, name) for each in metrics), strict=True)
        yield Claim(name.replace("_", "-"), "Section 3", claim).for_all(
            "orders p", ((value == formula(p), f"{value} for p = {p}") for p, value in found)
        )
    stretches = ((net.name, check(net).max_stretch) for net in nets[:2])
    yield Claim("route-rp", "Section 3.4", "Routing digit by digit is minimal").for_all(
        "orders p",
        ((stretch == 1, f"stretch {stretch} in {name}") for name, stretch in stretches),
        "Within a digit, by the common neighbour in place of Section 3.3's algorithm.",
    )


def broadcasts() -> Iterator[Finding]:
    nets = [RecursivePetersen(order) for order in ORDERS]
    runs = [broadcast(net, algorithm="petersen-paper") for net in nets]
    yield Claim(
        "broadcast", "Section 3.5", "With all ports, 2p steps reach each node once"
    ).for_all(
        "orders p",
        (
            (
                (run.steps, run.missed, run.duplicates) == (2 * order, 0, 0),
                f"{run.steps} steps, {run.missed} missed, {run.duplicates} twice in {run.network}",
            )
            for order, run in zip(ORDERS, runs, strict=True)
        ),
    )
    printed, ours = (
        broadcast(nets[0], algorithm=tree, ports=1) for tree in ("petersen-paper", "petersen-tree")
    )
    yield Claim("single-port", "Section 3.5", "Steps of the paper's tree with one port").equals(
        5, printed.steps, f"Our tree, petersen-tree, takes {ours.steps}."
    )
    children = Counter(send.path[0] for step in runs[0].schedule for send in step)
    yield Claim("ternary-tree", "Section 3.5", "The tree is complete ternary").for_all(
        "inner nodes",
        ((count == 3, f"{LABELS[node]} has {count} children") for node, count in children.items()),
    )
