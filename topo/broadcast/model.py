"""The timing model: wormhole switching without contention."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.topology import Topology


class Timing(NamedTuple):
    """The message's length L, a send's start-up latency Ts, and a flit's time on a link, beta."""

    flits: int
    startup_us: float
    flit_time_us: float


@dataclass(frozen=True)
class Average(Record):
    """Means over the broadcasts from `sources` different nodes."""

    sources: int
    steps: float
    completion_us: float
    cv: float | None


def run_model(topology: Topology, schedule: Schedule, timing: Timing) -> Arrivals:
    """A send holds its sender for Ts + L*beta, and its copy arrives hops*beta after that."""
    hop_us = timing.flit_time_us
    send_us = timing.startup_us + timing.flits * hop_us
    times = [math.nan] * topology.nodes
    copies = [0] * topology.nodes
    free = {schedule.source: 0.0}  # when each holder can start its next sends
    for step in schedule.steps:
        ends = {send.path[0]: free[send.path[0]] + send_us for send in step}
        free.update(ends)
        for send in step:
            end, hops = ends[send.path[0]], 0
            for node in send.deliver:
                hops = send.path.index(node, hops + 1)
                copies[node] += 1
                times[node] = free[node] = end + hops * hop_us
    return Arrivals(np.array(times), np.array(copies))


def model_average(topology: Topology, schedules: Iterable[Schedule], timing: Timing) -> Average:
    """The model's means over `schedules`. One that reaches nobody has no CV to count."""
    steps, completions, cvs = [], [], []
    for schedule in schedules:
        arrivals = run_model(topology, schedule, timing)
        steps.append(len(schedule.steps))
        completions.append(arrivals.completion_us)
        cvs.append(arrivals.cv)
    known = [cv for cv in cvs if not math.isnan(cv)]
    return Average(len(steps), fmean(steps), fmean(completions), fmean(known) if known else None)
