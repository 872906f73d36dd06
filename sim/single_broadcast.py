"""One broadcast, in an idle network or among unicasts."""

import numpy as np

from hoplab.common.errors import NetworkError, warn
from hoplab.sim.arrays import Records
from hoplab.sim.options import MAX_BACKLOG, SimulateOptions
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.sim.runs import measure, settling_cycles, slice_cycles
from hoplab.sim.simulator import Simulator, flit_links
from hoplab.sim.wormhole.broadcasts import Script, write_script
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
    script = write_script(schedule, table)
    if load:
        return _loaded_broadcast(Simulator(options), load, script, schedule.source)
    return lone_broadcast(table, flit_links(options, table), script, schedule.source)


def _loaded_broadcast(simulator: Simulator, load: float, script: Script, source: int) -> Records:
    """As `lone_broadcast`, starting when the simulator's traffic has warmed the network up."""
    assert isinstance(simulator.links, FlitLinks)
    idle = int(lone_broadcast(simulator.table, simulator.links, script, source)["arrival"].max())
    engine = Wormhole(simulator.table, simulator.links, lambda _: script)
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
