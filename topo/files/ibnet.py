"""An InfiniBand fabric, as `ibnetdiscover` prints it and ibsim reads it. Adapters are hosts."""

import re
from collections import Counter

from hoplab.topo.files.draft import Draft
from hoplab.topo.files.source import GraphFile

_NODE = re.compile(r'(switch|ca|hca|rt)\s+[0-9]+\s+"([^"]+)"\s*(?:#\s*(?:"([^"]*)")?.*)?', re.I)
_PORT = r"\[([0-9]{1,3})\]\s*(?:\[ext [0-9]+\]\s*)?(?:\(\w+\)\s*)?"
_LINK = re.compile(rf'{_PORT}"([^"]+)"\s*{_PORT}([^#]*)(?:#(.*))?')
_OTHER = re.compile(r"$|#|\w+=|(?:non-)?chassis |hostname:", re.I)
_SPEED = re.compile(r'\b([0-9]{1,2})x([A-Z]{3}(?:10)?)\b[^"]*$')
# Gbit/s of data on a lane, after the line code.
_LANE = {
    "SDR": 2,
    "DDR": 4,
    "QDR": 8,
    "FDR10": 10,
    "FDR": 14.0625 * 64 / 66,
    "EDR": 25,
    "HDR": 50,
    "NDR": 100,
    "XDR": 200,
}

End = tuple[str, int]


def read(source: GraphFile) -> Draft:
    draft = Draft(source.path)
    names: dict[str, list[str]] = {}
    cables: dict[frozenset[End], tuple[End, End, dict[str, object], int]] = {}
    node = None
    for number, line in enumerate(map(str.strip, source.text.split("\n")), 1):
        if found := _NODE.fullmatch(line):
            node, is_host = found[2], found[1].lower() in ("ca", "hca")
            draft.declare(node, {"type": "host" if is_host else "switch"}, number)
            names[node] = _names(found[3] or "", is_host)
        elif node and (found := _LINK.fullmatch(line)):
            near, far = (node, int(found[1])), (found[2], int(found[3]))
            known = cables.setdefault(frozenset([near, far]), (near, far, {}, number))
            known[2].update(_attributes(found[4], found[5] or ""))  # each end lists the cable
        elif node and not _OTHER.match(line):
            example = """'[1] "leaf"[3]'"""
            raise source.error(f"cannot read '{line[:40]}': write a port as in {example}", number)
        elif not _OTHER.match(line):
            draft.notes.append(f"line {number} skipped ('{line[:40]}')")
    for (a, port1), (b, port2), attributes, number in cables.values():
        attributes |= {"node1": a, "port1": port1, "port2": port2}
        draft.link(a, b, attributes, declared=True, line=number)
    uses = Counter(name for key, each in names.items() for name in {key, *each})
    for key, each in names.items():
        draft.nodes[key].label = next((name for name in each if name and uses[name] == 1), key)
    return draft


def _names(description: str, is_host: bool) -> list[str]:
    """What to call a node, best first: `node01` of `node01 mlx5_0`, `leaf` of `MF0;leaf:QM87`."""
    short = re.match(r"(\S+) " if is_host else r"\w+;([^:]+):", description)
    return [short[1], description] if short else [description]


def _attributes(settings: str, comment: str) -> dict[str, object]:
    attributes: dict[str, object] = dict(re.findall(r"\b(\w+)=(\S+)", settings))
    if speed := _SPEED.search(comment[-200:]):
        if speed[2] in _LANE:
            attributes["rate_gbps"] = int(speed[1]) * _LANE[speed[2]]
        else:
            attributes[f"the speed {speed[2]}"] = speed[0]
    return attributes
