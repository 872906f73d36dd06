"""What every network is: numbered nodes, their neighbours and their addresses."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import TypeAlias

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.distances import Ints as Ints
from hoplab.topo.distances import distances

Link: TypeAlias = tuple[int, int]

MAX_BUILT_NODES = 1 << 21
MAX_BUILT_PORTS = 50_000_000
MAX_STORED_LINKS = 1_000_000


class Topology(ABC):
    """An immutable, simple, undirected graph on the nodes 0..nodes-1.

    The nodes 0..endpoints-1 carry a host. Port `p` of a node leads to its `p`-th neighbour in
    ascending order. Families answer `neighbors` by arithmetic; `adjacency` and `links` build
    the whole graph on first use.
    """

    default_routing = "balanced-links"

    def __init__(self, name: str, nodes: int, endpoints: int | None = None) -> None:
        self.name = name
        self.nodes = nodes
        self.endpoints = nodes if endpoints is None else endpoints
        self.edge_switches = self.endpoints

    def __repr__(self) -> str:
        return f"<network {self.name}: {self.nodes} nodes>"

    @abstractmethod
    def neighbors(self, node: int) -> tuple[int, ...]:
        """The nodes linked to `node`, ascending."""

    def address(self, node: int) -> str:
        """The node as its paper or file writes it."""
        return str(node)

    def find_address(self, text: str) -> int | None:
        """The node whose address is `text`, if there is one."""
        return self._find_id(text)

    def node(self, name: int | str) -> int:
        """The id of a node given by id (`23`, `id:23`) or by address (`3,111`)."""
        text = str(name).strip()
        if isinstance(name, Integral) or text.startswith("id:"):
            found = self._find_id(text.removeprefix("id:"))
        else:
            found = self._find_name(text)
        if found is None:
            last = self.nodes - 1
            example = self.address(last)
            also = "" if example == str(last) else f" or an address such as '{example}'"
            raise InputError(f"{self.name} has no node '{text}': give an id from 0 to {last}{also}")
        return found

    def endpoint(self, name: int | str) -> int:
        """As `node`, for a node that must carry a host."""
        node = self.node(name)
        if node >= self.endpoints:
            raise InputError(
                f"node {node} of {self.name} has no host: give one from 0 to {self.endpoints - 1}"
            )
        return node

    def _find_name(self, text: str) -> int | None:
        found = self._find_id(text)
        return self.find_address(re.sub(r"[()\s]", "", text)) if found is None else found

    def _find_id(self, text: str) -> int | None:
        if re.fullmatch(r"0|[1-9][0-9]{0,18}", text) and int(text) < self.nodes:
            return int(text)
        return None

    @cached_property
    def adjacency(self) -> Ints:
        """`adjacency[node, port]` is the neighbour behind that port, or -1."""
        if self.nodes > MAX_BUILT_NODES:
            raise InputError(
                f"{self.name} has {self.nodes:,} nodes, and this needs the whole graph: "
                f"the limit is {MAX_BUILT_NODES:,}"
            )
        adjacency = self._build_adjacency()
        adjacency.flags.writeable = False
        return adjacency

    def _build_adjacency(self) -> Ints:
        rows = [self.neighbors(node) for node in range(self.nodes)]
        adjacency = self._blank_adjacency(max(map(len, rows)))
        for node, row in enumerate(rows):
            adjacency[node, : len(row)] = row
        return adjacency

    def _blank_adjacency(self, degree: int) -> Ints:
        if self.nodes * degree > MAX_BUILT_PORTS:
            raise InputError(
                f"{self.name} has {self.nodes:,} nodes of degree up to {degree:,}, and this needs "
                f"the whole graph: the limit is {MAX_BUILT_PORTS:,} ports"
            )
        return np.full((self.nodes, max(1, degree)), -1, dtype=np.int32)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """Every link once, as (lower node, higher node), ascending."""
        nodes, ports = np.nonzero(self.adjacency > np.arange(self.nodes)[:, None])
        return tuple(zip(nodes.tolist(), self.adjacency[nodes, ports].tolist(), strict=True))

    def distance(self, a: int, b: int) -> int | None:
        """The hops on a shortest path between two nodes, or None if there is no path."""
        if b not in self._distances:
            self._distances[b] = distances(self.adjacency, np.array([b]))[0]
        hops = int(self._distances[b][a])
        return hops if hops >= 0 else None

    @cached_property
    def _distances(self) -> dict[int, Ints]:
        return {}

    def port(self, node: int, neighbor: int) -> int:
        """The port of `node` that leads to `neighbor`."""
        return self.neighbors(node).index(neighbor)


class Graph(Topology):
    """A network given by its links. Labels, where there are any, are the nodes' addresses."""

    def __init__(
        self,
        name: str,
        nodes: int,
        links: Iterable[Link],
        *,
        labels: Sequence[str] | None = None,
        endpoints: int | None = None,
    ) -> None:
        super().__init__(name, nodes, endpoints)
        rows: list[set[int]] = [set() for _ in range(nodes)]
        for a, b in links:
            if a == b or not (0 <= a < nodes and 0 <= b < nodes):
                raise InputError(f"{name}: {a}-{b} is no link between two of its {nodes} nodes")
            rows[a].add(int(b))
            rows[b].add(int(a))
        self._rows = tuple(tuple(sorted(row)) for row in rows)
        self.labels = None if labels is None else tuple(labels)

    def neighbors(self, node: int) -> tuple[int, ...]:
        return self._rows[node]

    def address(self, node: int) -> str:
        return str(node) if self.labels is None else self.labels[node]

    def find_address(self, text: str) -> int | None:
        matches = [node for node, label in enumerate(self.labels or ()) if label == text]
        if len(matches) > 1:
            ids = " or ".join(f"id:{node}" for node in matches[:4])
            raise InputError(f"{len(matches)} nodes of {self.name} are called '{text}': give {ids}")
        return matches[0] if matches else self._find_id(text)

    def _find_name(self, text: str) -> int | None:
        return self.find_address(text)


def components(adjacency: Ints) -> Ints:
    """For each node, the lowest node that it is connected to."""
    rows = adjacency.tolist()
    label = [-1] * len(rows)
    for root in range(len(rows)):
        if label[root] < 0:
            label[root] = root
            reached = [root]
            for node in reached:
                for neighbor in rows[node]:
                    if neighbor >= 0 and label[neighbor] < 0:
                        label[neighbor] = root
                        reached.append(neighbor)
    return np.array(label, dtype=np.int32)
