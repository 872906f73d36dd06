"""Networks as Python objects: from and to NetworkX graphs, and from Mininet's `Topo`."""

from typing import Any

import networkx as nx

from hoplab.common.errors import InputError
from hoplab.topo.files import mininet_topo
from hoplab.topo.files.assembly import assemble
from hoplab.topo.files.draft import Draft, name_of, require_size
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.files.outline import Outline
from hoplab.topo.topology import Topology


def from_object(graph: object) -> ImportedGraph:
    """A NetworkX graph, a Mininet `Topo` or a `Topo` class as a network."""
    if mininet_topo.is_topo_class(graph):
        graph = mininet_topo.instance_of(graph)
    name = str(graph.name or "graph") if isinstance(graph, nx.Graph) else type(graph).__name__
    if (draft := draft_of(graph, name)) is None:
        raise InputError(
            f"'{name}' is no network: give a name, a file, a NetworkX graph or a Mininet Topo"
        )
    return from_draft(draft, name)


def from_draft(draft: Draft, name: str, plain: bool = False) -> ImportedGraph:
    return assemble(draft, name, "to make every link two-way, call to_undirected()", plain)


def draft_of(graph: object, origin: str) -> Draft | None:
    """The draft of a NetworkX graph or a Mininet `Topo`; None for anything else."""
    if mininet_topo.is_topo(graph):
        return mininet_topo.draft_of_topo(graph, origin)
    if not isinstance(graph, nx.Graph):
        return None
    if mininet_topo.is_converted(graph):
        return mininet_topo.draft_of(graph.nodes(data=True), graph.edges(data=True), origin)
    return draft_of_graph(graph, origin)


def draft_of_graph(graph: "nx.Graph[Any]", origin: str) -> Draft:
    require_size(origin, len(graph), graph.number_of_edges() // (2 if graph.is_directed() else 1))
    draft = Draft(origin)
    keys = {node: name_of(node) for node in graph}
    for node, attributes in graph.nodes(data=True):
        draft.declare(keys[node], {str(key): value for key, value in attributes.items()})
    for a, b, attributes in graph.edges(data=True):
        draft.link(keys[a], keys[b], attributes, one_way=graph.is_directed())
    return draft


def to_networkx(topology: Topology) -> "nx.Graph[int]":
    """The network with the attributes that GraphML gets, so that it reads back whole."""
    outline = Outline(topology)
    graph: nx.Graph[int] = nx.Graph(name=topology.name)
    graph.add_nodes_from(enumerate(outline.nodes))
    graph.add_edges_from(outline.links)
    return graph
