"""Results as a report sees them: grouped by their parameters, and averaged over seeds."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean, stdev
from typing import TypeVar

from hoplab.common.wording import count_of
from hoplab.report.measurements import (
    KINDS_OF_RUN,
    LABELLED,
    Measurement,
    PointResult,
    Row,
    SweepPoint,
    Value,
    scenario_columns,
)
from hoplab.report.tabular import Cell, Tone, shown

Item = TypeVar("Item")

_CASE = ("network", "routing", "deadlock_free", "pattern", "faults")
_SELF_EXPLAINING = (*LABELLED, "switching", "backend", "link_settings")
INVALID_MARK = " \N{DAGGER}"
INVALID_NOTE = "\N{DAGGER} marks an invalid lab run."
_UNREMARKABLE = {"deadlock_free": False, "faults": "none"}


@dataclass(frozen=True, eq=False)
class Sample:
    """A measurement, with its point's parameters as the report shows them.

    `case` holds those that all back ends share, and `settings` its back end's own. `seeds` counts
    those of the whole experiment.
    """

    result: PointResult
    measurement: Measurement
    case: Row
    settings: Row
    seeds: int

    @property
    def point(self) -> SweepPoint:
        return self.result.point

    @cached_property
    def row(self) -> Row:
        """The values that were measured, over the parameters of the same name."""
        own: Row = {"backend": self.point.backend, "load": self.point.load}
        return own | self.case | self.settings | self.measurement.values

    @property
    def invalid(self) -> bool:
        return self.row.get("valid") is False

    @property
    def disconnected(self) -> bool:
        """Whether some of its live hosts cannot reach each other."""
        return bool(self.number("unreachable"))

    def number(self, name: str) -> float | None:
        value = self.measurement.values.get(name)
        return None if isinstance(value, str | None) else value

    def parameter(self, name: str) -> Value:
        """An axis or a setting, as the experiment gave it."""
        if name in ("backend", "load"):
            return self.row[name]
        return self.case[name] if name in self.case else self.settings.get(name)


def samples_of(results: Sequence[PointResult], labels: Mapping[str, str] = {}) -> list[Sample]:
    """An outdated result's network has another name, so that no mean or comparison mixes it in."""
    scenario, seeds = scenario_columns(results), len({each.point.seed for each in results})
    samples = []
    for result in results:
        point = result.point
        case: Row = {name: getattr(point, name) for name in _CASE} | {"faults": str(point.faults)}
        settings = point.settings_columns(scenario)
        case["routing"] = settings.pop("controller", point.routing)  # whatever chose the paths
        case |= {name: labels.get(str(case[name]), case[name]) for name in LABELLED}
        case |= dict.fromkeys(scenario) | point.scenario_columns
        if result.outdated:
            case["network"] = f"{case['network']} as Hoplab 0.1 read it"
        samples += [Sample(result, each, case, settings, seeds) for each in result.measurements]
    return samples


def case_of(samples: Sequence[Sample]) -> list[str]:
    """The names of the parameters that all back ends share."""
    return [*samples[0].case] if samples else []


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


def chunks(
    samples: Sequence[Sample], names: Sequence[str], sizes: Sequence[int]
) -> list[list[Sample]]:
    """The samples in parts in which each parameter of `names` has at most so many values."""
    orders = [[*dict.fromkeys(sample.parameter(name) for sample in samples)] for name in names]
    axes = list(zip(names, orders, sizes, strict=True))
    return grouped(samples, lambda s: tuple(o.index(s.parameter(n)) // size for n, o, size in axes))


def settings_of(samples: Iterable[Sample]) -> list[str]:
    """The names of the settings that any of the samples has."""
    names = dict.fromkeys(name for sample in samples for name in sample.settings)
    return [name for name in names if name not in KINDS_OF_RUN]


def parameters_of(samples: Sequence[Sample], *without: str) -> list[str]:
    """The names of the case's parameters and of the settings, but for those given."""
    return [name for name in (*case_of(samples), *settings_of(samples)) if name not in without]


def varying(samples: Sequence[Sample], names: Iterable[str]) -> list[str]:
    return [name for name in names if len({sample.parameter(name) for sample in samples}) > 1]


def words(sample: Sample, names: Iterable[str]) -> str:
    """Parameters as a legend or a caption gives them: `mh:3,8, mh-tag, vcs 4`."""
    found = []
    for name in names:
        value = sample.parameter(name)
        if value is None or _UNREMARKABLE.get(name) == value:
            continue
        if name in _SELF_EXPLAINING:
            found.append(str(value))
        else:
            label = "dead" if name == "faults" else heading(name)
            found.append(label if value is True else f"{label} {shown(value)}")
    return ", ".join(found)


def time_unit(sample: Sample) -> str:
    """What a simulated latency counts."""
    return "packet times" if sample.parameter("switching") == "store-and-forward" else "cycles"


def heading(name: str) -> str:
    return name.replace("_", " ")


def slug(*texts: str) -> str:
    """A name that is safe for a file and for a LaTeX label."""
    return re.sub("[^a-z0-9]+", "-", "-".join(texts).lower())[:120].strip("-")


@dataclass(frozen=True)
class Mean:
    """`half` is half the width of a 95% interval. `left_out` seeds had no value to give."""

    value: float
    half: float | None
    invalid: bool
    left_out: int = 0

    @property
    def cell(self) -> Cell:
        suffix = f" \N{PLUS-MINUS SIGN} {shown(float(f'{self.half:.2g}'))}" if self.half else ""
        if self.left_out:
            suffix += f" ({count_of(self.left_out, 'seed')} left out)"
        tone: Tone = "doubt" if self.invalid or self.left_out else ""
        suffix += INVALID_MARK * self.invalid
        return Cell(self.value, tone, suffix, self.half, self.left_out)


def mean_of(samples: Sequence[Sample], name: str) -> Mean | None:
    """The mean over seeds with Student's interval; for one seed, the run's own interval.

    Invalid lab runs count only if there are no others.
    """
    known = [sample for sample in samples if sample.number(name) is not None]
    if not known:
        return None
    used = [sample for sample in known if not sample.invalid] or known
    seeds, first = grouped(used, lambda sample: sample.point.seed), used[0]
    mean = partial(Mean, invalid=first.invalid, left_out=first.seeds - len(seeds))
    if len(used) == 1:
        return mean(first.number(name) or 0, first.number(f"{name}_ci"))
    values = [fmean(sample.number(name) or 0 for sample in seed) for seed in seeds]
    if len(set(values)) == 1:
        same = len({sample.number(name) for sample in used}) == 1
        return mean((first.number(name) or 0) if same else values[0], None)
    from scipy.special import stdtrit

    half = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / math.sqrt(len(values))
    return mean(fmean(values), half)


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
    seeds = samples[0].seeds
    notes = [f"{title} ({shared})." if shared else f"{title}."]
    if seeds > 1:
        notes.append(f"Means over {seeds} seeds, with 95% intervals.")
    if any(sample.invalid for sample in samples):
        notes.append(INVALID_NOTE)
    return " ".join(notes)
