"""`run`: one lab, probed and taken down."""

import time
from dataclasses import replace

from hoplab.api.lab import Lab
from hoplab.api.lab_options import RunOptions
from hoplab.common.options import takes
from hoplab.emu.probes.report import ProbeReport, Seconds


@takes(RunOptions)
def run(options: RunOptions) -> ProbeReport:
    """Bring a lab up, probe all pairs of hosts or a sample, and take it down."""
    page = None
    if options.report is not None:
        from hoplab.experiments.single_run import RunReport

        page = RunReport(options.report, options)
    start = time.monotonic()
    with Lab.of(options) as lab:
        up = time.monotonic()
        result = lab.probe(pairs=options.pairs, seed=options.seed)
        if page and options.pairs is None:
            page.count_links(lab, result)
        probed = time.monotonic()
    spans = up - start, probed - up, time.monotonic() - probed
    if page:
        page.write(result)
    return replace(result, seconds=Seconds(*(round(span, 2) for span in spans)))
