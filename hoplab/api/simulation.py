"""Latency against load, by simulation."""

import math
import os
from dataclasses import dataclass

from hoplab.common.errors import InputError, warn
from hoplab.common.options import takes
from hoplab.sim.curve import curve_loads, find_saturation, measure_all
from hoplab.sim.options import MAX_BACKLOG, MAX_CYCLES, SimulateOptions, SimulatorOptions
from hoplab.sim.results import LoadCurve
from hoplab.sim.simulator import Simulator


@dataclass(frozen=True)
class Simulation(LoadCurve):
    """The result of `simulate`; see docs/simulator.md."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw latency and accepted load against offered load, as PNG, SVG or PDF."""
        from hoplab.figures.load_curves import save_curves

        save_curves(self, path)


@takes(SimulateOptions)
def simulate(options: SimulateOptions) -> Simulation:
    """Simulate `net` at each `load`, a host's traffic as a share of the network's unit rate.

    `saturation` adds the search for the saturation load and throughput. Without a load, the
    search is made and its result places the loads. With `packets`, just that many are sent into
    an empty network: as a stream at each load, or else all at time 0. A point is the same
    whichever others are asked for.
    """
    simulator = Simulator(options)
    if options.packets:
        _require_batch_fits(simulator, options.packets)
    for message in simulator.links.warnings:
        warn(message)
    simulator.engine()  # compiles in this thread, where Ctrl-C is seen
    zero_load_latency = simulator.zero_load_latency
    whole_curve = options.loads is None and not options.packets
    found = find_saturation(simulator) if options.saturation or whole_curve else None
    loads = curve_loads(simulator, found) if found and whole_curve else options.loads
    links, rate, bound = simulator.links, options.topology.unit_rate, simulator.throughput_bound
    return Simulation(
        network=options.topology.name,
        routing=simulator.table.routing,
        pattern=options.pattern,
        switching=options.switching,
        hardware=simulator.router,
        server=simulator.server,
        broadcast_share=options.broadcast_share,
        algorithm=simulator.algorithm,
        faults=simulator.table.faults,
        seed=options.seed,
        unit_mbit_per_s=rate and rate / 1e6,
        cycle_time=links.cycle_time,
        buffer_needed=links.buffer_needed,
        warnings=tuple(links.warnings),
        zero_load_latency=zero_load_latency,
        throughput_bound=bound if bound < math.inf else None,
        saturation=found,
        points=measure_all(simulator, loads),
        options=options.given(SimulatorOptions),
        topology=options.topology,
    )


def _require_batch_fits(simulator: Simulator, packets: int) -> None:
    traffic, load = simulator.traffic, min(simulator.options.loads or (), default=1)
    if load / simulator.packet_flits * traffic.senders * MAX_CYCLES < packets:
        problem = f"is {load:g}, which would never send {packets:,} packets: raise it"
        raise simulator.options.refusal("load", problem)
    if packets * traffic.broadcast_share * traffic.hosts > 2 * MAX_BACKLOG:
        raise InputError(f"{packets:,} packets hold too many broadcasts to queue: give fewer")
