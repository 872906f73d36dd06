"""JSON: node-link, as NetworkX, D3, TopoHub and Cytoscape write it, or with lists of hosts."""

import json
from collections.abc import Iterator
from typing import Any

from hoplab.topo.files import host_lists, miniedit
from hoplab.topo.files.draft import Draft, is_true, name_of
from hoplab.topo.files.json_values import document, fields, link_parts
from hoplab.topo.files.outline import Outline
from hoplab.topo.files.source import GraphFile

_NO_GRAPH = (
    'it is not node-link JSON, such as {"nodes": [{"id": 0}, ...], "links": [{"source": 0, '
    '"target": 1}, ...]}, and has no "hosts", "switches" and "links"'
)


def read(source: GraphFile) -> Draft:
    graph = source.choose(_graphs(source))
    if "switches" not in graph:
        return _node_link(source, graph)
    hosts = graph.get("hosts")
    first = hosts[0] if hosts and isinstance(hosts, list) else None
    is_drawn = "application" in graph or (isinstance(first, dict) and "number" in first)
    return miniedit.draft_of(source, graph) if is_drawn else host_lists.draft_of(source, graph)


def _graphs(source: GraphFile) -> list[dict[str, Any]]:
    graphs = document(source)
    if isinstance(graphs, dict):
        inner = graphs.get("elements", graphs.get("topology"))
        own = inner if isinstance(inner, list) else [inner if isinstance(inner, dict) else graphs]
        graphs = graphs.get("graphs", own)
    if not isinstance(graphs, list) or not all(isinstance(graph, dict) for graph in graphs):
        raise source.unknown_format(_NO_GRAPH)
    if graphs and all(
        "data" in each and {"nodes", "links", "edges"}.isdisjoint(each) for each in graphs
    ):
        elements = [{"data": each["data"]} for each in graphs]  # Cytoscape's flat list
        nodes = [each for each in elements if "source" not in fields(each)]
        return [{"nodes": nodes, "edges": [each for each in elements if "source" in fields(each)]}]
    return [fields(graph) for graph in graphs]


def _node_link(source: GraphFile, graph: dict[str, Any]) -> Draft:
    lists = [graph[key] for key in ("links", "edges") if key in graph]
    nodes = graph.get("nodes", [])
    if len(lists) != 1 or not isinstance(lists[0], list) or not isinstance(nodes, list):
        raise source.unknown_format(_NO_GRAPH)
    draft = Draft(source.path)
    keys, has_ids = [], False
    for index, entry in enumerate(nodes):
        node = fields(entry) if isinstance(entry, dict) else {"id": entry}
        keys.append(name_of(node.get("id", node.get("name", index))))
        has_ids |= "id" in node and keys[-1].isdecimal()
        draft.declare(keys[-1], node)
    if isinstance(graph.get("hosts"), list | dict):
        for name, options in host_lists.entries(source, graph, "hosts"):
            draft.describe(name, options | {"type": "host"})
    directed = is_true(graph.get("directed", False))
    for index, link in enumerate(lists[0], 1):
        ends, attributes = link_parts(source, link, index)
        # D3's links give places in the list of nodes, unless numbers are the nodes' ids.
        a, b = (
            keys[end] if not has_ids and type(end) is int and 0 <= end < len(keys) else name_of(end)
            for end in ends
        )
        draft.link(a, b, attributes, one_way=directed, declared=bool(nodes))
    return draft


def write(outline: Outline) -> Iterator[str]:
    nodes = [{"id": node, **values} for node, values in enumerate(outline.nodes)]
    links = [{"source": a, "target": b, **values} for a, b, values in outline.links]
    about = json.dumps({"name": outline.topology.name})
    yield f'{{"directed": false, "multigraph": false, "graph": {about},'
    for key, entries, end in (("nodes", nodes, ","), ("edges", links, "}")):
        yield f'"{key}": ['
        yield ",\n".join(map(json.dumps, entries))
        yield f"]{end}"
