"""Latency and accepted load against offered load, and what a lab saw over time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure

from hoplab.figures.report_plots import (
    MAX_SERIES,
    Dot,
    Panel,
    curves_figure,
    hops_figure,
    timeline_figure,
)
from hoplab.report.agreement import limit_column
from hoplab.report.measurements import Value
from hoplab.report.page import Illustration
from hoplab.report.samples import (
    CASE,
    Sample,
    grouped,
    mean_of,
    of_backend,
    settings_of,
    slug,
    split_by,
    varying,
    words,
)

Sketch = Callable[[], Illustration]  # a picture that is drawn only if the report has room for it

_SPLIT_ORDER = ("pattern", "faults", "network", "routing", "deadlock_free")


def load_curves(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """The lab stores and forwards, so it shares its figures with that simulator."""
    runs = [
        sample
        for sample in of_backend(samples, "simulator", "lab")
        if sample.row["load"] and "accepted" in sample.row and not sample.measurement.events
    ]
    limits = split_by(of_backend(samples, "analysis"), CASE)
    predicted = {tuple(map(group[0].parameter, CASE)): group for group in limits}
    for kind in grouped(runs, lambda run: run.parameter("switching") == "wormhole"):
        for part in _legible(kind, [*_SPLIT_ORDER, *settings_of(kind)]):
            yield partial(_curves, part, predicted)


def _series(runs: Sequence[Sample]) -> list[list[Sample]]:
    return split_by(runs, ["backend", *CASE, *settings_of(runs)])


def _legible(runs: list[Sample], names: Sequence[str]) -> Iterator[list[Sample]]:
    """The runs in parts with no more curves than colours."""
    if len(_series(runs)) <= MAX_SERIES or not names:
        yield runs
    else:
        for part in split_by(runs, names[:1]):
            yield from _legible(part, names[1:])


def _curves(runs: list[Sample], predicted: dict[tuple[Value, ...], list[Sample]]) -> Illustration:
    backends = grouped(runs, lambda run: run.point.backend)
    differing = varying(runs, [*CASE, "backend"])
    differing += [name for same in backends for name in varying(same, settings_of(same))]
    series = {words(group[0], differing or ["network"]): group for group in _series(runs)}
    wormhole = runs[0].parameter("switching") == "wormhole"
    unit = "cycles" if wormhole else "packet times"

    def panel(label: str, name: str, scale: float = 1) -> Panel:
        having = {text: g for text, g in series.items() if any(name in run.row for run in g)}
        return Panel(label, {text: _dots(group, name, scale) for text, group in having.items()})

    limits = {}
    for text, group in series.items():
        analysis = predicted.get(tuple(map(group[0].parameter, CASE)), [])
        limit = mean_of(analysis, limit_column(group[0].parameter))
        if limit and limit.value <= 1.2 * max(float(run.row["load"] or 0) for run in runs):
            limits[text] = limit.value
    panels = [
        panel(f"simulated latency ({unit})", "latency"),
        panel(f"broadcast latency ({unit})", "broadcast_latency"),
        panel("median latency in the lab (ms)", "latency_us_median", 1e-3),
        Panel("accepted load", panel("", "accepted").curves, diagonal=True, limits=limits),
    ]
    figure = curves_figure("offered load per host", [each for each in panels if each.curves])
    shared = [name for name in (*CASE, *settings_of(runs)) if name not in differing]
    title = "Latency and accepted load, with 95% intervals; a load of 1 fills a link"
    caption = f"{title} ({words(runs[0], shared)})." if words(runs[0], shared) else f"{title}."
    name = slug("latency", words(runs[0], [n for n in shared if n in (*CASE, "switching")]))
    return Illustration(name, caption, figure)


def _dots(runs: Sequence[Sample], name: str, scale: float) -> list[Dot]:
    """A simulated queue that grows has no mean latency. The lab's queues are finite."""
    dots = []
    for same in split_by(runs, ["load"]):
        load, states = float(same[0].row["load"] or 0), {run.row["status"] for run in same}
        trouble = next((state for state in ("deadlock", "saturated") if state in states), None)
        if trouble and name.endswith("latency"):
            dots.append(Dot(load, None, mark=trouble))
        elif mean := mean_of(same, name):
            mark = "invalid" if mean.invalid else None
            dots.append(Dot(load, scale * mean.value, scale * (mean.half or 0), mark))
    return dots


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
    case = words(run, [*CASE, "load"]) + (f", seed {run.point.seed}" if run.point.seed else "")
    invalid = f" Invalid lab run: {run.row.get('reasons')}." if run.invalid else ""
    return Illustration(slug(name, case), f"{title} ({case}).{invalid}", draw())
