"""Collectives: plan one, check the plan, and run it on a back end."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoplab.api.workload_lab import lab_for, network_of, require_possible, warn_of_losses
from hoplab.api.workload_options import CollectiveOptions
from hoplab.common.errors import InputError, warn
from hoplab.common.options import takes
from hoplab.common.record import Record, rounded
from hoplab.common.values import SIZE
from hoplab.topo.collectives.baselines import BASELINES
from hoplab.topo.collectives.group import Group, require_group_size
from hoplab.topo.collectives.planning import Candidate, Planner
from hoplab.topo.faults import Faults
from hoplab.topo.scenario import Scenario
from hoplab.topo.workload.buffers import Buffers

MAX_EMULATED_BYTES = 256 * 10**6  # of all messages together, and of all hosts' buffers
MAX_EMULATED_MESSAGES = 100_000
AGREEMENT = 1.2  # a lab that takes longer than this times the model is warned of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collective(Record):
    """The result of `collective`; see docs/collectives.md. Times are in microseconds.

    `schedule` names what the algorithm planned. `completion_us` is the back end's, and is None if
    a lab never finished. In a lab without rates the model's time and the bounds are None.
    `model_us` is the model's time on every back end. `correct` says that the plan passed the check,
    and in a lab that the hosts' real bytes are right too.
    """

    network: str
    operation: str
    algorithm: str
    schedule: str
    routing: str | None
    on: str
    faults: Faults
    hosts: int
    bytes: int
    steps: int
    messages: int
    correct: bool
    completion_us: float | None
    model_us: float | None
    bound_us: float | None
    bandwidth_bound_us: float | None
    latency_bound_us: float | None
    flit_bytes: int | None = None
    datapath: str | None = None
    resent: int | None = None


@takes(CollectiveOptions)
def collective(options: CollectiveOptions) -> Collective:
    """Time an `allreduce`, `allgather`, `reduce-scatter` or `all-to-all` among all live hosts.

    >>> result = collective("petersen:2", "allreduce", bytes="64MB", rate="100gbit")
    >>> result.steps, result.completion_us, result.bound_us
    (8, 1689.6, 1689.6)
    """
    require_group_size(options.topology)
    require_possible(options)
    topology, faults = network_of(options)
    if options.on != "emu":
        warn_of_losses(topology)
    routed = Scenario(topology, routing=options.routing, reroute=options.reroute, seed=options.seed)
    if options.routing:
        _ = routed.routing_function  # `best` may never ask for it, but a wrong name is refused
    size, startup = round(SIZE.read("", options.bytes)), options.microseconds("startup")
    group = Group(topology, faults)
    planner = Planner(group, options.operation, size, startup, lambda: routed.plan.table(faults))
    plan = planner.plan(options.algorithm)
    if options.routing and plan.name not in BASELINES:
        warn(f"the best schedule takes paths of its own, not those of {routed.routing_name}")
    if plan.name in BASELINES:
        routed.warn_of_path_choice("a collective's schedule")
    log.info("running %s on %s", plan.name, options.on)

    measured: dict[str, Any] = {"correct": True, "completion_us": plan.model_us}
    if options.on == "sim":
        from hoplab.api.collective_sim import run_simulated

        measured["completion_us"], measured["flit_bytes"] = run_simulated(options, planner, plan)
    elif options.on == "emu":
        measured = _run_emulated(options, planner, plan)
    predicted = {
        "model_us": plan.model_us,
        "bound_us": planner.bound_us,
        "bandwidth_bound_us": planner.bandwidth_bound_us,
        "latency_bound_us": planner.latency_bound_us,
    }
    unshaped = options.on == "emu" and not topology.unit_rate
    values = measured | (dict.fromkeys(predicted) if unshaped else predicted)
    return Collective(
        network=topology.name,
        operation=options.operation,
        algorithm=options.algorithm,
        schedule=plan.name,
        routing=routed.routing_name if plan.name in BASELINES else None,
        on=options.on,
        faults=faults,
        hosts=group.size,
        bytes=size,
        steps=plan.transfers.steps,
        messages=len(plan.workload.size),
        **{name: rounded(value) for name, value in values.items()},
    )


def _run_emulated(options: CollectiveOptions, planner: Planner, plan: Candidate) -> dict[str, Any]:
    """The hosts move and add real bytes, which are then compared with the right ones."""
    from hoplab.emu.workloads.runner import run_workload

    workload = plan.workload
    volume = max(int(workload.size.sum()), planner.size * planner.group.size)
    if volume > MAX_EMULATED_BYTES or len(workload.size) > MAX_EMULATED_MESSAGES:
        raise InputError(
            f"a lab takes {MAX_EMULATED_BYTES // 10**6} MB in {MAX_EMULATED_MESSAGES:,} messages "
            f"at most, and this needs {volume / 1e6:,.0f} MB in {len(workload.size):,}: give fewer "
            f"{options.spell('bytes')}, or a smaller network"
        )
    if options.startup:
        warn(f"a lab's times are measured: {options.spell('startup')} changes only the model's")
    buffers = Buffers(plan.transfers, planner.goal, planner.block_size, options.seed)
    with lab_for(options) as client:
        seen = client.call(run_workload, workload, buffers)
    completion_us = float(np.max(seen.timeline.arrived))
    if planner.group.topology.unit_rate and completion_us > AGREEMENT * plan.model_us > 0:
        warn(
            f"the lab took {completion_us / plan.model_us:.2g} times as long as the model: packets "
            "were lost, the messages are only a few packets long, or the machine needs lower rates"
        )
    return {
        "correct": seen.correct,
        "completion_us": completion_us,
        "datapath": seen.datapath,
        "resent": seen.resent,
    }
