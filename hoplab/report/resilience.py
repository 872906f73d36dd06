"""Throughput and diameter against the share of a network's parts that are dead."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from matplotlib.ticker import MaxNLocator

from hoplab.figures.report_plots import INVALID, Dot, Panel, curves_figure
from hoplab.report.agreement import SOURCES
from hoplab.report.charts import Sketch, legible
from hoplab.report.page import Illustration
from hoplab.report.samples import (
    Sample,
    captioned,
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
from hoplab.report.throughput import THROUGHPUT, throughput_of
from hoplab.topo.faults import parse_faults
from hoplab.topo.topology import Topology

_PARTS = {"links": "links", "nodes": "switches", "hosts": "hosts"}
MIN_SHARES = 3  # fewer make no curve


def fault_curves(samples: Sequence[Sample], topologies: Mapping[str, Topology]) -> Iterator[Sketch]:
    """For each kind of part that dies in several numbers while the other kinds live."""
    useful = [s for s in samples if throughput_of(s) is not None or "diameter" in s.row]
    for kind in _PARTS:
        pure = [s for s in useful if not any(dead for k, dead in s.point.faults if k != kind)]
        if len(split_by(pure, ["faults"])) < MIN_SHARES:
            continue
        shares = _dead_shares(pure, topologies, kind)
        if len({*shares.values()}) >= MIN_SHARES:
            routed = [sample for sample in pure if sample.point.routing] or pure
            order = ["pattern", "network", "routing", *parameters_of(routed, "faults")]
            for part in legible(routed, order, along="faults"):
                graphs = of_backend(pure, "graph") if routed is not pure else []
                yield partial(_figure, part, graphs, shares, _PARTS[kind])


def _dead_shares(
    samples: Sequence[Sample], topologies: Mapping[str, Topology], kind: str
) -> dict[Sample, float]:
    """In percent. It does not depend on the seed."""
    shares: dict[Sample, float] = {}
    for same in split_by(samples, ["network", "faults"]):
        point = same[0].point
        topology = topologies[point.network]
        dead = getattr(parse_faults(topology, **point.faults.model_dump(), seed=point.seed), kind)
        sizes = {"nodes": topology.nodes, "hosts": topology.endpoints}
        shares |= dict.fromkeys(same, 100 * len(dead) / sizes.get(kind, len(topology.links) or 1))
    return shares


def _figure(
    samples: list[Sample], graphs: Sequence[Sample], shares: Mapping[Sample, float], parts: str
) -> Illustration:
    in_case = [name for name in case_of(samples) if name != "faults"]
    differing = varying(samples, in_case) or ["network"]
    if len(split_by(samples, differing)) == len(split_by(samples, ["network"])):
        differing = ["network"]  # and not each network's own routing too

    panels, labels = [], dict[object, str]()  # a network's diameter takes its first curve's label
    for backend, source in SOURCES.items():
        runs = [run for run in of_backend(samples, backend) if throughput_of(run) is not None]
        names = [*differing, *varying(runs, settings_of(runs))]
        series = {words(same[0], names): same for same in split_by(runs, names)}
        for text, same in series.items():
            labels.setdefault(same[0].case["network"], text)
        curves = {text: _dots(same, THROUGHPUT[backend], shares) for text, same in series.items()}
        panels.append(Panel(f"{source} throughput", curves))
    networks = {sample.case["network"] for sample in samples}
    known = [
        s for s in (*samples, *graphs) if s.case["network"] in networks and "diameter" in s.row
    ]
    diameters = {
        labels.get(same[0].case["network"], words(same[0], ["network"])): same
        for same in split_by(known, ["network"])
    }
    curves = {text: _dots(same, "diameter", shares) for text, same in diameters.items()}
    panels = [each for each in (*panels, Panel("diameter (hops)", curves)) if each.curves]
    invalid = any(sample.invalid for sample in samples)
    doubt = "split by the faults" + f", or an {INVALID}" * invalid
    figure = curves_figure(f"dead {parts} (%)", panels, doubt)
    if diameters:
        figure.axes[-1].yaxis.set_major_locator(MaxNLocator(integer=True))
    constant = [name for name in in_case if not varying(samples, [name])]
    caption = captioned(f"Throughput and diameter as {parts} die", samples, constant)
    caption += " A network that is split has no diameter, and carries the traffic within its parts."
    return Illustration(slug("resilience", parts, words(samples[0], constant)), caption, figure)


def _dots(runs: Sequence[Sample], name: str, shares: Mapping[Sample, float]) -> list[Dot]:
    dots = []
    for same in grouped(runs, shares.__getitem__):
        if mean := mean_of(same, name):
            doubtful = mean.invalid or any(run.disconnected for run in same)
            doubtful |= name == "diameter" and bool(mean.left_out)
            dots.append(Dot(shares[same[0]], mean.value, mean.half or 0, doubtful))
    return dots
