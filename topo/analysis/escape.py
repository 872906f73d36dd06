"""Duato's condition: cycles of dependencies do no harm where packets can always escape.

Every state must offer a hop on an escape channel, and the escape channels must not depend on each
other in a cycle, neither directly nor by way of other channels (Duato, 1995). Under wormhole
switching that holds only if a buffer of those other channels has one packet at a time.

The indirect dependencies are never listed, since they grow with the square of the channels. The
states of each destination are vertices too, so that each such dependency is a path.
"""

from itertools import pairwise

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.analysis.state_graph import StateGraph
from hoplab.topo.analysis.turns import Turns
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_EDGES = 120_000_000


class EscapeChannels:
    """The extended channel dependency graph, gathered destination by destination.

    `missing` is the first (switch, destination) at which a packet has no escape hop.
    """

    def __init__(self, table: ForwardingTable, classes: int) -> None:
        self._table = table
        self._escapes = np.isin(np.arange(classes), list(table.escape_classes))
        self._direct = Turns(table, classes)
        self._states = table.tags * table.topology.nodes
        self._edges: list[Ints] = []
        self._count = 0
        self.missing: tuple[int, int] | None = None

    def add(self, graph: StateGraph, channel: Ints) -> None:
        """`channel[state, choice]` is the channel of each hop."""
        offered = graph.after >= 0
        escapes = offered & self._escapes[channel % len(self._escapes)]
        self._direct.add(graph, np.where(escapes, channel, -1), np.ones(self._states))
        state, offered, escapes = graph.order, offered[graph.order], escapes[graph.order]
        if self.missing is None and len(trapped := state[~escapes.any(axis=1)]):
            self.missing = int(trapped[0]) % self._table.topology.nodes, graph.destination
        leaves = np.zeros(self._states, dtype=bool)
        leaves[state] = (others := offered & ~escapes).any(axis=1)
        after, channel = graph.after[state], channel[state]
        if not leaves[after[escapes]].any():
            return
        first = self._direct.channels + graph.destination * self._states
        here, there = np.broadcast_to(first + state[:, None], after.shape), first + after
        for tail, head, chosen in (
            (here, there, others),
            (here, channel, escapes),
            (channel, there, escapes),
        ):
            self._edges.append(np.array([tail[chosen], head[chosen]], dtype=np.int32))
            self._count += self._edges[-1].shape[1]
        if self._count > MAX_EDGES:
            raise InputError(
                f"{self._table.topology.name} is too large to prove the escape channels of "
                f"'{self._table.routing}': they have over {MAX_EDGES:,} dependencies"
            )

    def cycle(self) -> list[int]:
        """The channels of a cycle, those between its escape channels included; empty if none."""
        from scipy.sparse import csgraph, csr_array

        direct = np.array(self._direct.edges()[:2], dtype=np.int32)
        tail, head = np.concatenate([direct, *self._edges], axis=1)
        channels = self._direct.channels
        size = max(channels, int(tail.max(initial=0)) + 1, int(head.max(initial=0)) + 1)
        graph = csr_array((np.ones(len(tail), dtype=bool), (tail, head)), shape=(size, size))
        _, part = csgraph.connected_components(graph, connection="strong")
        on_cycle = np.flatnonzero(np.bincount(part)[part[:channels]] > 1)
        if not len(on_cycle):
            return []
        start = int(on_cycle[0])
        order, came_from = csgraph.breadth_first_order(graph, start)
        vertices = [start, int(order[np.isin(order, tail[head == start])][0])]
        while vertices[-1] != start:
            vertices.append(int(came_from[vertices[-1]]))
        hops = [(a, b) for a, b in pairwise(vertices[::-1]) if a < channels or b >= channels]
        return [a if a < channels else self._channel(a - channels, b - channels) for a, b in hops]

    def _channel(self, state: int, after: int) -> int:
        topology = self._table.topology
        node, (tag, there) = state % topology.nodes, divmod(after % self._states, topology.nodes)
        link: int = node * topology.adjacency.shape[1] + topology.port(node, there)
        return link * len(self._escapes) + self._table.vc_class[tag]
