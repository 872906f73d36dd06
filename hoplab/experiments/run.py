"""`run`: one lab, probed and taken down."""

import time
from collections.abc import Callable
from dataclasses import replace

from hoplab.api.lab import Lab
from hoplab.api.lab_options import RunOptions
from hoplab.common.errors import collecting_warnings, warn
from hoplab.common.options import takes
from hoplab.common.writing import keeping, require_writable
from hoplab.emu.operations.failover import fail_over
from hoplab.emu.probes.results import ProbeReport, Seconds
from hoplab.emu.traffic.results import TrafficReport
from hoplab.topo.faults import NO_FAULTS


@takes(RunOptions)
def run(options: RunOptions) -> ProbeReport:
    """Bring a lab up, probe all pairs of hosts or a sample, and take it down.

    A user's controller is probed before and after the faults, and its outage is timed.
    """
    if options.report is None:
        return _probed(options, lambda lab, probed: None)[0]
    from hoplab.experiments.backends.lab_rows import count_links
    from hoplab.experiments.single_run import write_report

    require_writable(options.report)
    with collecting_warnings(issue=True) as warnings:
        result, counted = _probed(options, count_links)
    with keeping(result):
        write_report(options.report, options, result, counted, warnings)
    return result


def _probed(
    options: RunOptions, count: Callable[[Lab, ProbeReport], TrafficReport | None]
) -> tuple[ProbeReport, TrafficReport | None]:
    """`count` may send more packets after a probing of all pairs."""
    start = time.monotonic()
    later = options.dead if options.own_controller else NO_FAULTS
    healthy = replace(options, fail_links=(), fail_nodes=(), fail_hosts=()) if later else options
    with Lab.of(healthy) as lab:
        up = time.monotonic()
        if later:
            result = lab._client.call(fail_over, later, options.pairs, options.seed, options.wait)
        else:
            result = lab.probe(pairs=options.pairs, seed=options.seed, wait=options.wait)
        if later and not result.failover:
            warn("the faults were not tried, since the controller fails without them")
        counted = None if options.pairs or options.own_controller else count(lab, result)
        probed = time.monotonic()
    spans = up - start, probed - up, time.monotonic() - probed
    return replace(result, seconds=Seconds(*(round(span, 2) for span in spans))), counted
