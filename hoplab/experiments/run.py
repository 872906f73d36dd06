"""`run`: one lab, probed and taken down."""

import time
from collections.abc import Callable
from dataclasses import replace

from hoplab.api.lab import Lab
from hoplab.api.lab_options import RunOptions
from hoplab.common.errors import collecting_warnings
from hoplab.common.options import takes
from hoplab.emu.probes.report import ProbeReport, Seconds
from hoplab.emu.traffic.results import TrafficReport


@takes(RunOptions)
def run(options: RunOptions) -> ProbeReport:
    """Bring a lab up, probe all pairs of hosts or a sample, and take it down."""
    if options.report is None:
        return _probed(options, lambda lab, probed: None)[0]
    from hoplab.experiments.backends.lab_rows import count_links
    from hoplab.experiments.single_run import require_writable, write_report

    require_writable(options.report)
    with collecting_warnings(issue=True) as warnings:
        result, counted = _probed(options, count_links)
    write_report(options.report, options, result, counted, warnings)
    return result


def _probed(
    options: RunOptions, count: Callable[[Lab, ProbeReport], TrafficReport | None]
) -> tuple[ProbeReport, TrafficReport | None]:
    """`count` may send more packets after a probing of all pairs."""
    start = time.monotonic()
    with Lab.of(options) as lab:
        up = time.monotonic()
        result = lab.probe(pairs=options.pairs, seed=options.seed)
        counted = None if options.pairs else count(lab, result)
        probed = time.monotonic()
    spans = up - start, probed - up, time.monotonic() - probed
    return replace(result, seconds=Seconds(*(round(span, 2) for span in spans))), counted
