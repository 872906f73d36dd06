"""Mininet's built-in topologies, with the names, addresses and ports that it gives them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from ipaddress import IPv4Address
from itertools import count

from hoplab.topo.families.arguments import from_text, require, require_hosts
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, tiered, tree_layout
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Host

MAX_HOSTS = 100_000
MAX_DEPTH = 64
_IP_BASE = IPv4Address("10.0.0.0")


class MininetNetwork(Graph, Family):
    """The switches s1 to s`switches`, and the `hosts` in the order of their addresses.

    `cables` are the links in the order in which Mininet adds them, which numbers the ports. A
    host's link names the host first.
    """

    def __init__(
        self, name: str, switches: int, hosts: Sequence[str], cables: Sequence[tuple[str, str]]
    ) -> None:
        used: Counter[str] = Counter()
        ports = {}
        for a, b in cables:
            used.update((a, b))
            ports[a, b], ports[b, a] = used[a], used[b]
        home = {a: b for a, b in cables if a.startswith("h")}
        labels = [*dict.fromkeys([*map(home.__getitem__, hosts), *_names("s", switches)])]
        ids = {label: node for node, label in enumerate(labels)}
        between = {(ids[a], ids[b]): port for (a, b), port in ports.items() if a[0] == b[0]}
        addresses = {host: f"{_IP_BASE + number}/8" for number, host in enumerate(hosts, 1)}
        super().__init__(
            name,
            switches,
            between,
            labels=labels,
            hosts=[
                Host(ids[home[host]], host, ip=ip, port=ports[home[host], host], own_port=0)
                for host, ip in addresses.items()
            ],
            datapath_ids={node: int(label[1:]) for label, node in ids.items()},
            port_numbers=between,
        )

    def layout(self) -> Layout:
        return replace(tiered([range(self.nodes)]), hosts_below=self.nodes > 1)


class Tree(MininetNetwork):
    """Mininet's `TreeTopo`. Switches are named depth first, from the root s1."""

    def __init__(self, depth: int = 1, fanout: int = 2) -> None:
        name = f"tree:{depth},{fanout}"
        require(1 <= depth <= MAX_DEPTH, name, f"give a depth from 1 to {MAX_DEPTH}")
        _require_size(name, fanout, fanout**depth)
        numbers = {"h": count(1), "s": count(1)}
        cables: list[tuple[str, str]] = []
        heights = {}

        def grow(height: int) -> str:
            kind = "s" if height else "h"
            root = f"{kind}{next(numbers[kind])}"
            if height:
                heights[root] = height
                for _ in range(fanout):
                    child = grow(height - 1)
                    cables.append((child, root))
            return root

        grow(depth)
        super().__init__(name, len(heights), _names("h", fanout**depth), cables)
        self._heights = [heights[self.address(node)] for node in range(self.nodes)]

    def link_class(self, a: int, b: int) -> str:
        return f"tier{min(self._heights[a], self._heights[b])}"

    def layout(self) -> Layout:
        return tree_layout(self, [self.node("s1")])


def _single(k: int = 2) -> MininetNetwork:
    name = f"single:{k}"
    _require_size(name, k, k)
    hosts = _names("h", k)
    return MininetNetwork(name, 1, hosts, [(host, "s1") for host in hosts])


def _linear(k: int = 2, n: int = 1) -> MininetNetwork:
    """Mininet sorts hosts by name, so with several a switch their order is h1s1, h1s2, ..."""
    name = f"linear:{k},{n}"
    require(k >= 1, name, "it needs at least 1 switch")
    _require_size(name, n, k * n)
    switches = _names("s", k)
    columns = [[f"h{j + 1}{switch}" for j in range(n)] for switch in switches]
    if n == 1:
        columns = [[host] for host in _names("h", k)]
    cables = []
    for place, (switch, column) in enumerate(zip(switches, columns, strict=True)):
        cables += [(host, switch) for host in column]
        if place:
            cables.append((switch, switches[place - 1]))
    return MininetNetwork(name, k, [column[j] for j in range(n) for column in columns], cables)


def _names(letter: str, last: int) -> list[str]:
    return [f"{letter}{number + 1}" for number in range(last)]


def _require_size(name: str, hosts_a_switch: int, hosts: int) -> None:
    require_hosts(hosts_a_switch, name)
    require(hosts <= MAX_HOSTS, name, f"the limit is {MAX_HOSTS:,} hosts; choose a smaller one")


single = from_text(_single, "single:K, as in single:4")
linear = from_text(_linear, "linear:K[,N], as in linear:4,2")
tree = from_text(Tree, "tree:DEPTH[,FANOUT], as in tree:2,3")
