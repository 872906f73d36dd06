"""The packets of one run: who sends each and when, and what became of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import spell
from hoplab.emu.traffic.demand import require_few
from hoplab.emu.traffic.observed import Observed, Paths
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.pattern import Flows
from hoplab.topo.topology import Ints

Mask = NDArray[np.bool_]


@dataclass(eq=False)
class Packets:
    """By sequence number. `due` counts from the start; the other times from 1970, 0 for never.

    All times are in nanoseconds. `hops` are the links on which a packet was seen, if any looked.
    """

    hosts: int
    source: Ints
    destination: Ints
    due: Ints

    def __post_init__(self) -> None:
        self.sent_ns: Ints = np.zeros(len(self), np.int64)
        self.arrived_ns: Ints = np.zeros(len(self), np.int64)
        self.hops: Ints = np.zeros(len(self), np.int32)
        self.flow: Ints = np.zeros(len(self), np.int32)
        self.duplicates = 0

    def __len__(self) -> int:
        return len(self.due)

    @classmethod
    def of_pairs(cls, hosts: int, pairs: Ints, due_seconds: Floats) -> "Packets":
        """A pair is `source * hosts + destination`."""
        source, destination = np.divmod(pairs.astype(np.int32), hosts)
        return cls(hosts, source, destination, (due_seconds * 1e9).astype(np.int64))

    @property
    def pair(self) -> Ints:
        return self.source * self.hosts + self.destination

    @property
    def sent(self) -> Mask:
        return self.sent_ns > 0

    @property
    def delivered(self) -> Mask:
        return self.arrived_ns > 0

    @property
    def lost(self) -> Mask:
        return self.sent & ~self.delivered

    def spread(self, flows: int, seed: int) -> None:
        """Give each packet one of that many flows of its pair, at random."""
        self.flow = np.random.default_rng([seed, 1]).integers(flows, size=len(self), dtype=np.int32)

    def headers(self, table: Paths) -> tuple[Ints, Ints, Ints, Ints]:
        """Each probe's source, destination, first tag and flow."""
        if isinstance(table, Observed):
            return self.source, self.destination, np.zeros_like(self.flow), self.flow
        switch_of = table.topology.switch_of
        tags = table.first_tag[switch_of[self.source], switch_of[self.destination]]
        return self.source, self.destination, tags, self.flow

    def latencies_us(self, chosen: Mask | Ints | slice = slice(None)) -> Floats:
        """Of the chosen packets that arrived."""
        arrived = self.arrived_ns[chosen]
        return (arrived - self.sent_ns[chosen])[arrived > 0] / 1000

    def flows(self, chosen: Mask | slice = slice(None)) -> Flows:
        """How many of the chosen packets each pair has."""
        pairs, counts = np.unique(self.pair[chosen], return_counts=True)
        source, destination = np.divmod(pairs, self.hosts)
        return Flows(source, destination, counts.astype(np.float64))


def schedule(
    hosts: int,
    flows: Flows,
    rate: float,
    seconds: float,
    seed: int,
    *,
    steady: bool,
    rounds: bool = False,
) -> Packets:
    """`rate` packets a second for each unit of the flows, at Poisson times unless `steady`.

    The number of packets is the mean, so that every seed offers the same load. In `rounds`, every
    pair sends equally often.
    """
    rng, total = np.random.default_rng(seed), flows.weight.sum()
    require_few(wanted := rate * seconds * total, f"lower the rate or {spell('seconds')}")
    order = rng.permutation(len(flows.weight))
    pairs, shares = (flows.source * hosts + flows.destination)[order], flows.weight[order] / total
    count = max(1, round(wanted / len(pairs))) * len(pairs) if rounds else max(1, round(wanted))
    require_few(count, "choose a pattern with fewer pairs")
    if steady:
        chosen, times = _evenly(pairs, shares * count)
    elif rounds:
        turns = rng.permuted(np.tile(pairs, (count // len(pairs), 1)), axis=1)
        chosen, times = turns.ravel(), np.sort(rng.random(count))
    else:
        chosen, times = rng.choice(pairs, count, p=shares), np.sort(rng.random(count))
    return Packets.of_pairs(hosts, chosen, times * seconds)


def _evenly(pairs: Ints, amounts: Floats) -> tuple[Ints, Floats]:
    """Each pair at its own constant interval, the pairs out of step. Times run from 0 to 1."""
    phases = np.arange(len(pairs)) / len(pairs)
    counts = np.ceil((amounts - phases).round(9)).clip(min=0).astype(np.int64)
    counts[0] = max(counts[0], 1)
    owner = np.repeat(np.arange(len(pairs)), counts)
    turn = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    times = (turn + phases[owner]) / amounts[owner]
    order = np.argsort(times, kind="stable")
    return pairs[owner[order]], times[order]


def all_at_once(hosts: int, counts: Flows) -> Packets:
    """Each pair's packets, one after another."""
    pairs = np.repeat(counts.source * hosts + counts.destination, counts.weight.astype(np.int64))
    return Packets.of_pairs(hosts, pairs, np.zeros(len(pairs)))
