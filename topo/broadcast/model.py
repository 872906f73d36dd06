"""The timing model: wormhole switching without contention."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.schedule import Schedule, Send
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Topology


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


def run_model(topology: Topology, schedule: Schedule, timing: Timing) -> Arrivals:
    """A send holds its sender for Ts + L*beta, and its copy arrives hops*beta after that."""
    times = [math.nan] * topology.endpoints
    copies = [0] * topology.endpoints
    switch_of, beta = topology.switch_of.tolist(), timing.flit_time_us
    free = {schedule.source: 0.0}  # when each holder can start its next sends
    for step in schedule.steps:
        together = Counter(send.sender for send in step)
        began = {sender: free[sender] + timing.startup_us for sender in together}
        for send in step:
            flit_us, latency = _speeds(topology, send, together[send.sender], beta)
            end, hops = began[send.sender] + timing.flits * flit_us, -1
            free[send.sender] = max(free[send.sender], end)
            for host in send.deliver:
                hops = send.path.index(switch_of[host], hops + 1)
                last = 0 if topology.plain_links else _delay(topology.host_link(host), beta)
                copies[host] += 1
                times[host] = free[host] = end + latency[hops] + last
    return Arrivals(np.array(times), np.array(copies))


def _speeds(topology: Topology, send: Send, sharing: int, beta: float) -> tuple[float, list[float]]:
    """A flit's time on the send's slowest link, and its latency to each switch of the path."""
    if topology.plain_links:
        return beta, [hops * beta for hops in range(len(send.path))]
    own = topology.host_link(send.sender)
    links = [topology.link(a, b) for a, b in pairwise(send.path)]
    rates = [link.rate for link in (*links, *map(topology.host_link, send.deliver))]
    rates.append(own.rate and own.rate / sharing)
    hops = (max(8e6 / link.rate if link.rate else beta, _delay(link, beta)) for link in links)
    slowest = max((8e6 / rate for rate in rates if rate), default=beta)
    return slowest, list(accumulate(hops, initial=_delay(own, beta)))


def _delay(link: LinkProperties, cycle_us: float) -> float:
    return link.delay * 1e6 or (link.cycles or 0) * cycle_us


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
