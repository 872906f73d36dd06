"""Latency and accepted load against offered load, and what a lab saw over time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from hoplab.figures.load_curves import HEADROOM
from hoplab.figures.report_plots import (
    MAX_SERIES,
    Dot,
    Limit,
    Panel,
    curves_figure,
    grid_figure,
    hops_figure,
    timeline_figure,
)
from hoplab.report.agreement import is_comparable, predicted_limit
from hoplab.report.measurements import LABELLED
from hoplab.report.page import Illustration
from hoplab.report.samples import (
    Sample,
    case_of,
    chunks,
    grouped,
    mean_of,
    of_backend,
    parameters_of,
    settings_of,
    slug,
    split_by,
    time_unit,
    varying,
    words,
)

Sketch = Callable[[], Illustration]  # a picture that is drawn only if the report has room for it

_OFFERED = "offered load per host"
_FAILURES = {"saturated": "first load that saturated", "deadlock": "first load that deadlocked"}
MAX_COLUMNS, MAX_ROWS = 4, 3  # of panels in a figure
_SPLIT_ORDER = ("pattern", "faults", "network", "routing", "deadlock_free")


def _loaded_runs(samples: Sequence[Sample]) -> list[Sample]:
    return [
        sample
        for sample in of_backend(samples, "simulator", "lab")
        if sample.row["load"] and "accepted" in sample.row and not sample.measurement.events
    ]


def _searches(samples: Sequence[Sample]) -> list[Sample]:
    """Those with a saturation throughput, predicted or found."""
    return [s for s in samples if {"saturation_throughput", "one_port_throughput"} & s.row.keys()]


def load_curves(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """The lab stores and forwards, so it shares its figures with that simulator."""
    runs, searches = _loaded_runs(samples), _searches(samples)
    further = [name for name in case_of(runs) if name not in _SPLIT_ORDER]
    for kind in grouped(
        runs, lambda run: run.parameter("switching") in (None, "store-and-forward")
    ):
        for part in legible(kind, [*_SPLIT_ORDER, *further, *settings_of(kind)]):
            yield partial(_curves, part, searches)


def latency_grids(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """The networks against each other, where one panel cannot hold them with all routings.

    A row of panels has one pattern, and a column one routing.
    """
    runs, searches = of_backend(_loaded_runs(samples), "simulator"), _searches(samples)
    for same in comparisons(runs):
        if len(split_by(same, ["network", "routing"])) > MAX_SERIES and share_routings(same):
            sizes = MAX_SERIES, MAX_COLUMNS, MAX_ROWS
            yield from (partial(_grid, part, searches) for part in chunks(same, LABELLED, sizes))


def comparisons(samples: Sequence[Sample]) -> list[list[Sample]]:
    """The samples in parts that differ only in network, routing, pattern, load and seed."""
    return split_by(samples, ["backend", *parameters_of(samples, *LABELLED)])


def share_routings(samples: Sequence[Sample]) -> bool:
    """Whether several networks were tried with the same several routings."""
    shared = [same for same in split_by(samples, ["routing"]) if varying(same, ["network"])]
    return len(shared) > 1


def _grid(runs: list[Sample], searches: Sequence[Sample]) -> Illustration:
    def panel(routing: Sample, pattern: Sample) -> Panel:
        wanted = {"routing": routing.case["routing"], "pattern": pattern.case["pattern"]}
        own = [run for run in runs if wanted.items() <= run.case.items()]
        series = {words(group[0], ["network"]): group for group in split_by(own, ["network"])}
        limits = {text: _found_limit(group, searches) for text, group in series.items()}
        curves = {text: _dots(_up_to(limits[text], g), "latency") for text, g in series.items()}
        found = {text: limit for text, limit in limits.items() if limit}
        title = ", ".join(map(str, wanted.values()))
        return Panel(f"latency ({time_unit(runs[0])})", curves, found, HEADROOM, title=title)

    columns, rows = ([g[0] for g in split_by(runs, [name])] for name in ("routing", "pattern"))
    panels = [[panel(routing, pattern) for routing in columns] for pattern in rows]
    shared = words(runs[0], parameters_of(runs, *LABELLED))
    caption = f"Mean simulated latency up to saturation, with 95% intervals ({shared})."
    return Illustration("latency-compared", caption, grid_figure(_OFFERED, panels))


def _series(runs: Sequence[Sample], along: str = "load") -> list[list[Sample]]:
    names = ["backend", *case_of(runs), *settings_of(runs)]
    return split_by(runs, [name for name in names if name != along])


def legible(
    runs: list[Sample], names: Sequence[str], along: str = "load"
) -> Iterator[list[Sample]]:
    """The runs in parts with no more curves than colours. A curve runs `along` one parameter."""
    if len(_series(runs, along)) <= MAX_SERIES or not names:
        yield runs
    else:
        for part in split_by(runs, names[:1]):
            yield from legible(part, names[1:], along)


def _curves(runs: list[Sample], searches: Sequence[Sample]) -> Illustration:
    """`searches` have a saturation throughput, predicted or found."""
    first, case = runs[0], case_of(runs)
    differing = varying(runs, [*case, "backend"])
    for same in grouped(runs, lambda run: run.point.backend):
        differing += varying(same, settings_of(same))
    series = {words(group[0], differing or ["network"]): group for group in _series(runs)}
    found = {text: _found_limit(group, searches) for text, group in series.items()}
    reach = 1.2 * max(map(_load, runs))

    def in_view(limits: Mapping[str, Limit | None]) -> dict[str, Limit]:
        return {text: limit for text, limit in limits.items() if limit and limit.load <= reach}

    def latency(label: str, name: str, scale: float = 1, knee: float | None = HEADROOM) -> Panel:
        having = {text: g for text, g in series.items() if any(name in run.row for run in g)}
        curves = {text: _dots(_up_to(found[text], g), name, scale) for text, g in having.items()}
        return Panel(label, curves, in_view({text: found[text] for text in having}), knee)

    accepted = {text: _dots(group, "accepted") for text, group in series.items()}
    predicted = {text: _predicted_limit(group[0], searches) for text, group in series.items()}
    panels = [
        latency(f"simulated latency ({time_unit(first)})", "latency"),
        latency(f"broadcast latency ({time_unit(first)})", "broadcast_latency"),
        latency("median latency in the lab (ms)", "latency_us_median", 1e-3, None),
        Panel("accepted load", accepted, in_view(predicted), diagonal=True),
    ]
    figure = curves_figure(_OFFERED, [each for each in panels if each.curves])
    shared = [name for name in (*case, *settings_of(runs)) if name not in differing]
    title = "Latency up to saturation, and accepted load, with 95% intervals"
    caption = f"{title} ({words(first, shared)})." if words(first, shared) else f"{title}."
    name = slug("latency", words(first, [n for n in shared if n in (*case, "switching")]))
    return Illustration(name, caption, figure)


def _load(run: Sample) -> float:
    return float(run.row["load"] or 0)


def _first_failure(runs: Sequence[Sample]) -> Sample | None:
    """The run at the lowest load that saturated or deadlocked."""
    return min((run for run in runs if run.row["status"] in _FAILURES), key=_load, default=None)


def _up_to(limit: Limit | None, runs: Sequence[Sample]) -> list[Sample]:
    """Beyond saturation, a latency measures only the length of the run or of the queues."""
    failure = _first_failure(runs)
    kept = [run for run in runs if not failure or _load(run) < _load(failure)]
    return [run for run in kept if not limit or _load(run) <= limit.load]


def _found_limit(runs: Sequence[Sample], searches: Sequence[Sample]) -> Limit | None:
    """Where a curve ends: by its search, or else by the first of its runs that failed."""
    failure, names = _first_failure(runs), ["backend", *settings_of([*runs, *searches])]
    own = [
        each
        for each in searches
        if each.case == runs[0].case
        and all(each.parameter(name) == runs[0].parameter(name) for name in names)
    ]
    deadlock = failure is not None and failure.row["status"] == "deadlock"
    if not deadlock and (found := mean_of(own, "saturation_throughput")):
        return Limit(found.value, "saturation")
    return Limit(_load(failure), _FAILURES[str(failure.row["status"])]) if failure else None


def _predicted_limit(run: Sample, searches: Sequence[Sample]) -> Limit | None:
    own = [each for each in of_backend(searches, "analysis") if each.case == run.case]
    mean = predicted_limit(own, run) if is_comparable(run) else None
    return Limit(mean.value, "predicted saturation") if mean else None


def _dots(runs: Sequence[Sample], name: str, scale: float = 1) -> list[Dot]:
    means = ((_load(same[0]), mean_of(same, name)) for same in split_by(runs, ["load"]))
    return [
        Dot(load, scale * mean.value, scale * (mean.half or 0), mean.invalid)
        for load, mean in means
        if mean
    ]


def timelines(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """Each lab run that had a script of faults."""
    for run in (run for run in samples if run.measurement.timeline and run.measurement.events):
        draw = partial(timeline_figure, run.measurement.timeline, run.measurement.events)
        yield partial(_of_run, "timeline", "Traffic through the faults", run, draw)


def latencies_by_hops(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """Each probing of all pairs."""
    title = "Latency of the probes by the length of their path"
    for run in (run for run in samples if run.measurement.by_hops):
        yield partial(_of_run, "hops", title, run, partial(hops_figure, run.measurement.by_hops))


def _of_run(name: str, title: str, run: Sample, draw: Callable[[], Figure]) -> Illustration:
    case = words(run, [*run.case, "load"]) + (f", seed {run.point.seed}" if run.point.seed else "")
    invalid = f" Invalid lab run: {run.row.get('reasons')}." if run.invalid else ""
    return Illustration(slug(name, case), f"{title} ({case}).{invalid}", draw())
