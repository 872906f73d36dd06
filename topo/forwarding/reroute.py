"""Reroutes a forwarding table round faults, moving only the pairs whose paths broke."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.function import MAX_TAG, scrambled
from hoplab.topo.forwarding.least_delay import least_delay_ports
from hoplab.topo.forwarding.table import ForwardingTable, smallest_type
from hoplab.topo.topology import Ints

REROUTE_TAG_NAME = "repair"
STATES_AT_ONCE = 1 << 21


def reroute(healthy: ForwardingTable, faults: Faults) -> ForwardingTable:
    """The table in which every pair that `faults` leave connected is delivered.

    A pair whose path is intact keeps it. The others take one extra tag, the last, and the shortest
    surviving paths, or those of least delay if the table has delays.
    A `hashed` pair is intact if all its paths are, and is split again if not.
    An `adaptive` pair is intact if its path of first choices is; it loses its broken choices.
    Each of a pair's `first_tags` is judged by itself.
    """
    if healthy.faults:
        raise InputError("this table is rerouted already: reroute the healthy one")
    if not faults:
        return healthy
    if healthy.tags > MAX_TAG:
        raise InputError(
            f"the routing '{healthy.routing}' leaves no tag for rerouting: use tags below {MAX_TAG}"
        )
    topology = healthy.topology
    tag_type = smallest_type(healthy.tags + 1)
    shape = (healthy.tags + 1, *healthy.port.shape[1:])
    offered = healthy.first_tag[..., None] if healthy.first_tags is None else healthy.first_tags
    joined = faults.connected(topology)[..., None]
    first_tags: Ints = np.where(joined, offered, -1).astype(tag_type)
    table = replace(
        healthy,
        port=np.full(shape, -1, dtype=healthy.port.dtype),
        next_tag=np.zeros(shape, dtype=tag_type),
        vc_class=(*healthy.vc_class, 0),
        tag_names=(*healthy.tag_names, REROUTE_TAG_NAME),
        faults=faults,
    )
    surviving = faults.adjacency(topology)
    step = max(1, STATES_AT_ONCE // (healthy.port.size // topology.edge_switches))
    for start in range(0, topology.edge_switches, step):
        block = slice(start, min(start + step, topology.edge_switches))
        _Block(healthy, surviving, block).reroute_into(table, first_tags)
    first_tag = np.ascontiguousarray(first_tags[..., 0])
    several = first_tags.shape[2] > 1
    return replace(table, first_tag=first_tag, first_tags=first_tags if several else None)


class _Block:
    """The healthy states of a range of destinations; a state is (tag, node, column)."""

    def __init__(self, healthy: ForwardingTable, surviving: Ints, block: slice) -> None:
        self.healthy = healthy
        self.surviving = surviving
        self.block = block
        self.destinations = np.arange(block.start, block.stop)
        self.port = healthy.port[:, :, block].copy()
        self.next_tag = healthy.next_tag[:, :, block].copy()
        self.shape = self.port.shape[:3]
        self.after = self._successors()

    def reroute_into(self, table: ForwardingTable, first_tags: Ints) -> None:
        broken = self._broken_states()
        if self.healthy.mode in ("adaptive", "first"):
            self._drop_choices_into(broken)
        first_tag = first_tags[:, self.block]
        source, column, draw = np.nonzero(first_tag >= 0)
        start = np.ravel_multi_index((first_tag[source, column, draw], source, column), self.shape)
        moved = broken.ravel()[start]
        used = self._reached_from(start[~moved])[..., None] & (self.port >= 0)
        table.port[:-1, :, self.block] = np.where(used, self.port, -1)
        table.next_tag[:-1, :, self.block] = np.where(used, self.next_tag, 0)
        if moved.any():
            first_tag[source[moved], column[moved], draw[moved]] = self.healthy.tags
            self._add_paths(source[moved], column[moved], table)

    def _successors(self) -> Ints:
        """The flat index of the state after each choice; -1 for no choice, or a dead port."""
        _, nodes, columns = self.shape
        there = self.surviving[np.arange(nodes)[:, None, None], self.port]
        after = (self.next_tag.astype(np.int32) * nodes + there) * columns
        after += np.arange(columns, dtype=np.int32)[:, None]
        return np.where((self.port >= 0) & (there >= 0), after, -1)

    def _broken_states(self) -> NDArray[np.bool_]:
        """The states from which a packet may meet a dead port, found backwards from the ports."""
        tags, nodes, columns = self.shape
        taken = np.s_[..., : self.healthy.live_choices]
        broken = np.asarray(((self.port >= 0) & (self.after < 0))[taken].any(axis=-1))
        after = np.ascontiguousarray(self.after[taken]).reshape(broken.size, -1)
        frontier = np.flatnonzero(broken)
        while len(frontier):
            here, column = np.divmod(frontier % (nodes * columns), columns)
            # A missing neighbour, -1, names some other state: the comparison is right for any.
            beside = self.surviving[here] * columns + column[:, None]
            found = []
            for tag in range(tags):
                before = (beside + tag * nodes * columns).clip(0)
                leads_here = after.take(before, axis=0) == frontier[:, None, None]
                found.append(before[leads_here.any(axis=-1)])
            frontier = _mark_new(broken, np.concatenate(found))
        return broken

    def _drop_choices_into(self, broken: NDArray[np.bool_]) -> None:
        lost = (self.after < 0) | broken.ravel()[self.after]
        order = np.argsort(lost, axis=-1, kind="stable")
        self.port = np.take_along_axis(np.where(lost, -1, self.port), order, axis=-1)
        self.after = np.take_along_axis(np.where(lost, -1, self.after), order, axis=-1)
        self.next_tag = np.take_along_axis(self.next_tag, order, axis=-1)

    def _reached_from(self, states: Ints) -> NDArray[np.bool_]:
        reached = np.zeros(self.shape, dtype=bool)
        reached.ravel()[states] = True
        after = self.after.reshape(reached.size, -1)
        while len(states):
            states = after[states]
            states = _mark_new(reached, states[states >= 0])
        return reached

    def _add_paths(self, node: Ints, column: Ints, table: ForwardingTable) -> None:
        """Fill in the extra tag's states, from the moved pairs' sources onwards."""
        ports_at = self._next_ports()
        seen = np.zeros(self.shape[1:], dtype=bool)
        seen[node, column] = seen[self.destinations, np.arange(len(self.destinations))] = True
        while len(node):
            destination = self.destinations[column]
            there, ports = self.surviving[node], ports_at(node, column)
            i, choice = np.nonzero(ports >= 0)
            table.port[-1, node[i], destination[i], choice] = ports[i, choice]
            table.next_tag[-1, node[i], destination[i], choice] = self.healthy.tags
            after = np.ravel_multi_index((there[i, ports[i, choice]], column[i]), seen.shape)
            node, column = np.unravel_index(_mark_new(seen, after), seen.shape)

    def _next_ports(self) -> Callable[[Ints, Ints], Ints]:
        """The function that gives a row of ports for each node and column."""
        if self.healthy.delays is not None:
            ports = least_delay_ports(self.surviving, self.healthy.delays, self.destinations)
            return lambda node, column: ports[column, node, None]
        distance = _distances_mod_3(self.surviving, self.destinations)

        def nearer_ports(node: Ints, column: Ints) -> Ints:
            there, destination = self.surviving[node], self.destinations[column]
            nearer = distance[there, column[:, None]] == (distance[node, column, None] + 2) % 3
            return _spread(nearer & (there >= 0), node, destination, self.healthy.live_choices)

        return nearer_ports


def _mark_new(seen: NDArray[np.bool_], states: Ints) -> Ints:
    """Mark flat indices as seen, and return once each those that were not."""
    fresh = np.sort(states[~seen.ravel()[states]])
    seen.ravel()[fresh] = True
    return fresh[np.diff(fresh, prepend=-1) > 0]


def _distances_mod_3(adjacency: Ints, destinations: Ints) -> NDArray[np.uint8]:
    """`[node, column]`: enough to tell a nearer neighbour, and found a bit per destination."""
    nodes = len(adjacency)
    frontier = np.packbits(np.arange(nodes + 1)[:, None] == destinations, axis=1)  # -1: nobody
    unseen = ~frontier[:nodes]
    residues = np.zeros((3, *unseen.shape), dtype=np.uint8)
    distance = 0
    while frontier.any():
        residues[distance % 3] |= frontier[:nodes]
        frontier[:nodes] = np.bitwise_or.reduce(frontier[adjacency.T]) & unseen
        unseen ^= frontier[:nodes]
        distance += 1
    ones, twos = np.unpackbits(residues[1:], axis=2, count=len(destinations))
    residue: NDArray[np.uint8] = ones + 2 * twos
    return residue


def _spread(allowed: NDArray[np.bool_], node: Ints, destination: Ints, choices: int) -> Ints:
    """Up to `choices` allowed ports a row, padded with -1.

    Each (node, destination) ranks its ports in a fixed, random-looking order. That spreads the
    load, and a further fault moves only the states that have to move.
    """
    rank = scrambled((node << 36 | destination << 16)[:, None] | np.arange(allowed.shape[1]))
    ports = np.argsort(np.where(allowed, rank >> np.uint64(1), ~np.uint64(0)))[:, :choices]
    return np.where(np.take_along_axis(allowed, ports, axis=1), ports, -1)
