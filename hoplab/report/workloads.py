"""Collectives and traces in a report: rankings, and time against message size."""

from collections.abc import Iterator, Sequence
from functools import partial

from hoplab.figures.report_plots import TRACE_AXES, Dot, sizes_figure
from hoplab.report.charts import Sketch, legible
from hoplab.report.page import Illustration
from hoplab.report.samples import (
    Sample,
    case_of,
    grouped,
    mean_of,
    of_backend,
    parameters_of,
    settings_of,
    slug,
    split_by,
    varying,
    words,
)

_COLLECTIVE_AXES = "buffer size (bytes)", "completion (\N{MICRO SIGN}s)"


def fastest_first(samples: Sequence[Sample], same: Sequence[str], time: str) -> list[Sample]:
    """Those that share the parameters `same` together, and ranked by their mean `time`."""
    rows = [*case_of(samples), *settings_of(samples)]

    def mean(seeds: Sequence[Sample]) -> float:
        found = mean_of(seeds, time)
        return found.value if found else float("inf")

    rankings = (sorted(split_by(rivals, rows), key=mean) for rivals in split_by(samples, same))
    return [sample for ranking in rankings for seeds in ranking for sample in seeds]


def size_curves(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """For each operation with several sizes, and for each trace."""
    for runs in split_by(of_backend(samples, "collective"), ["operation"]):
        if len({run.row["bytes"] for run in runs}) > 1:
            for part in legible(
                runs, ["algorithm", "on", "faults", *parameters_of(runs, "bytes")], along="bytes"
            ):
                title = "Time against the size of a host's buffer"
                yield partial(
                    _figure, part, title, _COLLECTIVE_AXES, "bytes", "completion_us", "bound_us"
                )
    for runs in split_by([each for each in samples if "max_flits" in each.row], ["trace"]):
        for part in legible(runs, ["faults", *parameters_of(runs, "bytes")]):
            title = "Median time of a trace's messages against their size"
            yield partial(_figure, part, title, TRACE_AXES, "max_flits", "median", "p99")


def _figure(
    runs: list[Sample], title: str, axes: tuple[str, str], size: str, solid: str, dashed: str
) -> Illustration:
    differing = varying(runs, parameters_of(runs, "bytes")) or ["network"]
    if len(split_by(runs, differing)) == len(split_by(runs, ["network"])):
        differing = ["network"]  # and not each network's own routing too
    series = {words(group[0], differing): group for group in split_by(runs, differing)}

    def curves(name: str) -> dict[str, list[Dot]]:
        return {label: list(_dots(group, size, name)) for label, group in series.items()}

    meaning = {"bound_us": "lower bound", "p99": "99th percentile"}[dashed]
    figure = sizes_figure(axes, curves(solid), curves(dashed), meaning)
    constant = words(
        runs[0], [name for name in parameters_of(runs, "bytes") if not varying(runs, [name])]
    )
    return Illustration(slug("size", constant), f"{title} ({constant}).", figure)


def _dots(runs: Sequence[Sample], size: str, name: str) -> Iterator[Dot]:
    for seeds in grouped(runs, lambda run: run.number(size)):
        if (mean := mean_of(seeds, name)) and mean.value:
            yield Dot(seeds[0].number(size) or 0, mean.value, mean.half or 0)
