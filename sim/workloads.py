"""One workload in the simulator: in an idle network, or among unicasts."""

import numpy as np

from hoplab.common.errors import NetworkError, warn
from hoplab.sim.options import MAX_BACKLOG, SimulateOptions
from hoplab.sim.packets import EVERYONE, new_packets
from hoplab.sim.runs import measure, settling_cycles, slice_cycles
from hoplab.sim.simulator import Simulator, simulated_links
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.sim.wormhole.scripts import Sending, timeline_of, write_script
from hoplab.sim.wormhole.switching import Wormhole, run_alone
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.workload.messages import Timeline, Workload

TIMEOUT = 100  # a broadcast that takes this many times its idle latency is given up


def simulate_workload(
    options: SimulateOptions, workload: Workload, sending: Sending
) -> tuple[Timeline, FlitLinks]:
    """The times in cycles, for sizes in flits; and the links as they were simulated.

    The options' load, if there is one, runs in the background. Only that load and routed messages
    follow a table, so none is built without them.
    """
    load = max(options.loads or (), default=0) if len(workload.size) else 0
    if load or workload.routed.any():
        table = options.packet_table
    else:
        empty = np.zeros((1, 0, 0, 1), dtype=np.int8)
        table = ForwardingTable(
            options.topology, "none", "single", empty, empty, empty[0, ..., 0], (0,), ()
        )
    links = simulated_links(options, table)
    assert isinstance(links, FlitLinks)
    script, began = write_script(workload, table, links, sending, options.seed), 0
    ended, idle = run_alone(table, links, script)
    if load:
        engine = Wormhole(table, links, lambda _: script)
        began, ended = _among_unicasts(Simulator(options), engine, load, idle), engine.state.scripts
    return timeline_of(ended, workload, began), links


def _among_unicasts(simulator: Simulator, engine: Wormhole, load: float, idle: int) -> int:
    """Runs the script, which takes `idle` cycles alone, after a warm-up. Returns when it began."""
    rng, start = np.random.default_rng(simulator.options.seed), settling_cycles(simulator, load)
    if measure(simulator, load, cycles=3 * start).status == "saturated":
        warn(f"a load of {load:g} saturates the network: arrivals grow with the warm-up")
    step, backlog = min(slice_cycles(simulator, load), max(idle // 4, 100)), 0
    while backlog <= MAX_BACKLOG and (now := engine.now) <= start + TIMEOUT * idle:
        until = min(now + step, start) if now < start else now + step
        offers = simulator.offers(rng, load, now, until)
        if now == start:
            first = new_packets(1, created=start, destination=EVERYONE)
            offers = np.concatenate([first, offers])
        arrived = engine.advance(offers, until)
        if (arrived["destination"] == EVERYONE).any():
            return start
        engine.require_no_deadlock()
        backlog += len(offers) - len(arrived)
    raise NetworkError(
        f"a load of {load:g} saturates {simulator.table.topology.name}, and the broadcast was "
        f"still under way at cycle {engine.now:,}: lower the load"
    )
