"""Evaluates a routing function over all reachable states."""

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError, NetworkError
from hoplab.topo.faults import NO_FAULTS
from hoplab.topo.forwarding.function import MAX_TAG, RoutingFunction, describe_mistake
from hoplab.topo.forwarding.table import ForwardingTable, smallest_type
from hoplab.topo.topology import Ints, Topology

MAX_TABLE_NODES = 16_384
MAX_TABLE_ENTRIES = 3 * MAX_TABLE_NODES**2
STATES_AT_ONCE = 1 << 15  # small enough for a routing's temporary arrays to stay in the cache


def require_table_size(topology: Topology) -> None:
    """Refuse a network whose table, an entry per node and destination, is too large to hold."""
    if topology.nodes > MAX_TABLE_NODES:
        raise InputError(
            f"{topology.name} has {topology.nodes:,} nodes, and a forwarding table holds "
            f"{MAX_TABLE_NODES:,} at most: choose a smaller network; `info`, and `route` with "
            "the default routing, go further"
        )


def require_table_memory(topology: Topology, routing: str, tags: int, choices: int) -> None:
    """Refuse a table that its tags and choices make too large."""
    if tags * topology.nodes * topology.edge_switches * choices > MAX_TABLE_ENTRIES:
        raise InputError(
            f"the routing '{routing}' has {tags:,} tags and {choices:,} choices of hop, which on "
            f"{topology.name} make a table of over {MAX_TABLE_ENTRIES:,} entries: "
            "use fewer, or a smaller network"
        )


