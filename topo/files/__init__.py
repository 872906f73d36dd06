"""Graph files: reading them as people have them, and writing them."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from hoplab.common.errors import InputError, spell, unknown, warn
from hoplab.common.writing import write_lines
from hoplab.topo.files.assembly import assemble
from hoplab.topo.files.attributes import WrongProperty
from hoplab.topo.files.draft import Draft, require_size
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.files.outline import Outline
from hoplab.topo.files.source import GraphFile, UnknownFormat, open_source
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class Format:
    """`reader` and `writer` are `module:function`. `opening` matches how such a file begins.

    `holds` names the parts of a network, beside its switches and links, that the writer keeps.
    """

    reader: str
    writer: str | None
    suffixes: str = ""
    opening: str | None = None
    holds: tuple[str, ...] = ()


_LINKS = ("classes", "rates", "delays", "cycles", "losses", "queues", "parallel links")
_ALL = (*_LINKS, "labels", "hosts", "addresses", "ports")
# A line of three or more counts, any lines of ids, and then a link with a rate.
_NS3 = (
    r"\d++(?:[ \t]++\d++){2,}(?:[ \t]++[a-z]\S*+)?[ \t]*+(?:#.*+)?\n\s*+"
    r"(?:[\d \t]++(?:#.*+)?\n\s*+)*\d+\s+\d+\s+[\d.]+[a-z]\S*\s+\S+[ \t]+\S"
)
FORMATS = {
    "edges": Format("edge_list:read_edges", "edge_list:write_edges", "edges edgelist el txt"),
    "csv": Format("edge_list:read", "edge_list:write_csv", "csv", holds=_LINKS),
    "tsv": Format("edge_list:read", "edge_list:write_tsv", "tsv", holds=_LINKS),
    "matrix": Format("matrix:read", "matrix:write", "matrix adj"),
    "adjlist": Format("edge_list:read_adjacency_list", None, "adjlist"),
    "mtx": Format("matrix:read_market", None, "mtx", r"%%MatrixMarket"),
    "graphml": Format("graphml:read", "graphml:write", "graphml xml", r"<[?!a-z]", _ALL),
    "dot": Format(
        "dot:read", "dot:write", "dot gv", r"(?:strict\s+)?(?:di)?graph\b[^[{;\n]*\s*\{", _ALL
    ),
    "gml": Format("gml:read", "gml:write", "gml", r"(?:\w+[ \t].*\n\s*){0,9}graph\s*\[", _ALL),
    "json": Format("json_file:read", "json_file:write", "json", r'\[?\s*\{\s*(?:"|\}\s*\Z)', _ALL),
    "miniedit": Format("json_file:read", None, "mn"),
    "ns3": Format("ns3:read", None, "", _NS3),
    "ibnet": Format("ibnet:read", None, "ibnet", r'(?:.*\n){0,30}?\s*(?:switch|h?ca)\s+\d+\s+"'),
    "sndlib": Format("sndlib:read", None, "", r"\?SNDlib native format"),
    "graph6": Format("graph6:read", "graph6:write_graph6", "g6 graph6", r">>graph6<<"),
    "sparse6": Format(
        "graph6:read", "graph6:write_sparse6", "s6 sparse6", r">>sparse6<<|:[?-~]+(?:\n|$)"
    ),
    "anynet": Format(
        "anynet:read",
        "anynet:write",
        "anynet",
        r"(?:(?:router|node) +\d+\s+)*?(?:router|node)[ \t]+\d+[ \t]+(?:router|node)[ \t]+\d",
        ("hosts", "cycles"),
    ),
}
_VAGUE_SUFFIXES = (".txt", ".adj", ".xml")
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
    except UnknownFormat as error:
        raise InputError(
            f"{error}, so it is in no format that Hoplab reads: those are {', '.join(FORMATS)}, "
            "and Python files with a NetworkX graph or a Mininet Topo"
        ) from None
    except RecursionError:
        raise source.error("it is nested too deeply to be a graph file") from None
    hint = f"to make every link two-way, write {source.with_option('undirected')}"
    try:
        return assemble(draft, name, None if source.undirected else hint, source.plain)
    except WrongProperty as error:
        hint = f"; {source.with_option('plain')} ignores rates, delays, losses and queues"
        raise InputError(f"{error}{'' if source.plain else hint}") from None


def write_network(topology: Topology, path: str | os.PathLike[str], kind: str | None = None) -> str:
    """Write the network in the format `kind`, or the one that the suffix names. Returns which."""
    writable = {name: form for name, form in FORMATS.items() if form.writer}
    kind = kind or _format_of(path)
    if kind is None:
        choices = "|".join(writable)
        raise InputError(f"cannot tell the format of {path}: give {spell('format', choices)}")
    if kind not in writable:
        raise unknown("format to write", kind, [*writable, "simgrid"])
    require_size(
        topology.name, nodes=topology.nodes + (0 if topology.one_host_each else topology.endpoints)
    )
    require_size(topology.name, links=int((topology.adjacency >= 0).sum()) // 2)
    form = writable[kind]
    write: Callable[[Outline], Iterator[str]] = resolve_name(f"{__name__}.{form.writer}")
    outline = Outline(topology)
    write_lines(path, write(outline))
    if lost := [part for part in outline.parts() if part not in form.holds]:
        warn(
            f"{path}: the {kind} format cannot hold the network's {', '.join(lost)}: graphml, gml, "
            "dot and json can"
        )
    return kind


def _format_of(path: str | os.PathLike[str]) -> str | None:
    suffix = Path(path).suffix.lower().removeprefix(".")
    return next((name for name, form in FORMATS.items() if suffix in form.suffixes.split()), None)


def _recognise(source: GraphFile) -> str:
    """A telling suffix decides, then the content. All else must prove to be a table."""
    path = source.path.removesuffix(".gz")
    kind = None if path.lower().endswith(_VAGUE_SUFFIXES) else _format_of(path)
    if kind is None:
        comments = _LEADING_COMMENTS.match(source.text)
        start = source.text[comments.end() if comments else 0 :][:100_000]
        openings = ((name, form.opening) for name, form in FORMATS.items() if form.opening)
        kind = next((name for name, opening in openings if re.match(opening, start, re.I)), None)
        if kind is None and _format_of(path) is None and re.fullmatch(r"[?-~\n]+", start):
            return "graph6"
    return "csv" if kind in (None, "edges", "matrix") else str(kind)
