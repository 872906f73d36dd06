"""The points of an experiment: the product of its axes."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

from hoplab.experiments.attachments import Attachment
from hoplab.experiments.axes import MAX_POINTS, Axes, crossed, require_few, said
from hoplab.experiments.backends import BACKENDS
from hoplab.experiments.backends.base import Case
from hoplab.experiments.schema import ExperimentFile
from hoplab.report.measurements import SweepPoint
from hoplab.topo.scenario import Network, Scenario
from hoplab.topo.topology import Topology

Attachments: TypeAlias = Mapping[tuple[str, str], Attachment]  # by kind and name


@dataclass(frozen=True)
class Task:
    """A point and the files that it needs: all that a worker is sent.

    `read_anew` says that its network's file holds what the first reading of files ignored.
    """

    point: SweepPoint
    attachments: Attachments
    read_anew: bool = False

    @property
    def alone(self) -> bool:
        """Whether it needs its machine to itself, as a lab does."""
        return BACKENDS[self.point.backend].is_alone(self.point)


def tasks_of(
    file: ExperimentFile, topologies: Mapping[str, Topology], attachments: Attachments
) -> list[Task]:
    """Each distinct point once, in the order of the file."""
    tasks: dict[str, Task] = {}
    from_files = (name for name in topologies if attachments["network", name].files)
    read_anew = {name for name in from_files if _beyond_a_graph(topologies[name])}
    for point in _points(file):
        backend, routing = BACKENDS[point.backend], point.routing
        if not backend.is_routed(point):
            point, routing = _unrouted(point), None
        elif not routing:
            routing = backend.scenario(Case(point, topologies[point.network])).routing_name
        names = [("network", point.network), ("routing", routing), ("pattern", point.pattern)]
        names += [("setting", name) for name in backend.named_files(point)]
        needed = {(k, n): attachments[k, n] for k, n in names if n and (k, n) in attachments}
        if any(path.endswith(".py") for each in needed.values() for path in each.files):
            needed |= {("file", name): attachments["file", name] for name in file.files}
        inputs = {name: each.digest for (_, name), each in needed.items() if each.files}
        point = point.model_copy(update={"routing": routing, "inputs": inputs})
        tasks.setdefault(point.key, Task(point, needed, point.network in read_anew))
    return list(tasks.values())


def _unrouted(point: SweepPoint) -> SweepPoint:
    kept = {name: value for name, value in point.scenario.items() if name in Network.options()}
    return point.model_copy(update={"scenario": kept, "deadlock_free": False})


def _beyond_a_graph(topology: Topology) -> bool:
    if not (topology.plain_links and topology.one_host_each):
        return True
    return any(topology.host(host).name for host in range(topology.endpoints))


def _points(file: ExperimentFile) -> Iterator[SweepPoint]:
    backends = {backend: _axes(file, backend) for backend in file.tables}
    require_few(sum(prod(map(len, axes.values())) for axes in backends.values()))
    for backend, axes in backends.items():
        for chosen in crossed(axes):
            fields: dict[str, Any] = chosen.pop("run")
            chosen = said(chosen, Scenario)
            own = {name: chosen.pop(name) for name in chosen.keys() & SweepPoint.model_fields}
            yield SweepPoint(backend=backend, scenario=chosen, **(own | fields))


def _axes(file: ExperimentFile, name: str) -> Axes:
    backend = BACKENDS[name]
    options = (Scenario if backend.routed else Network).options()
    axes: Axes = {"network": file.networks}
    axes |= {key: values for key, values in file.scenario.items() if key in options}
    if backend.routed:
        axes["pattern"] = file.patterns
    runs = (run for table in file.tables[name] for run in backend.runs(table, file.loads))
    axes |= {"faults": file.faults, "run": list(itertools.islice(runs, MAX_POINTS + 1))}
    return axes | {"seed": axes.pop("seed", [0])}
