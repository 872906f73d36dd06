"""One broadcast, in an idle network or among unicasts."""

import numpy as np

from hoplab.common.errors import NetworkError, warn
from hoplab.sim.arrays import Records
from hoplab.sim.options import MAX_BACKLOG, SimulateOptions
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.sim.runs import measure, settling_cycles, slice_cycles
from hoplab.sim.simulator import Simulator, simulated_links
from hoplab.sim.wormhole.broadcasts import write_script
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.sim.wormhole.switching import Wormhole, lone_broadcast
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.forwarding.table import ForwardingTable

TIMEOUT = 100  # a broadcast that takes this many times its idle latency is given up


def simulate_broadcast(options: SimulateOptions, schedule: Schedule) -> Records:
    """By host, the `copies` that it has, the source's own included, and the first `arrival`.

    The options' load, if there is one, runs in the background. Only that load and adaptive sends
    follow a table, so none is built without them.
    """
    load = max(options.loads or (), default=0) if schedule.steps else 0
    if load or any(send.adaptive for step in schedule.steps for send in step):
        table = options.table
    else:
        empty = np.zeros((1, 0, 0, 1), dtype=np.int8)
        table = ForwardingTable(
            options.topology, "none", "single", empty, empty, empty[0, ..., 0], (0,), ()
        )
    script, links = write_script(schedule, table), simulated_links(options, table)
    assert isinstance(links, FlitLinks)
    for message in links.warnings:
        warn(message)
    alone = lone_broadcast(table, links, script, schedule.source)
    if not load:
        return alone
    engine, idle = Wormhole(table, links, lambda _: script), int(alone["arrival"].max())
    return _among_unicasts(Simulator(options), engine, load, schedule.source, idle)


def _among_unicasts(
    simulator: Simulator, engine: Wormhole, load: float, source: int, idle: int
) -> Records:
    """Starts the broadcast, which takes `idle` cycles alone, once the load has warmed up."""
    rng, start = np.random.default_rng(simulator.options.seed), settling_cycles(simulator, load)
    if measure(simulator, load, cycles=3 * start).status == "saturated":
        warn(f"a load of {load:g} saturates the network: arrivals grow with the warm-up")
    step, backlog = min(slice_cycles(simulator, load), max(idle // 4, 100)), 0
    while backlog <= MAX_BACKLOG and (now := engine.now) <= start + TIMEOUT * idle:
        until = min(now + step, start) if now < start else now + step
        offers = simulator.offers(rng, load, now, until)
        if now == start:
            first = new_packets(1, created=start, source=source, destination=EVERYONE)
            offers = np.concatenate([first, offers])
        arrived = engine.advance(offers, until)
        if (arrived["destination"] == EVERYONE).any():
            return engine.only_broadcast(start)
        engine.require_no_deadlock()
        backlog += len(offers) - len(arrived)
    raise NetworkError(
        f"a load of {load:g} saturates {simulator.table.topology.name}, and the broadcast was "
        f"still under way at cycle {engine.now:,}: lower the load"
    )
