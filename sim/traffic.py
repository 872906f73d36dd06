"""Random packets that follow a traffic pattern."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hoplab.sim.arrays import Records
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.topo.analysis.loads import Floats, loads
from hoplab.topo.analysis.pattern import Pattern
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


class Traffic:
    """A pattern, less the pairs that faults cut off.

    With `share`, what those had goes to a source's other pairs. `sizes` are those of a mix.
    `senders` is what all hosts send together, by which a load per host becomes the network's.
    `link_loads` are those of an offered load of 1, in the order of `DirectedLinks`.
    """

    def __init__(
        self,
        table: ForwardingTable,
        pattern: Pattern,
        broadcast_share: float = 0,
        sizes: Mapping[int, float] | None = None,
        share: bool = True,
    ) -> None:
        self.table, self.broadcast_share, self.sizes = table, broadcast_share, sizes or {}
        self.pattern = pattern.surviving(table.faults, share=share)
        self.weights = self.pattern.sent
        self.hosts, self.senders = len(self.weights), float(self.weights.sum())
        between = loads(table, self.pattern.demand(), self._sent_to_self()).link
        self.mean_hops = float(between.sum()) / self.senders
        between = between[table.topology.adjacency >= 0]
        self.link_loads = np.concatenate([between, self.pattern.sent, self.pattern.received])

    def _sent_to_self(self) -> Floats:
        """What the hosts of each switch send to themselves."""
        pattern, topology = self.pattern, self.table.topology
        source, destination, weight = pattern.extra
        own = pattern.even * (pattern.aim == pattern.group) * pattern.self_traffic
        own += np.bincount(source, weight * (source == destination), self.hosts)
        return np.bincount(topology.switch_of, own, topology.edge_switches).astype(np.float64)

    def bernoulli(self, rng: np.random.Generator, rate: float, start: int, until: int) -> Records:
        """In each cycle, the busiest hosts create a packet with probability `rate`."""
        chances = (until - start) * self.hosts
        taken = rng.choice(chances, rng.binomial(chances, rate), replace=False, shuffle=False)
        cycle, source = np.divmod(np.sort(taken), self.hosts)
        return self._packets(rng, start + cycle, source, rng.random(len(source)))

    def poisson(self, rng: np.random.Generator, rate: float, start: int, until: int) -> Records:
        """The busiest hosts create `rate` packets per time unit, in continuous time."""
        count = rng.poisson(rate * self.hosts * (until - start))
        time = np.minimum(np.sort(rng.uniform(start, until, count)), np.nextafter(until, 0))
        return self._packets(rng, time, rng.integers(self.hosts, size=count), rng.random(count))

    def at_once(self, rng: np.random.Generator, count: int) -> Records:
        """`count` packets at time 0."""
        return self._packets(rng, np.zeros(count), *self.draw(rng, count))

    def each_pair(self, rng: np.random.Generator, count: int) -> Records:
        """`count` packets for the heaviest pair, and the others' in proportion, in random order."""
        source, destination, counts = self.pattern.flows().in_packets(count)
        pair = rng.permutation(np.repeat(np.arange(len(counts)), counts.astype(np.int64)))
        return self._between(rng, np.zeros(len(pair)), source[pair], destination[pair])

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Ints, NDArray[np.float64]]:
        """The sources of `count` packets, and for each the number that picks its destination."""
        source = rng.choice(self.hosts, count, p=self.weights / self.senders)
        return source, rng.random(count) * self.weights[source] * (1 - 1e-9)

    def _packets(
        self,
        rng: np.random.Generator,
        time: Ints | NDArray[np.float64],
        source: Ints,
        rung: NDArray[np.float64],
    ) -> Records:
        """The packets for these draws. A `rung` beyond what its source sends creates none."""
        destination = self.pattern.destinations(source, rung)
        kept = destination >= 0
        return self._between(rng, time[kept], source[kept], destination[kept])

    def _between(
        self,
        rng: np.random.Generator,
        time: Ints | NDArray[np.float64],
        source: Ints,
        destination: Ints,
    ) -> Records:
        switch_of = self.table.topology.switch_of
        packets = new_packets(
            len(source),
            created=time,
            source=source,
            destination=destination,
            tag=self.table.first_tag[switch_of[source], switch_of[destination]],
            salt=rng.integers(1 << 31, size=len(source)),
        )
        if self.broadcast_share:
            packets["destination"][rng.random(len(source)) < self.broadcast_share] = EVERYONE
        if len(self.sizes) > 1:
            flits = rng.choice(list(self.sizes), len(source), p=list(self.sizes.values()))
            packets["short"] = max(self.sizes) - flits
        return packets
