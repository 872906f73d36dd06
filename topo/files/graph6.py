"""graph6 and sparse6, the formats of nauty and the House of Graphs: one graph to a line."""

import re
from collections.abc import Iterator

import networkx as nx

from hoplab.topo.files.draft import Draft, require_size
from hoplab.topo.files.matrix import require_matrix_size
from hoplab.topo.files.outline import Outline
from hoplab.topo.files.python import draft_of_graph
from hoplab.topo.files.source import GraphFile

_ONES = bytes((code - 63).bit_count() if code >= 63 else 0 for code in range(256))


def read(source: GraphFile) -> Draft:
    text = re.sub(r">>(?:graph|sparse)6<<|(?m:^#.*)", "", source.text)
    line = source.choose(text.split())
    if not re.fullmatch(r":?[?-~]+", line):
        raise source.error(f"'{line[:30]}' is neither graph6 nor sparse6")
    data = line.removeprefix(":").encode()
    nodes = _nodes(data)
    require_size(source.path, nodes=nodes)
    try:
        if line.startswith(":"):  # each step of so many bits adds a link or moves on by a node
            require_size(source.path, links=6 * len(data) // (nodes.bit_length() + 1) - nodes)
            graph = nx.from_sparse6_bytes(line.encode())  # type: ignore[call-overload]
            return draft_of_graph(graph, source.path)
        require_matrix_size(source.path, nodes)
        require_size(source.path, links=sum(data.translate(_ONES)))
        return draft_of_graph(nx.from_graph6_bytes(data), source.path)
    except (nx.NetworkXError, IndexError):
        raise source.error(f"the line has the wrong length for a graph of {nodes} nodes") from None


def _nodes(data: bytes) -> int:
    digits = data[2:8] if data.startswith(b"~~") else data[1:4] if data[0] == 126 else data[:1]
    return sum((digit - 63) << 6 * place for place, digit in enumerate(reversed(digits)))


def write_graph6(outline: Outline) -> Iterator[str]:
    require_matrix_size(outline.topology.name, outline.topology.nodes)
    yield nx.to_graph6_bytes(_graph(outline), header=False).decode().strip()


def write_sparse6(outline: Outline) -> Iterator[str]:
    yield nx.to_sparse6_bytes(_graph(outline), header=False).decode().strip()


def _graph(outline: Outline) -> "nx.Graph[int]":
    graph: nx.Graph[int] = nx.empty_graph(outline.topology.nodes)
    graph.add_edges_from(outline.topology.links)
    return graph
