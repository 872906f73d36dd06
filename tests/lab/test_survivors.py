"""The pairs of hosts that a lab probes, against a search by NetworkX. These need no lab."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import hoplab
from hoplab.emu.probes import paths
from hoplab.emu.probes.paths import Survivors
from hoplab.topo.faults import NO_FAULTS, parse_faults


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("net", ["torus:5x4", "fat-tree:4,3", "dumbbell:3"])
def test_pairs_and_distances_are_those_of_a_plain_search(net, seed, monkeypatch):
    topology = hoplab.network(net)
    links = len(topology.links) * seed // 8 + 1
    dead = [f"random:{links}"], ["random:1"] * (seed % 2), ["random:2"]
    faults = parse_faults(topology, *dead, seed=seed)
    graph = nx.empty_graph(topology.nodes)
    graph.add_edges_from(link for link in topology.links if not faults.cuts(*link))
    hops, at = dict(nx.all_pairs_shortest_path_length(graph)), topology.switch_of.tolist()
    hosts = range(topology.endpoints)
    live = list(permutations((host for host in hosts if not faults.kills(topology, host)), 2))
    joined = [(a, b) for a, b in live if at[b] in hops[at[a]]]

    network = Survivors(topology, faults)
    assert [(a, b) for a in hosts for b in hosts if network.joins(a, b)] == joined
    assert network.unreachable_pairs() == tuple(sorted({*live} - {*joined}))
    assert network.pairs(7, seed) == np.random.default_rng(seed).permutation(joined)[:7].tolist()
    assert all(network.fewest_hops(at[a], b) == hops[at[a]].get(at[b], -1) for a, b in live)
    ring = network.ring()
    assert {*ring} <= {*joined}
    assert sorted(b for _, b in ring) == [a for a, _ in ring] == sorted({a for a, _ in joined})
    monkeypatch.setattr(paths, "MAX_SHUFFLED", 0)
    assert sorted(map(tuple, network.pairs(None, seed))) == joined


def test_a_sample_of_ten_billion_pairs_is_drawn_without_listing_them():
    pairs = Survivors(hoplab.network("torus:320x320"), NO_FAULTS).pairs(1000, seed=1)
    assert len({(a, b) for a, b in pairs if a != b}) == 1000
    assert min(map(max, zip(*pairs, strict=True))) > 100_000
