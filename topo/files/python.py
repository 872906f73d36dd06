"""Networks from NetworkX graphs, given directly or built by a user's `my.py:build`."""

from typing import TYPE_CHECKING, Any

from hoplab.common.errors import InputError
from hoplab.common.usercode import describe_error, load_function, running
from hoplab.topo.files.draft import Draft, name_of, require_size
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    import networkx as nx


def draft_of(graph: "nx.Graph[Any]", name: str) -> Draft:
    require_size(name, len(graph), graph.number_of_edges() // (2 if graph.is_directed() else 1))
    draft = Draft(name)
    keys = {node: name_of(node) for node in graph}
    for node, attributes in graph.nodes(data=True):
        draft.declare(keys[node], {str(key): value for key, value in attributes.items()})
    for a, b in graph.edges():
        draft.link(keys[a], keys[b], one_way=graph.is_directed())
    return draft


def from_networkx(graph: "nx.Graph[Any]", name: str | None = None) -> ImportedGraph:
    """The graph as a network. The node attributes `label`, `endpoint` and `pos` are used."""
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        kind = type(graph).__name__
        raise InputError(f"'{kind}' is no network: give a name, a file or a NetworkX graph")
    name = name or str(graph.name) or "graph"
    return draft_of(graph, name).build(name, "to make every link two-way, call to_undirected()")


def build_network(name: str) -> Topology:
    """The network that the function `FILE.py:FUNCTION` returns."""
    import networkx as nx

    build, file = load_function(name), name.rpartition(":")[0]
    try:
        with running(file):
            graph = build()
    except (Exception, SystemExit) as error:
        raise InputError(f"{name}() failed: {describe_error(error, file)}") from error
    if isinstance(graph, Topology):
        return graph
    if not isinstance(graph, nx.Graph):
        raise InputError(f"{name} returned {type(graph).__name__}: return a NetworkX graph")
    return from_networkx(graph, name)
