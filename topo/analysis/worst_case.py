"""The worst that any K faults do to a routing, over all sets of them or over a sample."""

import logging
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import TypeAlias

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.topo.analysis.load_report import plain
from hoplab.topo.analysis.pattern import Pattern
from hoplab.topo.analysis.verdict import peer_counts, verify
from hoplab.topo.distances import distances
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Link, Topology

log = logging.getLogger(__name__)

Part: TypeAlias = int | Link

WORK = 250_000  # the default number of sets is this over the work of one, in `default_sets`
MAX_CUT_LINKS = 1_000
PRICING_ROUNDS = 12  # for each set, of the bound on an adaptive routing's throughput


@dataclass(frozen=True)
class Worst(Record):
    """The worst value of a measure, and the first set of faults that gave it."""

    value: float
    faults: Faults


@dataclass(frozen=True)
class WorstCase(Record):
    """`sets` of the `possible` sets were tried. Unless `exhaustive`, the truth may be worse.

    `max_stretch` compares with the distances before the faults. `sets_disconnected` counts the
    sets that cut off more pairs, and `sets_with_cycle` those that leave a dependency cycle.
    `throughput_bound` is the least, among the sets that leave any traffic.
    """

    faults: int
    kind: str
    exhaustive: bool
    sets: int
    possible: int
    sets_disconnected: int
    sets_with_cycle: int
    unreachable: Worst
    undelivered: Worst
    max_hops: Worst
    max_stretch: Worst
    link_load: Worst
    node_load: Worst
    virtual_channels: Worst
    throughput_bound: Worst | None = None


class FaultSets:
    """The sets of `count` further faults, on top of `base`."""

    def __init__(self, topology: Topology, base: Faults, count: int, kind: str) -> None:
        self.topology, self.base, self.count, self.kind = topology, base, count, kind
        self._links = [link for link in topology.links if not base.cuts(*link)]
        nodes = [node for node in range(topology.nodes) if node not in base.nodes]
        self.parts: list[Part] = [*self._links * (kind != "node"), *nodes * (kind != "link")]
        if count > len(self.parts):
            what = "links and nodes" if kind == "any" else f"{kind}s"
            raise InputError(
                f"cannot try {count} faults: {topology.name} has {len(self.parts)} live {what}"
            )
        self.possible = math.comb(len(self.parts), count)

    def choose(self, limit: int, seed: int) -> list[Faults]:
        """All sets if there are at most `limit`. Else up to half are aimed, the rest random."""
        if self.possible <= limit:
            return [_as_faults(parts) for parts in combinations(self.parts, self.count)]
        rng = random.Random(seed)
        aimed = (self._filled(parts, rng) for parts in self._weak_spots(rng))
        chosen = dict.fromkeys(islice(aimed, (limit + 1) // 2))
        while len(chosen) < limit:
            chosen[self._filled([], rng)] = None
        return list(chosen)

    def _filled(self, parts: Sequence[Part], rng: random.Random) -> Faults:
        chosen = dict.fromkeys([*parts, *rng.sample(self.parts, self.count)])
        return _as_faults(list(chosen)[: self.count])

    def _weak_spots(self, rng: random.Random) -> Iterator[Sequence[Part]]:
        """What random faults would miss: a least cut, then all round a node, least linked first."""
        if len(self._links) <= MAX_CUT_LINKS:
            yield from self._least_cuts()
        around = [row[row >= 0].tolist() for row in self.base.adjacency(self.topology)]
        nodes = rng.sample(range(len(around)), len(around))
        for node in sorted((n for n in nodes if around[n]), key=lambda n: len(around[n])):
            near = rng.sample(around[node], len(around[node]))
            if self.kind != "node":
                yield [(min(node, other), max(node, other)) for other in near]
            if self.kind != "link":
                yield near

    def _least_cuts(self) -> Iterator[Sequence[Part]]:
        import networkx as nx

        whole: nx.Graph[int] = nx.Graph(self._links)
        if self._links:
            graph = whole.subgraph(max(nx.connected_components(whole), key=len)).copy()
            if self.kind != "node":
                yield sorted((min(link), max(link)) for link in nx.minimum_edge_cut(graph))
            if self.kind != "link":
                yield sorted(nx.minimum_node_cut(graph))


def _as_faults(parts: Sequence[Part]) -> Faults:
    return Faults(
        links=frozenset(part for part in parts if isinstance(part, tuple)),
        nodes=frozenset(part for part in parts if isinstance(part, int)),
    )


def default_sets(healthy: ForwardingTable) -> int:
    """How many sets of faults are tried unless the user says otherwise."""
    return max(2, WORK // (20 + healthy.topology.edge_switches + healthy.port.size // 250))


def worst_case(
    sets: FaultSets,
    table_for: Callable[[Faults], ForwardingTable],
    pattern: Pattern | None,
    *,
    limit: int,
    seed: int,
) -> WorstCase:
    """Verify the table that `table_for` gives for each set of faults."""
    topology = sets.topology
    adjacency = sets.base.adjacency(topology)
    before = distances(adjacency, np.arange(topology.edge_switches))
    worst: dict[str, Worst] = {}
    chosen, disconnected, cyclic = sets.choose(limit, seed), 0, 0
    log.info("trying %d sets of %d faults", len(chosen), sets.count)
    for faults in chosen:
        table = table_for(sets.base | faults)
        verdict = verify(table, pattern, PRICING_ROUNDS)
        hosts = table.faults.live_counts(topology)
        disconnected += verdict.pairs < int(hosts @ peer_counts(adjacency, hosts)[: len(hosts)])
        cyclic += verdict.cycle is not None
        measures = {
            "unreachable": verdict.unreachable,
            "undelivered": verdict.pairs - verdict.delivered,
            "max_hops": verdict.hops.max(),
            "max_stretch": verdict.stretch(before) or 1,
            "link_load": verdict.loads.link.max(),
            "node_load": verdict.loads.node.max(),
            "virtual_channels": verdict.virtual_channels,
        }
        for name, value in measures.items():
            if name not in worst or plain(value) > worst[name].value:
                worst[name] = Worst(plain(value), faults)
        bound, least = verdict.throughput.bound, worst.get("throughput_bound")
        if bound and (least is None or bound < least.value):
            worst["throughput_bound"] = Worst(bound, faults)
    return WorstCase(
        faults=sets.count,
        kind=sets.kind,
        exhaustive=len(chosen) == sets.possible,
        sets=len(chosen),
        possible=sets.possible,
        sets_disconnected=disconnected,
        sets_with_cycle=cyclic,
        **worst,
    )
