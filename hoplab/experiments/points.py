"""The points of an experiment: the product of its axes, each with its identity."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict

from hoplab.common.errors import InputError
from hoplab.experiments.attachments import Attachment
from hoplab.experiments.schema import (
    DEFAULT_ROUTER,
    Backend,
    ExperimentFile,
    FaultSet,
    LabSection,
    Section,
    SimulatorSection,
)
from hoplab.sim.options import WormholeOnly
from hoplab.topo.topology import Topology

Value: TypeAlias = bool | int | float | str | None
Settings: TypeAlias = dict[str, Value]
Attachments: TypeAlias = Mapping[tuple[str, str], Attachment]  # by kind and name

MAX_POINTS = 100_000
WORMHOLE_ONLY = tuple(WormholeOnly.options())
KINDS_OF_RUN = ("saturation", "probe")  # settings that add a point, and are no axis
TRAFFIC_ONLY = ("seconds", "size", "steady", "tcp", "script")


class Point(BaseModel):
    """One unit of work. An axis that its back end does not have is None.

    `inputs` holds a digest for each name that refers to users' files.
    """

    model_config = ConfigDict(frozen=True)

    backend: Backend
    network: str
    routing: str | None = None
    deadlock_free: bool = False
    pattern: str | None = None
    faults: FaultSet = FaultSet()
    load: float | None = None
    seed: int = 0
    settings: Settings = {}
    inputs: dict[str, str] = {}

    @property
    def key(self) -> str:
        """The identity. Defaults are left out, so that a field added later changes no key."""
        text = json.dumps(self.model_dump(exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    def __str__(self) -> str:
        faults = None if self.faults == FaultSet() else f"dead {self.faults}"
        load = None if self.load is None else f"load {self.load:g}"
        seed = f"seed {self.seed}" if self.seed else None
        kind = next((name for name in KINDS_OF_RUN if name in self.settings), None)
        words = self.network, self.routing, self.pattern, faults, load, kind, seed
        return f"{self.backend} of {', '.join(word for word in words if word)}"


@dataclass(frozen=True)
class Task:
    """A point and the files that it needs: all that a worker is sent."""

    point: Point
    attachments: Attachments


def tasks_of(
    file: ExperimentFile, topologies: Mapping[str, Topology], attachments: Attachments
) -> list[Task]:
    """Each distinct point once, in the order of the file."""
    tasks: dict[str, Task] = {}
    for axes in _crossed(file):
        if axes.get("routing") == DEFAULT_ROUTER:
            adaptive = axes["settings"].get("algorithm") == "ab"
            own = topologies[axes["network"]].default_routing
            axes["routing"] = "west-first" if adaptive else own
        names = [("network", axes["network"])]
        if axes["backend"] != "graph":
            names += [("router", axes["routing"]), ("pattern", axes["pattern"])]
        needed = {name: attachments[name] for name in names if name in attachments}
        if any(path.endswith(".py") for each in needed.values() for path in each.files):
            needed |= {("file", name): attachments["file", name] for name in file.files}
        inputs = {name: each.digest for (_, name), each in needed.items() if each.files}
        point = Point(**axes, inputs=inputs)
        tasks.setdefault(point.key, Task(point, needed))
    return list(tasks.values())


def _crossed(file: ExperimentFile) -> Iterator[dict[str, Any]]:
    backends = {backend: _axes(file, backend) for backend in file.chosen_backends()}
    if sum(prod(map(len, axes.values())) for axes in backends.values()) > MAX_POINTS:
        raise InputError(f"it has over {MAX_POINTS:,} points: split it into several files")
    for backend, axes in backends.items():
        for chosen in _product(axes):
            settings, load = chosen.pop("run")
            if "probe" in settings:
                chosen["pattern"] = "uniform"
            yield {"backend": backend, "settings": settings, "load": load, **chosen}


def _axes(file: ExperimentFile, backend: Backend) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {"network": file.networks}
    if backend != "graph":
        axes |= {"routing": file.routers, "deadlock_free": file.deadlock_free}
        axes["pattern"] = file.patterns
    runs = list(itertools.islice(_runs(file, backend), MAX_POINTS + 1))
    return axes | {"faults": file.faults, "run": runs, "seed": file.seeds}


def _runs(file: ExperimentFile, backend: Backend) -> Iterator[tuple[Settings, float | None]]:
    """The settings and loads of a back end. The search for saturation is a point of its own."""
    if backend == "simulator":
        for simulator in file.simulator or [SimulatorSection()]:
            for settings in crossed_settings(simulator):
                # A simulation without a load makes the search anyway, and draws a curve by it.
                yield from ((settings, load) for load in file.loads or ())
                if not file.loads:
                    yield settings, None
                elif simulator.saturation:
                    yield settings | {"saturation": True}, None
    elif backend == "lab":
        for lab in file.lab or [LabSection()]:
            yield from _lab_runs(lab, file.loads or [])
    else:
        yield {}, None


def _lab_runs(section: LabSection, loads: list[float]) -> Iterator[tuple[Settings, float | None]]:
    """A table that asks for no traffic probes all pairs, as `run` does."""
    for settings in crossed_settings(section):
        runs: list[tuple[Settings, float | None]] = [(settings, load) for load in loads]
        if section.saturation:
            runs.append((settings | {"saturation": True}, None))
        if not runs and settings.keys() & TRAFFIC_ONLY:
            runs.append((settings, None))
        if section.probe or not runs:
            yield settings | {"probe": True}, None
        yield from runs


def crossed_settings(section: Section) -> Iterator[Settings]:
    """Each combination of a table's values, without those that mean nothing in it."""
    axes = {
        name: values if isinstance(values, list) else [values]
        for name, values in section
        if values and name not in KINDS_OF_RUN
    }
    for settings in _product(axes):
        unused = list(WORMHOLE_ONLY) if settings.get("switching") != "wormhole" else ["server"]
        unused += [name for name, value in settings.items() if value is False]
        if not settings.get("broadcast_share"):
            unused += ["broadcast_share", "algorithm"]
        if str(settings.get("ports")).isdecimal():
            settings["ports"] = int(settings["ports"])
        yield {name: value for name, value in settings.items() if name not in unused}


def _product(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
