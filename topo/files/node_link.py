"""Node-link JSON, as NetworkX, D3, TopoHub and Cytoscape write it."""

import json
from collections.abc import Iterator
from typing import Any

from hoplab.common.errors import InputError
from hoplab.topo.files.draft import Draft, is_true, name_of
from hoplab.topo.files.outline import Outline
from hoplab.topo.files.source import GraphFile

_END_KEYS = (("source", "target"), ("from", "to"), ("src", "dst"))
_KEYWORDS = {"nodes", "links", "edges", "directed", "id", "name", *sum(_END_KEYS, ())}
_SHAPE = '{"nodes": [{"id": 0}, ...], "links": [{"source": 0, "target": 1}, ...]}'


def read(source: GraphFile) -> Draft:
    graph = source.choose(_graphs(source))
    lists = [graph[key] for key in ("links", "edges") if key in graph]
    nodes = graph.get("nodes", [])
    if len(lists) != 1 or not isinstance(lists[0], list) or not isinstance(nodes, list):
        raise source.error(f"it is not node-link JSON: write {_SHAPE}")
    draft = Draft(source.path)
    keys = []
    for index, entry in enumerate(nodes):
        node = _fields(entry) if isinstance(entry, dict) else {"id": entry}
        keys.append(name_of(node.get("id", node.get("name", index))))
        draft.declare(keys[-1], node)
    # D3's links give places in the list of nodes, unless the nodes have ids.
    by_place = all(isinstance(node, dict) and "id" not in _fields(node) for node in nodes)
    directed = is_true(graph.get("directed", False))
    for index, link in enumerate(lists[0], 1):
        ends, attributes = _link(source, link, index)
        a, b = (
            keys[end] if by_place and type(end) is int and 0 <= end < len(keys) else name_of(end)
            for end in ends
        )
        draft.link(a, b, attributes, one_way=directed, declared=bool(nodes))
    return draft


def _graphs(source: GraphFile) -> list[dict[str, Any]]:
    try:
        document = json.loads(source.text, object_pairs_hook=lambda pairs: _object(source, pairs))
    except json.JSONDecodeError as error:
        raise source.error(f"it is not valid JSON: {error.msg}", error.lineno) from None
    except InputError:
        raise
    except ValueError:
        raise source.error("it has a number with thousands of digits: shorten it") from None
    if isinstance(document, dict):
        document = document.get("graphs", [document.get("elements", document)])
    if not isinstance(document, list) or not all(isinstance(graph, dict) for graph in document):
        raise source.error(f"it is not node-link JSON: write {_SHAPE}")
    return [_fields(graph) for graph in document]


def _object(source: GraphFile, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) is not value and fields[key] != value:
            raise source.error(f"an object has two values for '{key}': keep one")
    return fields


def _fields(entry: dict[str, Any]) -> dict[str, Any]:
    inner = entry.get("data")
    merged = inner | entry if isinstance(inner, dict) else entry
    fields = {
        key.lower() if key.lower() in _KEYWORDS else key: each for key, each in merged.items()
    }
    return {key: value for key, value in fields.items() if key != "data" or value is not inner}


def _link(source: GraphFile, link: object, index: int) -> tuple[list[Any], dict[str, Any]]:
    """A link's two ends, and its attributes."""
    if isinstance(link, list) and len(link) >= 2:
        last = link[-1] if len(link) > 2 else {}
        return link[:2], last if isinstance(last, dict) else {"the items after the second": last}
    fields = _fields(link) if isinstance(link, dict) else {}
    for keys in _END_KEYS:
        if None not in map(fields.get, keys):
            ends = [fields.pop(key) for key in keys]
            return [end.get("id") if isinstance(end, dict) else end for end in ends], fields
    raise source.error(f"link {index} lacks a 'source' or a 'target'")


def write(outline: Outline) -> Iterator[str]:
    nodes = [{"id": node, **values} for node, values in enumerate(outline.nodes)]
    links = [{"source": a, "target": b, **values} for a, b, values in outline.links]
    about = json.dumps({"name": outline.topology.name})
    yield f'{{"directed": false, "multigraph": false, "graph": {about},'
    for key, entries, end in (("nodes", nodes, ","), ("edges", links, "}")):
        yield f'"{key}": ['
        yield ",\n".join(map(json.dumps, entries))
        yield f"]{end}"
