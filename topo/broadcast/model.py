"""The mesh paper's timing of a broadcast: wormhole switching without contention."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.topology import Topology
from hoplab.topo.workload.channels import Channels
from hoplab.topo.workload.messages import Workload
from hoplab.topo.workload.model import run_model


class Timing(NamedTuple):
    """The message's length L, a send's start-up latency Ts, and a flit's time on a link, beta."""

    flits: int
    startup_us: float
    flit_time_us: float


@dataclass(frozen=True)
class Average(Record):
    """Means over the broadcasts from `sources` different hosts."""

    sources: int
    steps: float
    completion_us: float
    cv: float | None


class BroadcastModel:
    """A send holds its sender for Ts + L*beta, and its copy arrives hops*beta after that.

    A link with a rate has a beta of its own, and a hop takes the link's delay if that is longer.
    Sends hold each other up only on the link of their sender, if that has a rate.
    """

    def __init__(self, topology: Topology, timing: Timing) -> None:
        self._timing, beta = timing, timing.flit_time_us
        own = Channels.of(topology, cycle_us=beta)
        rate = np.where(own.shared, own.rate, 1 / beta if beta else np.inf)
        delay, shared = own.delay.copy(), np.zeros_like(own.shared)
        delay[own.links] = np.maximum(delay, 1 / rate)[own.links]
        shared[own.up] = own.shared[own.up]
        self._channels = replace(own, rate=rate, delay=delay, shared=shared)

    def run(self, workload: Workload) -> Arrivals:
        timeline = run_model(workload, self._channels, self._timing.startup_us)
        return Arrivals.of(self._channels.topology, workload, timeline)

    def average(self, schedules: Iterable[Schedule]) -> Average:
        """The means over `schedules`. One that reaches nobody has no CV to count."""
        steps, completions, cvs = [], [], []
        for schedule in schedules:
            if self._channels.topology.plain_links:
                arrivals = self._by_formula(schedule)
            else:
                arrivals = self.run(schedule.transfers.workload(self._timing.flits))
            steps.append(len(schedule.steps))
            completions.append(arrivals.completion_us)
            cvs.append(arrivals.cv)
        known = [cv for cv in cvs if not math.isnan(cv)]
        return Average(
            len(steps), fmean(steps), fmean(completions), fmean(known) if known else None
        )

    def _by_formula(self, schedule: Schedule) -> Arrivals:
        """As `run` on plain links, in a third of the time: the paper's tables take thousands."""
        flits, startup, beta = self._timing
        switch_of = self._channels.topology.switch_of.tolist()
        times = [math.nan] * len(switch_of)
        free = {schedule.source: 0.0}  # when each holder can start its next sends
        for step in schedule.steps:
            ends = {send.sender: free[send.sender] + startup + flits * beta for send in step}
            free |= ends
            for send in step:
                end, hops = ends[send.sender], -1
                for host in send.deliver:
                    hops = send.path.index(switch_of[host], hops + 1)
                    times[host] = free[host] = end + hops * beta
        arrived = np.array(times)
        return Arrivals(arrived, (arrived >= 0).astype(int))
