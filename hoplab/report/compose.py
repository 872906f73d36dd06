"""The report of an experiment, or of a single run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, takewhile

from hoplab.common.wording import count_of
from hoplab.report import charts, pictures, resilience, summaries, throughput, workloads
from hoplab.report.agreement import agreement_tables
from hoplab.report.measurements import FAILED_STATES, PointResult
from hoplab.report.page import Block, Listing, Note, Page, Section
from hoplab.report.samples import Sample, samples_of
from hoplab.topo.topology import Topology

MAX_PICTURES = 24  # of one kind


def results_page(
    title: str,
    results: Sequence[PointResult],
    topologies: Mapping[str, Topology],
    *,
    labels: Mapping[str, str] = {},
    warnings: Sequence[str] = (),
    description: str = "",
    source: Listing | None = None,
) -> Page:
    """`topologies` are the networks by the names that the points give them.

    `labels` replace names on the page. `warnings` are those that belong to no one point.
    """
    samples = throughput.with_optima(samples_of(results, labels))
    large = [name for name, topology in topologies.items() if not pictures.drawable(topology)]
    undrawn = [Note(f"Too large to draw: {', '.join(large)}.")] if large else []
    sections: dict[str, Iterable[Block]] = {
        "Problems": [
            *(Note(text, "doubt") for text in warnings),
            *summaries.problem_tables(results),
        ],
        "Networks": [
            *summaries.graph_table(samples),
            *_drawn(pictures.networks(topologies, labels)),
            *undrawn,
        ],
        "Throughput": [*_drawn(throughput.bar_charts(samples)), *summaries.optimum_table(samples)],
        "Resilience": _drawn(resilience.fault_curves(samples, topologies)),
        "Side by side": [
            *agreement_tables(samples),
            *pictures.link_scatter(samples),
            *_uncompared(samples),
        ],
        "Latency and load": [
            *_drawn([*charts.latency_grids(samples), *charts.load_curves(samples)]),
            *_drawn(charts.latencies_by_hops(samples)),
        ],
        "Time and size": _drawn(workloads.size_curves(samples)),
        "Link loads": _drawn(pictures.heat_maps(samples, topologies)),
        "Fault timelines": _drawn(charts.timelines(samples)),
        "Tables": summaries.result_tables(samples),
        "Origin": [summaries.origin_table(results), *([source] if source else [])],
    }
    lead = [Note(text) for text in description.split("\n\n") if text.strip()]
    parts = [Section(name, list(blocks)) for name, blocks in sections.items()]
    return Page(title, [*lead, *_verdicts(results)], parts)


def _drawn(wanted: Iterable[charts.Sketch | Note]) -> Iterator[Block]:
    """The first pictures of one kind, each with a name of its own, and the notes among them."""
    blocks, names = list(wanted), set[str]()
    for block in takewhile(lambda _: len(names) < MAX_PICTURES, blocks):
        if isinstance(block, Note):
            yield block
            continue
        picture = block()
        numbered = (f"{picture.name}-{copy}" for copy in count(2))
        name = next(name for name in chain([picture.name], numbered) if name not in names)
        names.add(name)
        yield replace(picture, name=name)
    if (total := sum(map(callable, blocks))) > MAX_PICTURES:
        yield Note(
            f"These are the first {MAX_PICTURES} of {total:,} pictures. For others, "
            "sweep a narrower file into the same folder: its points are not computed again."
        )


def _uncompared(samples: Sequence[Sample]) -> Iterator[Note]:
    if points := {each.point.key for each in samples if each.row.get("comparable") is False}:
        yield Note(
            f"Left out here: {count_of(len(points), 'lab point')} whose links under [lab] change "
            "the prediction. Link settings at the top of the file apply to every back end."
        )


def _verdicts(results: Sequence[PointResult]) -> Iterator[Note]:
    backends = Counter(result.point.backend for result in results)
    yield Note("Points: " + ", ".join(f"{n:,} {name}" for name, n in backends.items()) + ".")
    states = Counter(state for result in results for state in result.states)
    phrases = "could not be computed", "left packets undelivered", "ended in deadlock"
    for state, phrase in zip(FAILED_STATES, phrases, strict=True):
        if states[state]:
            yield Note(f"{states[state]:,} of {len(results):,} points {phrase}.", "bad")
    if invalid := sum(result.invalid for result in results):
        yield Note(
            f"Invalid lab runs: {invalid:,} of {backends['lab']:,}. They are marked \N{DAGGER}, "
            "and count in a mean only where no valid run exists.",
            "doubt",
        )
    if warned := sum(bool(result.warnings) for result in results):
        yield Note(f"{warned:,} of {len(results):,} points gave a warning: see Problems.", "doubt")
    if outdated := [result.point.network for result in results if result.outdated]:
        yield Note(
            f"{len(outdated):,} of {len(results):,} points come from Hoplab 0.1, which ignored the "
            f"hosts, link properties or parallel links of {', '.join(dict.fromkeys(outdated))}. "
            "They are kept apart from today's results; `hoplab sweep --retry` computes them anew.",
            "bad",
        )
    if len(versions := {result.versions.get("hoplab", "?") for result in results}) > 1:
        yield Note(f"The results mix Hoplab {' and '.join(sorted(versions))}.", "doubt")
