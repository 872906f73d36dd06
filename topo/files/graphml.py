"""GraphML, as NetworkX, Gephi, yEd and the Internet Topology Zoo write it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import escape

from hoplab.topo.files.draft import Draft, is_true, require_size
from hoplab.topo.files.outline import Outline, Values
from hoplab.topo.files.source import GraphFile

_USUAL_KEYS: Values = {"label": "", "endpoint": 0, "x": 0.0, "y": 0.0}
_TYPES = {str: "string", int: "int", float: "double"}


def read(source: GraphFile) -> Draft:
    root = _parse(source)
    graph = source.choose(root.findall("graph"))
    if graph.find(".//hyperedge") is not None:
        raise source.error("it has hyperedges: replace each by links between two nodes")
    names = {key.get("id", ""): _name(key) for key in root.findall("key")}
    defaults = {
        kind: {
            _name(key): key.findtext("default")
            for key in root.findall("key")
            if key.get("for", "all") in (kind, "all") and key.findtext("default")
        }
        for kind in ("node", "edge")
    }
    linked = {edge.get(end) for edge in graph.iter("edge") for end in ("source", "target")}
    draft = Draft(source.path)
    for node in graph.iter("node"):
        key = _required(source, node, "id")
        if node.find("graph") is None or key in linked:  # else it only groups other nodes
            draft.declare(key, defaults["node"] | _attributes(node, names))
    directed = graph.get("edgedefault") == "directed"
    for edge in graph.iter("edge"):
        a, b = (_required(source, edge, end) for end in ("source", "target"))
        one_way = is_true(edge.get("directed", directed))
        attributes = defaults["edge"] | _attributes(edge, names)
        draft.link(a, b, attributes, one_way=one_way, declared=True)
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
        raise source.unknown_format(f"it is XML of the kind <{root.tag}>")
    return root


def _required(source: GraphFile, element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise source.error(f"a <{element.tag}> has no '{attribute}': add it")
    return element.attrib[attribute]


def _name(key: Element) -> str:
    return key.get("attr.name", key.get("id", ""))


def _attributes(node: Element, names: dict[str, str]) -> dict[str, str | None]:
    found = {"label": node.findtext("data//NodeLabel")}  # yEd keeps it among the graphics
    for data in node.findall("data"):
        key = data.get("key", "")
        found[names.get(key, key)] = data.text
    return {name: value for name, value in found.items() if value is not None}


def write(outline: Outline) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    link_values = [values for _, _, values in outline.links]
    for kind, every in ("node", [_USUAL_KEYS, *outline.nodes]), ("edge", link_values):
        types = {name: _TYPES[type(value)] for values in every for name, value in values.items()}
        for name, type_ in types.items():
            yield f'  <key id="{name}" for="{kind}" attr.name="{name}" attr.type="{type_}"/>'
    yield '  <graph edgedefault="undirected">'
    for node, values in enumerate(outline.nodes):
        yield f'    <node id="{node}">{_data(values)}</node>'
    for a, b, values in outline.links:
        ending = f">{_data(values)}</edge>" if values else "/>"
        yield f'    <edge source="{a}" target="{b}"{ending}'
    yield "  </graph>"
    yield "</graphml>"


def _data(values: Values) -> str:
    return "".join(
        f'<data key="{key}">{escape(str(value))}</data>' for key, value in values.items()
    )
