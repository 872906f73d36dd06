"""GML. Real files repeat labels and links, and hold any letters, so the reader allows all that."""

import re
from collections.abc import Iterator
from html import unescape
from typing import TypeAlias

from hoplab.topo.files.draft import Draft, is_true, require_size
from hoplab.topo.files.outline import Outline, Values
from hoplab.topo.files.source import GraphFile

Block: TypeAlias = list[tuple[str, "str | Block"]]

_TOKEN = re.compile(r'#.*|"[^"]*"|[\[\]"]|[^\s\[\]"]+')
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")
_KEYWORDS = {"graph", "node", "edge", "id", "source", "target", "directed", "graphics"}
_MAX_DEPTH = 100


def read(source: GraphFile) -> Draft:
    require_size(source.path, source.text.count("node ["), source.text.count("edge [") // 2)
    graph = source.choose(_blocks(_parse(source), "graph"))
    directed = is_true(_values(graph).get("directed", 0))
    draft = Draft(source.path)
    for index, block in enumerate(_blocks(graph, "node"), 1):
        node = _values(block)
        if "id" not in node:
            raise source.error(f"node {index} has no 'id': add it")
        for graphics in _blocks(block, "graphics"):
            node = _values(graphics) | node
        draft.declare(node["id"], node)
    for index, block in enumerate(_blocks(graph, "edge"), 1):
        edge = _values(block)
        if "source" not in edge or "target" not in edge:
            raise source.error(f"edge {index} lacks a 'source' or a 'target'")
        draft.link(edge.pop("source"), edge.pop("target"), edge, one_way=directed, declared=True)
    return draft


def _parse(source: GraphFile) -> Block:
    """Keys with their values, where a value is a word, a string or a bracketed block."""
    open_blocks: list[Block] = [[]]
    key = None
    for match in _TOKEN.finditer(source.text):
        token = match[0]
        if token[0] == "#":
            continue
        if key is None and token == "]" and len(open_blocks) > 1:
            open_blocks.pop()
        elif key is None and token[0] not in '[]"':
            key = token.lower() if token.lower() in _KEYWORDS else token
        elif key is not None and token == "[" and len(open_blocks) < _MAX_DEPTH:
            block: Block = []
            open_blocks[-1].append((key, block))
            open_blocks.append(block)
            key = None
        elif key is not None and token not in ("[", "]", '"'):
            text = _ENTITY.sub(lambda entity: unescape(entity[0]), token.strip('"'))
            open_blocks[-1].append((key, text))
            key = None
        else:
            problem = f"it is not GML: '{token[:30]}' is out of place; check quotes and brackets"
            raise source.error(problem, source.line_at(match.start()))
    if len(open_blocks) > 1:
        raise source.error("it ends before its last ']': is it cut short?")
    return open_blocks[0]


def _blocks(block: Block, wanted: str) -> list[Block]:
    return [value for key, value in block if key == wanted and isinstance(value, list)]


def _values(block: Block) -> dict[str, str]:
    return {key: value for key, value in block if isinstance(value, str)}


def write(outline: Outline) -> Iterator[str]:
    yield "graph ["
    for node, values in enumerate(outline.nodes):
        yield f"  node {_block({'id': node, **values})}"
    for a, b, values in outline.links:
        yield f"  edge {_block({'source': a, 'target': b, **values})}"
    yield "]"


def _block(values: Values) -> str:
    return f"[ {' '.join(f'{key} {_literal(value)}' for key, value in values.items())} ]"


def _literal(value: str | float) -> str:
    if isinstance(value, str):
        return '"' + re.sub(r'[^ -~]|["&]', lambda letter: f"&#{ord(letter[0])};", value) + '"'
    return re.sub(r"^(-?[0-9]+)e", r"\1.0e", repr(value))  # a real needs its point
