"""The experiment file. Its keys are the options that the scenario and the back ends declare."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from hoplab.common.errors import FILE_KEYS, InputError, speaking, unknown
from hoplab.common.text import read_text
from hoplab.common.values import Choice, Kind
from hoplab.experiments.axes import Axes, Kinds, declared, listed, read_axis, text
from hoplab.experiments.backends import BACKENDS
from hoplab.report.measurements import FaultSet
from hoplab.sim.options import LOAD
from hoplab.topo.scenario import Scenario

FILE_VERSION = 1
MAX_LISTED_PROBLEMS = 8

_OTHER_KEYS = (
    "version",
    "title",
    "description",
    "networks",
    "faults",
    "backends",
    "files",
    "labels",
)
_SYNONYMS = {"topology": "networks", "topologies": "networks", "routings": "routers", **FILE_KEYS}


@dataclass(frozen=True)
class ExperimentFile:
    """The file's content; docs/experiments.md explains each key.

    `scenario` has the other axes at the top, and `tables` those of each back end that is to run.
    """

    text: str
    title: str
    description: str
    networks: list[str]
    patterns: list[str]
    loads: list[float]
    faults: list[FaultSet]
    files: list[str]
    labels: dict[str, str]
    scenario: Axes
    tables: dict[str, list[Axes]]


class Problems:
    """Collects all that is wrong with a file, to refuse it in one error."""

    def __init__(self, path: Path) -> None:
        self._path, self._found = path, list[str]()

    @contextmanager
    def noting(self, key: str = "") -> Iterator[None]:
        """Note the block's error, in the file's terms and under the key that it concerns."""
        try:
            with speaking("file"):
                yield
        except InputError as error:
            self._found.append(f"{key}: {error}" if key else str(error))

    def refuse(self) -> None:
        """Raise an error with a line for each problem, if there is any."""
        lines = [f"{self._path}: {problem}" for problem in dict.fromkeys(self._found)]
        if (more := len(lines) - MAX_LISTED_PROBLEMS) > 0:
            lines[MAX_LISTED_PROBLEMS:] = [f"and {more} more"]
        if lines:
            raise InputError("\n".join(lines))


def read_file(path: Path) -> ExperimentFile:
    """The file's content, with each key and each single value checked."""
    source = read_text(path, "experiment file")
    try:
        data = tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if (version := data.get("version", FILE_VERSION)) != FILE_VERSION:
        raise InputError(
            f"{path} has version {version!r:.20} of the experiment format, and this Hoplab reads "
            f"version {FILE_VERSION}: upgrade Hoplab"
        )
    return _Reader(data, Problems(path)).read(source)


class _Reader:
    def __init__(self, data: dict[str, Any], problems: Problems) -> None:
        self._data, self._problems = data, problems
        faults = [name for name, key in FILE_KEYS.items() if key.startswith("faults.")]
        self._axes = declared(Scenario, faults) | {"pattern": Kind(), "load": LOAD}
        self._keys = {FILE_KEYS.get(name, name): name for name in self._axes}
        self._tables = {name: kinds for name, each in BACKENDS.items() if (kinds := each.keys())}

    def read(self, source: str) -> ExperimentFile:
        data, noting = self._data, self._problems.noting
        axes: Axes = {}
        for key in data:
            with noting():
                if name := self._keys.get(key):
                    axes[name] = read_axis(key, self._axes[name], data[key])
                elif key not in (*_OTHER_KEYS, *self._tables):
                    raise self._unknown_at_top(key)
        with noting():
            if "networks" not in data:
                raise InputError("'networks' is missing: add a line such as networks = \"mh:3,8\"")
        loads = [load for load in axes.pop("load", []) if load is not None]
        file = ExperimentFile(
            text=source,
            title=self._text("title"),
            description=self._text("description"),
            networks=self._names("networks", Kind()),
            patterns=[name or "uniform" for name in axes.pop("pattern", [None])],
            loads=loads,
            faults=self._faults(),
            files=self._names("files", Kind()) if data.get("files") else [],
            labels=self._labels(),
            scenario=axes,
            tables=self._chosen_tables(bool(loads)),
        )
        self._problems.refuse()
        return file

    def _text(self, key: str) -> str:
        with self._problems.noting():
            return text(key, self._data.get(key, ""))
        return ""

    def _names(self, key: str, kind: Kind[Any]) -> list[str]:
        with self._problems.noting():
            if key in self._data:
                names = (name or "default" for name in read_axis(key, Kind(), self._data[key]))
                return [kind.read(key, name) for name in names]
        return []

    def _labels(self) -> dict[str, str]:
        labels = self._data.get("labels", {})
        with self._problems.noting("labels"):
            texts = labels.values() if isinstance(labels, dict) else [None]
            if not all(isinstance(label, str) and label.strip() for label in texts):
                raise InputError(
                    'give names and labels in quotes, as in labels = { "net.gml" = "Backbone" }'
                )
        return cast("dict[str, str]", labels)

    def _faults(self) -> list[FaultSet]:
        found = []
        with self._problems.noting("faults"):
            example = '[{}, { links = ["0-1"] }, { nodes = ["random:2"] }]'
            for table in _tables(self._data.get("faults", {}), example):
                for key in table.keys() - FaultSet.model_fields.keys():
                    raise unknown("key", key, FaultSet.model_fields)
                names = {key: [text(key, name) for name in listed(table[key])] for key in table}
                found.append(FaultSet(**names))
        return found

    def _chosen_tables(self, has_loads: bool) -> dict[str, list[Axes]]:
        """Of the listed back ends; else of analysis, and each that has a table or needs none."""
        tables: dict[str, list[Axes]] = {}
        for name in (name for name in self._tables if name in self._data):
            with self._problems.noting(name):
                given = _tables(self._data[name], f"[{name}], with its keys on the next lines")
                tables[name] = [self._table(name, table) for table in given]
        chosen = self._names("backends", Choice("back end", BACKENDS))
        if not chosen:
            unused = has_loads and not any(BACKENDS[name].takes_loads for name in tables)
            chosen = ["analysis", *(["simulator"] if unused else []), *tables]
        with self._problems.noting("loads"):
            if has_loads and not any(BACKENDS[name].takes_loads for name in chosen):
                raise InputError("nothing uses them: add 'simulator' or 'lab' to backends")
        return {name: tables.get(name, [{}]) for name in chosen}

    def _table(self, name: str, table: Mapping[str, object]) -> Axes:
        kinds: Kinds = self._tables[name]
        axes = {}
        for key, given in table.items():
            with self._problems.noting(name):
                if key in kinds:
                    axes[key] = read_axis(key, kinds[key], given)
                elif (top := FILE_KEYS.get(key, key)) in (*self._keys, *_OTHER_KEYS):
                    raise InputError(
                        f"the key '{top}' belongs at the top: move it above the first table"
                    )
                else:
                    raise unknown("key", key, kinds)
        return axes

    def _unknown_at_top(self, key: str) -> InputError:
        if homes := [name for name, kinds in self._tables.items() if key in kinds]:
            return InputError(
                f"the key '{key}' belongs under [{'] or ['.join(homes)}]: move it there"
            )
        if key in _SYNONYMS:
            return InputError(f"unknown key '{key}': did you mean '{_SYNONYMS[key]}'?")
        return unknown("key", key, [*self._keys, *_OTHER_KEYS, *self._tables])


def _tables(given: object, example: str) -> list[dict[str, object]]:
    tables = listed(given)
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{given!r:.60} is wrong: give tables, as in {example}")
    return tables
