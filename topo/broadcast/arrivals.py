"""When the copies of a broadcast arrived, on any back end."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.topology import Ints


@dataclass(frozen=True)
class Arrivals:
    """By host: when its first copy was complete (NaN if none came), and how many copies came.

    Time starts when the source begins to send. The source's own message is not a copy.
    """

    times_us: NDArray[np.float64]
    copies: Ints
    datapath: str | None = None  # of the lab that measured them

    @property
    def completion_us(self) -> float:
        """The last arrival."""
        return float(self.times_us[self.copies > 0].max(initial=0))

    @property
    def cv(self) -> float:
        """The population standard deviation of the arrival times over their mean."""
        times = self.times_us[self.copies > 0]
        return float(times.std() / times.mean()) if times.any() else math.nan
