"""The back end that runs a broadcast in the wormhole simulator."""

import math
from dataclasses import replace

from hoplab.api.workload_options import BroadcastOptions
from hoplab.common.errors import InputError, warn
from hoplab.sim.options import MAX_FLITS, MAX_STARTUP, SimulateOptions
from hoplab.sim.simulator import simulated_links
from hoplab.sim.workloads import simulate_workload
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.model import Timing
from hoplab.topo.scenario import FaultOptions
from hoplab.topo.workload.messages import Workload


def run_simulated(options: BroadcastOptions, workload: Workload, timing: Timing) -> Arrivals:
    """A cycle is the flit time and a hop takes one, as in the model; but sends can collide."""
    topology = options.topology
    adapts = workload.routed.any()
    simulated = SimulateOptions(
        topology,
        options.load,
        packet_flits=_flits(timing),
        startup=_startup_cycles(timing),
        hop_delay=1,
        injection_delay=0,
        ports=options.ports or "all",
        cycle_time=None if topology.plain_links else f"{timing.flit_time_us}us",
        routing="west-first" if adapts else None,
        deadlock_free=not adapts,
        **options.given(FaultOptions),
    )
    if needed := simulated_links(simulated).buffer_needed:  # or credits would hold long links up
        whole = max(timing.flits, simulated.router_parameters().buffer)
        simulated = replace(simulated, buffer=min(needed, MAX_FLITS if options.load else whole))
    cycles, _ = simulate_workload(simulated, workload, "worms")
    return Arrivals.of(topology, workload, cycles.times(timing.flit_time_us))


def _flits(timing: Timing) -> int:
    if timing.flits > MAX_FLITS:
        raise InputError(f"the simulator takes {MAX_FLITS:,} flits at most: give fewer")
    return timing.flits


def _startup_cycles(timing: Timing) -> int:
    most = MAX_STARTUP
    if not timing.flit_time_us or timing.startup_us / timing.flit_time_us > most:
        raise InputError(
            f"the simulator's cycle is the flit time, and a start-up lasts {most:,} cycles at "
            "most: give a longer flit time"
        )
    exact = timing.startup_us / timing.flit_time_us
    if not math.isclose(exact, round(exact)):
        message = f"the start-up latency is {exact:.6g} flit times: simulating {round(exact):,}"
        warn(message)
    return round(exact)
