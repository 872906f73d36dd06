"""Slow, plain models of what the routing code computes, and graphs to try it on."""

from collections import Counter
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
from hypothesis import strategies as st

import hoplab
from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Host


@st.composite
def graphs(draw, most=9):
    """Any small graph: disconnected ones, and ones where some nodes have no host, included."""
    nodes = draw(st.integers(2, most))
    possible = list(combinations(range(nodes), 2))
    kept = draw(st.lists(st.integers(0, 4), min_size=len(possible), max_size=len(possible)))
    links = [link for link, value in zip(possible, kept, strict=True) if value in (0, 3)]
    return Graph(
        "drawn", nodes, links, edge_switches=nodes - draw(st.integers(0, min(2, nodes - 2)))
    )


@st.composite
def networks(draw, most=7):
    """Any small graph with unequal hosts in any order, and perhaps rates, delays and bundles."""
    graph = draw(graphs(most))
    edges = range(graph.edge_switches)
    switches = [*edges, *draw(st.lists(st.sampled_from(edges), max_size=6))]
    rates = st.sampled_from(draw(st.sampled_from([[None], [1e6, 3e6, 1e7], [None, 2e6, 5e6]])))
    delays = st.sampled_from([0, 0.001, 0.002, 0.003, 0.01])
    links = st.builds(LinkProperties, rate=rates, delay=delays, cables=st.integers(1, 2))
    hosts = [Host(at, link=LinkProperties("host", draw(rates), draw(delays))) for at in switches]
    properties = {link: draw(links) for link in graph.links}
    return Graph("drawn", graph.nodes, graph.links, hosts=hosts, properties=properties)


def flat(net):
    """The network as a file would give it: the same links, with no family."""
    topology = hoplab.network(net)
    return Graph(topology.name, topology.nodes, topology.links)


def as_networkx(topology):
    graph = nx.empty_graph(topology.nodes)
    graph.add_edges_from(topology.links)
    return graph


def ways(table, source, destination, choices=None):
    """Every way of a pair, as ([(node, tag on arrival), ...], share of its traffic)."""
    growing = [([(source, int(table.first_tag[source, destination]))], 1.0)]
    while growing:
        states, share = growing.pop()
        node, tag = states[-1]
        if node == destination:
            yield states, share
        else:
            hops = table.hops(node, destination, tag)[:choices]
            assert hops and not set(hops) & set(states)
            growing += [([*states, hop], share / len(hops)) for hop in hops]


def all_ways(table):
    """The nodes of every way of every routed pair."""
    pairs = table.topology.switch_of[table.pairs()].tolist()
    return sorted([n for n, _ in states] for pair in pairs for states, _ in ways(table, *pair))


def counted_loads(table, matrix=None):
    nodes, links = Counter(), Counter()
    for source, destination in table.pairs().tolist():
        for states, share in ways(table, source, destination, table.live_choices):
            path = [node for node, _ in states]
            amount = share * (1 if matrix is None else matrix[source, destination])
            nodes.update(dict.fromkeys(path[1:-1], amount))
            links.update(dict.fromkeys(pairwise(path), amount))
    return nodes, links


def dependency_graph(table):
    """Vertices are (from, to, class)."""
    graph = nx.DiGraph()
    for pair in table.topology.switch_of[table.pairs()].tolist():
        for states, _ in ways(table, *pair):
            channels = [(a, b, table.vc_class[tag]) for (a, _), (b, tag) in pairwise(states)]
            graph.add_edges_from(pairwise(channels))
    return graph


def is_safe(table):
    return nx.is_directed_acyclic_graph(dependency_graph(table))


def assert_minimal(table):
    """Exactly the connected pairs are routed, and every way is a shortest one."""
    hosts = range(table.topology.endpoints)
    distance = dict(nx.all_pairs_shortest_path_length(as_networkx(table.topology)))
    assert table.pairs().tolist() == [[a, b] for a in hosts for b in hosts if distance[a].get(b)]
    for path in all_ways(table):
        assert len(path) - 1 == distance[path[0]][path[-1]], path


def matrix_of(pattern):
    """`[source, destination]` of hosts."""
    matrix = np.zeros((pattern.topology.endpoints,) * 2)
    source, destination, weight = pattern.flows()
    matrix[source, destination] = weight
    return matrix
