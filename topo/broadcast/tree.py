"""A spanning-tree broadcast for any network, round faults.

With all ports and a live host at every node the tree is breadth-first, which is optimal. Otherwise
the fewest steps are NP-hard to find: each step is a maximum matching, and we keep the best of a
few seeded attempts.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.broadcast.matching import Matching
from hoplab.topo.broadcast.schedule import Schedule, Step
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

Rows: TypeAlias = tuple[tuple[int, ...], ...]  # each node's neighbours
Steps: TypeAlias = tuple[Step, ...]

MAX_ROUNDS = 20
SEARCH_CHANNELS = 100_000  # rounds times channels: large networks get fewer rounds
SEARCH_NODES = 2048  # spreading needs all distances; larger networks get one attempt


def spanning_tree(topology: Topology, source: int, ports: int | None, faults: Faults) -> Schedule:
    """Hosts send to neighbours, or through switches that have no live host."""
    rows = tuple(tuple(n for n in row if n >= 0) for row in faults.adjacency(topology).tolist())
    hosts = (faults.live_counts(topology) > 0).tolist()
    hosts += [False] * (topology.nodes - topology.edge_switches)
    return Schedule(source, TreeSearch(rows, hosts, source, ports).best(), ports)


@lru_cache(maxsize=1)
def _nearness(rows: Rows) -> NDArray[np.float64]:
    """2^-distance for every pair of nodes."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import shortest_path

    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    ends = np.array([node for row in rows for node in row], dtype=np.int32)
    links = csr_array((np.ones(len(ends)), ends, starts), shape=(len(rows), len(rows)))
    return np.exp2(-shortest_path(links, unweighted=True))


class TreeSearch:
    """Grows broadcast trees from one source. `fewest_steps` is a lower bound on their steps."""

    def __init__(self, rows: Rows, hosts: Sequence[bool], source: int, ports: int | None) -> None:
        self._rows, self._hosts, self._source = rows, hosts, source
        degree = max(len(row) for row, host in zip(rows, hosts, strict=True) if host)
        self._ports = max(1, min(ports or degree, degree))
        self._rng = random.Random(0)
        seen = {source}
        layers = [[source]]
        while layer := [host for node in layers[-1] for host in self._discover(node, seen)]:
            layers.append(layer)
        self._urgency = self._steps_needed(layers)
        self.fewest_steps = len(layers) - 1
        while (self._ports + 1) ** self.fewest_steps < sum(map(len, layers)):
            self.fewest_steps += 1

    def best(self) -> Steps:
        """The shortest of the attempts, which end early at the lower bound."""
        # Bit-reversed order halves a hypercube or a fat tree recursively, the far half first.
        best = self.grow_urgent(lambda host: int(f"{host ^ self._source:032b}"[::-1], 2))
        attempts = self._further_attempts()
        while len(best) > self.fewest_steps and (attempt := next(attempts, None)):
            best = min(best, attempt, key=len)
        return best

    def grow_urgent(self, tie_break: Callable[[int], float]) -> Steps:
        """Hosts with much behind them go first. If the network is a tree, that is optimal."""

        def offer(matching: Matching, waiting: list[int]) -> None:
            for host in sorted(waiting, key=lambda host: (-self._urgency[host], tie_break(host))):
                matching.offer(host)

        return self._grow(offer)

    def grow_spread(self) -> Steps:
        """Hosts far from the holders go first, so that holders keep uninformed neighbours."""
        nearness = _nearness(self._rows)
        crowding = nearness[self._source].copy()

        def offer(matching: Matching, waiting: list[int]) -> None:
            hosts = np.array(self._rng.sample(waiting, len(waiting)))
            offered = np.zeros(len(hosts))
            for _ in waiting:
                turn = np.argmin(crowding[hosts] + offered)
                offered[turn] = np.inf
                if matching.offer(int(hosts[turn])):
                    crowding[:] += nearness[hosts[turn]]

        return self._grow(offer)

    def _further_attempts(self) -> Iterator[Steps]:
        if len(self._rows) <= SEARCH_NODES:
            for _ in range(min(MAX_ROUNDS, SEARCH_CHANNELS // sum(map(len, self._rows)))):
                yield self.grow_urgent(lambda _: self._rng.random())
                yield self.grow_spread()

    def _grow(self, offer: Callable[[Matching, list[int]], None]) -> Steps:
        """Step after step, `offer` hands the hosts within reach to a matching in its order."""
        holders, seen = {self._source}, {self._source}
        waiting = list(self._discover(self._source, seen))
        steps = []
        while waiting:
            matching = Matching(self._rows, self._hosts, holders, self._ports)
            offer(matching, waiting)
            steps.append(matching.take_sends())
            for send in steps[-1]:
                holders.add(send.path[-1])
                waiting += self._discover(send.path[-1], seen)
            waiting = [host for host in waiting if host not in holders]
        return tuple(steps)

    def _discover(self, holder: int, seen: set[int]) -> Iterator[int]:
        """The unseen hosts that one send of `holder` can reach. Marks all it meets as seen."""
        queue = [holder]
        for node in queue:
            for neighbor in self._rows[node]:
                if neighbor not in seen:
                    seen.add(neighbor)
                    if self._hosts[neighbor]:
                        yield neighbor
                    else:
                        queue.append(neighbor)

    def _steps_needed(self, layers: list[list[int]]) -> list[int]:
        """For each host, the steps to inform all that lies behind it, were it to do so alone."""
        needed = [0] * len(self._rows)
        behind: set[int] = set()
        for layer in reversed(layers):
            for host in layer:
                children = [needed[node] for node in self._rows[host] if node in behind]
                turns = enumerate(sorted(children, reverse=True))
                needed[host] = max((t // self._ports + 1 + more for t, more in turns), default=0)
            behind = set(layer)
        return needed
