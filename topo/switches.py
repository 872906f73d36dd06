"""The graph of a network's switches: numbered nodes, their neighbours and their ports."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TypeAlias

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.distances import Ints, distances

Link: TypeAlias = tuple[int, int]

MAX_BUILT_NODES = 1 << 21
MAX_BUILT_PORTS = 50_000_000


class SwitchGraph(ABC):
    """An immutable, simple, undirected graph on the nodes 0..nodes-1.

    Port `p` of a node leads to its `p`-th neighbour in ascending order. Families answer
    `neighbors` by arithmetic; `adjacency` and `links` build the whole graph on first use.
    """

    def __init__(self, name: str, nodes: int) -> None:
        self.name = name
        self.nodes = nodes

    @abstractmethod
    def neighbors(self, node: int) -> tuple[int, ...]:
        """The nodes linked to `node`, ascending."""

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
