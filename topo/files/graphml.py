"""GraphML, as NetworkX, Gephi, yEd and the Internet Topology Zoo write it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import escape

from hoplab.topo.files.draft import Draft, is_true, require_size
from hoplab.topo.files.imported import node_attributes
from hoplab.topo.files.source import GraphFile
from hoplab.topo.topology import Topology

_KEYS = {"label": "string", "endpoint": "int", "x": "double", "y": "double"}


def read(source: GraphFile) -> Draft:
    root = _parse(source)
    graph = source.choose(root.findall("graph"))
    if graph.find(".//hyperedge") is not None:
        raise source.error("it has hyperedges: replace each by links between two nodes")
    keys = [key for key in root.findall("key") if key.get("for", "all") in ("node", "all")]
    names = {key.get("id", ""): key.get("attr.name", key.get("id", "")) for key in keys}
    defaults = {names[key.get("id", "")]: key.findtext("default") for key in keys}
    linked = {edge.get(end) for edge in graph.iter("edge") for end in ("source", "target")}
    draft = Draft(source.path)
    for node in graph.iter("node"):
        key = _required(source, node, "id")
        if node.find("graph") is None or key in linked:  # else it only groups other nodes
            draft.declare(key, defaults | _attributes(node, names))
    directed = graph.get("edgedefault") == "directed"
    for edge in graph.iter("edge"):
        a, b = (_required(source, edge, end) for end in ("source", "target"))
        draft.link_declared(a, b, one_way=is_true(edge.get("directed", directed)))
    return draft


def _parse(source: GraphFile) -> Element:
    if "<!ENTITY" in source.text:
        raise source.error("it declares XML entities, which can expand without end: remove them")
    require_size(source.path, source.text.count("<node "), source.text.count("<edge ") // 2)
    try:
        root = fromstring(source.text.lstrip())
    except ParseError as error:
        raise source.error(f"it is not well-formed XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "graphml":
        raise source.error(f"it is XML of the kind <{root.tag}>: save it as GraphML")
    return root


def _required(source: GraphFile, element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise source.error(f"a <{element.tag}> has no '{attribute}': add it")
    return element.attrib[attribute]


def _attributes(node: Element, names: dict[str, str]) -> dict[str, str | None]:
    found = {"label": node.findtext("data//NodeLabel")}  # yEd keeps it among the graphics
    for data in node.findall("data"):
        key = data.get("key", "")
        found[names.get(key, key)] = data.text
    return {name: value for name, value in found.items() if value is not None}


def write(topology: Topology) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for name, kind in _KEYS.items():
        yield f'  <key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>'
    yield '  <graph edgedefault="undirected">'
    for node in range(topology.nodes):
        attributes = node_attributes(topology, node).items()
        data = "".join(
            f'<data key="{name}">{escape(str(value))}</data>' for name, value in attributes
        )
        yield f'    <node id="{node}">{data}</node>'
    yield from (f'    <edge source="{a}" target="{b}"/>' for a, b in topology.links)
    yield "  </graph>"
    yield "</graphml>"
