"""The report of `run`: the page of a sweep, for one lab beside its prediction."""

import os
from collections.abc import Iterator

from hoplab.api.lab_options import LabOptions
from hoplab.emu.probes.results import ProbeReport
from hoplab.emu.traffic.results import TrafficReport
from hoplab.experiments.backends import BACKENDS
from hoplab.experiments.backends.base import Case
from hoplab.experiments.backends.lab_rows import probe_measurement
from hoplab.experiments.work import stamped
from hoplab.report.measurements import (
    LINE_SEPARATOR,
    FaultSet,
    Measurement,
    PointResult,
    Settings,
    SweepPoint,
)
from hoplab.topo.scenario import LinkSpeeds


def write_report(
    file: str | os.PathLike[str],
    options: LabOptions,
    probed: ProbeReport,
    counted: TrafficReport | None,
    warnings: list[str],
) -> None:
    """Write the page of a probing, and of the packets that were `counted` on the links."""
    from hoplab.report.compose import results_page
    from hoplab.report.controller import controller_page
    from hoplab.report.page import write_page

    if probed.routing is None:
        write_page(controller_page(probed, warnings), file)
        return
    name, results = options.topology.name, [*_results(options, probed, counted)]
    title = f"{name}, routed by {probed.routing}"
    write_page(results_page(title, results, {name: options.topology}, warnings=warnings), file)


def _results(
    options: LabOptions, probed: ProbeReport, counted: TrafficReport | None
) -> Iterator[PointResult]:
    topology, dead = options.topology, probed.faults
    point = SweepPoint(
        backend="analysis",
        network=topology.name,
        routing=probed.routing,
        deadlock_free=options.deadlock_free,
        pattern="uniform",
        faults=FaultSet(
            links=["-".join(map(topology.shown, link)) for link in sorted(dead.links)],
            nodes=[*map(topology.shown, sorted(dead.nodes))],
            hosts=[*map(topology.shown_host, sorted(dead.hosts))],
        ),
        seed=options.seed,
    )
    case = Case(point, topology, options.chosen_routing())  # its links are already set
    given: Settings = {
        name: LINE_SEPARATOR.join(map(str, value)) if isinstance(value, tuple) else str(value)
        for name, value in options.given().items()
        if name in BACKENDS["lab"].keys()  # noqa: SIM118
    }
    links = {name: given.pop(name) for name in LinkSpeeds.options() if name in given}

    def result(found: list[Measurement], **own: object) -> PointResult:
        shown = point.model_copy(update={"scenario": links, **own})
        return stamped(PointResult(point=shown, measurements=found), 0)

    yield result(BACKENDS["graph"].measure(case), backend="graph", routing=None, pattern=None)
    yield result(BACKENDS["analysis"].measure(case))
    yield result([probe_measurement(topology, probed, counted)], backend="lab", settings=given)
