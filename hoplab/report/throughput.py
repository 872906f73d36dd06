"""The throughput of each routing on each network, and its share of the optimum."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from hoplab.figures.bars import Bar, bars_figure
from hoplab.figures.report_plots import MAX_SERIES
from hoplab.report.agreement import SOURCES, is_comparable
from hoplab.report.charts import MAX_ROWS, Sketch, comparisons
from hoplab.report.measurements import LABELLED, Row
from hoplab.report.page import Illustration
from hoplab.report.samples import Sample, captioned, chunks, mean_of, parameters_of, split_by, words
from hoplab.topo.scenario import Network

# Each back end's column for the highest load that is delivered.
THROUGHPUT = {
    "analysis": "throughput_bound",
    "simulator": "saturation_throughput",
    "lab": "saturation_throughput",
}
MAX_GROUPS = 8  # of bars in a panel
_UPPER = "optimal_throughput_upper"


def throughput_of(sample: Sample) -> float | None:
    """The highest load that the sample found to be delivered, if it looked for that."""
    return sample.number(THROUGHPUT.get(sample.point.backend, ""))


def with_optima(samples: Sequence[Sample]) -> list[Sample]:
    """The samples without those of the optimum, whose bounds go to each that they hold for.

    They count hosts' links as the prediction and the one-port simulator do, and a lab does not.
    """
    optima = [sample for sample in samples if "optimal" in sample.point.settings]
    bounds = {_traffic(each, bool(each.point.routing)): each.measurement.values for each in optima}

    def completed(sample: Sample) -> Sample:
        found = bounds.get(_traffic(sample, True)) or bounds.get(_traffic(sample, False), {})
        limited = sample.point.backend == "analysis" or sample.number("host_links_limit")
        reached, upper = throughput_of(sample), found.get(_UPPER)
        if not (upper and reached is not None and limited and is_comparable(sample)):
            return sample
        share: Row = {"share_of_optimum": round(reached / float(upper), 4)}
        values = found | sample.measurement.values | share
        return replace(sample, measurement=sample.measurement.model_copy(update={"values": values}))

    return [completed(sample) for sample in samples if "optimal" not in sample.point.settings]


def _traffic(sample: Sample, routed: bool) -> Hashable:
    """What an optimum depends on; `routed` if the routing chooses the pattern."""
    point = sample.point
    scenario = {k: v for k, v in point.scenario.items() if routed or k in Network.options()}
    case = sample.case["network"], point.pattern, str(point.faults), point.seed
    return *case, frozenset(scenario.items()), routed and (point.routing, point.deadlock_free)


def bar_charts(samples: Sequence[Sample]) -> Iterator[Sketch]:
    """Wherever there is an optimum, or networks were tried with several routings each."""
    for same in comparisons([sample for sample in samples if throughput_of(sample) is not None]):
        networks, routed = split_by(same, ["network"]), split_by(same, ["network", "routing"])
        if any(_UPPER in sample.row for sample in same) or 1 < len(networks) < len(routed):
            parts = chunks(same, LABELLED, (MAX_GROUPS, MAX_SERIES, MAX_ROWS))
            yield from (partial(_bars, part) for part in parts)


def _bars(samples: list[Sample]) -> Illustration:
    backend = samples[0].point.backend
    panels: dict[str, dict[tuple[str, str], Bar]] = {}
    for seeds in split_by(samples, LABELLED):
        network, routing, pattern = (words(seeds[0], [name]) for name in LABELLED)
        mean, optimum = mean_of(seeds, THROUGHPUT[backend]), mean_of(seeds, _UPPER)
        assert mean
        bar = Bar(mean.value, mean.half or 0, optimum.value if optimum else None)
        panels.setdefault(pattern, {})[network, routing] = bar
    title = f"The highest load per host that is delivered, as {SOURCES[backend]}"
    caption = captioned(title, samples, parameters_of(samples, *LABELLED))
    if any(_UPPER in sample.row for sample in samples):
        caption += " The percentages are shares of the upper bound on the optimum."
    if backend == "analysis" and any("throughput_attainable" in sample.row for sample in samples):
        caption += " An adaptive routing's bar is the bound on any choice among its paths."
    figure = bars_figure(f"{SOURCES[backend]} throughput", panels)
    return Illustration(f"throughput-{SOURCES[backend]}", caption, figure)
