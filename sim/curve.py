"""Several runs: the points of a curve on all cores, and the search for saturation."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from hoplab.sim.results import Point, Saturation
from hoplab.sim.runs import KNEE, measure, measure_packets
from hoplab.sim.saturation import SaturationSearch, rounded_load
from hoplab.sim.simulator import Simulator

SEARCH = SaturationSearch(precision=0.02, rise=1.5, fall=2)
LOWEST_SHARE = 1 / 256  # of the first guess; a network that fails below it carries nothing
CURVE_SHARES = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.1)  # of the saturation throughput


def measure_all(simulator: Simulator, loads: Sequence[float] | None) -> tuple[Point, ...]:
    """A point for each load; without loads, the one for a batch of packets at time 0.

    The kernels release the GIL, so threads use every core and share one table.
    """
    if loads is None:
        return (measure_packets(simulator, None),)
    run = measure_packets if simulator.options.packets else measure
    cancelled = Event()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as threads:
        try:
            longest_first = sorted(set(loads), reverse=True)
            futures = {
                load: threads.submit(run, simulator, load, cancelled) for load in longest_first
            }
            return tuple(futures[load].result() for load in loads)
        finally:
            cancelled.set()


def find_saturation(simulator: Simulator) -> Saturation:
    """The saturation load and throughput, from two searches that share their runs."""
    points: dict[float, Point] = {}
    guess = _first_guess(simulator)

    def highest(max_latency: float) -> float:
        def passes(load: float) -> bool:
            if load not in points:
                points[load] = measure(simulator, load)
            stable = points[load].status == "stable" and load <= simulator.proven_bound
            return stable and (points[load].latency or 0) <= max_latency

        known = {load: passes(load) for load in points}
        return SEARCH.bracket(passes, guess, LOWEST_SHARE * guess, simulator.max_load, known)[0]

    throughput = highest(math.inf)
    load = highest(KNEE * simulator.zero_load_latency)
    deadlocks = [offered for offered, point in points.items() if point.status == "deadlock"]
    return Saturation(load, throughput, min(deadlocks, default=None), tuple(points.values()))


def curve_loads(simulator: Simulator, saturation: Saturation) -> tuple[float, ...]:
    """Loads that show the whole curve."""
    top = saturation.throughput or _first_guess(simulator)
    loads = {min(rounded_load(share * top), simulator.max_load) for share in CURVE_SHARES}
    return tuple(sorted(loads))


def _first_guess(simulator: Simulator) -> float:
    """Somewhat below what the busiest link and the ports could carry."""
    traffic, router = simulator.traffic, simulator.router
    copies = 1 + traffic.broadcast_share * traffic.senders
    sending = 1 + router.startup / simulator.mean_flits if router else 0
    return 0.7 / max(float(simulator.utilisation.max()), copies * sending, 1 / simulator.max_load)
