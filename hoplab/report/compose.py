"""The report of an experiment, or of a single run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from hoplab.report import charts, pictures, summaries
from hoplab.report.agreement import agreement_tables
from hoplab.report.measurements import FAILED_STATES, PointResult
from hoplab.report.page import Block, Listing, Note, Page, Section
from hoplab.report.samples import samples_of
from hoplab.topo.topology import Topology

MAX_PICTURES = 24  # of one kind


def results_page(
    title: str,
    results: Sequence[PointResult],
    topologies: Mapping[str, Topology],
    *,
    description: str = "",
    source: Listing | None = None,
) -> Page:
    """`topologies` are the networks by the names that the points give them."""
    samples = samples_of(results)
    large = [name for name, topology in topologies.items() if not pictures.drawable(topology)]
    undrawn = [Note(f"Too large to draw: {', '.join(large)}.")] if large else []
    sections: dict[str, Iterable[Block]] = {
        "Problems": summaries.problem_tables(results),
        "Networks": [
            *summaries.graph_table(samples),
            *_drawn(pictures.networks(topologies)),
            *undrawn,
        ],
        "Side by side": [*agreement_tables(samples), *pictures.link_scatter(samples)],
        "Latency and load": [
            *_drawn(charts.load_curves(samples)),
            *_drawn(charts.latencies_by_hops(samples)),
        ],
        "Link loads": _drawn(pictures.heat_maps(samples, topologies)),
        "Fault timelines": _drawn(charts.timelines(samples)),
        "Tables": summaries.result_tables(samples),
        "Origin": [summaries.origin_table(results), *([source] if source else [])],
    }
    lead = [Note(text) for text in description.split("\n\n") if text.strip()]
    parts = [Section(name, list(blocks)) for name, blocks in sections.items()]
    return Page(title, [*lead, *_verdicts(results)], parts)


def _drawn(sketches: Iterable[charts.Sketch]) -> Iterator[Block]:
    """The first pictures of one kind, each with a name of its own."""
    wanted, names = list(sketches), set()
    for picture in (sketch() for sketch in wanted[:MAX_PICTURES]):
        numbered = (f"{picture.name}-{copy}" for copy in count(2))
        name = next(name for name in chain([picture.name], numbered) if name not in names)
        names.add(name)
        yield replace(picture, name=name)
    if len(wanted) > MAX_PICTURES:
        yield Note(
            f"These are the first {MAX_PICTURES} of {len(wanted):,} pictures. For others, "
            "sweep a narrower file into the same folder: its points are not computed again."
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
    if len(versions := {result.versions.get("hoplab", "?") for result in results}) > 1:
        yield Note(f"The results mix Hoplab {' and '.join(sorted(versions))}.", "doubt")
