"""An experiment, with every name and value in its file checked before anything runs."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hoplab.common.errors import InputError, collecting_warnings, unknown
from hoplab.common.usercode import load_function, names_function
from hoplab.experiments.attachments import Attachment, attach, unpacked
from hoplab.experiments.axes import DEFAULT, Axes, crossed, said
from hoplab.experiments.backends import BACKENDS
from hoplab.experiments.backends.base import Case
from hoplab.experiments.points import Task, tasks_of
from hoplab.experiments.schema import ExperimentFile, Problems, read_file
from hoplab.report.measurements import LABELLED, Settings, SweepPoint
from hoplab.topo.analysis.patterns import traffic_pattern
from hoplab.topo.faults import parse_faults
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.loading import network
from hoplab.topo.routing import built_in
from hoplab.topo.scenario import LinkSpeeds
from hoplab.topo.topology import Topology

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    """A checked file and its points.

    `topologies` are by the names that the file gives them, and `warnings` came of reading files.
    """

    file: ExperimentFile
    topologies: dict[str, Topology]
    tasks: list[Task]
    warnings: list[str]


def load_experiment(path: str | os.PathLike[str]) -> Experiment:
    """Read and check a file. One error lists all that is wrong with it."""
    file = read_file(Path(path))
    problems = Problems(Path(path))
    checker = _Checker(file, Path(path).absolute().parent, problems)
    with collecting_warnings(issue=True) as warnings:
        checker.check()
    problems.refuse()
    with problems.noting("the experiment is too large"):
        tasks = tasks_of(file, checker.topologies, checker.attachments)
    problems.refuse()
    with problems.noting("labels"):
        _check_labels(file.labels, [task.point for task in tasks])
    problems.refuse()
    log.info("%s has %d points", path, len(tasks))
    return Experiment(file, checker.topologies, tasks, warnings)


class _Checker:
    """Tries the file's names on copies of their files, as the workers will see them."""

    def __init__(self, file: ExperimentFile, folder: Path, problems: Problems) -> None:
        self.file, self.folder, self.noting = file, folder, problems.noting
        self._link_settings: list[Settings] = []  # the combinations that suit a network
        self.topologies: dict[str, Topology] = {}
        self.attachments: dict[tuple[str, str], Attachment] = {}

    def check(self) -> None:
        file = self.file
        routed = any(BACKENDS[name].routed for name in file.tables)
        for name in file.files:
            with self.noting("files"):
                self.attachments["file", name] = attach("file", name, self.folder)
        for name in file.networks:
            with self.noting("networks"), self._copy("network", name) as copy:
                self.topologies[name] = network(copy)
                if routed:
                    require_table_size(self.topologies[name])
        for name in filter(None, file.scenario.get("routing", ())):
            with self.noting("routers"), self._copy("routing", name) as copy:
                _require_routing(copy)
        for name in file.patterns:
            with self.noting("patterns"), self._copy("pattern", name) as copy:
                if routed:
                    self._require_somewhere(partial(_try_pattern, copy))
        for dead in file.faults:
            with self.noting("faults"):
                self._require_somewhere(partial(parse_faults, **dead.model_dump()))
        with self.noting("links"):
            for links in crossed(
                {k: v for k, v in file.scenario.items() if k in LinkSpeeds.options()}
            ):
                point = SweepPoint(backend="graph", network="", scenario=said(links))
                self._require_somewhere(partial(_try_point, point))
                self._link_settings.append(point.scenario)
        for name, tables in file.tables.items():
            for table in tables:
                with self.noting(name):
                    self._check_table(name, table)

    def _check_table(self, name: str, table: Axes) -> None:
        """Tries each of the table's runs, at the least and the greatest load."""
        backend, loads = BACKENDS[name], self.file.loads
        backend.prepare(table, self.folder)
        for run in backend.runs(table, sorted({min(loads), max(loads)}) if loads else []):
            for links in self._link_settings:
                point = SweepPoint(backend=name, network="", scenario=links, **run)
                with ExitStack() as stack:  # a file is tried with the first point that names it
                    new = [
                        f
                        for f in backend.named_files(point)
                        if ("setting", f) not in self.attachments
                    ]
                    files = {file: stack.enter_context(self._copy("setting", file)) for file in new}
                    self._require_somewhere(partial(_try_point, point, files=files))

    @contextmanager
    def _copy(self, kind: str, name: str) -> Iterator[str]:
        self.attachments[kind, name] = attachment = attach(kind, name, self.folder)
        extras = [each for (its_kind, _), each in self.attachments.items() if its_kind == "file"]
        with unpacked([attachment, *extras]) as folder:
            yield attachment.name_in(folder)

    def _require_somewhere(self, attempt: Callable[[Topology], object]) -> None:
        """What suits only some of the networks is no mistake: its other points fail."""
        errors = []
        for name, topology in self.topologies.items():
            try:
                attempt(topology)
                return
            except InputError as error:
                errors.append(InputError(str(error).replace(topology.name, name)))
        if errors and len(errors) == len({*self.file.networks}):
            raise errors[0]


def _try_pattern(name: str, topology: Topology) -> None:
    require_table_size(topology)
    kind, _, of_routing = name.partition(":")
    if kind != "worst-case":  # that needs a table, and is defined on every network
        traffic_pattern(name, topology)
    elif of_routing:
        built_in(of_routing)


def _try_point(point: SweepPoint, topology: Topology, files: Mapping[str, str] = {}) -> None:
    with collecting_warnings():  # the point gives them when it runs
        BACKENDS[point.backend].check(Case(point, topology, files=files))


def _check_labels(labels: Mapping[str, str], points: Sequence[SweepPoint]) -> None:
    """Each label is for something in the report, and tells it from the others of its kind."""
    kinds = [{getattr(point, axis) for point in points} - {None} for axis in LABELLED]
    for name in labels.keys() - set().union(*kinds):
        raise unknown("network, routing or pattern", name, set().union(*kinds))
    for names in kinds:
        for label, uses in Counter(labels.get(name, name) for name in names).items():
            if uses > 1:
                raise InputError(f"'{label}' would name {uses} things: give each its own label")


def _require_routing(name: str) -> None:
    if names_function(name):
        load_function(name)
    else:
        built_in(name, DEFAULT, "my.py:route")
