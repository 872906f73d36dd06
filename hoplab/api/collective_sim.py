"""The back end that runs a collective in the wormhole simulator."""

import math
from dataclasses import replace

import numpy as np

from hoplab.api.workload_options import CollectiveOptions
from hoplab.common.errors import InputError, warn
from hoplab.sim.options import MAX_FLITS, MAX_STARTUP, SimulateOptions
from hoplab.sim.workloads import simulate_workload
from hoplab.topo.collectives.group import DEFAULT_RATE, Group
from hoplab.topo.collectives.planning import Candidate, Planner
from hoplab.topo.topology import Topology
from hoplab.topo.workload.ragged import Ragged

MESSAGE_FLITS = 256  # of the median message, where the next two limits allow it
USUAL_FLIT_HOPS = 30_000_000  # in all, which takes some seconds
MAX_LINK_CYCLES = 1000
MAX_PACKETS = 20_000_000  # buffers never fill, so all may be under way at once
PACKET_FLITS = 8
QUEUES = 64  # at each input
UNLIMITED = 8  # a host without a limit sends this many times as fast as the fastest link
COARSE = 1.1  # rounding messages up to whole flits may add this much before it is warned of


def run_simulated(
    options: CollectiveOptions, planner: Planner, plan: Candidate
) -> tuple[float, int]:
    """The completion in microseconds, and the bytes of a flit.

    The routers are as ideal as the model's: a hop takes a cycle, each input has a queue for each
    output, and buffers never fill, so no paths deadlock. A cycle is a flit of the fastest host.
    """
    topology, size = _with_all_rates(planner.group), plan.workload.size
    byte_us = 8e6 / (topology.unit_rate or DEFAULT_RATE)
    flit_bytes = options.flit_bytes or _flit_bytes(planner, plan, byte_us)
    flits, cycle_us = np.maximum(1, -(-size // flit_bytes)), flit_bytes * byte_us
    if flits.sum() > MAX_PACKETS * PACKET_FLITS or planner.startup_us > MAX_STARTUP * cycle_us:
        raise InputError(f"that is too much to simulate: give more {options.spell('flit_bytes')}")
    if (growth := flits.sum() * flit_bytes / size.sum()) > COARSE:
        warn(
            f"flits of {flit_bytes:,} bytes make the messages {growth:.2g} times as long: give "
            f"more {options.spell('bytes')}, or fewer {options.spell('flit_bytes')}"
        )
    simulated = SimulateOptions(
        topology,
        packet_flits=PACKET_FLITS,
        vcs=QUEUES,
        buffer=MAX_FLITS,
        startup=round(planner.startup_us / cycle_us),
        hop_delay=1,
        injection_delay=0,
        cycle_time=f"{cycle_us}us",
    )
    # Such buffers would swallow a message at once, so its sender waits until it has arrived.
    waiters = plan.workload.waiters
    on_arrival = Ragged.grouped(waiters.items, waiters.row_of % len(size), 2 * len(size))
    workload = replace(plan.workload, size=flits, waiters=on_arrival)
    cycles, _ = simulate_workload(simulated, workload, "in turns")
    return float(cycles.arrived.max() * cycle_us), flit_bytes


def _with_all_rates(group: Group) -> Topology:
    """The network with the rates that the model gives to links and hosts without any."""
    topology, rates = group.topology, group.channels.rate * 8e6
    if not topology.unit_rate:
        topology = topology.with_links({None: {"rate": DEFAULT_RATE}})
    own = np.minimum(rates[group.channels.up], UNLIMITED * rates[np.isfinite(rates)].max())
    cables = (topology.host_link(host).cables for host in range(topology.endpoints))
    return topology.with_links({host: {"rate": own[host] / n} for host, n in enumerate(cables)})


def _flit_bytes(planner: Planner, plan: Candidate, byte_us: float) -> int:
    """Small enough to keep the messages' sizes, and large enough to end soon."""
    size, delay = plan.workload.size, planner.group.channels.delay.max()
    byte_hops = size.astype(float) @ plan.workload.paths.lengths
    cycle_us = max(delay / MAX_LINK_CYCLES, planner.startup_us / MAX_STARTUP)
    least = np.median(size) / MESSAGE_FLITS, byte_hops / USUAL_FLIT_HOPS, cycle_us / byte_us
    return max(1, math.ceil(max(least)))
