"""Checks and a brute-force optimum that share no code with the embedding package."""

from collections import Counter
from itertools import pairwise, permutations, product

import networkx as nx


def surviving(result):
    graph = nx.Graph(result.topology.links)
    graph.add_nodes_from(range(result.topology.nodes))
    graph.remove_edges_from(result.faults.links)
    graph.remove_nodes_from(result.faults.nodes)
    return graph


def healthy(result):
    hosts = enumerate(result.topology.switch_of.tolist())
    return {host for host, at in hosts if at not in result.faults.nodes} - result.faults.hosts


def switches(result, hosts):
    return [result.topology.host(host).switch for host in hosts]


def congestion(paths):
    crossings = Counter(frozenset(hop) for path in paths for hop in pairwise(path))
    return max(crossings.values(), default=0)


def costs(result):
    return result.dilation, result.congestion, result.moved


def can_be_placed(result):
    parts = nx.connected_components(surviving(result))
    live = switches(result, healthy(result))
    return any(sum(at in part for at in live) >= result.guest_topology.nodes for part in parts)


def assert_valid(result):
    """The mapping and paths are real, and the metrics are theirs."""
    graph, guest = surviving(result), result.guest_topology
    assert result.placed and result.reason is None
    assert len(set(result.mapping)) == len(result.mapping) == guest.nodes
    assert set(result.mapping) <= healthy(result)
    assert result.guest_links == guest.links
    for (a, b), path in zip(guest.links, result.paths, strict=True):
        assert [path[0], path[-1]] == switches(result, (result.mapping[a], result.mapping[b]))
        assert nx.is_simple_path(graph, path)
    assert result.load == 1
    assert result.dilation == max((len(path) - 1 for path in result.paths), default=0)
    assert result.congestion == congestion(result.paths)
    assert result.expansion == result.topology.endpoints / guest.nodes
    assert result.moved == len(result.replacements)
    assert all(result.mapping[move.guest] == move.new != move.old for move in result.replacements)


def brute_force(result, home):
    """The least (dilation, congestion, moves) over every mapping and every choice of paths."""
    graph, links = surviving(result), result.guest_topology.links
    distance = dict(nx.all_pairs_shortest_path_length(graph))
    at = result.topology.switch_of.tolist()
    spans = {
        mapping: max(distance[at[mapping[a]]].get(at[mapping[b]], 99) for a, b in links)
        for mapping in permutations(sorted(healthy(result)), len(home))
    }
    dilation = min(spans.values())
    ways = {
        (a, b): list(nx.all_simple_paths(graph, a, b, dilation)) for a, b in permutations(graph, 2)
    } | {(a, a): [[a]] for a in graph}
    ranked = sorted(
        (sum(old != new for old, new in zip(home, mapping, strict=True)), mapping)
        for mapping, span in spans.items()
        if span == dilation
    )
    for most in range(len(links) + 1):
        for moves, mapping in ranked:
            choices = product(*(ways[at[mapping[a]], at[mapping[b]]] for a, b in links))
            if any(congestion(paths) <= most for paths in choices):
                return dilation, most, moves
    raise AssertionError("some routing must exist")