def tabulate(function: RoutingFunction, routing: str) -> ForwardingTable:
    """The table of `function` on its healthy network; `routing` is its name."""
    topology = function.topology
    require_table_size(topology)
    connected = NO_FAULTS.connected(topology)
    first_tags = np.full((*connected.shape, 1), -1, dtype=np.int16)
    entries = _Entries(function, routing)
    rows = max(1, STATES_AT_ONCE // topology.edge_switches)
    for start in range(0, topology.edge_switches, rows):
        block = slice(start, start + rows)
        source, destination = _places(connected[block], start)
        offered = function.first_tags(source, destination)
        if (more := offered.shape[1] - first_tags.shape[2]) > 0:
            require_table_memory(topology, routing, offered.shape[1], 1)
            first_tags = np.pad(first_tags, [(0, 0), (0, 0), (0, more)], constant_values=-1)
        for choice, tag in enumerate(offered.T):
            first_tags[block, :, choice][connected[block]] = tag
            taken = slice(None) if choice == 0 else tag >= 0
            entries.request(source[taken], destination[taken], tag[taken])
    entries.evaluate_all()
    tags = range(len(entries.port))
    tag_type = smallest_type(len(tags))
    first_tags = first_tags.astype(tag_type)
    return ForwardingTable(
        topology=topology,
        routing=routing,
        mode=function.mode,
        port=entries.port,
        next_tag=entries.next_tag.astype(tag_type, copy=False),
        first_tag=np.ascontiguousarray(first_tags[..., 0]),
        vc_class=tuple(map(function.vc_class, tags)),
        tag_names=tuple(map(function.tag_name, tags)),
        mistakes=function.mistakes,
        delays=function.delays,
        escape_classes=function.escape_classes,
        first_tags=first_tags if first_tags.shape[2] > 1 else None,
    )


def _places(rows: NDArray[np.bool_], first_row: int) -> tuple[Ints, Ints]:
    """The row and column of each true entry, as `np.nonzero` but faster."""
    row = np.repeat(np.arange(len(rows)), np.count_nonzero(rows, axis=1))
    return row + first_row, np.flatnonzero(rows) - row * rows.shape[1]


class _Entries:
    """A table under construction. It grows as the routing shows new tags or wider choices."""

    def __init__(self, function: RoutingFunction, routing: str) -> None:
        self.function = function
        self.routing = routing
        self.adjacency = function.topology.adjacency
        shape = (1, function.topology.nodes, function.topology.edge_switches)
        self.wanted = np.zeros(shape, dtype=bool)
        self.done = np.zeros(shape, dtype=bool)
        self.port: Ints = np.full((*shape, 1), -1, dtype=smallest_type(self.adjacency.shape[1]))
        self.next_tag: Ints = np.zeros((*shape, 1), dtype=np.int8)

    def request(self, node: Ints, destination: Ints, tag: Ints) -> None:
        if len(tag):
            self._grow(int(tag.max()) + 1, 1)
            self.wanted.reshape(-1)[self._index(tag, node, destination)] = node != destination

    def evaluate_all(self) -> None:
        nodes, destinations = self.wanted.shape[1:]
        rows = max(1, STATES_AT_ONCE // destinations)
        while tags := [t for t in range(len(self.done)) if (self.wanted[t] > self.done[t]).any()]:
            for tag in tags:
                for start in range(0, nodes, rows):
                    block = tag, slice(start, start + rows)
                    node, destination = _places(self.wanted[block] > self.done[block], start)
                    self.done[block] = self.wanted[block]
                    if len(node):
                        self._evaluate(node, destination, tag)

    def _evaluate(self, node: Ints, destination: Ints, tag: int) -> None:
        hops = self.function.hops(node, destination, np.full_like(node, tag))
        next_node = hops.node.reshape(len(node), -1)
        next_tag = hops.tag.reshape(len(node), -1)
        self._grow(1, next_node.shape[1])
        for choice in range(next_node.shape[1]):
            offered = next_node[:, choice] >= 0
            if not offered.any():
                break
            taken = slice(None) if offered.all() else np.flatnonzero(offered)
            at, to = node[taken], destination[taken]
            there, new_tag = next_node[:, choice][taken], next_tag[:, choice][taken]
            port = self._ports(at, there)
            wrong = (port < 0) | (new_tag < 0) | (new_tag > MAX_TAG)
            if wrong.any():
                i = wrong.argmax()
                mistake = f"sends to {there[i]} with tag {new_tag[i]}: no such neighbour or tag"
                raise NetworkError(describe_mistake(self.routing, at[i], to[i], mistake))
            self.request(there, to, new_tag)
            entry = self._index(tag, at, to) * self.port.shape[3] + choice
            self.port.reshape(-1)[entry] = port
            self.next_tag.reshape(-1)[entry] = new_tag

    def _index(self, tag: Ints | int, node: Ints, destination: Ints) -> Ints:
        """The flat place of each state; one index is several times faster than three."""
        _, nodes, destinations = self.wanted.shape
        index: Ints = (np.multiply(tag, nodes, dtype=np.int64) + node) * destinations + destination
        return index

    def _ports(self, node: Ints, there: Ints) -> Ints:
        """The port from each of the ascending nodes to `there`, or -1 if that is no neighbour."""
        near, nodes = self.adjacency[node[0] : node[-1] + 1], len(self.adjacency)
        port_to = np.full((len(near), nodes + 2), -1, dtype=self.port.dtype)
        np.put_along_axis(port_to, near, np.arange(near.shape[1]), axis=1)  # padding: last column
        ports: Ints = port_to.take((node - node[0]) * (nodes + 2) + np.minimum(there, nodes))
        return ports

    def _grow(self, tags: int, choices: int) -> None:
        more_tags = max(0, tags - self.port.shape[0])
        more_choices = max(0, choices - self.port.shape[3])
        if more_tags or more_choices:
            size = len(self.port) + more_tags, self.port.shape[3] + more_choices
            require_table_memory(self.function.topology, self.routing, *size)
            padding = [(0, more_tags), (0, 0), (0, 0), (0, more_choices)]
            self.wanted = np.pad(self.wanted, padding[:3])
            self.done = np.pad(self.done, padding[:3])
            self.port = np.pad(self.port, padding, constant_values=-1)
            self.next_tag = np.pad(self.next_tag, padding).astype(smallest_type(len(self.port)))
