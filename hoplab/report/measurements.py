"""What a sweep stores and a report shows: points, their measurements, and their rows."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Value: TypeAlias = bool | int | float | str | None
Settings: TypeAlias = dict[str, Value]
Row: TypeAlias = dict[str, Value]

RESULT_VERSION = 1
READING = 2  # of network files: the first ignored hosts, link properties and parallel links
AXES = ("backend", "network", "routing", "deadlock_free", "pattern", "faults", "load", "seed")
LABELLED = ("network", "routing", "pattern")  # the axes whose values may have labels
FAILED_STATES = ("failed", "undelivered", "deadlock")
KINDS_OF_RUN = ("saturation", "probe", "optimal")  # settings that add a point, and are no axis
LINE_SEPARATOR = "; "  # within a value that is a list


class FaultSet(BaseModel):
    """Parts that are dead from the start, by the names that the fault options take."""

    model_config = ConfigDict(frozen=True)

    links: list[str] = []
    nodes: list[str] = []
    hosts: list[str] = []

    def __str__(self) -> str:
        parts = [f"{kind} {' '.join(names)}" for kind, names in self if names]
        return "; ".join(parts) or "none"


class SweepPoint(BaseModel):
    """One unit of work. An axis that its back end does not have is None.

    `scenario` holds the scenario's further options, and `settings` the back end's own. `inputs`
    holds a digest for each name that refers to users' files.
    """

    model_config = ConfigDict(frozen=True)

    backend: str
    network: str
    routing: str | None = None
    deadlock_free: bool = False
    pattern: str | None = None
    faults: FaultSet = FaultSet()
    load: float | None = None
    seed: int = 0
    scenario: Settings = {}
    settings: Settings = {}
    inputs: dict[str, str] = {}

    @property
    def key(self) -> str:
        """The identity. Defaults are left out, so that a field added later changes no key."""
        text = json.dumps(self.model_dump(exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    @property
    def scenario_columns(self) -> Row:
        """`scenario` by the names of its columns; the column `links` is a count."""
        return {"link_settings" if k == "links" else k: v for k, v in self.scenario.items()}

    def settings_columns(self, taken: Collection[str]) -> Row:
        """`settings` by the names of its columns: `lab_rate` where `rate` is `taken`."""
        return {f"{self.backend}_{k}" if k in taken else k: v for k, v in self.settings.items()}

    def __str__(self) -> str:
        options = [f"{name} {value}" for name, value in self.scenario.items()]
        faults = None if self.faults == FaultSet() else f"dead {self.faults}"
        load = None if self.load is None else f"load {self.load:g}"
        seed = f"seed {self.seed}" if self.seed else None
        kind = next((name for name in KINDS_OF_RUN if name in self.settings), None)
        words = self.network, self.routing, self.pattern, faults, *options, load, kind, seed
        return f"{self.backend} of {', '.join(word for word in words if word)}"


class Measurement(BaseModel):
    """One row of results, and the series behind it.

    `links` holds (from, to, load) for directed links, the load being the share of the link's
    capacity per unit of offered load. `timeline` holds (second, sent, delivered), and `events`
    (second, what happened). `by_hops` holds (hops, least, median and 99th percentile latency).
    """

    values: Row
    links: list[tuple[int, int, float]] = []
    timeline: list[tuple[float, float, float]] = []
    events: list[tuple[float, str]] = []
    by_hops: list[tuple[int, float, float, float]] = []


class PointResult(BaseModel):
    """All that is stored of a point. A `transient` error is the machine's, and is tried again.

    It is `outdated` if its `reading` made another network of the point's file than today's does.
    """

    version: int = RESULT_VERSION
    point: SweepPoint
    measurements: list[Measurement] = []
    error: str | None = None
    transient: bool = False
    warnings: list[str] = []
    reading: int = 1
    outdated: bool = Field(default=False, exclude=True)
    versions: dict[str, str] = {}
    machine: str | None = None
    finished: str | None = None
    seconds: float | None = None

    @property
    def invalid(self) -> bool:
        """Whether a lab warned that its measurements are invalid."""
        return any(each.values.get("valid") is False for each in self.measurements)

    @property
    def states(self) -> set[str]:
        """The `status` of each of its rows."""
        return {str(each.values["status"]) for each in self.measurements} or {"failed"}

    def stands(self, retry: bool) -> bool:
        """Whether it spares a sweep its point."""
        return not (self.transient or (retry and (self.error or self.invalid or self.outdated)))

    def row(self, measurement: Measurement, taken: Collection[str] = ()) -> Row:
        """The parameters, the values, and where they came from."""
        point = self.point
        axes: Row = {name: getattr(point, name) for name in AXES} | {"faults": str(point.faults)}
        origin: Row = {"error": self.error, "warnings": "; ".join(self.warnings) or None}
        origin |= {"outdated": self.outdated, "point": point.key, "finished": self.finished}
        origin |= {"point_seconds": self.seconds, "machine": self.machine}
        origin |= {f"{name}_version": number for name, number in self.versions.items()}
        axes |= point.scenario_columns | point.settings_columns(taken)
        return axes | measurement.values | origin

    def rows(self, taken: Collection[str] = ()) -> list[Row]:
        """One for each measurement; a failed point has one too."""
        failed = [Measurement(values={"status": "failed"})]
        return [self.row(each, taken) for each in self.measurements or failed]


def scenario_columns(results: Iterable[PointResult]) -> list[str]:
    """The columns of the scenario's further options that any of the points has."""
    return [*dict.fromkeys(name for each in results for name in each.point.scenario_columns)]


def rows_of(results: Iterable[PointResult], taken: Collection[str] = ()) -> list[Row]:
    return [row for result in results for row in result.rows(taken)]


def table_of(results: Sequence[PointResult]) -> list[Row]:
    """The rows with the same columns in each: parameters, status, values, and origin."""
    scenario = scenario_columns(results)
    rows = rows_of(results, scenario)
    settings = [name for each in results for name in each.point.settings_columns(scenario)]
    values = [name for result in results for each in result.measurements for name in each.values]
    others = [name for row in rows for name in row]
    columns = dict.fromkeys([*AXES, *scenario, *settings, "status", *values, *others])
    return [{name: row.get(name) for name in columns} for row in rows]


def flatten(record: Mapping[str, Any], without: Iterable[str] = ()) -> Row:
    """A record's JSON form as columns: `node_load_max` for `node_load.max`. Lists are left out."""
    row: Row = {}
    for name, value in record.items():
        if name in without or isinstance(value, list):
            continue
        if isinstance(value, dict):
            row |= {f"{name}_{key}": item for key, item in flatten(value).items()}
        elif value is not None:
            row[name] = value
    return row
