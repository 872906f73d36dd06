"""`papers`: the five papers recomputed, and a report that judges each published value."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.common.writing import keeping, make_folder, require_writable
from hoplab.experiments.cluster import Cluster
from hoplab.report.page import Note, Page, Section, write_page
from hoplab.report.tabular import ReportTable, write_rows
from hoplab.reproduction.catalogue import PAPERS
from hoplab.reproduction.exhibits import Judged, PaperRun, verdict_cell
from hoplab.reproduction.findings import VERDICTS, Finding, Verdict
from hoplab.reproduction.options import PapersOptions
from hoplab.reproduction.sweeps import Sweeps

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Paper(Record):
    """A paper's findings, and how many have each verdict."""

    name: str
    citation: str
    counts: Mapping[Verdict, int]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Reproduction(Record):
    """`report` is the path of report.html."""

    report: str
    full: bool
    papers: tuple[Paper, ...]


@takes(PapersOptions)
def papers(options: PapersOptions) -> Reproduction:
    """Recompute the papers' tables and claims, and write the report into the folder `out`.

    Sweep points that `out` already holds are reused.
    """
    folder, full, tell = Path(options.out), options.full, options.progress or log.info
    make_folder(folder / "experiments")
    require_writable(folder / "report.html")
    found, sections = [], []
    with Cluster() as cluster:
        for name in options.names:
            tell(name)
            paper, section = _reproduce(name, Sweeps(folder / "experiments", cluster, tell), full)
            found.append(paper)
            sections.append(section)
    tell("report")
    rows = [{"paper": paper.name} | f.to_json() for paper in found for f in paper.findings]
    with keeping(Reproduction("", full, tuple(found))):
        write_rows(folder / "findings.csv", rows)
        write_page(_page(found, sections), folder / "report.html", files=folder)
    return Reproduction(str(folder / "report.html"), full, tuple(found))


def _reproduce(name: str, sweeps: Sweeps, full: bool) -> tuple[Paper, Section]:
    source = PAPERS[name]
    exhibits = list(source.reproduce(PaperRun(sweeps.rows, full)))
    findings = tuple(f for each in exhibits if isinstance(each, Judged) for f in each.findings)
    counts = {verdict: sum(f.verdict == verdict for f in findings) for verdict in VERDICTS}
    blocks = [each.table if isinstance(each, Judged) else each for each in exhibits]
    section = Section(source.title, [Note(source.citation), *blocks, *sweeps.listings])
    return Paper(name, source.citation, counts, findings), section


def _page(found: list[Paper], sections: list[Section]) -> Page:
    lead = Note(
        "Each published value or claim stands beside ours, with the rule that compares them and "
        "the verdict that it gave in this run. Claims are in our words. A claim about all cases is "
        "tried on those counted beside it, which can refute it but not prove it."
    )
    summary = ReportTable(
        "summary",
        "Verdicts. A cell of a published table counts as one, and so does a claim.",
        [
            "Paper",
            *(verdict.replace("-", " ").capitalize() for verdict in VERDICTS),
            "Where findings fail",
        ],
        [[PAPERS[p.name].title, *p.counts.values(), _failures(p)] for p in found],
    )
    meanings = [(verdict_cell(verdict), meaning) for verdict, meaning in VERDICTS.items()]
    key = ReportTable("verdicts", "What the verdicts mean.", ["Verdict", "Meaning"], meanings)
    return Page("The papers, recomputed", [lead, summary, key], sections)


def _failures(paper: Paper) -> str:
    tried = Counter(f.source for f in paper.findings if f.verdict != "unchecked")
    failed = tried - Counter(f.source for f in paper.findings if f.verdict == "reproduced")
    return "; ".join(f"{place} ({failed[place]} of {tried[place]})" for place in sorted(failed))
