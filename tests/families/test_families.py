"""The families equal independent constructions and the reference metrics."""

import pickle
from functools import reduce
from itertools import combinations

import networkx as nx
import pytest

import hoplab
from hoplab.topo.loading import BUILT_IN
from tests.families.graphs import graph_of
from tests.families.reference import METRICS

EXAMPLES = [
    "mh:3,8",
    "petersen:2,1",
    "supercube:13",
    "mesh:2x3x4",
    "torus:5x2",
    "hypercube:4",
    "ring:5",
    "path:1",
    "folded-hypercube:4",
    "ccc:3",
    "complete:5",
    "circulant:12,1,6",
    "heawood",
    "levi",
    "wagner",
    "moebius-kantor",
    "jellyfish:20,3,7",
    "low-diameter:16,3",
    "fat-tree:4",
    "dragonfly:3,2",
    "slim-fly:4",
    "product:petersen:2+path:2",
    "fat-tree:4,4",
    "kary-ntree:3,3",
    "leaf-spine:5,2",
    "dragonfly:3,2,wiring=absolute",
    "dragonfly-plus:2,2",
    "polarfly:4",
    "hyperx:2x3x4,trunking=2",
    "xpander:3,5,1",
    "dumbbell:3",
    "single:5",
    "linear:3,2",
    "tree:3,2",
]


def product(*factors):
    whole = reduce(nx.cartesian_product, factors)
    return nx.convert_node_labels_to_integers(whole, ordering="sorted")


def links(graph):
    return sorted(tuple(sorted(link)) for link in graph.edges)


def cube(dimensions):
    return product(*[nx.path_graph(2)] * dimensions)


def supercube(nodes):
    top = 1 << nodes.bit_length() - 1
    merged = nx.relabel_nodes(cube(nodes.bit_length()), lambda n: n if n < nodes else n - top)
    merged.remove_edges_from(list(nx.selfloop_edges(merged)))
    return merged


NUMBERED_ALIKE = {
    "mh:3,8": lambda: product(nx.path_graph(3), cube(3)),
    "petersen": nx.petersen_graph,
    "petersen:2": lambda: product(nx.petersen_graph(), nx.petersen_graph()),
    "supercube:13": lambda: supercube(13),
    "supercube:41": lambda: supercube(41),
    "mesh:2x3x4": lambda: product(*map(nx.path_graph, (2, 3, 4))),
    "torus:5x3": lambda: product(nx.cycle_graph(5), nx.cycle_graph(3)),
    "hypercube:5": lambda: cube(5),
    "folded-hypercube:4": lambda: nx.Graph([*cube(4).edges, *((n, 15 - n) for n in range(8))]),
    "complete:6": lambda: nx.complete_graph(6),
    "circulant:32,1,7": lambda: nx.circulant_graph(32, [1, 7]),
    "wagner": lambda: nx.circulant_graph(8, [1, 4]),
    "heawood": nx.heawood_graph,
    "moebius-kantor": nx.moebius_kantor_graph,
    "product:petersen+heawood": lambda: product(nx.petersen_graph(), nx.heawood_graph()),
}


@pytest.mark.parametrize("name", NUMBERED_ALIKE)
def test_equals_networkx_construction(name):
    assert list(hoplab.network(name).links) == links(NUMBERED_ALIKE[name]())


@pytest.mark.parametrize("name", [name for name, row in METRICS.items() if row[0] <= 140])
def test_built_graph_has_the_reference_metrics(name):
    graph = graph_of(name)
    degrees = [degree for _, degree in graph.degree]
    hops = [h for _, row in nx.all_pairs_shortest_path_length(graph) for h in row.values()]
    found = len(graph), graph.size(), min(degrees), max(degrees), max(hops), sum(hops)
    assert found == METRICS[name][:6]


def test_examples_cover_the_registry():
    assert {name.partition(":")[0] for name in EXAMPLES} == set(BUILT_IN)


@pytest.mark.parametrize("name", EXAMPLES)
def test_neighbours_adjacency_and_addresses_agree_after_pickling(name):
    network = pickle.loads(pickle.dumps(hoplab.network(name)))
    assert hoplab.network(network.name).links == network.links
    for node, row in enumerate(network.adjacency.tolist()):
        neighbors = network.neighbors(node)
        assert row == [*sorted(set(neighbors) - {node}), *[-1] * (len(row) - len(neighbors))]
        assert all(node in network.neighbors(far) for far in neighbors)
        assert network.find_address(network.address(node)) == node


def test_labeling_1_is_the_petersen_graph_numbered_otherwise():
    graph = graph_of("petersen:1,1")
    assert nx.is_isomorphic(graph, nx.petersen_graph())
    assert sorted(graph[1]) == [0, 2, 7]


def test_levi_is_the_cage_of_girth_8():
    assert nx.girth(graph_of("levi")) == 8


@pytest.mark.parametrize(("q", "degree"), [(3, 5), (4, 6), (5, 7), (7, 11), (8, 12), (9, 13)])
def test_slim_fly_has_diameter_2(q, degree):
    graph = graph_of(f"slim-fly:{q}")
    assert (len(graph), {d for _, d in graph.degree}, nx.diameter(graph)) == (
        2 * q * q,
        {degree},
        2,
    )


