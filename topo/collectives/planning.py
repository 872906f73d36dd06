"""From an operation and an algorithm's name to a checked plan, with its time in the model."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.topo.collectives import breadth_first
from hoplab.topo.collectives.baselines import BASELINES, Moves
from hoplab.topo.collectives.bounds import bandwidth_bound, latency_bound
from hoplab.topo.collectives.group import Group
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints
from hoplab.topo.workload.check import flaws
from hoplab.topo.workload.messages import Workload
from hoplab.topo.workload.model import run_model
from hoplab.topo.workload.ragged import Ragged
from hoplab.topo.workload.transfers import EVERY_HOST, Goal, Pieces, Transfers

GOOD_ENOUGH = 1.05  # times the bound; `best` then tries nothing else
CLEARLY_BETTER = 0.99  # times the best so far
SLICES = 8
MAX_RIVALRY_HOSTS = 256  # beyond this, `best` would spend minutes on the baselines' routing

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One schedule for a collective."""

    name: str
    transfers: Transfers
    workload: Workload
    model_us: float


@dataclass(frozen=True, eq=False)
class Planner:
    """Plans one operation on a buffer of `size` bytes. `table` gives the baselines' routing."""

    group: Group
    operation: str
    size: int
    startup_us: float
    table: Callable[[], ForwardingTable]

    @property
    def block_size(self) -> int:
        """A rank's share of the buffer, which is padded to equal shares."""
        return -(-self.size // self.group.size)

    @cached_property
    def goal(self) -> Goal:
        hosts = self.group.hosts
        every = np.full(len(hosts), EVERY_HOST)
        if self.operation == "all-to-all":
            return Goal(hosts, hosts.repeat(len(hosts)), np.tile(hosts, len(hosts)))
        owner = hosts if self.operation == "allgather" else every
        return Goal(hosts, owner, hosts if self.operation == "reduce-scatter" else every)

    @cached_property
    def bandwidth_bound_us(self) -> float:
        return self.size * bandwidth_bound(self.group, self.operation)

    @cached_property
    def latency_bound_us(self) -> float:
        return self.startup_us + latency_bound(self.group)

    @property
    def bound_us(self) -> float:
        return max(self.bandwidth_bound_us, self.latency_bound_us)

    def plan(self, algorithm: str) -> Candidate:
        """The checked schedule. For `best`, the one that the model finds fastest."""
        candidates = self._candidates(algorithm)
        best = next(candidates)
        while best.model_us > GOOD_ENOUGH * self.bound_us and (rival := next(candidates, None)):
            best = rival if rival.model_us < CLEARLY_BETTER * best.model_us else best
        topology, faults = self.group.topology, self.group.faults
        for flaw in flaws(topology, faults, best.transfers, self.goal):
            raise NetworkError(f"the {self.operation} on {topology.name} is wrong: {flaw}")
        return best

    def _candidates(self, algorithm: str) -> Iterator[Candidate]:
        if algorithm != "best":
            yield self._baseline(algorithm)
            return
        group = self.group
        if self.operation != "all-to-all":
            yield self._breadth_first("breadth-first", 1)
            if 1 < len(group.sites) < group.size:
                yield self._breadth_first("pipelined", SLICES)
        else:
            # A relay takes the bandwidth of its host's link.
            relayed = not group.channels.shared[group.channels.up].any()
            for name in ("relayed", "direct") if relayed else ("direct", "relayed"):
                yield self._timed(name, breadth_first.all_to_all(group, name == "relayed"))
                if group.size > MAX_RIVALRY_HOSTS:
                    break
        if group.size <= MAX_RIVALRY_HOSTS:
            yield from (self._baseline(n) for n in BASELINES if self.operation in BASELINES[n])

    def _breadth_first(self, name: str, slices: int) -> Candidate:
        copies = breadth_first.allgather(self.group, slices)
        sums = None if self.operation == "allgather" else copies
        return self._timed(
            name, _in_turn(sums, None if self.operation == "reduce-scatter" else copies)
        )

    def _baseline(self, name: str) -> Candidate:
        phases = BASELINES[name][self.operation]
        sums, copies = (_in_steps(phase(self.group.size)) if phase else None for phase in phases)
        return self._timed(name, _in_turn(sums, copies), routed=True)

    def _timed(self, name: str, among_ranks: Transfers, routed: bool = False) -> Candidate:
        source, receiver = self.group.hosts[[among_ranks.source, among_ranks.receivers.items]]
        transfers = replace(
            among_ranks,
            source=source,
            receivers=among_ranks.receivers._replace(items=receiver),
            paths=self._paths(source, receiver) if routed else among_ranks.paths,
        )
        workload = transfers.workload(self.block_size)
        model_us = float(run_model(workload, self.group.channels, self.startup_us).arrived.max())
        log.info("%s: %d messages take %g us", name, len(workload.size), model_us)
        return Candidate(name, transfers, workload, model_us)

    def _paths(self, source: Ints, receiver: Ints) -> Ragged:
        """The routing's path for each message. Of hashed hops, each pair of hosts draws its own."""
        table, topology = self.table(), self.group.topology
        pairs, pair = np.unique(source * topology.endpoints + receiver, return_inverse=True)
        node, goal = topology.switch_of[np.array(np.divmod(pairs, topology.endpoints))]
        require = partial(breadth_first.require_block_hops, self.group)
        require(int(self.group.hops[node, goal][pair].sum(dtype=np.int64)))
        rng, tag, walks = (
            np.random.default_rng(0),
            table.first_tag[node, goal],
            [node.astype(np.int32)],
        )
        while len(going := np.flatnonzero((walks[-1] >= 0) & (walks[-1] != goal))):
            state = tag[going], walks[-1][going], goal[going]
            choice = rng.integers((table.port[state][:, : table.live_choices] >= 0).sum(axis=1))
            tag[going] = table.next_tag[(*state, choice)]
            walks.append(np.full(len(pairs), -1, np.int32))
            walks[-1][going] = topology.adjacency[state[1], table.port[(*state, choice)]]
        return Ragged.padded(np.column_stack(walks)).take(pair)


def _in_turn(sums: Transfers | None, copies: Transfers | None) -> Transfers:
    """The reduction that is `sums` backwards, and then the `copies`."""
    phases = [*([sums.as_reduction()] if sums else []), *([copies] if copies else [])]
    return reduce(Transfers.then, phases)


def _in_steps(moves: Moves) -> Transfers:
    sources, receivers, blocks = zip(*(move for move in moves if len(move[0])), strict=True)
    step = np.arange(len(blocks), dtype=np.int32).repeat([*map(len, blocks)])
    pieces = Pieces.whole(np.concatenate(blocks))
    return Transfers.of_pieces(step, np.concatenate(sources), np.concatenate(receivers), pieces)
