"""Channel dependencies: a routing whose dependencies have no cycle cannot deadlock.

A channel is a directed link and a class of virtual channel, numbered `link * classes + class`.
It depends on each channel that a packet holding it may ask for next (Dally and Seitz).
"""

from dataclasses import dataclass

import numpy as np

from hoplab.topo.analysis.escape import EscapeChannels
from hoplab.topo.analysis.state_graph import StateGraph, state_graphs
from hoplab.topo.analysis.turns import Turns
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints, Link


@dataclass(frozen=True)
class Cycle:
    """Channels each of which waits for the next, and the last for the first."""

    links: tuple[Link, ...]
    classes: tuple[int, ...]


class Dependencies:
    """The dependencies of a table, gathered destination by destination. Every choice counts.

    Those of a first phase are there from the start. The ones from it to the second phase are left
    out: none leads back, so they are on no cycle.
    """

    def __init__(self, table: ForwardingTable) -> None:
        self._topology = table.topology
        self.classes = max(table.vc_class) + 1
        self._class_of_state = self._by_state(table.vc_class)
        self._weight = np.ones(len(self._class_of_state))
        self._turns = Turns(table, self.classes)
        self.escape = EscapeChannels(table, self.classes) if table.escape_classes else None
        if table.two_phase:
            class_of_state = self._by_state(table.two_phase.vc_class)
            for graph in state_graphs(table, first_phase=True):
                self._turns.add(graph, self._channels(graph, class_of_state), self._weight)

    def _by_state(self, vc_class: tuple[int, ...]) -> Ints:
        return np.repeat(vc_class, self._topology.nodes).astype(np.int32)

    def _channels(self, graph: StateGraph, class_of_state: Ints) -> Ints:
        """The entries of states not reached hold anything, and are not read."""
        if self.classes == 1:
            return graph.link
        return graph.link * self.classes + class_of_state.take(graph.after, mode="clip")

    def add(self, graph: StateGraph) -> None:
        channel = self._channels(graph, self._class_of_state)
        self._turns.add(graph, channel, self._weight)
        if self.escape:
            self.escape.add(graph, channel)

    def cycle(self) -> Cycle | None:
        """A short cycle of dependencies, unless there is none, or Duato's condition holds."""
        if self.escape and not self.escape.missing:
            channels = self.escape.cycle()
        else:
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
