"""When the copies of a broadcast arrived, on any back end."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.topology import Ints, Topology
from hoplab.topo.workload.messages import Timeline, Workload


@dataclass(frozen=True)
class Arrivals:
    """By host: when its first copy was complete (NaN if none came), and how many copies came.

    Time starts when the source begins to send. The source's own message is not a copy.
    """

    times_us: NDArray[np.float64]
    copies: Ints
    datapath: str | None = None  # of the lab that measured them

    @classmethod
    def of(cls, topology: Topology, workload: Workload, timeline: Timeline) -> Self:
        """The arrivals in a run of the broadcast's workload, whose times are in microseconds."""
        hosts, times = workload.receivers.items, np.full(topology.endpoints, math.nan)
        np.fmin.at(times, hosts, timeline.arrived)
        return cls(times, np.bincount(hosts[timeline.arrived >= 0], minlength=len(times)))

    @property
    def completion_us(self) -> float:
        """The last arrival."""
        return float(self.times_us[self.copies > 0].max(initial=0))

    @property
    def cv(self) -> float:
        """The population standard deviation of the arrival times over their mean."""
        times = self.times_us[self.copies > 0]
        return float(times.std() / times.mean()) if times.any() else math.nan
