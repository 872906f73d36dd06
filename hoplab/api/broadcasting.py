"""Broadcasts: build a schedule, check it, run it on a back end."""

import logging
import random
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hoplab.api.workload_lab import lab_for, network_of, require_possible, warn_of_losses
from hoplab.api.workload_options import BroadcastOptions
from hoplab.common.errors import InputError, warn
from hoplab.common.options import takes
from hoplab.common.record import Record, rounded
from hoplab.topo.broadcast import build_schedule, require_schedule_size
from hoplab.topo.broadcast.arrivals import Arrivals
from hoplab.topo.broadcast.check import audience, check_schedule
from hoplab.topo.broadcast.model import Average, BroadcastModel, Timing
from hoplab.topo.broadcast.schedule import Step
from hoplab.topo.topology import Topology
from hoplab.topo.workload.messages import Workload

MAX_AVERAGED_COPIES = 4096**2
MAX_EMULATED_FLITS = 8192  # nothing is sent again, and one lost packet loses a copy

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broadcast(Record):
    """One broadcast. The counts are of live hosts, without the source.

    `missed` hosts were to get a copy and got none; `unreachable` ones have no path from the
    source. `arrivals_us` is by host id, with None for the source and for hosts without a copy.
    `cv` is the population standard deviation of those times over their mean. `ports` is None for
    one send on each link. A send of the `schedule` has its `sender`, the switches of its `path`,
    the hosts that it is to `deliver` to, and whether it is `adaptive`.
    """

    network: str
    algorithm: str
    on: str
    datapath: str | None
    source: int
    ports: int | None
    steps: int
    messages: int
    reached: int
    missed: int
    unreachable: int
    duplicates: int
    completion_us: float
    cv: float | None
    model_average: Average | None
    arrivals_us: tuple[float | None, ...]
    schedule: tuple[Step, ...]
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})


@takes(BroadcastOptions)
def broadcast(options: BroadcastOptions) -> Broadcast:
    """Send one message from `source` to all other hosts: plan it, check the plan, and time it."""
    require_schedule_size(options.topology)
    require_possible(options, options.picture)
    topology, faults = network_of(options)
    hosts = faults.live_hosts(topology).nonzero()[0].tolist()
    if not hosts:
        raise InputError(f"every host of {topology.name} has failed: leave one to be the source")
    source = hosts[0] if options.source is None else topology.endpoint(options.source)
    sources = _averaged_sources(options, hosts)
    timing = _timing(options, topology)

    plan = partial(build_schedule, options.algorithm, topology, ports=options.ports, faults=faults)
    schedule = plan(source)
    check_schedule(topology, schedule, faults)
    log.info("planned and checked %d steps; running them on %s", len(schedule.steps), options.on)
    if options.picture is not None:
        from hoplab.figures.saving import save_figure
        from hoplab.figures.schedule import schedule_figure

        save_figure(schedule_figure(topology, schedule, faults, options.algorithm), options.picture)
    model = BroadcastModel(topology, timing)
    workload = schedule.transfers.workload(options.flits)
    if options.on == "sim":
        from hoplab.api.broadcast_sim import run_simulated

        arrivals = run_simulated(options, workload, timing)
    else:
        arrivals = _run_emulated(options, workload) if options.on == "emu" else model.run(workload)
    means = model.average(map(plan, sources)) if sources else None
    wanted = np.setdiff1d(audience(topology, source, faults), source)
    reached = int((arrivals.copies[wanted] > 0).sum())
    return Broadcast(
        network=topology.name,
        algorithm=options.algorithm,
        on=options.on,
        datapath=arrivals.datapath,
        source=schedule.source,
        ports=schedule.ports,
        steps=len(schedule.steps),
        messages=sum(map(len, schedule.steps)),
        reached=reached,
        missed=len(wanted) - reached,
        unreachable=int(faults.live_hosts(topology).sum()) - 1 - len(wanted),
        duplicates=int(arrivals.copies.sum()) - reached,
        completion_us=rounded(arrivals.completion_us) or 0.0,
        cv=rounded(arrivals.cv),
        model_average=means,
        arrivals_us=tuple(map(rounded, arrivals.times_us.tolist())),
        schedule=schedule.steps,
        topology=topology,
    )


def _timing(options: BroadcastOptions, topology: Topology) -> Timing:
    """Where links have rates, a flit is a byte, and those rates give its time."""
    flit_time_us = options.microseconds("flit_time")
    if topology.unit_rate:
        flit_time_us = 8e6 / topology.unit_rate
        if "flit_time" in options.given() and options.on != "emu":
            warn(f"the links' rates give a flit's time, so {options.spell('flit_time')} is unused")
    if options.on != "emu":
        warn_of_losses(topology)
    return Timing(options.flits, options.microseconds("startup"), flit_time_us)


def _run_emulated(options: BroadcastOptions, workload: Workload) -> Arrivals:
    """Send real packets, in which a flit is a byte of UDP payload."""
    from hoplab.emu.workloads.runner import run_workload

    if options.flits > MAX_EMULATED_FLITS:
        raise InputError(
            f"a lab broadcasts {MAX_EMULATED_FLITS:,} one-byte flits at most: give fewer, "
            f"or {options.spell('on', 'model')}"
        )
    for name in sorted(options.given().keys() & {"startup", "flit_time"}):
        warn(f"a lab's times are measured: {options.spell(name)} changes only the model's")
    with lab_for(options) as client:
        seen = client.call(run_workload, workload)
    copies = np.array([seen.copies[host] for host in range(options.topology.endpoints)])
    arrivals = Arrivals.of(options.topology, workload, seen.timeline)
    return replace(arrivals, copies=copies, datapath=seen.datapath)


def _averaged_sources(options: BroadcastOptions, hosts: list[int]) -> list[int]:
    count = len(hosts) if options.average == "all" else min(options.average or 0, len(hosts))
    most = MAX_AVERAGED_COPIES // max(options.topology.nodes, options.topology.endpoints)
    if count > most:
        raise InputError(
            f"{count:,} broadcasts on {options.topology.name} would take too long: "
            f"average over at most {most:,} sources"
        )
    return sorted(random.Random(options.seed).sample(hosts, count))
