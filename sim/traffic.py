"""Random packets that follow a traffic pattern."""

import numpy as np
from numpy.typing import NDArray

from hoplab.sim.arrays import Records
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.topo.analysis.loads import loads
from hoplab.topo.analysis.pattern import Pattern
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


class Traffic:
    """A pattern, less the pairs that faults cut off; their share goes to a source's other pairs.

    `senders` is what all hosts send together, by which a load per host becomes the network's.
    `link_loads` are those of an offered load of 1, in the order of `DirectedLinks`.
    """

    def __init__(
        self, table: ForwardingTable, pattern: Pattern, broadcast_share: float = 0
    ) -> None:
        self.table, self.broadcast_share = table, broadcast_share
        self.pattern = pattern.surviving(table.faults)
        self.weights = self.pattern.sent
        self.hosts, self.senders = len(self.weights), float(self.weights.sum())
        between = loads(table, self.pattern.demand()).link
        self.mean_hops = float(between.sum()) / self.senders
        between = between[table.topology.adjacency >= 0]
        self.link_loads = np.concatenate([between, self.pattern.sent, self.pattern.received])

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
        source, destination = source[kept], destination[kept]
        switch_of = self.table.topology.switch_of
        packets = new_packets(
            len(source),
            created=time[kept],
            source=source,
            destination=destination,
            tag=self.table.first_tag[switch_of[source], switch_of[destination]],
            salt=rng.integers(1 << 31, size=len(source)),
        )
        if self.broadcast_share:
            packets["destination"][rng.random(len(source)) < self.broadcast_share] = EVERYONE
        return packets
