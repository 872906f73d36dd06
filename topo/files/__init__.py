"""Graph files: reading them as people have them, and writing them."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from hoplab.common.errors import InputError, spell, unknown, warn
from hoplab.common.output import write_lines
from hoplab.topo.files.draft import Draft, require_size
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.files.source import GraphFile, open_source
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class Format:
    """`reader` and `writer` are `module:function`. `opening` matches how such a file begins."""

    reader: str
    writer: str | None
    suffixes: str = ""
    opening: str | None = None
    holds_labels: bool = False
    holds_endpoints: bool = False


FORMATS = {
    "edges": Format("edge_list:read_edges", "edge_list:write_edges", "edges edgelist el txt"),
    "csv": Format("edge_list:read", "edge_list:write_csv", "csv"),
    "tsv": Format("edge_list:read", "edge_list:write_tsv", "tsv"),
    "matrix": Format("matrix:read", "matrix:write", "matrix adj"),
    "adjlist": Format("edge_list:read_adjacency_list", None, "adjlist"),
    "mtx": Format("matrix:read_market", None, "mtx", r"%%MatrixMarket"),
    "graphml": Format(
        "graphml:read", "graphml:write", "graphml xml", r"<[?!]|<\S*graphml", True, True
    ),
    "gml": Format(
        "gml:read", "gml:write", "gml", r"(?:\w+[ \t].*\n\s*){0,9}graph\s*\[", True, True
    ),
    "dot": Format(
        "dot:read", "dot:write", "dot gv", r"(?:strict\s+)?(?:di)?graph\b[^{;\n]*\s*\{", True, True
    ),
    "json": Format("node_link:read", "node_link:write", "json", r'\[?\s*\{\s*["}]', True, True),
    "graph6": Format("graph6:read", "graph6:write_graph6", "g6 graph6", r">>graph6<<"),
    "sparse6": Format("graph6:read", "graph6:write_sparse6", "s6 sparse6", r">>sparse6<<|:[?-~]+$"),
    "anynet": Format(
        "anynet:read",
        "anynet:write",
        "anynet",
        r"(?:(?:router|node) +\d+\s+)*?(?:router|node)[ \t]+\d+[ \t]+(?:router|node)[ \t]+\d",
        holds_endpoints=True,
    ),
}
_LEADING_COMMENTS = re.compile(r"(?:\s+|(?:#|//).*|/\*(?s:.*?)\*/)*")


def read_network(name: str) -> ImportedGraph:
    """The network in a file. The name may end in options, as in `net.csv:undirected`."""
    source = open_source(name)
    kind = source.format or _recognise(source)
    if kind not in FORMATS:
        raise unknown("format", kind, FORMATS)
    read: Callable[[GraphFile], Draft] = resolve_name(f"{__name__}.{FORMATS[kind].reader}")
    try:
        draft = read(source)
    except RecursionError:
        raise source.error("it is nested too deeply to be a graph file") from None
    hint = f"to make every link two-way, write {source.with_option('undirected')}"
    return draft.build(name, one_way_hint=None if source.undirected else hint)


def write_network(topology: Topology, path: str | os.PathLike[str], kind: str | None = None) -> str:
    """Write the network in the format `kind`, or the one that the suffix names. Returns which."""
    writable = {name: form for name, form in FORMATS.items() if form.writer}
    kind = kind or _format_of(path)
    if kind is None:
        choices = "|".join(writable)
        raise InputError(f"cannot tell the format of {path}: give {spell('format', choices)}")
    if kind not in writable:
        raise unknown("format to write", kind, [*writable, "simgrid"])
    require_size(topology.name, nodes=topology.nodes)
    require_size(topology.name, links=int((topology.adjacency >= 0).sum()) // 2)
    form = writable[kind]
    write: Callable[[Topology], Iterator[str]] = resolve_name(f"{__name__}.{form.writer}")
    write_lines(path, write(topology))
    named = any(topology.address(node) != str(node) for node in range(topology.nodes))
    if named and isinstance(topology, ImportedGraph) and not form.holds_labels:
        warn(f"{path}: the {kind} format holds ids, not labels; graphml, gml, dot and json do both")
    if topology.endpoints < topology.nodes and not form.holds_endpoints:
        warn(f"{path}: the {kind} format cannot say which nodes have hosts; graphml and others can")
    return kind


def _format_of(path: str | os.PathLike[str]) -> str | None:
    suffix = Path(path).suffix.lower().removeprefix(".")
    return next((name for name, form in FORMATS.items() if suffix in form.suffixes.split()), None)


def _recognise(source: GraphFile) -> str:
    """The content decides, then the suffix. All else is a table, of links or a matrix."""
    comments = _LEADING_COMMENTS.match(source.text)
    start = source.text[comments.end() if comments else 0 :][:4000]
    for name, form in FORMATS.items():
        if form.opening and re.match(form.opening, start, re.IGNORECASE):
            return name
    by_suffix = _format_of(source.path.removesuffix(".gz"))
    if by_suffix is None and re.fullmatch(r"[?-~\n]+", start):
        return "graph6"
    return "csv" if by_suffix in (None, "edges", "matrix") else by_suffix
