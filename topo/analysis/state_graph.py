"""A table's paths to one destination at a time, as a graph of states. All proofs walk these.

The state of a packet at `node` with `tag` has the number `tag * nodes + node`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

FAILS, OPEN, UNSEEN = -3, -2, -1
ENTRIES_AT_ONCE = 1 << 19


class StateGraph(NamedTuple):
    """The states that packets for `destination` reach.

    `start[source]` is a packet's first state, or -1. `after[state, choice]` is its next state and
    `link[state, choice]` the link to it, `node * ports + port`; `after` is padded with -1.
    `hops[state]` is the longest path on from there, or FAILS if any choice can loop or stop.
    `order` lists the states reached, each one that delivers after all that follow it.
    `loops` says whether a packet can come back to a state.
    """

    destination: int
    start: Ints
    after: Ints
    link: Ints
    hops: Ints
    order: Ints
    loops: bool


def steps(table: ForwardingTable) -> int:
    """The size of a job that visits all state graphs, for `Kernel.sized`."""
    return 12 * table.port.size // table.tags


def state_graphs(table: ForwardingTable) -> Iterator[StateGraph]:
    """The graph for each destination in turn."""
    adjacency = table.faults.adjacency(table.topology)
    tags, nodes, edges, choices = table.port.shape
    explore = _explore.sized(steps(table))
    width = max(1, ENTRIES_AT_ONCE // (tags * nodes * choices))
    for low in range(0, edges, width):
        block = slice(low, low + width)
        ports, next_tags = (_by_destination(a[:, :, block]) for a in (table.port, table.next_tag))
        first_tags = np.array(table.first_tag[:, block].T, dtype=np.int32, order="C")
        starts = np.where(first_tags < 0, -1, first_tags * nodes + np.arange(edges))
        for destination, (start, port, tag) in enumerate(
            zip(starts, ports, next_tags, strict=True), low
        ):
            start[destination] = -1
            yield StateGraph(destination, start, *explore(adjacency, port, tag, start, destination))


def _by_destination(entries: Ints) -> Ints:
    """`[tag, node, destination, choice]` as `[destination, state, choice]`."""
    turned = np.array(entries.copy().transpose(2, 0, 1, 3), dtype=np.int32, order="C")
    return turned.reshape(len(turned), -1, entries.shape[3])


@Kernel
def _explore(
    adjacency: Ints, port: Ints, tag: Ints, start: Ints, destination: int
) -> tuple[Ints, Ints, Ints, Ints, bool]:
    """Depth-first search. `port` and `tag` are overwritten, and become `link` and `after`."""
    nodes, ports = adjacency.shape
    states, choices = port.shape
    hops = np.full(states, UNSEEN, np.int32)
    order, stack = np.empty(states, np.int32), np.empty(states, np.int32)
    for state in range(destination, states, nodes):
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
