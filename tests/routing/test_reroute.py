import random
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from hoplab.common.errors import InputError
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.forwarding import reroute as reroute_module
from hoplab.topo.forwarding.reroute import reroute
from hoplab.topo.graph import Graph
from tests.scenarios import plan

CASES = [
    ("mh:3,4", "mh-tag"),
    ("petersen", "petersen"),
    ("torus:4x3", "dimension-order"),
    ("path:6", "dimension-order"),
    ("hypercube:3", "ecmp"),
    ("fat-tree:4", "ecmp"),
    ("mesh:4x3", "west-first"),
    ("ring:8", "up-down"),
    (Graph("islands", 7, [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5)]), "floyd-warshall"),
]


def random_faults(topology, rng):
    """From one fault to enough to shatter the network."""
    return Faults(
        frozenset(rng.sample(topology.links, rng.randint(1, len(topology.links) // 2))),
        frozenset(rng.sample(range(topology.nodes), rng.choice([0, 0, 1, 2]))),
        frozenset(rng.sample(range(topology.endpoints), rng.choice([0, 0, 1]))),
    )


def surviving_graph(topology, faults):
    graph = nx.empty_graph(topology.nodes)
    graph.add_edges_from(topology.links)
    graph.remove_edges_from(faults.links)
    graph.remove_nodes_from(faults.nodes)
    return graph


def walks(table, source, destination, choices=None):
    """Every way that the table allows, as (node, tag) pairs."""

    def onward(node, tag):
        if node == destination:
            return [((node, tag),)]
        hops = table.hops(node, destination, tag)[:choices]
        assert hops, "a packet is stranded"
        return [((node, tag), *rest) for hop in hops for rest in onward(*hop)]

    return onward(source, int(table.first_tag[source, destination]))


def check_repair(healthy, faults):
    table = reroute(healthy, faults)
    graph = surviving_graph(healthy.topology, faults)
    distance = dict(nx.all_pairs_shortest_path_length(graph))
    hosts = set(range(healthy.topology.endpoints)) - faults.nodes - faults.hosts

    def survives(walk):
        return nx.is_path(graph, [node for node, _ in walk])

    pairs = {(s, d) for s in hosts for d in hosts if s != d and d in distance[s]}
    assert set(map(tuple, table.pairs().tolist())) == pairs
    reached = set()
    for source, destination in pairs:
        now = walks(table, source, destination)
        before = walks(healthy, source, destination, healthy.live_choices)
        assert all(map(survives, now))
        if all(map(survives, before)):
            assert walks(table, source, destination, table.live_choices) == before
            assert set(now) <= set(walks(healthy, source, destination))
        else:
            assert {table.tag_names[tag] for walk in now for _, tag in walk} == {"repair"}
            assert {len(walk) - 1 for walk in now} == {distance[source][destination]}
        reached |= {(tag, node, destination) for walk in now for node, tag in walk[:-1]}
    assert set(map(tuple, np.argwhere((table.port >= 0).any(axis=-1)).tolist())) == reached
    assert (np.diff((table.port >= 0).astype(int), axis=-1) <= 0).all(), "choices come first"
    assert table.faults == faults
    assert table.tags == len(table.tag_names) == len(table.vc_class) == healthy.tags + 1


@pytest.mark.parametrize(("net", "routing"), CASES)
def test_random_faults_against_networkx(net, routing):
    healthy = plan(net, routing=routing)
    rng = random.Random(1)
    for _ in range(12):
        check_repair(healthy, random_faults(healthy.topology, rng))


def test_blocks_of_destinations_give_the_same_table(monkeypatch):
    healthy = plan("mh:3,8")
    faults = Faults(frozenset({(0, 1)}), frozenset({9}))
    whole = reroute(healthy, faults)
    monkeypatch.setattr(reroute_module, "STATES_AT_ONCE", 400)
    pieces = reroute(healthy, faults)
    for name in "port", "next_tag", "first_tag":
        assert np.array_equal(getattr(whole, name), getattr(pieces, name))


def test_an_adaptive_pair_keeps_the_choices_that_survive():
    healthy = plan("mesh:4x4", routing="west-first")
    pair = max(healthy.pairs().tolist(), key=lambda pair: len(walks(healthy, *pair)))
    (a, _), (b, _) = walks(healthy, *pair)[-1][:2]
    table = reroute(healthy, Faults(frozenset({(min(a, b), max(a, b))})))
    assert walks(table, *pair) == [walk for walk in walks(healthy, *pair) if walk[1][0] != b]


def test_a_moved_hashed_pair_is_split_again():
    table = plan("hypercube:3", routing="ecmp", fail_links=["0-1"])
    assert len(walks(table, 0, 7)) == 4


def test_moved_pairs_are_spread_over_the_ports():
    table = plan("hypercube:7", fail_links=["0-64"])
    ports = table.port[-1, 0, :, 0]
    used = Counter(ports[ports >= 0].tolist())
    assert len(used) == 6
    assert max(used.values()) < used.total() / 3


def test_no_faults_change_nothing_and_a_rerouted_table_is_not_rerouted_again():
    healthy = plan("ring:5")
    assert reroute(healthy, NO_FAULTS) is healthy
    with pytest.raises(InputError, match="rerouted already"):
        reroute(plan("ring:5", fail_nodes=[1]), Faults(nodes=frozenset({2})))


def test_every_node_dead():
    assert len(plan("ring:4", fail_nodes=range(4)).pairs()) == 0
