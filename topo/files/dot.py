"""Graphviz's DOT, with chains, subgraphs and `node:port` ends. Ports are not kept."""

import re
from collections.abc import Iterator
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
_ESCAPES = {'"': '"', "\\": "\\", "\n": "", "n": " ", "l": " ", "r": " "}


class Token(NamedTuple):
    """`kind` is `name`, `html`, a keyword, a mark, or empty at the end of the file."""

    kind: str
    text: str
    offset: int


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
            plain = re.sub(r"\\(?s:(.))", lambda pair: _ESCAPES.get(pair[1], pair[0]), quoted)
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
        self.next = next(self._tokens)

    def graph(self) -> Draft:
        self._draft = Draft(self._source.path)
        self._take("strict")
        if not self._take("graph", "digraph"):
            raise self._unexpected("'graph' or 'digraph'")
        self._take("name")
        self._body({"node": {}, "edge": {}})
        self._take(";")
        return self._draft

    def _body(self, inherited: dict[str, dict[str, str]]) -> list[str]:
        """Read `{ statements }`. Returns the nodes that they name."""
        defaults = {kind: dict(values) for kind, values in inherited.items()}
        members: list[str] = []
        self._expect("{")
        while not self._take("}"):
            if keyword := self._take("graph", "node", "edge"):
                defaults.get(keyword.kind, {}).update(self._attributes())
            elif not self._take(";"):
                members += self._statement(defaults)
        return list(dict.fromkeys(members))

    def _statement(self, defaults: dict[str, dict[str, str]]) -> list[str]:
        ends, arrows = [self._ends(defaults)], []
        while arrow := self._take("--", "->"):
            arrows.append(arrow.kind)
            ends.append(self._ends(defaults))
        attributes = self._attributes()
        if not arrows:
            for key in ends[0]:
                self._describe(key, attributes)
        attributes = defaults["edge"] | attributes
        two_way = attributes.pop("dir", "") in ("both", "none")
        for kind, tails, heads in zip(arrows, ends, ends[1:], strict=False):
            for tail in tails:
                for head in heads:
                    self._draft.link(tail, head, attributes, one_way=kind == "->" and not two_way)
        return [key for keys in ends for key in keys]

    def _ends(self, defaults: dict[str, dict[str, str]]) -> list[str]:
        """A subgraph or a list of nodes. An assignment such as `rankdir=LR` names none."""
        if self._take("subgraph"):
            self._take("name")
            return self._body(defaults)
        if self.next.kind == "{":
            return self._body(defaults)
        keys: list[str] = []
        while not keys or self._take(","):
            keys.append(self._name())
            if self._take("="):
                self._name()
                return []
            while self._take(":"):
                self._name()
            if keys[-1] not in self._draft.nodes:
                self._describe(keys[-1], defaults["node"])
        return keys

    def _describe(self, key: str, attributes: dict[str, str]) -> None:
        label = attributes.get("label", "")
        is_record = re.search(r"<\w+>.*\||\|.*<\w+>", label[:1000])
        unnamed = is_record or label == "\\N"
        self._draft.describe(key, attributes | {"label": "" if unnamed else label})

    def _attributes(self) -> dict[str, str]:
        found = {}
        while self._take("["):
            while not self._take("]"):
                name = self._name()
                if self._take("=") and not self._take("html"):
                    found[name] = self._name()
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
