"""The nodes and links that a reader found, and how they become a network."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hoplab.common.errors import InputError, warn
from hoplab.common.wording import count_of
from hoplab.topo.files.imported import ImportedGraph, Place, ReadingChanges
from hoplab.topo.topology import MAX_STORED_LINKS

MAX_FILE_NODES = 100_000

_COORDINATES = (("longitude", "latitude"), ("lon", "lat"), ("x", "y"))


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


@dataclass
class Node:
    """`hosts` is None where the source does not say."""

    label: str
    place: Place | None = None
    hosts: int | None = None


class Draft:
    """Nodes by the source's own keys, in order of appearance, and the links between them."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.nodes: dict[str, Node] = {}
        self.notes: list[str] = []
        self._links: list[tuple[str, str]] = []
        self._arcs: list[tuple[str, str]] = []

    def node(self, key: str) -> Node:
        """The node with this key, which is added if it is new."""
        if key not in self.nodes:
            require_size(self.origin, nodes=len(self.nodes) + 1)
            self.nodes[key] = Node(key)
        return self.nodes[key]

    def declare(self, key: str, attributes: Mapping[str, object]) -> None:
        """Add a node of a format that lists each node once."""
        if key in self.nodes:
            raise InputError(f"{self.origin}: two nodes have the id '{key}': give each its own")
        self.describe(key, attributes)

    def describe(self, key: str, attributes: Mapping[str, object]) -> None:
        """Take a node's label, coordinates and host from the attributes that usually hold them."""
        node = self.node(key)
        given = {name.lower(): value for name, value in attributes.items() if value is not None}
        labels = (name_of(given[name]).strip() for name in ("label", "name") if name in given)
        node.label = next(filter(None, labels), node.label)
        node.place = _place(given) or node.place
        if "endpoint" in given:
            node.hosts = int(is_true(given["endpoint"]))

    def link(self, a: str, b: str, *, one_way: bool = False) -> None:
        """Add a link, and its ends if they are new."""
        self.node(a)
        self.node(b)
        (self._arcs if one_way else self._links).append((a, b))
        require_size(self.origin, links=len(self._links) + len(self._arcs) // 2)

    def link_declared(self, a: str, b: str, *, one_way: bool = False) -> None:
        """Add a link between two nodes that were declared."""
        for end in (a, b):
            if end not in self.nodes:
                raise InputError(
                    f"{self.origin}: the link from '{a}' to '{b}' ends at '{end}', "
                    "which is not among the nodes: add the node or remove the link"
                )
        self.link(a, b, one_way=one_way)

    def build(self, name: str, one_way_hint: str | None) -> ImportedGraph:
        """The network, with a warning of all that changed.

        A one-way link is refused with `one_way_hint`, or made two-way if that is None.
        """
        if not self.nodes:
            raise InputError(f"{self.origin}: it holds no nodes")
        order, endpoints = self._numbering()
        ids = {key: node for node, key in enumerate(order)}
        nodes = [self.nodes[key] for key in order]
        copies = self._copies(one_way_hint)
        links = [(ids[a], ids[b]) for a, b in copies if a != b]
        linked = {end for link in links for end in link}
        changes = ReadingChanges(
            parallel_links_merged=sum(count - 1 for (a, b), count in copies.items() if a != b),
            self_loops_dropped=sum(count for (a, b), count in copies.items() if a == b),
            extra_terminals_merged=sum(max((node.hosts or 0) - 1, 0) for node in nodes),
        )
        self._report(changes, [_shown(n.label) for id_, n in enumerate(nodes) if id_ not in linked])
        return ImportedGraph(
            name,
            [_shown(node.label) for node in nodes],
            links,
            endpoints=endpoints,
            keys={key: id_ for key, id_ in ids.items() if key != nodes[id_].label},
            places={id_: node.place for id_, node in enumerate(nodes) if node.place},
            changes=changes,
        )

    def _numbering(self) -> tuple[list[str], int]:
        """The keys in the order of their ids, and how many of them carry a host."""
        order = list(self.nodes)
        numbers = [str(number) for number in range(len(order))]
        for names in ([node.label for node in self.nodes.values()], order):
            key_of = dict(zip(names, self.nodes, strict=True))
            if key_of.keys() == set(numbers):
                order = [key_of[number] for number in numbers]
                break
        said = {bool(node.hosts) for node in self.nodes.values() if node.hosts is not None}
        unsaid = said != {True}  # where only hosts are marked, the other nodes have none
        hosted = {k for k, n in self.nodes.items() if (unsaid if n.hosts is None else n.hosts)}
        if not hosted:
            raise InputError(f"{self.origin}: no node is an endpoint: mark those that have a host")
        hosts_first = sorted(order, key=lambda key: key not in hosted)
        if hosts_first != order:
            self.notes.append("the nodes that have hosts are numbered first")
        return hosts_first, len(hosted)

    def _copies(self, one_way_hint: str | None) -> Counter[tuple[str, str]]:
        """How often each link occurs. Two opposite arcs are one link."""
        copies = Counter((min(link), max(link)) for link in self._links)
        arcs = Counter(self._arcs)
        lone = [
            (a, b) for a, b in arcs if (b, a) not in arcs and (min(a, b), max(a, b)) not in copies
        ]
        if lone and one_way_hint:
            a, b = (self.nodes[end].label for end in lone[0])
            raise InputError(
                f"{self.origin}: it has {count_of(len(lone), 'one-way link')}, such as '{a}' to "
                f"'{b}' without '{b}' to '{a}': {one_way_hint}"
            )
        for (a, b), count in arcs.items():
            if a <= b or (b, a) not in arcs:
                copies[min(a, b), max(a, b)] += max(count, arcs[b, a])
        return copies

    def _report(self, changes: ReadingChanges, isolated: Sequence[str]) -> None:
        shown = ", ".join(f"'{label}'" for label in isolated[:3]) + (
            ", ..." if isolated[3:] else ""
        )
        counts = [
            (changes.parallel_links_merged, "parallel link", "merged"),
            (changes.self_loops_dropped, "self-loop", "dropped"),
            (changes.extra_terminals_merged, "extra terminal", "merged (a node has one host)"),
            (len(isolated) if len(self.nodes) > 1 else 0, "isolated node", f"kept ({shown})"),
        ]
        notes = [f"{count_of(number, noun)} {fate}" for number, noun, fate in counts if number]
        if notes or self.notes:
            warn(f"{self.origin}: {'; '.join(notes + self.notes)}")


def _shown(label: str) -> str:
    """The label as it can be typed and printed: control characters become spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\xa0\ud800-\udfff\ufffe\uffff]", " ", label).strip()


def _place(given: Mapping[str, object]) -> Place | None:
    """Coordinates only serve drawing, so ones that are no numbers count as absent."""
    pairs = [(given.get(x), given.get(y)) for x, y in _COORDINATES]
    for pair in [*pairs, given.get("pos")]:
        try:
            x, y = (float(part) for part in name_of(pair).rstrip("!").split(","))
        except ValueError:
            continue
        if math.hypot(x, y) < 1e12:
            return x, y
    return None
