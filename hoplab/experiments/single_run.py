"""The report of `run`: the page of a sweep, for one lab beside its prediction."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hoplab.api.lab import Lab
from hoplab.api.lab_options import LabOptions
from hoplab.common.errors import InputError
from hoplab.common.output import make_folder
from hoplab.emu.probes.report import ProbeReport
from hoplab.emu.traffic.results import TrafficReport
from hoplab.experiments.backends import BACKENDS
from hoplab.experiments.backends.base import Case
from hoplab.experiments.backends.lab_rows import count_links, probe_measurement
from hoplab.experiments.work import stamped
from hoplab.report.measurements import FaultSet, Measurement, PointResult, SweepPoint
from hoplab.topo.faults import Faults
from hoplab.topo.links import SETTINGS
from hoplab.topo.topology import Topology


class RunReport:
    """Refuses a file that could not be written at once, before a lab's time is spent."""

    def __init__(self, file: str | os.PathLike[str], options: LabOptions) -> None:
        self._file, self._options = Path(file), options
        self._counted: TrafficReport | None = None
        self.topology = options.topology
        if self._file.is_dir():
            raise InputError(f"cannot write the report {file}: it is a folder; give a file's name")
        make_folder(self._file.parent)
        if not os.access(self._file.parent, os.W_OK):
            raise InputError(f"cannot write the report {file}: choose a folder of your own")

    def count_links(self, lab: Lab, probed: ProbeReport) -> None:
        self._counted = count_links(lab, probed)

    def write(self, probed: ProbeReport) -> None:
        from hoplab.report.compose import results_page
        from hoplab.report.page import write_page

        title = f"{self.topology.name}, routed by {probed.routing}"
        page = results_page(title, [*self._results(probed)], {self.topology.name: self.topology})
        write_page(page, self._file)

    def _results(self, probed: ProbeReport) -> Iterator[PointResult]:
        topology, options = self.topology, self._options
        point = SweepPoint(
            backend="analysis",
            network=topology.name,
            routing=probed.routing,
            deadlock_free=options.deadlock_free,
            pattern="uniform",
            faults=_named(topology, probed.faults),
            seed=options.seed,
        )
        case = Case(point, topology, options.chosen_routing())
        shaping = {name: str(value) for name in SETTINGS if (value := getattr(options, name))}

        def result(found: list[Measurement], **own: object) -> PointResult:
            return stamped(PointResult(point=point.model_copy(update=own), measurements=found), 0)

        yield result(BACKENDS["graph"].measure(case), backend="graph", routing=None, pattern=None)
        yield result(BACKENDS["analysis"].measure(case))
        measured = probe_measurement(case, probed, self._counted)
        yield result([measured], backend="lab", settings=shaping)


def _named(topology: Topology, faults: Faults) -> FaultSet:
    """The faults by names that no label of a file can hide."""

    def names(nodes: Iterable[int]) -> list[str]:
        return [f"id:{node}" if labelled else str(node) for node in nodes]

    labelled = getattr(topology, "labels", None) is not None
    links = ["-".join(names(link)) for link in sorted(faults.links)]
    return FaultSet(
        links=links, nodes=names(sorted(faults.nodes)), hosts=names(sorted(faults.hosts))
    )
