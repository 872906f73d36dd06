"""The nodes and links that a reader found, before they become a network."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from hoplab.common.errors import InputError
from hoplab.common.text import file_error
from hoplab.common.values import Whole
from hoplab.topo.topology import HOSTS_A_SWITCH, MAX_STORED_LINKS

MAX_FILE_NODES = 100_000

Attributes: TypeAlias = Mapping[str, object]
Place: TypeAlias = tuple[float, float]

_COORDINATES = (("longitude", "latitude"), ("lon", "lat"), ("x", "y"))
_ADDRESSES = ("ip", "mac", "dpid", "default_gateway")
_KIND_NAMES = ("type", "kind", "role", "node_type", "nodetype")
_HOST_KINDS = ("host", "server")
_HOST_COUNT = Whole(0, HOSTS_A_SWITCH.most)


def require_size(name: str, nodes: int = 0, links: int = 0) -> None:
    """Refuse more nodes or links than a file may hold."""
    if nodes > MAX_FILE_NODES or links > MAX_STORED_LINKS:
        raise InputError(
            f"{name} is too large: the limits for a graph file are {MAX_FILE_NODES:,} nodes and "
            f"{MAX_STORED_LINKS:,} links"
        )


def name_of(value: object) -> str:
    """A node's name as text. The tuple (0, 1) is `0,1`."""
    if isinstance(value, tuple | list):
        return ",".join(map(name_of, value))
    return str(value)


def is_true(value: object) -> bool:
    return str(value).strip().lower() not in ("0", "0.0", "false", "no", "none", "")


def some(names: Sequence[str], most: int = 3) -> str:
    """The first few of the names, for a message."""
    names = [*dict.fromkeys(names)]
    return ", ".join(f"'{name[:40]}'" for name in names[:most]) + (", ..." if names[most:] else "")


@dataclass
class DraftNode:
    """A switch, or a host if `is_host`. `hosts` counts a switch's unlisted hosts, if the file does.

    `addresses` holds `ip`, `mac`, `dpid` and `default_gateway`, as the file writes them.
    """

    label: str
    place: Place | None = None
    is_host: bool = False
    hosts: int | None = None
    addresses: dict[str, object] = field(default_factory=dict)
    line: int | None = None


class DraftLink(NamedTuple):
    """A link between two keys, with its attributes as the file writes them."""

    a: str
    b: str
    attributes: Attributes | None
    one_way: bool
    line: int | None


class Draft:
    """Nodes by the file's own keys, in order of appearance, and the links between them.

    `notes` say what reading changed, and `ignored` names the links' attributes that it left out.
    """

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.nodes: dict[str, DraftNode] = {}
        self.links: list[DraftLink] = []
        self.notes: list[str] = []
        self.ignored: list[str] = []
        self._arcs = 0
        self._switches: set[str] = set()  # those that `isSwitch` marks

    def error(self, problem: str, line: int | None = None) -> InputError:
        return file_error(self.origin, problem, line)

    def node(self, key: str) -> DraftNode:
        """The node with this key, which is added if it is new."""
        if key not in self.nodes:
            require_size(self.origin, nodes=len(self.nodes) + 1)
            self.nodes[key] = DraftNode(key)
        return self.nodes[key]

    def declare(self, key: str, attributes: Attributes, line: int | None = None) -> None:
        """Add a node of a format that lists each node once."""
        if key in self.nodes:
            raise self.error(f"two nodes have the id '{key}': give each its own", line)
        self.node(key).line = line
        self.describe(key, attributes)

    def describe(self, key: str, attributes: Attributes) -> None:
        """Take what is known of a node from the attributes that usually hold it."""
        node = self.node(key)
        given = {name.lower(): value for name, value in attributes.items() if value is not None}
        labels = (name_of(given[name]).strip() for name in ("label", "name") if name in given)
        node.label = next(filter(None, labels), node.label)
        node.place = _place(given) or node.place
        node.addresses |= {name: given[name] for name in _ADDRESSES if given.get(name)}
        if kinds := [str(given[name]).strip().lower() for name in _KIND_NAMES if name in given]:
            node.is_host = any(kind in _HOST_KINDS for kind in kinds)
        if "isswitch" in given:
            node.is_host = not is_true(given["isswitch"])
            self._switches.update([] if node.is_host else [key])
        if "endpoint" in given:
            node.hosts = int(is_true(given["endpoint"]))
        if (hosts := _HOST_COUNT.convert(given.get("hosts"))) is not None:
            node.hosts = hosts

    def link(
        self,
        a: str,
        b: str,
        attributes: Attributes | None = None,
        *,
        one_way: bool = False,
        declared: bool = False,
        line: int | None = None,
    ) -> None:
        """Add a link. Its ends are added if they are new, unless they must have been `declared`."""
        for end in (a, b):
            if end not in self.nodes:
                if declared:
                    raise self.error(
                        f"the link from '{a:.60}' to '{b:.60}' ends at '{end:.60}', which is not "
                        "among the nodes: add the node or remove the link",
                        line,
                    )
                self.node(end)
        self.links.append(DraftLink(a, b, attributes, one_way, line))
        self._arcs += one_way
        require_size(self.origin, links=len(self.links) - self._arcs // 2)

    def mark_other_hosts(self) -> None:
        """Where Mininet's `isSwitch` marks the switches, all other nodes are hosts."""
        for key in self.nodes.keys() - self._switches if self._switches else ():
            self.nodes[key].is_host = True

    def pair_if_mirrored(self) -> None:
        """A list that gives every link from both ends has no parallel links for that."""
        arcs = {(link.a, link.b) for link in self.links}
        if len(arcs) > 2 and all((b, a) in arcs for a, b in arcs):
            self.links = [link._replace(one_way=True) for link in self.links]
            self.notes.append("every link is listed from both ends, and counts once")


def shown_label(label: str) -> str:
    """The label as it can be typed and printed: control characters become spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\xa0\ud800-\udfff\ufffe\uffff]", " ", label).strip()


def _place(given: Attributes) -> Place | None:
    """Coordinates only serve drawing, so ones that are no numbers count as absent."""
    pairs = [(given[x], given.get(y)) for x, y in _COORDINATES if x in given]
    for pair in [*pairs, given.get("pos")]:
        try:
            x, y = (float(part) for part in name_of(pair).rstrip("!").split(","))
        except ValueError:
            continue
        if math.hypot(x, y) < 1e12:
            return x, y
    return None
