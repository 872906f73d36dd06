"""Random packets that follow a traffic matrix."""

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError
from hoplab.sim.compiled import Records
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.topo.analysis.loads import loads
from hoplab.topo.analysis.patterns import Matrix, share_among
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


class Traffic:
    """A matrix, less the pairs that faults cut off; their share goes to a source's other pairs.

    `senders` is the sum of the rows, by which a load per host becomes the network's. The matrix
    is overwritten, since it is the largest thing that a simulation holds.
    """

    def __init__(self, table: ForwardingTable, matrix: Matrix, broadcast_share: float = 0) -> None:
        share_among(matrix, table.first_tag >= 0)
        if not matrix.any():
            mend = "fail less" if table.faults else "choose another pattern or network"
            raise InputError(f"no pair of this pattern is connected: {mend}")
        self.table = table
        self.broadcast_share = broadcast_share
        self.hosts = len(matrix)
        self.weights = matrix.sum(axis=1)
        self.senders = float(self.weights.sum())
        link_loads = loads(table, matrix).link
        self.mean_hops = float(link_loads.sum()) / self.senders
        self.busiest_link = float(link_loads.max())
        # Row s becomes the running sum of its weights, plus s: one sorted array for all sources.
        np.minimum(np.cumsum(matrix, axis=1, out=matrix), 1, out=matrix)
        matrix += np.arange(self.hosts)[:, None]
        self._ladder = matrix.reshape(-1)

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
        source = rng.choice(self.hosts, count, p=self.weights / self.senders)
        rung = rng.random(count) * self.weights[source] * (1 - 1e-9)
        return self._packets(rng, np.zeros(count), source, rung)

    def _packets(
        self,
        rng: np.random.Generator,
        time: Ints | NDArray[np.float64],
        source: Ints,
        rung: NDArray[np.float64],
    ) -> Records:
        """A `rung` beyond its source's row creates nothing, which thins the lighter sources."""
        destination = np.searchsorted(self._ladder, source + rung, "right") - source * self.hosts
        kept = destination < self.hosts
        source, destination = source[kept], destination[kept]
        packets = new_packets(
            len(source),
            created=time[kept],
            source=source,
            destination=destination,
            tag=self.table.first_tag[source, destination],
            salt=rng.integers(1 << 31, size=len(source)),
        )
        if self.broadcast_share:
            packets["destination"][rng.random(len(source)) < self.broadcast_share] = EVERYONE
        return packets