def test_fat_tree_has_leaves_first_and_a_path_through_every_core():
    tree, graph = hoplab.network("fat-tree:6"), graph_of("fat-tree:6")
    assert (tree.endpoints, tree.nodes) == (54, 54 + 18 + 18 + 9)
    assert [degree for _, degree in graph.degree] == [1] * 54 + [6] * 45
    assert sorted(path[3] for path in nx.all_shortest_paths(graph, 0, 53)) == list(range(90, 99))


def test_dragonfly_joins_every_two_groups_once():
    graph = graph_of("dragonfly:4,2")
    between = sorted((a // 4, b // 4) for a, b in links(graph) if a // 4 != b // 4)
    assert between == list(combinations(range(9), 2))
    assert {degree for _, degree in graph.degree} == {5}


@pytest.mark.parametrize("family", ["jellyfish", "low-diameter"])
def test_random_families_are_regular_and_connected(family):
    for nodes, degree in [(3, 2), (9, 2), (4, 3), (8, 3), (7, 4), (9, 4), (11, 4), (12, 9)]:
        graph = graph_of(f"{family}:{nodes},{degree},1")
        assert [d for _, d in graph.degree] == [degree] * nodes
        assert nx.is_connected(graph)


def test_a_seed_names_one_graph():
    first, again, other = (graph_of(f"jellyfish:32,4{seed}") for seed in ("", ",0", ",1"))
    assert links(first) == links(again) != links(other)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_search_reaches_the_moore_bound_on_16_nodes(seed):
    name = f"low-diameter:16,3,{seed}"
    assert nx.average_shortest_path_length(graph_of(name)) == pytest.approx(2.2)
    assert hoplab.info(name).moore_gap == 0


def test_product_takes_files_and_their_labels(tmp_path):
    file = tmp_path / "a+b.csv"
    file.write_text("from,to\nNew York,Rome\nRome,Oslo\n")
    network = hoplab.network(f"product:{file}+ring:4")
    assert list(network.links) == links(product(nx.path_graph(3), nx.cycle_graph(4)))
    assert network.node("New York/3") == 3


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("mh:4,12", "mh:4,8 or mh:4,16"),
        ("mh:4", "mh:LEVELS,CUBE_NODES"),
        ("petersen:0", "from 1 to 12"),
        ("petersn:2", "did you mean 'petersen'"),
        ("Mesh:4x4", "did you mean 'mesh'"),
        ("", "empty"),
        ("missing.gml", "No such file"),
        ("missing.py:build", "No such file"),
        ("mesh:4x-1", "mesh:SIDExSIDE"),
        ("mesh:9999999x9999999", "2^40"),
        ("hypercube:999999999999", "1 to 40"),
        ("ccc:1", "2 to 34"),
        ("complete:999999999", "the limit is"),
        ("circulant:8,8", "from 1 to 7"),
        ("heawood:2", "write heawood"),
        ("jellyfish:7,3", "even number"),
        ("jellyfish:4,4", "below the nodes"),
        ("jellyfish:1000000000,4", "the limit is"),
        ("low-diameter:100000,4", "use jellyfish:100000,4"),
        ("fat-tree:5", "even number"),
        ("fat-tree:9998", "the limit is"),
        ("dragonfly:999,999", "the limit is"),
        ("slim-fly:6", "prime power"),
        ("slim-fly:999999999989", "the limit is"),
        ("dragonfly:4,2,wiring=absolut", "did you mean 'absolute'"),
        ("dragonfly:4,2,wirring=absolute", "did you mean 'wiring'"),
        ("dragonfly:4,2,host=2", "did you mean 'hosts'"),
        ("tree:depth=2,3", "write tree:DEPTH"),
        ("tree:2,depth=2", "write tree:DEPTH"),
        ("tree:fanout=two", "write tree:DEPTH"),
        ("tree:0,2", "depth from 1"),
        ("tree:40,2", "100,000 hosts"),
        ("linear:99999999,2", "100,000 hosts"),
        ("single:0", "from 1 to 4,096"),
        ("dumbbell:0", "from 1 to 4,096"),
        ("fat-tree:4,999999999", "1 to 20 levels"),
        ("kary-ntree:16,9", "the limit is"),
        ("leaf-spine:4,0", "at least 1"),
        ("hyperx:99999x2", "the limit is"),
        ("hyperx", "as in hyperx:4x4"),
        ("polarfly:6", "prime power"),
        ("polarfly:999999999989", "the limit is"),
        ("xpander:2,5", "degree from 3"),
        ("dragonfly-plus:99,99", "the limit is"),
        ("product:petersen", "2 to 40 factors"),
        ("product:petersen+", "2 to 40 factors"),
        ("product:petersen:12+petersen:12", "2^40"),
    ],
)
def test_bad_names_are_refused_with_a_hint(cli, name, hint):
    outcome = cli("info", name)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert hint in outcome.err


def test_a_graph_too_dense_to_build_is_refused():
    with pytest.raises(hoplab.InputError, match="ports"):
        hoplab.info("product:complete:1000+complete:1000", fail_nodes=[0])
