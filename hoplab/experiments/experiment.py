"""An experiment, with every name and value in its file checked before anything runs."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hoplab.common.errors import InputError, unknown
from hoplab.common.usercode import load_function, names_function
from hoplab.experiments import sections
from hoplab.experiments.attachments import Attachment, attach, unpacked
from hoplab.experiments.points import Task, tasks_of
from hoplab.experiments.schema import (
    DEFAULT_ROUTER,
    ExperimentFile,
    LabSection,
    SimulatorSection,
    in_file_terms,
    read_file,
    refusal,
)
from hoplab.topo.analysis.patterns import traffic_matrix
from hoplab.topo.faults import parse_faults
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.loading import network
from hoplab.topo.routing import ROUTINGS
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class Experiment:
    """`topologies` are the networks by the names that the file gives them."""

    path: Path
    text: str
    file: ExperimentFile
    topologies: dict[str, Topology]
    tasks: list[Task]

    @property
    def title(self) -> str:
        return self.file.title or self.path.stem


def load_experiment(path: str | os.PathLike[str]) -> Experiment:
    """Read and check a file. One error lists all that is wrong with it."""
    file, text = read_file(Path(path))
    checker = _Checker(file, Path(path).absolute().parent)
    checker.check()
    tasks = []
    if not checker.problems:
        with checker.noting("the experiment is too large"):
            tasks = tasks_of(checker.file, checker.topologies, checker.attachments)
    if checker.problems:
        raise refusal(Path(path), checker.problems)
    return Experiment(Path(path), text, file, checker.topologies, tasks)


class _Checker:
    """Names are tried on copies of their files, as the workers will see them."""

    def __init__(self, file: ExperimentFile, folder: Path) -> None:
        self.file, self.folder = file, folder
        self.problems: list[str] = []
        self.topologies: dict[str, Topology] = {}
        self.attachments: dict[tuple[str, str], Attachment] = {}

    @contextmanager
    def noting(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(f"{key}: {in_file_terms(str(error))}")

    def check(self) -> None:
        file = self.file
        for name in file.files:
            with self.noting("files"):
                self.attachments["file", name] = attach("file", name, self.folder)
        for name in file.networks:
            with self.noting("networks"), self._copy("network", name) as copy:
                self.topologies[name] = network(copy)
                if file.chosen_backends() != ["graph"]:
                    require_table_size(self.topologies[name])
        for name in file.routers:
            with self.noting("routers"), self._copy("router", name) as copy:
                _require_router(copy)
        for name in file.patterns:
            with self.noting("patterns"), self._copy("pattern", name) as copy:
                if file.chosen_backends() != ["graph"]:
                    self._require_somewhere(partial(_try_pattern, copy))
        for dead in file.faults:
            with self.noting("faults"):
                self._require_somewhere(partial(parse_faults, **dead.model_dump()))
        self._check_backends()

    def _check_backends(self) -> None:
        file, chosen = self.file, self.file.chosen_backends()
        if file.loads and not {"simulator", "lab"} & {*chosen}:
            self.problems.append("loads: nothing uses them: add 'simulator' or 'lab' to backends")
        for simulator in file.simulator or [SimulatorSection()] * ("simulator" in chosen):
            with self.noting("simulator"):
                sections.check_simulator(simulator, file.loads or [])
        labs = []
        for lab in file.lab or [LabSection()] * ("lab" in chosen):
            with self.noting("lab"):
                labs.append(sections.with_script(lab, self.folder))
                self._require_somewhere(partial(sections.check_lab, labs[-1], file.loads or []))
        self.file = file.model_copy(update={"lab": labs or None, "backends": chosen})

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
    traffic_matrix(name, topology)


def _require_router(name: str) -> None:
    if names_function(name):
        load_function(name)
    elif name not in (*ROUTINGS, DEFAULT_ROUTER):
        raise unknown("router", name, [*ROUTINGS, DEFAULT_ROUTER, "my.py:route"])
