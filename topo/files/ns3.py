"""The topology file of the ns-3 simulators for data centres: HPCC, ASTRA-sim and SimAI.

A line counts the nodes, the switches and the links. The switches' ids follow, and then each link
as `0 4 100Gbps 0.001ms 0`, with its error rate last. All other nodes are hosts.
"""

import re

from hoplab.common.rows import content_lines
from hoplab.common.wording import count_of
from hoplab.topo.files.draft import Draft, require_size
from hoplab.topo.files.source import GraphFile

_COUNT = "([0-9]{1,9})"
_COUNTS = re.compile(rf"{_COUNT} {_COUNT} {_COUNT}(?: 0)*")
# Nodes, GPUs in a server, NVSwitches, other switches, links, and the kind of GPU.
_SIMAI_COUNTS = re.compile(rf"{_COUNT} [0-9]+ {_COUNT} {_COUNT} {_COUNT} [A-Za-z]\S*")
_ATTRIBUTES = ("rate", "delay", "loss_fraction")


def read(source: GraphFile) -> Draft:
    lines = ((number, text.split()) for number, text, _ in content_lines(source.text))
    first, words = next(lines, (1, []))
    counts = _COUNTS.fullmatch(" ".join(words)) or _SIMAI_COUNTS.fullmatch(" ".join(words))
    if not counts:
        raise source.error("begin with the numbers of nodes, switches and links", first)
    nodes, *kinds_of_switch, links = map(int, counts.groups())
    require_size(source.path, nodes, links)
    draft = Draft(source.path)
    for node in range(nodes):
        draft.node(str(node)).is_host = True
    switches = sum(kinds_of_switch)
    while switches:
        number, words = next(lines, (first, []))
        for word in words or [""]:
            if not switches or word not in draft.nodes or not draft.nodes[word].is_host:
                wanted = count_of(sum(kinds_of_switch), "switch")
                raise source.error(f"list the ids of its {wanted}, from 0 to {nodes - 1}", number)
            draft.nodes[word].is_host, switches = False, switches - 1
    for done in range(links):
        number, words = next(lines, (first, []))
        if not words:
            raise source.error(f"it counts {links:,} links and has {done:,}: is it cut short?")
        if len(words) != 5:
            raise source.error("write a link as in '0 4 100Gbps 0.001ms 0'", number)
        attributes = dict(zip(_ATTRIBUTES, words[2:], strict=True))
        draft.link(words[0], words[1], attributes, declared=True, line=number)
    if rest := next(lines, None):
        draft.notes.append(
            f"all from line {rest[0]} on is left out, as in ns-3, since the file counts "
            f"{count_of(links, 'link')}"
        )
    return draft
