"""Channel dependencies: a routing whose dependencies have no cycle cannot deadlock.

A channel is a directed link and a class of virtual channel, numbered `link * classes + class`.
It depends on each channel that a packet holding it may ask for next (Dally and Seitz).
"""

from dataclasses import dataclass

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.state_graph import StateGraph, state_graphs, steps
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints, Link

MAX_SLOTS = (1 << 22) - 3


class Turns:
    """Sums weights over pairs of consecutive channels.

    A node of degree d has d^2 turns, so there is not always room for a counter each. They share
    slots; a turn that finds its slot taken spills the other's sum to a list.
    """

    def __init__(self, table: ForwardingTable, classes: int = 1) -> None:
        adjacency = table.topology.adjacency
        self.channels = adjacency.size * classes
        self._exits = adjacency.shape[1] * classes
        self._first_exit = np.repeat(adjacency.reshape(-1), classes).astype(np.int64) * self._exits
        slots = min(self.channels * self._exits, MAX_SLOTS)
        self._slots = np.zeros((slots, 2))  # a turn's number, and its sum
        self._spilled: list[Floats] = []
        tags, nodes, _, choices = table.port.shape
        turns = int(((adjacency >= 0).sum(axis=1) ** 2).sum())
        self._spill = np.empty((tags * min(nodes * choices**2, turns), 2))
        self._count = _count_turns.sized(steps(table) * choices)

    def add(self, graph: StateGraph, channel: Ints, weight: Floats) -> None:
        """Count the turns between hops with a `channel[state, choice]` of 0 or more.

        `weight[state]`, above 0, is the weight of a turn made in that state.
        """
        hops = graph.order, graph.after, channel
        if spilled := self._count(*hops, weight, self._exits, self._slots, self._spill):
            self._spilled.append(self._spill[:spilled].copy())

    def edges(self) -> tuple[Ints, Ints, Floats]:
        """The held channel, the wanted channel and the weight of each turn, by held channel."""
        turns, sums = np.concatenate([self._slots[self._slots[:, 1] > 0], *self._spilled]).T
        distinct, index = np.unique(turns.astype(np.int64), return_inverse=True)
        held, exit_ = np.divmod(distinct, self._exits)
        return held, self._first_exit[held] + exit_, np.bincount(index, sums).astype(float)


@Kernel
def _count_turns(
    order: Ints,
    after: Ints,
    channel: Ints,
    weight: Floats,
    exits: int,
    slots: Floats,
    spill: Floats,
) -> int:
    spilled, choices = 0, after.shape[1]
    for state in order:
        for choice in range(choices):
            middle = after[state, choice]
            if middle < 0:
                break
            if channel[state, choice] < 0:
                continue
            for onward in range(choices):
                if after[middle, onward] < 0:
                    break
                if channel[middle, onward] < 0:
                    continue
                exit_ = np.uint32(channel[middle, onward]) % np.uint32(exits)
                turn = np.int64(channel[state, choice]) * exits + exit_
                slot = turn if turn < len(slots) else turn % len(slots)
                if slots[slot, 0] != turn:
                    if slots[slot, 1] > 0:
                        spill[spilled, 0], spill[spilled, 1] = slots[slot, 0], slots[slot, 1]
                        spilled += 1
                    slots[slot, 0], slots[slot, 1] = turn, 0.0
                slots[slot, 1] += weight[middle]
    return spilled


@dataclass(frozen=True)
class Cycle:
    """Channels each of which waits for the next, and the last for the first."""

    links: tuple[Link, ...]
    classes: tuple[int, ...]


class Dependencies:
    """The dependencies of a table, gathered destination by destination. Every choice counts."""

    def __init__(self, table: ForwardingTable) -> None:
        self._topology = table.topology
        self.classes = max(table.vc_class) + 1
        self._class_of_state = np.repeat(table.vc_class, table.topology.nodes).astype(np.int32)
        self._weight = np.ones(len(self._class_of_state))
        self._turns = Turns(table, self.classes)

    def add(self, graph: StateGraph) -> None:
        channel = graph.link
        if self.classes > 1:  # entries of states not reached hold anything, and are not read
            channel = channel * self.classes + self._class_of_state.take(graph.after, mode="clip")
        self._turns.add(graph, channel, self._weight)

    def cycle(self) -> Cycle | None:
        """A short cycle of dependencies, if there is any."""
        held, wanted, _ = self._turns.edges()
        used, index = np.unique(np.concatenate([held, wanted]), return_inverse=True)
        channels = used[find_cycle(index[: len(held)], index[len(held) :])].tolist()
        if not channels:
            return None
        adjacency = self._topology.adjacency
        links, classes = zip(*(divmod(c, self.classes) for c in channels), strict=True)
        ends = [(link // adjacency.shape[1], int(adjacency.flat[link])) for link in links]
        return Cycle(tuple(ends), classes)


def dependency_cycle(table: ForwardingTable) -> Cycle | None:
    """A cycle of the table's channel dependencies; None proves that it cannot deadlock."""
    dependencies = Dependencies(table)
    for graph in state_graphs(table):
        dependencies.add(graph)
    return dependencies.cycle()


def find_cycle(tails: Ints, heads: Ints) -> list[int]:
    """A cycle of a directed graph, the shortest through its first vertex; empty if it has none."""
    size = int(max(tails.max(initial=0), heads.max(initial=0))) + 1
    onward, back = grouped(tails, heads, size), grouped(heads, tails, size)
    out_degree = list(map(len, onward))
    drained = [vertex for vertex in range(size) if not out_degree[vertex]]
    for vertex in drained:
        for before in back[vertex]:
            out_degree[before] -= 1
            if not out_degree[before]:
                drained.append(before)
    if len(drained) == size:
        return []
    visited = set()
    vertex = next(vertex for vertex in range(size) if out_degree[vertex])
    while vertex not in visited:
        visited.add(vertex)
        vertex = next(there for there in onward[vertex] if out_degree[there])
    return _shortest_cycle(onward, vertex)


def grouped(keys: Ints, values: Ints, size: int) -> list[list[int]]:
    """For each key below `size`, its values in their order."""
    ordered = values[np.argsort(keys, kind="stable")].tolist()
    ends = np.bincount(keys, minlength=size).cumsum().tolist()
    return [ordered[low:high] for low, high in zip([0, *ends], ends, strict=False)]


def _shortest_cycle(onward: list[list[int]], start: int) -> list[int]:
    came_from, reached = {start: start}, [start]
    for vertex in reached:
        if start in onward[vertex]:
            break
        new = [there for there in onward[vertex] if there not in came_from]
        came_from.update(dict.fromkeys(new, vertex))
        reached += new
    cycle = [vertex]
    while cycle[-1] != start:
        cycle.append(came_from[cycle[-1]])
    return cycle[::-1]
