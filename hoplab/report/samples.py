"""Results as a report sees them: grouped by their parameters, and averaged over seeds."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import TypeVar

from hoplab.report.measurements import (
    KINDS_OF_RUN,
    Measurement,
    PointResult,
    Row,
    SweepPoint,
    Value,
)
from hoplab.report.tabular import Cell, shown

Item = TypeVar("Item")

CASE = ("network", "routing", "deadlock_free", "pattern", "faults")
INVALID_MARK = " \N{DAGGER}"
INVALID_NOTE = "\N{DAGGER} marks an invalid lab run."
_UNREMARKABLE = {"deadlock_free": False, "faults": "none"}


@dataclass(frozen=True, eq=False)
class Sample:
    """A measurement, and the result that it belongs to."""

    result: PointResult
    measurement: Measurement

    @property
    def point(self) -> SweepPoint:
        return self.result.point

    @cached_property
    def row(self) -> Row:
        return self.result.row(self.measurement)

    @property
    def invalid(self) -> bool:
        return self.row.get("valid") is False

    def number(self, name: str) -> float | None:
        value = self.measurement.values.get(name)
        return None if isinstance(value, str | None) else value

    def parameter(self, name: str) -> Value:
        """An axis or a setting, as the experiment gave it."""
        return (
            self.row[name] if name in (*CASE, "backend", "load") else self.point.settings.get(name)
        )


def samples_of(results: Iterable[PointResult]) -> list[Sample]:
    return [Sample(result, each) for result in results for each in result.measurements]


def of_backend(samples: Iterable[Sample], *backends: str) -> list[Sample]:
    return [sample for sample in samples if sample.point.backend in backends]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items with equal keys, in order of appearance."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def split_by(samples: Iterable[Sample], names: Sequence[str]) -> list[list[Sample]]:
    return grouped(samples, lambda sample: tuple(map(sample.parameter, names)))


def settings_of(samples: Iterable[Sample]) -> list[str]:
    """The names of the settings that any of the samples has."""
    names = dict.fromkeys(name for sample in samples for name in sample.point.settings)
    return [name for name in names if name not in KINDS_OF_RUN]


def varying(samples: Sequence[Sample], names: Iterable[str]) -> list[str]:
    return [name for name in names if len({sample.parameter(name) for sample in samples}) > 1]


def words(sample: Sample, names: Iterable[str]) -> str:
    """Parameters as a legend or a caption gives them: `mh:3,8, mh-tag, vcs 4`."""
    found = []
    for name in names:
        value = sample.parameter(name)
        if value is None or _UNREMARKABLE.get(name) == value:
            continue
        if name in ("network", "routing", "pattern", "switching", "backend"):
            found.append(str(value))
        else:
            label = "dead" if name == "faults" else heading(name)
            found.append(label if value is True else f"{label} {shown(value)}")
    return ", ".join(found)


def heading(name: str) -> str:
    return name.replace("_", " ")


def slug(*texts: str) -> str:
    """A name that is safe for a file and for a LaTeX label."""
    return re.sub("[^a-z0-9]+", "-", "-".join(texts).lower())[:120].strip("-")


@dataclass(frozen=True)
class Mean:
    """`half` is half the width of a 95% interval."""

    value: float
    half: float | None
    invalid: bool

    @property
    def cell(self) -> Cell:
        suffix = f" \N{PLUS-MINUS SIGN} {shown(float(f'{self.half:.2g}'))}" if self.half else ""
        if self.invalid:
            return Cell(self.value, "doubt", suffix + INVALID_MARK, self.half)
        return Cell(self.value, "", suffix, self.half)


def mean_of(samples: Sequence[Sample], name: str) -> Mean | None:
    """The mean over seeds with Student's interval; for one seed, the run's own interval.

    Invalid lab runs count only if there are no others.
    """
    known = [sample for sample in samples if sample.number(name) is not None]
    if not known:
        return None
    used = [sample for sample in known if not sample.invalid] or known
    seeds = grouped(used, lambda sample: sample.point.seed)
    if len(used) == 1:
        return Mean(used[0].number(name) or 0, used[0].number(f"{name}_ci"), used[0].invalid)
    values = [fmean(sample.number(name) or 0 for sample in seed) for seed in seeds]
    if len(set(values)) == 1:
        same = len({sample.number(name) for sample in used}) == 1
        return Mean((used[0].number(name) or 0) if same else values[0], None, used[0].invalid)
    from scipy.special import stdtrit

    half = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / math.sqrt(len(values))
    return Mean(fmean(values), half, used[0].invalid)


def cell_of(samples: Sequence[Sample], name: str) -> Cell:
    """A column's value over seeds: the mean of numbers, or else each value that occurs."""
    values = list(dict.fromkeys(s.row[name] for s in samples if s.row.get(name) is not None))
    if any(isinstance(value, bool | str) for value in values):
        wrong = {"deadlock", "undelivered"} & {*values}
        doubt = "saturated" in values or (name == "valid" and False in values)
        value = values[0] if len(values) == 1 else ", ".join(map(shown, values))
        return Cell(value, "bad" if wrong else "doubt" if doubt else "")
    mean = mean_of(samples, name)
    return mean.cell if mean else Cell(None)


def captioned(title: str, samples: Sequence[Sample], constant: Iterable[str]) -> str:
    """A caption that names what all the samples share, and explains their marks."""
    shared = words(samples[0], constant)
    seeds = len({sample.point.seed for sample in samples})
    notes = [f"{title} ({shared})." if shared else f"{title}."]
    if seeds > 1:
        notes.append(f"Means over {seeds} seeds, with 95% intervals.")
    if any(sample.invalid for sample in samples):
        notes.append(INVALID_NOTE)
    return " ".join(notes)
