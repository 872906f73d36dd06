"""The report of a run under a user's controller, which has no prediction to stand beside."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hoplab.emu.probes.results import ProbeReport
from hoplab.emu.probes.wording import PAIR_COLUMNS, failover_facts, pair_rows, path_facts
from hoplab.figures.network import network_figure
from hoplab.report.page import Block, Illustration, Note, Page, Section
from hoplab.report.pictures import drawable
from hoplab.report.tabular import ReportTable

MAX_LOOPS = 3
MAX_PAIR_ROWS = 1000


def controller_page(probed: ProbeReport, warnings: Sequence[str]) -> Page:
    """The verdict, then each probing with its paths."""
    faults = ", ".join(probed.faults.names(probed.topology))
    sections = [Section(f"Without {faults}" if faults else "Paths", [*_paths(probed, "paths")])]
    if probed.before:
        sections.insert(0, Section("Before the faults", [*_paths(probed.before, "before")]))
    lead = [*_verdicts(probed), *(Note(text, "doubt") for text in warnings)]
    return Page(f"{probed.network}, routed by {probed.controller}", lead, sections)


def _verdicts(probed: ProbeReport) -> Iterator[Note]:
    verdict = "passed" if probed.passed else "failed"
    delivered = f"{probed.delivered:,} of {probed.pairs:,} pairs were delivered"
    yield Note(f"The controller {verdict}: {delivered}.", "good" if probed.passed else "bad")
    for loop in probed.loops[:MAX_LOOPS]:
        kind = "Broadcast storm" if loop.storm else "Loop"
        yield Note(f"{kind}: {loop.text(probed.topology)}.", "bad")
    if len(probed.loops) > MAX_LOOPS:
        yield Note(f"There were {len(probed.loops):,} loops in all.", "bad")
    if probed.duplicates:
        yield Note(f"Probes that arrived again: {probed.duplicates:,}.", "bad")
    for error in probed.controller_errors:
        yield Note(f"Error ({error.count:,} in all): {error.message}", "bad")
    for name, text in failover_facts(probed):
        yield Note(f"{name.capitalize()}: {text}.")
    if not probed.valid:
        yield Note(f"Do not trust the times: {'; '.join(probed.reasons)}.", "doubt")


def _paths(probed: ProbeReport, name: str) -> Iterator[Block]:
    yield from (Note(f"{fact.capitalize()}: {text}.") for fact, text in path_facts(probed))
    if drawable(probed.topology):
        crossing = Counter(hop for seen in probed.paths for hop in pairwise(seen.path))
        figure = network_figure(
            probed.topology,
            routes=[(*loop.cycle, loop.cycle[0]) for loop in probed.loops[:1]],
            faults=probed.faults,
            link_load=crossing or None,
            load_name="pairs leaving each end of a link",
        )
        loop = " The arrows follow the first loop." * bool(probed.loops)
        yield Illustration(name, f"The links that the probes crossed.{loop}", figure)
    rows = pair_rows(probed)
    part = f"the first {MAX_PAIR_ROWS:,} pairs" if len(rows) > MAX_PAIR_ROWS else "each pair"
    caption = f"The observed path of {part}: lost ones first, then the longest detours."
    yield ReportTable(name, caption, PAIR_COLUMNS, rows[:MAX_PAIR_ROWS])
