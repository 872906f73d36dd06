"""Batch means, intervals and percentiles, in bounded memory."""

import math

import numpy as np
from numpy.typing import NDArray

from hoplab.sim.arrays import Records
from hoplab.sim.options import BATCHES
from hoplab.sim.results import LatencyPercentiles

STUDENT_T = 2.093  # the 97.5% quantile for BATCHES - 1 degrees of freedom
MAX_SAMPLES = 2_000_000


class Tally:
    """The packets of one run, by period: the warm-up, the batches, and the time after them.

    `edges` are the bounds of the batches. A packet's latency counts in the period of its
    creation, however late it arrives.
    """

    def __init__(self, edges: NDArray[np.float64]) -> None:
        self._edges = edges
        self._created, self._arrived, self._count, self._dropped = np.zeros((4, len(edges) + 1))
        self._latency, self._hops, self._extra, self._short = np.zeros((4, len(edges) + 1))
        self._diverted = np.zeros(len(edges) + 1)
        self._samples: list[NDArray[np.float32]] = []
        self._stride = 1
        self._slowest = 0.0

    def add(self, offers: Records, arrived: Records) -> None:
        """Counts the packets that were created, and those that arrived, since the last call."""
        periods = len(self._count)
        self._created += np.bincount(self._period(offers["created"]), minlength=periods)
        period = self._period(arrived["time"])
        self._arrived += np.bincount(period, minlength=periods)
        self._diverted += np.bincount(period, arrived["diverted"], periods)
        self._short += np.bincount(period, arrived["short"], periods)
        period, latency = self._period(arrived["created"]), arrived["time"] - arrived["created"]
        self._count += np.bincount(period, minlength=periods)
        self._latency += np.bincount(period, latency, periods)
        self._hops += np.bincount(period, arrived["hops"], periods)
        self._extra += np.bincount(period, arrived["extra"], periods)
        self._sample(latency[(period > 0) & (period < periods - 1)])

    def drop(self, packets: Records) -> None:
        """Counts packets that will never arrive."""
        self._dropped += np.bincount(self._period(packets["created"]), minlength=len(self._count))

    def _period(self, time: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(self._edges, time, "right")

    def _sample(self, latency: NDArray[np.float64]) -> None:
        """Keeps every latency at first; in long runs, every second, then every fourth, ..."""
        self._slowest = float(latency.max(initial=self._slowest))
        self._samples.append(latency[:: self._stride].astype(np.float32))
        if sum(map(len, self._samples)) > MAX_SAMPLES:
            self._samples = [np.concatenate(self._samples)[::2].copy()]
            self._stride *= 2

    @property
    def count(self) -> int:
        """The packets that were created in the batches and have arrived."""
        return int(self._count[1:-1].sum())

    @property
    def dropped(self) -> int:
        """The packets that were created in the batches and have been dropped."""
        return int(self._dropped[1:-1].sum())

    @property
    def missing(self) -> int:
        """The packets that were created in the batches and are still under way."""
        return int(self._created[1:-1].sum()) - self.count - self.dropped

    @property
    def backlog(self) -> int:
        """All the packets under way."""
        return int(self._created.sum() - self._count.sum() - self._dropped.sum())

    def flits(self, packet_flits: int, *, with_warmup: bool) -> int:
        """The flits of the packets that arrived during the batches, whenever they were created."""
        return int((self._arrived * packet_flits - self._short)[0 if with_warmup else 1 : -1].sum())

    @property
    def hops(self) -> int:
        """The links that the measured packets crossed."""
        return int(self._hops[1:-1].sum())

    @property
    def extra(self) -> float:
        """The cycles that the measured packets' links added to plain ones."""
        return float(self._extra[1:-1].sum())

    @property
    def diverted(self) -> float | None:
        """The share of the arrivals during the batches that had an intermediate or escaped."""
        arrived = self._arrived[1:-1].sum()
        return float(self._diverted[1:-1].sum() / arrived) if arrived else None

    @property
    def mean(self) -> float | None:
        """The mean latency."""
        return float(self._latency[1:-1].sum()) / self.count if self.count else None

    @property
    def interval(self) -> float | None:
        """Half the width of the mean's 95% interval, from batch means weighted by their counts."""
        if self.mean is None or self.count < BATCHES or len(self._edges) != BATCHES + 1:
            return None
        residuals = (self._latency - self.mean * self._count)[1:-1]
        return STUDENT_T * math.sqrt((residuals**2).sum() * BATCHES / (BATCHES - 1)) / self.count

    @property
    def percentiles(self) -> LatencyPercentiles | None:
        """The percentiles of the measured packets' latencies."""
        if not self.count:
            return None
        median, p90, p99 = np.percentile(np.concatenate(self._samples), [50, 90, 99]).tolist()
        return LatencyPercentiles(median, p90, p99, self._slowest)

    def growth(self) -> float:
        """How far the backlog rose from the first third of the batches to the last.

        The unit is the square root of the number of packets, which is how far chance alone
        moves the backlog of a network that is loaded exactly to its limit.
        """
        backlog = (self._created - self._arrived - self._dropped).cumsum()
        first, _, last = np.array_split(backlog[:-1], 3)
        return float(last.mean() - first.mean()) / math.sqrt(max(1, self.count + self.missing))
