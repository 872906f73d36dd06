"""The turns from one channel to the next that a table's packets make."""

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.state_graph import StateGraph, steps
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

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
