"""The one form of a workload, which the model, the simulator and the lab all run."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.topology import Ints
from hoplab.topo.workload.ragged import Ragged

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Workload:
    """Messages with a size, a start, and the events that they wait for.

    A message goes from the host `source` along the switches of its row in `paths`, and leaves a
    *copy* with each host of its row in `receivers`; the last of those is its destination. In the
    simulator a `routed` message follows the forwarding table instead, and needs no path.

    The messages of a *batch* start together: at the batch's `start`, or when all the events that
    it waits for have happened, whichever is later. The events are the arrivals of the copies,
    numbered as in `receivers.items`, and after those each message's leaving its source. `waiters`
    has the batches that wait for each event.
    """

    source: Ints
    size: Ints
    receivers: Ragged
    paths: Ragged
    routed: Flags
    batches: Ragged
    start: Floats
    waiters: Ragged

    @property
    def waits(self) -> Ints:
        """For each batch, the number of events that it waits for."""
        return np.bincount(self.waiters.items, minlength=len(self.start))


class Timeline(NamedTuple):
    """When each message of a workload `began`, and each copy `arrived`; NaN if it never did."""

    began: Floats
    arrived: Floats

    @classmethod
    def blank(cls, workload: Workload) -> "Timeline":
        messages, copies = len(workload.size), len(workload.receivers.items)
        return cls(np.full(messages, np.nan), np.full(copies, np.nan))

    def times(self, unit: float) -> "Timeline":
        """The timeline with all its times multiplied by `unit`."""
        return Timeline(self.began * unit, self.arrived * unit)
