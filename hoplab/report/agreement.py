"""Predicted, simulated and measured values side by side, wherever they measure the same thing."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from hoplab.report.samples import (
    Mean,
    Sample,
    captioned,
    case_of,
    grouped,
    heading,
    mean_of,
    of_backend,
    settings_of,
    split_by,
    varying,
)
from hoplab.report.tabular import Cell, ReportTable
from hoplab.topo.topology import Link

SOURCES = {"analysis": "predicted", "simulator": "simulated", "lab": "measured"}
CLOSE_PERCENT = 10
_UNPREDICTED = {"broadcast_share", "packets", "self_traffic", "script", "tcp"}
_DROPS = ("drops_queues", "dropped")  # in the lab, and in the simulator
_EXACT = "runs equal to the packet"

LinkLoads = dict[Link, float]


@dataclass(frozen=True)
class Trio:
    """One case, by back end; the simulator and the lab each with one choice of settings."""

    samples: dict[str, list[Sample]]

    def parameter(self, name: str) -> object:
        values = (group[0].parameter(name) for group in self.samples.values())
        return next((value for value in values if value is not None), None)

    def link_loads(self, seed: int) -> dict[str, LinkLoads]:
        """By back end, for one seed: routes, patterns and faults may depend on it."""
        found = {name: _pooled(steady(group), seed) for name, group in self.samples.items()}
        return {name: loads for name, loads in found.items() if loads}

    @property
    def same_paths(self) -> tuple[str, ...]:
        """The back ends whose packets take the predicted paths. A lab draws once for each pair."""
        predicted = self.samples.get("analysis", [])
        kind = predicted[0].row.get("loads_are", "exact") if predicted else "exact"
        if kind == "exact":
            return tuple(SOURCES)
        return "analysis", "simulator" if kind == "expected" else "lab"

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(s.point.seed for group in self.samples.values() for s in group))

    def invalid(self, backend: str) -> bool:
        """Whether the link loads of a back end come from invalid runs."""
        return any(sample.invalid for sample in steady(self.samples[backend]))


def is_comparable(sample: Sample) -> bool:
    """Whether the run is predicted: its settings alter neither traffic nor capacities."""
    settings = sample.point.settings
    same_links = sample.row.get("comparable", "links" not in settings)
    return bool(same_links) and not _UNPREDICTED & settings.keys()


def trios(samples: Sequence[Sample]) -> Iterator[Trio]:
    """The comparable runs of each case, in every combination of their settings."""
    comparable = [sample for sample in of_backend(samples, *SOURCES) if is_comparable(sample)]
    for case in split_by(comparable, case_of(samples)):
        found = {name: of_backend(case, name) for name in SOURCES}
        choices = {name: split_by(each, settings_of(each)) for name, each in found.items() if each}
        for groups in itertools.product(*choices.values()):
            yield Trio(dict(zip(choices, groups, strict=True)))


def steady(samples: Sequence[Sample]) -> list[Sample]:
    """The best evidence of hops and link loads among the runs that delivered what was offered.

    Probes of all pairs come first, since they have no sampling noise; then runs without drops.
    """
    kept = [s for s in samples if s.row["status"] in ("ok", "stable") and "hops" in s.row]
    kept = [sample for sample in kept if "paths_as_planned" in sample.row] or kept
    kept = [sample for sample in kept if not any(map(sample.number, _DROPS))] or kept
    return [sample for sample in kept if not sample.invalid] or kept


def _pooled(samples: Sequence[Sample], seed: int) -> LinkLoads:
    """Runs count by their loads, as their numbers of packets do."""
    runs = [sample for sample in samples if sample.point.seed == seed and sample.measurement.links]
    weights = [float(run.row["load"] or 1) for run in runs]
    loads: LinkLoads = {}
    for run, weight in zip(runs, weights, strict=True):
        for a, b, load in run.measurement.links:
            loads[a, b] = loads.get((a, b), 0) + load * weight / sum(weights)
    return loads


def _worst_gap(predicted: LinkLoads, found: LinkLoads) -> float:
    """The greatest difference on a link, in percent of the busiest link's load."""
    gap = max(abs(found.get(link, 0) - predicted.get(link, 0)) for link in predicted | found)
    return 100 * gap / (max(predicted.values()) or 1)


def agreement_tables(samples: Sequence[Sample]) -> Iterator[ReportTable]:
    """A table for each quantity that at least two back ends have."""
    cases = list(trios(samples))
    meaning = "mean hops", "difference in hops"
    yield from _table("hops", "Mean hops of a packet", meaning, cases, _hops)
    title = "Link loads, as shares of the links' capacities per unit of offered load"
    meaning = "load of the busiest link", "worst gap on any link, over the busiest's load"
    yield from _table("link-loads", title, meaning, cases, _link_loads)
    title = "Saturation throughput: the highest offered load that is still delivered"
    meaning = "throughput, as a load", "difference in throughput"
    alike = [part for trio in cases for part in _like_with_like(trio)]
    yield from _table("throughput", title, meaning, alike, _throughput)


