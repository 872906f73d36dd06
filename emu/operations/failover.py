"""The operation behind `run` with faults and a user's controller: probe, fail, probe again."""

import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise

from hoplab.emu.live import Job
from hoplab.emu.operations.faults import await_faults, break_parts
from hoplab.emu.probes.exchange import TracedProbe
from hoplab.emu.probes.paths import Survivors
from hoplab.emu.probes.report import probe
from hoplab.emu.probes.results import Failover, ProbeReport
from hoplab.emu.probes.unplanned import Prober, first_arrival
from hoplab.topo.faults import Faults


def fail_over(
    job: Job, faults: Faults, sample: int | None, seed: int, wait: float | None
) -> ProbeReport:
    """The probing after the faults, with `before` and `failover`.

    If the controller fails on the healthy network already, that probing is all.
    """
    lab, before = job.lab, probe(job, sample, seed, wait)
    if before.loops or not before.delivered:
        return before
    joined = Survivors(lab.topology, faults).joins
    affected = [
        (seen.source, seen.destination)
        for seen in before.paths
        if joined(seen.source, seen.destination)
        and any(faults.cuts(*link) for link in pairwise(seen.path))
    ]
    with ExitStack() as stack, lab.changing:
        prober = Prober(job, affected, wait, stack)
        rules, start_ns = lab.control.converged().rules_sent, time.time_ns()
        break_parts(lab, faults)
        attempts = prober.until_delivered(affected, hurried=True)
        await_faults(job, faults)
        lab.control.await_quiet(lambda: job.progress("rerouting"))
        rules = lab.control.converged().rules_sent - rules
    outages = [outage for own in attempts.values() if (outage := _outage(own, start_ns))]
    longest, margin = max(outages) if 0 < len(outages) == len(affected) else (None, None)
    failover = Failover(len(affected), len(outages), longest, margin, rules)
    return replace(probe(job, sample, seed, wait), before=before, failover=failover)


def _outage(attempts: list[TracedProbe], start_ns: int) -> tuple[float, float] | None:
    """The milliseconds until a probe arrived, and those in which none was sent before it."""
    if not (arrived := first_arrival(attempts)):
        return None
    earlier = [each.left_ns for each in attempts if each.left_ns < arrived.left_ns]
    unsent = arrived.left_ns - max(earlier, default=start_ns)
    return round((arrived.arrived_ns - start_ns) / 1e6, 1), round(unsent / 1e6, 1)
