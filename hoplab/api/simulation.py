"""Latency against load, by simulation."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

from hoplab.common.errors import InputError, warn
from hoplab.common.options import takes
from hoplab.sim.curve import curve_loads, find_saturation, measure_all
from hoplab.sim.directed_links import DirectedLinks
from hoplab.sim.options import MAX_BACKLOG, MAX_CYCLES, SimulateOptions, SimulatorOptions
from hoplab.sim.replay import replay
from hoplab.sim.results import LoadCurve, MessageTimes, SizeClass
from hoplab.sim.simulator import Simulator


@dataclass(frozen=True)
class Simulation(LoadCurve):
    """The result of `simulate`; see docs/simulator.md.

    A trace has no points, but its `messages`, their times `by_size`, and its last cycle.
    """

    completion: int | None = None
    by_size: tuple[SizeClass, ...] | None = None
    messages: tuple[MessageTimes, ...] | None = field(default=None, repr=False)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw latency and accepted load against offered load, as PNG, SVG or PDF.

        For a trace, draw its messages' times against their sizes.
        """
        from hoplab.figures.load_curves import save_curves
        from hoplab.figures.report_plots import trace_figure
        from hoplab.figures.saving import save_figure

        if self.by_size:
            save_figure(trace_figure(self.by_size), path)
        else:
            save_curves(self, path)


@takes(SimulateOptions)
def simulate(options: SimulateOptions) -> Simulation:
    """Simulate `net` at each `load`, a host's traffic as a share of the network's unit rate.

    `saturation` adds the search for the saturation load and throughput. Without a load, the
    search is made and its result places the loads. With `packets`, just that many are sent into
    an empty network: as a stream at each load, or else all at time 0. Their pairs are drawn at
    random, unless `each_pair` sends that many for each pair, as the lab does. A point is the same
    whichever others are asked for. A `trace` is replayed in place of any load.
    """
    if options.trace is not None:
        return _replayed(options)
    simulator = Simulator(options)
    if options.packets:
        _require_batch_fits(simulator, simulator.packets)
    for message in simulator.links.warnings:
        warn(message)
    simulator.engine()  # compiles in this thread, where Ctrl-C is seen
    zero_load_latency = simulator.zero_load_latency
    whole_curve = options.loads is None and not options.packets
    found = find_saturation(simulator) if options.saturation or whole_curve else None
    loads = curve_loads(simulator, found) if found and whole_curve else options.loads
    bound = simulator.throughput_bound
    return Simulation(
        pattern=options.pattern,
        hardware=simulator.router,
        server=simulator.server,
        algorithm=simulator.algorithm,
        zero_load_latency=zero_load_latency,
        throughput_bound=bound if bound < math.inf else None,
        saturation=found,
        points=measure_all(simulator, loads),
        **_setting(options, simulator.links),
    )


def _replayed(options: SimulateOptions) -> Simulation:
    messages, by_size, links = replay(options)
    for message in links.warnings:
        warn(message)
    return Simulation(
        pattern=str(options.trace),
        hardware=links.router,
        server=None,
        algorithm=None,
        zero_load_latency=math.nan,
        throughput_bound=None,
        saturation=None,
        points=(),
        completion=max(message.finish for message in messages),
        by_size=by_size,
        messages=messages,
        **_setting(options, links),
    )


def _setting(options: SimulateOptions, links: DirectedLinks) -> dict[str, Any]:
    """The fields of a result that tell what was simulated, whatever the traffic."""
    rate, given = options.topology.unit_rate, options.given(SimulatorOptions)
    return {
        "network": options.topology.name,
        "routing": options.packet_table.routing,
        "switching": options.switching,
        "broadcast_share": options.broadcast_share,
        "faults": options.packet_table.faults,
        "seed": options.seed,
        "unit_mbit_per_s": rate and rate / 1e6,
        "cycle_time": links.cycle_time,
        "buffer_needed": links.buffer_needed,
        "warnings": tuple(links.warnings),
        "options": {name: given[name] for name in given if name != "trace"},
        "topology": options.topology,
    }


def _require_batch_fits(simulator: Simulator, packets: int) -> None:
    traffic, load = simulator.traffic, min(simulator.options.loads or (), default=1)
    if packets > MAX_BACKLOG:
        problem = f"makes {packets:,} packets, and a run sends {MAX_BACKLOG:,} at most: give fewer"
        raise simulator.options.refusal("each_pair", f"{problem}, or a pattern with fewer pairs")
    if load / simulator.mean_flits * traffic.senders * MAX_CYCLES < packets:
        problem = f"is {load:g}, which would never send {packets:,} packets: raise it"
        raise simulator.options.refusal("load", problem)
    if packets * traffic.broadcast_share * traffic.hosts > 2 * MAX_BACKLOG:
        raise InputError(f"{packets:,} packets hold too many broadcasts to queue: give fewer")