def _table(
    name: str,
    title: str,
    meaning: tuple[str, str],
    cases: Sequence[Trio],
    cells: Callable[[Trio], dict[str, Cell]],
) -> Iterator[ReportTable]:
    """`meaning` says what the columns of values hold, and what those of gaps do."""
    filled = [(trio, cells(trio)) for trio in cases]
    rows = [(trio, row) for trio, row in filled if len(row.keys() & SOURCES.values()) > 1]
    if not rows:
        return
    used = [sample for trio, _ in rows for group in trio.samples.values() for sample in group]
    axes = varying(used, case_of(used)) or ["network"]
    for same in grouped(used, lambda sample: sample.point.backend):
        axes += varying(same, settings_of(same))
    columns = sorted({name for _, row in rows for name in row}, key=_column_order)
    body = [[*map(trio.parameter, axes), *map(row.get, columns)] for trio, row in rows]
    caption = captioned(title, used, [name for name in case_of(used) if name not in axes])
    meanings = {column: meaning[" vs " in column] for column in columns}
    meanings[_EXACT] = "lab runs whose counts equal the table's on every link"
    yield ReportTable(f"agreement-{name}", caption, [*map(heading, axes), *columns], body, meanings)


def _column_order(name: str) -> tuple[int, ...]:
    if name == _EXACT:
        return (len(SOURCES),)
    places = [list(SOURCES.values()).index(word) for word in name.split(" vs ")]
    return len(places), *places


def _hops(trio: Trio) -> dict[str, Cell]:
    found = {name: mean_of(steady(group), "hops") for name, group in trio.samples.items()}
    return _compared(found, trio.same_paths)


def predicted_limit(analysis: Sequence[Sample], run: Sample) -> Mean | None:
    """The predicted saturation throughput that holds for a run.

    A host's link without a rate is unlimited in a lab. In a simulator it may carry just 1, as
    `one_port_throughput` assumes.
    """
    links, with_hosts = (mean_of(analysis, f"{of}_throughput") for of in ("saturation", "one_port"))
    one_port = run.parameter("switching") == "wormhole" and run.parameter("ports") in (None, 1)
    return with_hosts if run.row.get("host_links_limit", one_port) else links


def _like_with_like(trio: Trio) -> list[Trio]:
    """The case, or a pair for each back end if their predictions differ."""
    analysis = trio.samples.get("analysis", [])
    runs = {name: group for name, group in trio.samples.items() if name != "analysis"}
    if len({predicted_limit(analysis, group[0]) for group in runs.values()}) < 2:
        return [trio]
    return [Trio({"analysis": analysis, name: group}) for name, group in runs.items()]


def _throughput(trio: Trio) -> dict[str, Cell]:
    found = {name: mean_of(group, "saturation_throughput") for name, group in trio.samples.items()}
    if "analysis" in found:
        *_, runs = trio.samples.values()
        found["analysis"] = predicted_limit(trio.samples["analysis"], runs[0])
    if "simulator" not in (judged := trio.same_paths):  # only an upper bound is predicted
        return _compared(found, ())
    if trio.parameter("switching") != "wormhole" and trio.parameter("server") in (None, "link"):
        return _compared(found, judged)
    # Blocking or a shared server keeps these below the links' bound: a gap is no disagreement.
    return _compared(found, [name for name in judged if name != "simulator"])


def _compared(found: dict[str, Mean | None], judged: Sequence[str]) -> dict[str, Cell]:
    """The values, and how far each lies from the one before it."""
    means = {name: mean for name, mean in found.items() if mean}
    row = {SOURCES[name]: mean.cell for name, mean in means.items()}
    for (before, base), (name, mean) in itertools.pairwise(means.items()):
        if base.value:
            gap = 100 * (mean.value / base.value - 1)
            judge = before in judged and name in judged and not mean.invalid
            row[f"{SOURCES[name]} vs {SOURCES[before]}"] = _percent(gap, judge)
    return row


def _link_loads(trio: Trio) -> dict[str, Cell]:
    by_seed = [trio.link_loads(seed) for seed in trio.seeds]
    row = {}
    for name, source in SOURCES.items():
        if not (runs := [loads for loads in by_seed if name in loads]):
            continue
        busiest = fmean(max(loads[name].values()) for loads in runs)
        left_out = trio.samples[name][0].seeds - len(runs)
        row[source] = Mean(busiest, None, trio.invalid(name), left_out).cell
        gaps = [_worst_gap(s["analysis"], s[name]) for s in runs if "analysis" in s]
        if gaps and name != "analysis":
            judge = name in trio.same_paths and not trio.invalid(name)
            row[f"{source} vs predicted"] = _percent(max(gaps), judge)
    runs_in_lab = steady(trio.samples.get("lab", []))
    if "measured" in row and all("loads_as_predicted" in run.row for run in runs_in_lab):
        equal = sum(run.row["loads_as_predicted"] is True for run in runs_in_lab)
        row[_EXACT] = Cell(f"{equal} of {len(runs_in_lab)}")
    return row


def _percent(gap: float, judge: bool) -> Cell:
    if not judge:
        return Cell(round(gap, 1) + 0, "", "%")
    return Cell(round(gap, 1) + 0, "good" if abs(gap) <= CLOSE_PERCENT else "doubt", "%")
