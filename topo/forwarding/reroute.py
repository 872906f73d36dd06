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
    work = _Rerouting(healthy, faults)
    destinations = healthy.topology.edge_switches
    step = max(1, STATES_AT_ONCE // (healthy.port.size // destinations))
    for start in range(0, destinations, step):
        work.reroute_towards(slice(start, min(start + step, destinations)))
    return replace(
        healthy,
        port=work.port,
        next_tag=work.next_tag,
        first_tag=np.ascontiguousarray(work.first_tags[..., 0]),
        first_tags=work.first_tags if work.first_tags.shape[2] > 1 else None,
        vc_class=(*healthy.vc_class, 0),
        tag_names=(*healthy.tag_names, REROUTE_TAG_NAME),
        faults=faults,
    )


class _Rerouting:
    """Edits a copy of the table, visiting only the states that the faults bear on.

    A state is the flat index of (tag, node, destination).
    """

    def __init__(self, healthy: ForwardingTable, faults: Faults) -> None:
        self.healthy = healthy
        self.adjacency = healthy.topology.adjacency
        self.surviving = faults.adjacency(healthy.topology)
        self.joined = faults.connected(healthy.topology)
        tag_type, shape = (
            smallest_type(healthy.tags + 1),
            (healthy.tags + 1, *healthy.port.shape[1:]),
        )
        self.port, self.next_tag = np.full(shape, -1, healthy.port.dtype), np.zeros(shape, tag_type)
        self.port[:-1], self.next_tag[:-1] = healthy.port, healthy.next_tag
        offered = healthy.first_tag[..., None] if healthy.first_tags is None else healthy.first_tags
        self.first_tags: Ints = offered.astype(tag_type)
        self.shape = shape[:3]
        self.ports_of, self.tags_of = (a.reshape(-1, shape[3]) for a in (self.port, self.next_tag))
        self.broken, self.marked = np.zeros((2, len(self.ports_of)), dtype=bool)
        self.port_back = _ports_back(self.surviving).astype(healthy.port.dtype)
        self.near_faults = np.flatnonzero((self.surviving != self.adjacency).any(axis=1))

    def reroute_towards(self, block: slice) -> None:
        tag, near, column, choice = np.nonzero(self.healthy.port[:, self.near_faults, block] >= 0)
        node = self.near_faults[near]
        states = self._state(tag, node, column + block.start)
        dead = self.surviving[node, self.ports_of[states, choice]] < 0
        live = self.healthy.live_choices
        fatal = states[dead & (choice < live)]
        broken = _search(self.broken, fatal, lambda found: self._before(found, live)[1])
        unsure = [broken, self._cut_off(block)]
        if self.healthy.mode in ("adaptive", "first"):
            unsure.append(self._drop_choices(np.append(states[dead], self._before(broken)[1])))
        source, destination = self._move(broken)
        self._erase_unreached(np.concatenate(unsure))
        if len(source):
            self._add_paths(source, destination)

    def _state(self, tag: Ints | int, node: Ints | int, destination: Ints | int) -> Ints:
        _, nodes, destinations = self.shape
        return np.asarray(
            (np.multiply(tag, nodes, dtype=np.int64) + node) * destinations + destination
        )

    def _parts(self, states: Ints) -> tuple[Ints, Ints, Ints]:
        """The tags, nodes and destinations."""
        _, nodes, destinations = self.shape
        row = states // destinations
        tag = row // nodes
        return tag, row - tag * nodes, states - row * destinations

    def _choices(self, states: Ints, adjacency: Ints) -> Ints:
        """`[i, choice]`: the state that a packet goes to; -1 for no choice, or no link."""
        _, node, destination = self._parts(states[:, None])
        port = self.ports_of.take(states, axis=0)
        there = adjacency[node, port]
        after = self._state(self.tags_of.take(states, axis=0), there, destination)
        return np.where((port >= 0) & (there >= 0), after, -1)

    def _after(self, states: Ints) -> Ints:
        after = self._choices(states, self.adjacency)
        return after[after >= 0]

    def _before(self, states: Ints, choices: int | None = None) -> tuple[Ints, Ints]:
        """Pairs of one of `states`, and a healthy tag's state that leads to it by a live link."""
        tag, node, destination = self._parts(states)
        beside = self._state(0, self.adjacency.take(node, axis=0).clip(0), destination[:, None])
        port_back = self.port_back.take(node, axis=0)[..., None]
        targets, origins = [], []
        for first in self._state(np.arange(self.healthy.tags), 0, 0).tolist():
            ports = self.ports_of[first:].take(beside, axis=0)[..., :choices]
            link, choice = np.divmod(np.flatnonzero(ports == port_back), ports.shape[2])
            i, origin = link // beside.shape[1], beside.take(link) + first
            found = self.tags_of[origin, choice] == tag[i]
            targets.append(states[i[found]])
            origins.append(origin[found])
        return np.concatenate(targets), np.concatenate(origins)

    def _starting_in(self, states: Ints) -> tuple[Ints, tuple[Ints, Ints, Ints]]:
        """The indices of the states in which packets start, and their places in `first_tags`."""
        tag, node, destination = self._parts(states)
        (edge,) = np.nonzero(node < len(self.first_tags))
        i, draw = np.nonzero(self.first_tags[node[edge], destination[edge]] == tag[edge, None])
        return edge[i], (node[edge[i]], destination[edge[i]], draw)

    def _cut_off(self, block: slice) -> Ints:
        """Take out the pairs that nothing joins, and return the states in which they started."""
        apart = np.flatnonzero(~self.joined[:, block])
        source, column = np.divmod(apart, block.stop - block.start)
        tags = self.first_tags[source, column + block.start]
        self.first_tags[source, column + block.start] = -1
        i, draw = np.nonzero(tags >= 0)
        return self._state(tags[i, draw], source[i], column[i] + block.start)

    def _move(self, broken: Ints) -> tuple[Ints, Ints]:
        """Give the extra tag to the pairs that start in a broken state, and return them."""
        _, places = self._starting_in(broken)
        self.first_tags[places] = self.healthy.tags
        return places[:2]

    def _drop_choices(self, states: Ints) -> Ints:
        """Drop the choices that lead to a dead port or a broken state; return where they led."""
        states = _distinct(states[~self.broken[states]])
        led_to, after = self._choices(states, self.adjacency), self._choices(states, self.surviving)
        lost = (after < 0) | self.broken[after]
        order = np.argsort(lost, axis=1, kind="stable")
        for rows, none in (self.ports_of, -1), (self.tags_of, 0):
            rows[states] = np.take_along_axis(np.where(lost, none, rows[states]), order, axis=1)
        return led_to[lost & (led_to >= 0)]

    def _erase_unreached(self, unsure: Ints) -> None:
        """Erase what no packet reaches any more, among these states and those that follow."""

        def no_starts(states: Ints) -> Ints:
            states = states[self.ports_of[states, 0] >= 0]
            return np.delete(states, self._starting_in(states)[0])

        unsure = _search(self.marked, no_starts(unsure), lambda s: no_starts(self._after(s)))
        targets, origins = self._before(unsure[~self.broken[unsure]])
        reached = targets[~self.marked[origins]]
        while len(reached := _distinct(reached[self.marked[reached]])):
            self.marked[reached] = False
            reached = self._after(reached)
        erased = unsure[self.marked[unsure]]
        self.ports_of[erased], self.tags_of[erased] = -1, 0

    def _add_paths(self, source: Ints, destination: Ints) -> None:
        """Fill in the extra tag's states, from the moved pairs' sources onwards."""
        tag, destinations = self.healthy.tags, _distinct(destination)
        ports_at = self._next_ports(destinations)

        def fill(states: Ints) -> Ints:
            _, node, destination = self._parts(states)
            ports = ports_at(node, destinations.searchsorted(destination))
            self.ports_of[states, : ports.shape[1]] = ports
            self.tags_of[states, : ports.shape[1]] = (ports >= 0) * tag
            return self._after(states)

        self.marked[self._state(tag, destinations, destinations)] = True
        _search(self.marked, self._state(tag, source, destination), fill)

    def _next_ports(self, destinations: Ints) -> Callable[[Ints, Ints], Ints]:
        """The function that gives a row of ports for each node and index into `destinations`."""
        if self.healthy.delays is not None:
            ports = least_delay_ports(self.surviving, self.healthy.delays, destinations)
            return lambda node, column: ports[column, node, None]
        residues = _distances_mod_3(self.surviving, destinations)

        def nearer_ports(node: Ints, column: Ints) -> Ints:
            there, byte, bit = self.surviving[node], column >> 3, 1 << (column & 7)
            own = (residues[:, node, byte] & bit).argmax(axis=0)
            nearer = residues[(own[:, None] + 2) % 3, there, byte[:, None]] & bit[:, None] > 0
            choices = self.healthy.live_choices
            return _spread(nearer & (there >= 0), node, destinations[column], choices)

        return nearer_ports


def _ports_back(adjacency: Ints) -> Ints:
    """`[node, port]`: the far end's port; -2, which no table holds, where there is no link."""
    node, port = np.nonzero(adjacency >= 0)
    back = np.full_like(adjacency, -2)
    # Links ordered by (far, near) are the reverses of those ordered by (near, far).
    order = np.argsort(adjacency[node, port], kind="stable")
    back[node[order], port[order]] = port
    return back


def _distinct(numbers: Ints) -> Ints:
    """As `np.unique`, which takes several times as long."""
    ordered = np.sort(numbers)
    first = np.ones(len(ordered), dtype=bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first]


def _search(seen: NDArray[np.bool_], states: Ints, step: Callable[[Ints], Ints]) -> Ints:
    """Mark and return the unseen `states`, and all that `step` leads to from those."""
    found = [states[:0]]
    while len(states := _distinct(states[~seen[states]])):
        seen[states] = True
        found.append(states)
        states = step(states)
    return np.concatenate(found)


def _distances_mod_3(adjacency: Ints, destinations: Ints) -> NDArray[np.uint8]:
    """`[distance % 3, node]`: a bit per destination. That is enough to tell a nearer neighbour."""
    nodes, column = len(adjacency), np.arange(len(destinations))
    frontier = np.zeros((nodes + 1, -(-len(destinations) // 64) * 8), np.uint8)  # row -1: nobody
    frontier[destinations, column >> 3] = 1 << (column & 7)
    words = frontier.view(np.uint64)
    unseen = ~words[:nodes]
    residues = np.zeros((3, *unseen.shape), dtype=np.uint64)
    distance = 0
    while words.any():
        residues[distance % 3] |= words[:nodes]
        words[:nodes] = np.bitwise_or.reduce(words.take(adjacency.T, axis=0)) & unseen
        unseen ^= words[:nodes]
        distance += 1
    return residues.view(np.uint8)


def _spread(allowed: NDArray[np.bool_], node: Ints, destination: Ints, choices: int) -> Ints:
    """Up to `choices` allowed ports a row, padded with -1.

    Each (node, destination) ranks its ports in a fixed, random-looking order. That spreads the
    load, and a further fault moves only the states that have to move.
    """
    rank = scrambled((node << 36 | destination << 16)[:, None] | np.arange(allowed.shape[1]))
    ports = np.argsort(np.where(allowed, rank >> np.uint64(1), ~np.uint64(0)))[:, :choices]
    return np.where(np.take_along_axis(allowed, ports, axis=1), ports, -1)
