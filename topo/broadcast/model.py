"""The timing model: wormhole switching without contention."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.broadcast import build_schedule
from hoplab.topo.broadcast.arrivals import Arrivals, Settings
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class Average(Record):
    """Means over the broadcasts from `sources` different nodes."""

    sources: int
    steps: float
    completion_us: float
    cv: float | None


def run_model(topology: Topology, schedule: Schedule, settings: Settings) -> Arrivals:
    """A send holds its sender for Ts + L*beta, and its copy arrives hops*beta after that."""
    hop_us = settings.flit_time_us
    send_us = settings.startup_us + settings.flits * hop_us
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


def model_average(
    algorithm: str,
    topology: Topology,
    sources: Sequence[int],
    settings: Settings,
    ports: int | None = None,
) -> Average:
    """The model's figures, averaged over `sources`. One that reaches nobody has no CV to count."""
    steps, completions, cvs = [], [], []
    for source in sources:
        schedule = build_schedule(algorithm, topology, source, ports=ports, faults=settings.faults)
        arrivals = run_model(topology, schedule, settings)
        steps.append(len(schedule.steps))
        completions.append(arrivals.completion_us)
        cvs.append(arrivals.cv)
    known = [cv for cv in cvs if not math.isnan(cv)]
    return Average(len(sources), fmean(steps), fmean(completions), fmean(known) if known else None)
