"""JSON with `hosts`, `switches` and `links`, as the P4 tutorials and many scripts have it."""

import re
from collections.abc import Iterator
from typing import Any

from hoplab.topo.files.draft import Draft, name_of
from hoplab.topo.files.json_values import fields, link_parts
from hoplab.topo.files.mininet_topo import Omissions
from hoplab.topo.files.source import GraphFile

_NAME_KEYS = ("id", "name", "hostname")
_NODE_KEYS = (*_NAME_KEYS, "label", "ip", "mac", "default_gateway", "dpid", "x", "y")
_WITH_PORT = re.compile(r"(.+)(?:-p|-eth|:eth|:)([0-9]+)")


def draft_of(source: GraphFile, graph: dict[str, Any]) -> Draft:
    """An end may name its port, as `s1-p2` does. A link as a list may add a delay and a rate."""
    draft, omissions = Draft(source.path), Omissions()
    for section, kind in ("hosts", "host"), ("switches", "switch"), ("routers", "switch"):
        for name, options in entries(source, graph, section):
            draft.declare(name, omissions.keep(name, options, _NODE_KEYS) | {"type": kind})
    for index, link in enumerate(links_of(source, graph), 1):
        ends, attributes = link_parts(source, link, index, ("delay_ms", "bw"))
        names = list(map(name_of, ends))
        for side, name in enumerate(names):
            if name not in draft.nodes and (found := _WITH_PORT.fullmatch(name)):
                names[side], attributes[f"port{side + 1}"] = found.groups()
        draft.link(names[0], names[1], {"node1": names[0]} | attributes, declared=True)
    draft.pair_if_mirrored()
    omissions.report(draft)
    return draft


def entries(
    source: GraphFile, graph: dict[str, Any], section: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the options of each node in a list of names or objects, or an object."""
    listed = graph.get(section) or []
    if isinstance(listed, dict):
        listed = [
            {**options, "id": name} if isinstance(options, dict) else {"id": name, "value": options}
            for name, options in listed.items()
        ]
    if not isinstance(listed, list):
        raise source.error(f"""write '{section}' as a list of names, such as ["h1", "h2"]""")
    for index, entry in enumerate(listed, 1):
        options = fields(entry) if isinstance(entry, dict) else {"id": entry}
        if not (names := [options[key] for key in _NAME_KEYS if key in options]):
            raise source.error(f"entry {index} of '{section}' has no 'name': add it")
        yield name_of(names[0]), options


def links_of(source: GraphFile, graph: dict[str, Any]) -> list[Any]:
    links = graph.get("links", graph.get("edges"))
    if not isinstance(links, list):
        raise source.error("""write 'links' as a list, such as [["h1", "s1"], ["h2", "s1"]]""")
    return links
