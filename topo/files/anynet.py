"""BookSim's anynet: lines such as `router 0 node 0 node 1 router 1 5`, where 5 is a latency.

Routers become nodes. BookSim's nodes are terminals, and a router with any has one host.
"""

import re
from collections import Counter
from collections.abc import Iterator

from hoplab.topo.files.draft import Draft
from hoplab.topo.files.source import GraphFile
from hoplab.topo.topology import Topology

_ITEM = r"(router|node)\s+0*([0-9]{1,18})(?:\s+([0-9]+))?"
_LINE = re.compile(rf"(?>{_ITEM}(?:\s+|$))+")


def read(source: GraphFile) -> Draft:
    draft = Draft(source.path)
    router_of: dict[str, str] = {}
    arcs: Counter[tuple[str, str]] = Counter()
    timed = False
    for number, items in _lines(source):
        (head_kind, head, _), *rest = items
        for kind, name, _ in items:
            if kind == "router":
                draft.node(name)
        for kind, name, latency in rest:
            timed = timed or latency not in ("", "1")
            if kind == head_kind == "router":
                arcs[head, name] += 1
                continue
            if kind == head_kind:
                raise source.error(f"nodes {head} and {name} can be linked to routers only", number)
            terminal, router = (name, head) if kind == "node" else (head, name)
            if router_of.setdefault(terminal, router) != router:
                raise source.error(f"node {terminal} is on two routers: keep one", number)
    for (a, b), count in arcs.items():  # a link may be given at either end, or at both
        for _ in range(max(count, arcs[b, a]) if a <= b or (b, a) not in arcs else 0):
            draft.link(a, b)
    for router, terminals in Counter(router_of.values()).items():
        draft.node(router).hosts = terminals
    if timed:
        draft.notes.append("link latencies ignored")
    return draft


def _lines(source: GraphFile) -> Iterator[tuple[int, list[tuple[str, str, str]]]]:
    for number, raw in enumerate(source.text.lower().split("\n"), 1):
        if line := re.split("#|//", raw)[0].strip():
            if not _LINE.fullmatch(line):
                example = "'router 0 node 0 router 1'"
                raise source.error(f"cannot read '{line[:40]}': write as in {example}", number)
            yield number, re.findall(_ITEM, line)


def write(topology: Topology) -> Iterator[str]:
    for node in range(topology.nodes):
        terminal = [f"node {node}"] if node < topology.endpoints else []
        routers = [f"router {far}" for far in topology.neighbors(node) if far > node]
        yield " ".join([f"router {node}", *terminal, *routers])
