"""BookSim's anynet: lines such as `router 0 node 0 node 1 router 1 5`, where 5 is a latency.

Routers become switches, and BookSim's nodes hosts. A latency is in cycles, and holds for the
direction that leaves the line's router.
"""

import re
from collections import Counter
from collections.abc import Iterator

from hoplab.topo.files.draft import Attributes, Draft
from hoplab.topo.files.outline import Outline
from hoplab.topo.files.source import GraphFile
from hoplab.topo.links import LinkProperties

_ITEM = r"(router|node)\s+0*([0-9]{1,18})(?:\s+0*([0-9]+))?"
_LINE = re.compile(rf"(?>{_ITEM}(?:\s+|$))+")


def read(source: GraphFile) -> Draft:
    draft = Draft(source.path)
    terminals: dict[int, tuple[str, Attributes, int]] = {}
    arcs: dict[tuple[str, str], tuple[Attributes, int]] = {}  # a repeat is the same link
    for number, items in _lines(source):
        (head_kind, head, _), *rest = items
        for kind, name, _ in items:
            if kind == "router":
                draft.node(name)
        for kind, name, latency in rest:
            delay: Attributes = {} if latency in ("", "1") else {"delay": f"{latency}cy"}
            if kind == head_kind == "router":
                arcs[head, name] = delay, number
                continue
            if kind == head_kind:
                raise source.error(f"nodes {head} and {name} can be linked to routers only", number)
            terminal, router = (int(name), head) if kind == "node" else (int(head), name)
            if terminal in terminals and terminals[terminal][0] != router:
                raise source.error(f"node {terminal} is on two routers: keep one", number)
            if delay or terminal not in terminals:
                terminals[terminal] = router, delay, number
    for (a, b), (delay, number) in arcs.items():
        draft.link(a, b, delay, one_way=True, line=number)
        if (b, a) not in arcs:
            draft.link(b, a, one_way=True, line=number)
    counts = Counter(router for router, _, _ in terminals.values())
    listed = len(counts) < len(terminals) or any(delay for _, delay, _ in terminals.values())
    for terminal, (router, delay, number) in sorted(terminals.items()):
        if listed:
            draft.declare(f"h{terminal}", {"type": "host"})
            draft.link(f"h{terminal}", router, delay, line=number)
        else:
            draft.node(router).hosts = 1
    return draft


def _lines(source: GraphFile) -> Iterator[tuple[int, list[tuple[str, str, str]]]]:
    for number, raw in enumerate(source.text.lower().split("\n"), 1):
        if line := re.split("#|//", raw)[0].strip():
            if not _LINE.fullmatch(line):
                example = "'router 0 node 0 router 1'"
                raise source.error(f"cannot read '{line[:40]}': write as in {example}", number)
            yield number, re.findall(_ITEM, line)


def write(outline: Outline) -> Iterator[str]:
    """A link with a latency is given from both ends, since BookSim takes it for one direction."""
    topology = outline.topology
    for node in range(topology.nodes):
        hosts = [_item(f"node {h}", topology.host_link(h)) for h in topology.hosts_of(node)]
        links = {far: topology.link(node, far) for far in topology.neighbors(node)}
        routers = [
            _item(f"router {n}", link) for n, link in links.items() if n > node or link.cycles
        ]
        yield " ".join([f"router {node}", *hosts, *routers])


def _item(text: str, link: LinkProperties) -> str:
    return f"{text} {link.cycles}" if link.cycles else text
