"""What a paper's module hands to the report: tables of findings, among plain blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from hoplab.report.page import Block
from hoplab.report.tabular import Cell, ReportTable, Tone
from hoplab.reproduction.findings import Finding, Verdict

Row: TypeAlias = dict[str, Any]

TONES: dict[Verdict, Tone] = {
    "reproduced": "good",
    "refuted": "bad",
    "not-reproduced": "doubt",
    "unchecked": "",
}


@dataclass(frozen=True)
class PaperRun:
    """`rows` runs one of the package's experiment files, by its stem. `full` admits the slow."""

    rows: Callable[[str], list[Row]]
    full: bool = False


@dataclass(frozen=True)
class Judged:
    """Findings, and the table that shows them."""

    table: ReportTable
    findings: Sequence[Finding]


Exhibits: TypeAlias = Iterator[Block | Judged]


def verdict_cell(verdict: Verdict) -> Cell:
    return Cell(verdict.replace("-", " "), TONES[verdict])


def claims_table(name: str, caption: str, findings: Iterable[Finding]) -> Judged:
    """A row for each claim, with its evidence."""
    found = list(findings)
    header = "Where", "Claim", "Published", "Ours", "Rule", "Verdict", "Evidence"
    rows = [
        (f.source, f.claim, f.published, f.ours, f.rule, verdict_cell(f.verdict), f.evidence)
        for f in found
    ]
    return Judged(ReportTable(name, caption, header, rows), found)


def values_table(name: str, caption: str, findings: Iterable[Finding]) -> Judged:
    """A row for each cell of a published table."""
    found = list(findings)
    header = "Cell", "Published", "Ours", "Deviation (%)", "Rule", "Verdict"
    per_cent = (f.deviation and round(100 * f.deviation, 1) + 0.0 for f in found)
    rows = [
        (f.claim, f.published, f.ours, deviation, f.rule, verdict_cell(f.verdict))
        for f, deviation in zip(found, per_cent, strict=True)
    ]
    return Judged(ReportTable(name, caption, header, rows), found)


def columns_table(
    name: str, caption: str, columns: dict[str, str], rows: Iterable[Row]
) -> ReportTable:
    """Some columns of an experiment's rows: `columns` has the heading for each key."""
    return ReportTable(
        name, caption, [*columns.values()], [[r.get(c) for c in columns] for r in rows]
    )
