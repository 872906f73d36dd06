"""Where the packets of a two-phase routing turn from their first phase to their second."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.state_graph import state_graphs
from hoplab.topo.forwarding.table import ForwardingTable, TwoPhase
from hoplab.topo.topology import Ints


class Phases:
    """`turn[source, i]` is the switch at which the phase towards the i-th intermediate ends, or -1.

    `hops[source, i]` is that phase's longest path, and `share[source]` each intermediate's chance.
    """

    def __init__(self, table: ForwardingTable, two_phase: TwoPhase) -> None:
        self.two_phase = two_phase
        edges, region = table.topology.edge_switches, two_phase.region
        self._grouped = np.count_nonzero(region >= 0) > len(two_phase.intermediates)
        self.share = 1 / np.maximum(two_phase.span[:, 1] - two_phase.span[:, 0], 1)
        self.turn = np.full((edges, len(two_phase.intermediates)), -1, dtype=np.int16)
        self.hops = np.zeros_like(self.turn)
        self._last: tuple[Any, Any] = 0.0, 0.0  # of `turning`: by kind, and by switch
        for i, graph in enumerate(state_graphs(table, first_phase=True)):
            sources = np.flatnonzero(graph.start >= 0)
            state = graph.start[sources]
            self.hops[sources, i] = graph.hops[state]
            self.turn[sources, i] = self.turn[graph.destination, i] = graph.destination
            if self._grouped:  # only a table without choices has regions of several switches
                while (going := graph.hops[state] > 0).any():
                    state[going] = graph.after[state[going], 0]
                self.turn[sources, i] = state % table.topology.nodes

    @cached_property
    def kinds(self) -> tuple[Ints, NDArray[np.float64], NDArray[np.float64]]:
        """`kind`, `chance` and `own`: a packet from s turns at e with the `chance[kind[s], e]`.

        If e is s, add `own[s]`. Then all switches of a dragonfly's group are of one kind.
        """
        at_once = (self.turn == np.arange(len(self.turn))[:, None]) & self._grouped
        others = np.where(at_once, -1, self.turn)
        first: dict[bytes, int] = {}
        alike = [first.setdefault(row.tobytes(), source) for source, row in enumerate(others)]
        sources, kind = np.unique(alike, return_inverse=True)
        rows = (np.bincount(row[row >= 0], minlength=len(others)) for row in others[sources])
        return kind, np.array(list(rows)) * self.share[sources, None], at_once.sum(1) * self.share

    def turning(self, sent: NDArray[np.float64]) -> NDArray[np.float64]:
        """How much of what each source has `sent` starts its second phase at each switch.

        Neighbouring destinations get nearly the same from each kind, so only changes are spread.
        """
        kind, chance, own = self.kinds
        by_kind, (before, turned) = np.bincount(kind, sent), self._last
        changed = np.flatnonzero(by_kind != before)
        if len(changed) < np.count_nonzero(by_kind):
            turned = turned + (by_kind - before)[changed] @ chance[changed]
        else:
            sending = np.flatnonzero(by_kind)
            turned = by_kind[sending] @ chance[sending]
        self._last = by_kind, turned
        turning: NDArray[np.float64] = own * sent + turned
        return turning

    def longest(self, second: Ints) -> Ints:
        """`[destination, source]`: the longest path of both phases, given those of the second."""
        onward = np.ascontiguousarray(second.T, dtype=np.int16)
        both = np.zeros_like(onward)
        _longest.sized(3 * self.turn.size * len(onward))(self.turn, self.hops, onward, both)
        return np.where(second > 0, both.T, 0).astype(second.dtype)


@Kernel
def _longest(turn: Ints, hops: Ints, onward: Ints, both: Ints) -> None:
    for source in range(len(turn)):
        longest = both[source]
        for i in range(turn.shape[1]):
            if turn[source, i] >= 0:
                first, second = hops[source, i], onward[turn[source, i]]
                for destination in range(len(longest)):
                    longest[destination] = max(longest[destination], first + second[destination])
