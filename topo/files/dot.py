"""Graphviz's DOT, read as Graphviz reads it: with chains, subgraphs and default attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape
from typing import NamedTuple

from hoplab.common.errors import InputError
from hoplab.topo.files.draft import Draft
from hoplab.topo.files.outline import Outline, Values
from hoplab.topo.files.source import GraphFile

_TOKEN = re.compile(
    r"""(?>(?:\s+|(?://|\#).*|/\*(?s:.*?)\*/)*)
    (?: "(?P<quoted>(?>(?:[^"\\]+|\\(?s:.))*))"
      | (?P<word>-?(?:[\w.]|[^\x00-\x7f\s])+(?:-[\w.]+)*)
      | (?P<mark>--|->|\S|\Z) )""",
    re.VERBOSE,
)
_KEYWORDS = frozenset(["strict", "graph", "digraph", "subgraph", "node", "edge"])
_STRING_ESCAPES = {'\\"': '"', "\\\n": ""}
_LABEL_ESCAPES = {"\\": "\\", "n": " ", "l": " ", "r": " "}


class Token(NamedTuple):
    """`kind` is `name`, `html`, a keyword, a mark, or empty at the end of the file."""

    kind: str
    text: str
    offset: int


@dataclass
class _Subgraph:
    """A graph or subgraph. One that is opened again keeps its members and its defaults."""

    parent: "_Subgraph | None" = None
    members: dict[str, None] = field(default_factory=dict)
    children: dict[str, "_Subgraph"] = field(default_factory=dict)
    own: dict[str, dict[str, str]] = field(default_factory=dict)

    def defaults(self, kind: str) -> dict[str, str]:
        """The attributes that a new `node` or `edge` gets."""
        return (self.parent.defaults(kind) if self.parent else {}) | self.own.get(kind, {})

    def add(self, key: str) -> None:
        self.members[key] = None
        if self.parent:
            self.parent.add(key)


def read(source: GraphFile) -> Draft:
    parser = _Parser(source)
    graphs = []
    while parser.next.kind:
        graphs.append(parser.graph())
    return source.choose(graphs)


def _tokens(text: str) -> Iterator[Token]:
    offset = 0
    while match := _TOKEN.match(text, offset):
        offset = match.end()
        if (quoted := match["quoted"]) is not None:
            plain = re.sub(r"\\(?s:.)", lambda pair: _STRING_ESCAPES.get(pair[0], pair[0]), quoted)
            yield Token("name", plain, offset)
        elif word := match["word"]:
            yield Token(word.lower() if word.lower() in _KEYWORDS else "name", word, offset)
        elif match["mark"] == "<":
            start, offset = offset, _end_of_html(text, offset)
            yield Token("html", text[start : offset - 1], offset)
        else:
            yield Token(match["mark"], match["mark"], offset)


def _end_of_html(text: str, offset: int) -> int:
    depth = 1
    for bracket in re.compile("[<>]").finditer(text, offset):
        depth += 1 if bracket[0] == "<" else -1
        if depth == 0:
            return bracket.end()
    return len(text)


class _Parser:
    """Recursive descent over the grammar at graphviz.org/doc/info/lang.html."""

    def __init__(self, source: GraphFile) -> None:
        self._source = source
        self._tokens = _tokens(source.text)
        self._draft = Draft(source.path)
        self._graph_name, self._is_strict = "", False
        self._edges: dict[tuple[str, ...], dict[str, str]] = {}  # those that a repeat is part of
        self.next = next(self._tokens)

    def graph(self) -> Draft:
        self._draft, self._edges = Draft(self._source.path), {}
        self._is_strict = bool(self._take("strict"))
        if not self._take("graph", "digraph"):
            raise self._unexpected("'graph' or 'digraph'")
        self._graph_name = self._name() if self.next.kind in ("name", "html") else ""
        self._body(_Subgraph())
        self._take(";")
        return self._draft

    def _body(self, graph: _Subgraph) -> None:
        """Read `{ statements }`."""
        self._expect("{")
        while not self._take("}"):
            if keyword := self._take("graph", "node", "edge"):
                graph.own.setdefault(keyword.kind, {}).update(self._attributes())
            elif not self._take(";"):
                self._statement(graph)

    def _statement(self, graph: _Subgraph) -> None:
        ends, arrows = [self._ends(graph)], []
        while arrow := self._take("--", "->"):
            arrows.append(arrow.kind)
            ends.append(self._ends(graph))
        attributes = self._attributes()
        if not arrows and isinstance(ends[0], list):  # after a subgraph they mean nothing
            for key in ends[0]:
                self._describe(key, attributes)
        for kind, tails, heads in zip(arrows, ends, ends[1:], strict=False):
            for tail in tails:
                for head in heads:
                    self._link(tail, head, kind == "->", graph.defaults("edge"), attributes)

    def _link(
        self, a: str, b: str, is_arrow: bool, defaults: dict[str, str], given: dict[str, str]
    ) -> None:
        """In a strict graph, or with the same `key`, a repeated edge is the same edge."""
        edge = (
            *((a, b) if is_arrow else sorted((a, b))),
            "" if self._is_strict else given.get("key", ""),
        )
        if edge in self._edges:
            self._edges[edge].update(given)
            return
        attributes = defaults | given
        if self._is_strict or "key" in given:
            self._edges[edge] = attributes
        two_way = attributes.pop("dir", "") in ("both", "none")
        self._draft.link(a, b, attributes, one_way=is_arrow and not two_way)

    def _ends(self, graph: _Subgraph) -> list[str] | dict[str, None]:
        """A list of nodes, or a subgraph's members. An assignment such as `rankdir=LR` has none."""
        if self._take("subgraph") or self.next.kind == "{":
            inner = _Subgraph(graph)
            if self.next.kind in ("name", "html"):
                inner = graph.children.setdefault(self._name(), inner)
            if self.next.kind == "{":
                self._body(inner)
            return inner.members
        keys: list[str] = []
        while not keys or self._take(","):
            keys.append(self._name())
            if self._take("="):
                self._name()
                return []
            while self._take(":"):
                self._draft.ignored[:] = ["the ports in node:port"]
                self._name()
            if keys[-1] not in self._draft.nodes:
                self._describe(keys[-1], {"label": "\\N"} | graph.defaults("node"))
            graph.add(keys[-1])
        return keys

    def _describe(self, key: str, attributes: dict[str, str]) -> None:
        label = attributes.get("label", "")
        if re.search(r"<\w+>.*\||\|.*<\w+>", label[:1000]):  # a record's fields are no name
            label = "\\N"
        label = _expanded(label, {"N": _expanded(key, {}), "G": self._graph_name})
        self._draft.describe(key, attributes | {"label": label})

    def _attributes(self) -> dict[str, str]:
        found = {}
        while self._take("["):
            while not self._take("]"):
                name = self._name()
                if self._take("="):
                    html = self._take("html")
                    found[name] = _text_of(html.text) if html else self._name()
                self._take(",", ";")
        return found

    def _name(self) -> str:
        token = self._take("name", "html")
        if token is None:
            raise self._unexpected("a name")
        text = token.text
        while self._take("+"):
            text += self._expect("name").text
        return text

    def _take(self, *kinds: str) -> Token | None:
        if self.next.kind not in kinds:
            return None
        taken, self.next = self.next, next(self._tokens)
        return taken

    def _expect(self, kind: str) -> Token:
        token = self._take(kind)
        if token is None:
            raise self._unexpected(f"'{kind}'")
        return token

    def _unexpected(self, wanted: str) -> InputError:
        found = f"'{self.next.text[:30]}'" if self.next.kind else "the end of the file"
        problem = f"it is not DOT: expected {wanted} but found {found}"
        return self._source.error(problem, self._source.line_at(self.next.offset))


def _expanded(label: str, names: dict[str, str]) -> str:
    """The label as Graphviz shows it, on one line."""
    escapes = _LABEL_ESCAPES | names
    return re.sub(r"\\(.)", lambda pair: escapes.get(pair[1], pair[0]), label)


def _text_of(html: str) -> str:
    words = re.sub("<[^<>]*>", "", re.sub("(?i)<(?:br|/td)[^<>]*>", " ", html)).split()
    return unescape(" ".join(words))


def write(outline: Outline) -> Iterator[str]:
    yield f"graph {_quoted(outline.topology.name)} {{"
    yield from (f"  {node}{_list(values)};" for node, values in enumerate(outline.nodes))
    yield from (f"  {a} -- {b}{_list(values)};" for a, b, values in outline.links)
    yield "}"


def _list(values: Values) -> str:
    pairs = ", ".join(f"{name}={_quoted(value)}" for name, value in values.items())
    return pairs and f" [{pairs}]"


def _quoted(value: object) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(value)) + '"'
