"""The report of an experiment, or of a single run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from hoplab.report import charts, pictures, summaries
from hoplab.report.agreement import agreement_tables
from hoplab.report.measurements import FAILED_STATES, PointResult
from hoplab.report.page import Block, Illustration, Listing, Note, Page, Section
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
    samples, draw = samples_of(results), _Drawer()
    large = [name for name, topology in topologies.items() if not pictures.drawable(topology)]
    undrawn = [Note(f"Too large to draw: {', '.join(large)}.")] if large else []
    sections: dict[str, Iterable[Block]] = {
        "Problems": summaries.problem_tables(results),
        "Networks": [
            *summaries.graph_tables(samples),
            *draw(pictures.networks(topologies)),
            *undrawn,
        ],
        "Side by side": [*agreement_tables(samples), *pictures.link_scatter(samples)],
        "Latency and load": [
            *draw(charts.load_curves(samples)),
            *draw(charts.latencies_by_hops(samples)),
        ],
        "Link loads": draw(pictures.heat_maps(samples, topologies)),
        "Fault timelines": draw(charts.timelines(samples)),
        "Tables": summaries.result_tables(samples),
        "Origin": [summaries.origin_table(results), *([source] if source else [])],
    }
    lead = [Note(text) for text in description.split("\n\n") if text.strip()]
    parts = [Section(name, list(blocks)) for name, blocks in sections.items()]
    return Page(title, [*lead, *_verdicts(results)], parts)


class _Drawer:
    """Draws the first pictures of each kind, and gives each a name of its own."""

    def __init__(self) -> None:
        self._names: set[str] = set()

    def __call__(self, sketches: Iterable[charts.Sketch]) -> Iterator[Block]:
        wanted = list(sketches)
        yield from (self._named(sketch()) for sketch in wanted[:MAX_PICTURES])
        if len(wanted) > MAX_PICTURES:
            yield Note(
                f"These are the first {MAX_PICTURES} of {len(wanted):,} pictures. For others, "
                "sweep a narrower file into the same folder: its points are not computed again."
            )

    def _named(self, picture: Illustration) -> Illustration:
        name, copies = picture.name, 1
        while name in self._names:
            copies += 1
            name = f"{picture.name}-{copies}"
        self._names.add(name)
        return replace(picture, name=name)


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
