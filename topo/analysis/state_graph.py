"""A table's paths to one destination at a time, as a graph of states. All proofs walk these.

The state of a packet at `node` with `tag` has the number `tag * nodes + node`.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

FAILS, OPEN, UNSEEN = -3, -2, -1
ENTRIES_AT_ONCE = 1 << 19


class StateGraph(NamedTuple):
    """The states that packets for `destination` reach.

    `starts[:, source]` are the first states from which a packet draws. `after[state, choice]` is
    its next state and `link[state, choice]` the link to it, `node * ports + port`. Both `starts`
    and `after` are padded with -1.
    `hops[state]` is the longest path on from there, or FAILS if any choice can loop or stop.
    `order` lists the states reached, each one that delivers after all that follow it.
    `loops` says whether a packet can come back to a state.
    """

    destination: int
    starts: Ints
    after: Ints
    link: Ints
    hops: Ints
    order: Ints
    loops: bool

    @property
    def start(self) -> Ints:
        """Each source's first state of first choice, or -1."""
        first: Ints = self.starts[0]
        return first

    def longest(self) -> Ints:
        """Each source's longest path, or 0 if it has none or one may fail."""
        hops = self.hops.take(self.starts) * (self.starts >= 0)
        longest: Ints = reduce(np.maximum, hops) * (reduce(np.minimum, hops) >= 0)
        return longest


def steps(table: ForwardingTable) -> int:
    """The size of a job that visits all state graphs, for `Kernel.sized`."""
    return 12 * table.port.size // table.tags


def state_graphs(table: ForwardingTable, *, first_phase: bool = False) -> Iterator[StateGraph]:
    """The graph for each destination in turn, or of the `first_phase` for each intermediate.

    Under a two-phase routing the former are those of the second phase.
    """
    adjacency = table.faults.adjacency(table.topology)
    tags, nodes, edges, choices = table.port.shape
    goals, region = np.arange(edges), np.arange(nodes)
    if first_phase and table.two_phase:
        goals, region = table.two_phase.intermediates, table.two_phase.region
    explore = _explore.sized(steps(table))
    width = max(1, ENTRIES_AT_ONCE // (tags * nodes * choices))
    for low in range(0, len(goals), width):
        block = goals[low : low + width] if first_phase else slice(low, low + width)
        ports, next_tags = (_by_destination(a[:, :, block]) for a in (table.port, table.next_tag))
        first_tags = np.array(table.offered_tags[:, block].transpose(1, 2, 0), np.int32, order="C")
        starts = np.where(first_tags < 0, -1, first_tags * nodes + np.arange(edges))
        for goal, start, port, tag in zip(
            goals[low : low + width].tolist(), starts, ports, next_tags, strict=True
        ):
            start[:, goal] = -1
            ends = np.flatnonzero(region == region[goal])
            yield StateGraph(goal, start, *explore(adjacency, port, tag, start.ravel(), ends))


def _by_destination(entries: Ints) -> Ints:
    """`[tag, node, destination, choice]` as `[destination, state, choice]`."""
    turned = np.array(entries.copy().transpose(2, 0, 1, 3), dtype=np.int32, order="C")
    return turned.reshape(len(turned), -1, entries.shape[3])


@Kernel
def _explore(
    adjacency: Ints, port: Ints, tag: Ints, start: Ints, ends: Ints
) -> tuple[Ints, Ints, Ints, Ints, bool]:
    """Depth-first search to `ends`. `port` and `tag` are overwritten with `link` and `after`."""
    nodes, ports = adjacency.shape
    states, choices = port.shape
    hops = np.full(states, UNSEEN, np.int32)
    order, stack = np.empty(states, np.int32), np.empty(states, np.int32)
    for end in ends:
        for state in range(end, states, nodes):
            hops[state] = 0
            for choice in range(choices):
                tag[state, choice] = -1
    listed, loops = 0, False
    for source in range(len(start)):
        if start[source] < 0 or hops[start[source]] != UNSEEN:
            continue
        stack[0], depth = start[source], 1
        while depth:
            state = stack[depth - 1]
            if hops[state] == UNSEEN:
                hops[state] = OPEN
                node = np.uint32(state) % np.uint32(nodes)
                for choice in range(choices):
                    out = port[state, choice]
                    there = adjacency[node, out] if out >= 0 else -1
                    tag[state, choice] = tag[state, choice] * nodes + there if there >= 0 else -1
                    port[state, choice] = node * ports + out if out >= 0 else -1
            longest, unseen = (0 if port[state, 0] >= 0 else FAILS), -1
            for choice in range(choices):
                if port[state, choice] < 0:
                    break
                onward = hops[tag[state, choice]] if tag[state, choice] >= 0 else FAILS
                if onward == UNSEEN:
                    unseen = tag[state, choice]
                    break
                loops |= onward == OPEN
                longest = FAILS if onward < 0 or longest < 0 else max(longest, onward + 1)
            if unseen >= 0:
                stack[depth] = unseen
                depth += 1
            else:
                hops[state], order[listed] = longest, state
                listed += 1
                depth -= 1
    return tag, port, hops, order[:listed], bool(loops)
