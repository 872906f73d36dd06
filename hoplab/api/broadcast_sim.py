"""The back end that runs a broadcast in the wormhole simulator."""

import math

import numpy as np

from hoplab.api.workload_options import BroadcastOptions
from hoplab.common.errors import InputError, warn
from hoplab.sim.settings import RANGES, hardware_for, require_sendable
from hoplab.sim.single_broadcast import loaded_broadcast
from hoplab.sim.study import Study
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.broadcasts import write_script
from hoplab.sim.wormhole.engine import lone_broadcast
from hoplab.topo.analysis.patterns import traffic_matrix
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.model import Timing
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.scenario import FaultOptions, Scenario


def run_simulated(options: BroadcastOptions, schedule: Schedule, timing: Timing) -> Arrivals:
    """A cycle is the flit time and a hop takes one, as in the model; but sends can collide."""
    topology, load = options.topology, options.load
    given = {
        "packet_flits": _flits(timing),
        "startup": _startup_cycles(timing),
        "hop_delay": 1,
        "injection_delay": 0,
        "ports": options.ports,
    }
    table = _table(options, schedule)
    hardware, script = hardware_for(table, given), write_script(schedule, table)
    if load and schedule.steps:
        traffic = Traffic(table, traffic_matrix("uniform", topology))
        study = Study(traffic, hardware, seed=options.seed)
        require_sendable(load, study.max_load)
        relays = loaded_broadcast(study, load, script, schedule.source)
    else:
        relays = lone_broadcast(table, hardware, script, schedule.source)
    copies = relays["copies"] - (np.arange(topology.nodes) == schedule.source)
    return Arrivals(np.where(copies, relays["arrival"] * timing.flit_time_us, math.nan), copies)


def _table(options: BroadcastOptions, schedule: Schedule) -> ForwardingTable:
    """The table that unicasts and adaptive sends follow. Without either, an empty one will do."""
    topology = options.topology
    adapts = any(send.adaptive for step in schedule.steps for send in step)
    if not adapts and not options.load:
        empty = np.zeros((1, 0, 0, 1), dtype=np.int8)
        return ForwardingTable(topology, "none", "single", empty, empty, empty[0, ..., 0], (0,), ())
    routing = "west-first" if adapts else None
    faults = options.given(FaultOptions)
    return Scenario(topology, routing=routing, deadlock_free=not adapts, **faults).table


def _flits(timing: Timing) -> int:
    if timing.flits > (most := RANGES["packet_flits"][1]):
        raise InputError(f"the simulator takes {most:,} flits at most: give fewer")
    return timing.flits


def _startup_cycles(timing: Timing) -> int:
    most = RANGES["startup"][1]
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
