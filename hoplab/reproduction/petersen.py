"""Nanavati, Iyengar and El-Amawy: the recursive Petersen architecture. Table 1 and its moral."""

from collections.abc import Iterator, Mapping, Sequence

from hoplab.report.page import Illustration
from hoplab.report.tabular import Cell, ReportTable, shown
from hoplab.reproduction import petersen_theorems, plots
from hoplab.reproduction.exhibits import TONES, Exhibits, Judged, PaperRun, Row, claims_table
from hoplab.reproduction.findings import Claim, Finding, printed_value
from hoplab.reproduction.published import PETERSEN_COLUMNS, PETERSEN_TABLE

KEYS = {name: name for name in PETERSEN_COLUMNS} | {  # our column for each of the paper's
    "degree": "degree_max",
    "connectivity": "node_connectivity",
    "mean distance": "mean_distance_with_self",
}
FAMILIES = ("hypercube", "folded-hypercube", "ccc", "petersen")


def reproduce(run: PaperRun) -> Exhibits:
    rows = {row["network"]: row for row in run.rows("petersen-table")}
    yield _table("cubes", FAMILIES[:2], rows)
    yield _table("ccc-rp", FAMILIES[2:], rows)
    yield _picture(rows)
    yield claims_table("petersen-graph", "The Petersen graph.", petersen_theorems.base_graph())
    caption = "Its formulas and its routing, coded as printed, against breadth-first search."
    yield claims_table("petersen-formulas", caption, petersen_theorems.printed_formulas())
    caption = "The recursive network RP(p), built and searched for p up to 3."
    yield claims_table("petersen-recursive", caption, petersen_theorems.recursive_network())
    findings = *petersen_theorems.broadcasts(), *_conclusions(rows)
    yield claims_table("petersen-conclusions", "Its broadcast, and the conclusions.", findings)


def _table(part: str, families: Sequence[str], rows: Mapping[str, Row]) -> Judged:
    found = {
        net: [
            Claim(f"table-1/{net}/{name.replace(' ', '-')}", "Table 1", f"{net}, {name}").rounds_to(
                text, rows[net][KEYS[name]]
            )
            for name, text in zip(PETERSEN_COLUMNS, printed, strict=True)
        ]
        for net, printed in PETERSEN_TABLE.items()
        if net.partition(":")[0] in families
    }
    caption = (
        f"Table 1 for {' and '.join(families)}, as published / ours. A cell is reproduced if it is "
        "equal to the printed digits (K is 1,024); any other has its verdict. As in the paper, the "
        "mean distance counts each node's distance to itself."
    )
    header = ["Network", *map(str.capitalize, PETERSEN_COLUMNS)]
    table = ReportTable(
        f"petersen-table-1-{part}", caption, header, [[n, *map(_cell, found[n])] for n in found]
    )
    return Judged(table, [finding for row in found.values() for finding in row])


def _cell(finding: Finding) -> Cell:
    verdict = "" if finding.verdict == "reproduced" else f" {finding.verdict}"
    return Cell(f"{finding.published} / {shown(finding.ours)}{verdict}", TONES[finding.verdict])


def _conclusions(rows: Mapping[str, Row]) -> Iterator[Finding]:
    ours = rows["petersen:6"]
    for rival, names in (
        ("hypercube", ("links", "diameter", "cost")),
        ("folded-hypercube", ("links", "diameter")),
    ):
        other, guessed = rows[f"{rival}:20"], rival != "hypercube"
        text = f"At a million nodes RP beats the {rival} in {', '.join(names)}"
        yield Claim(f"beats-{rival}", "Section 4", text, guessed).for_all(
            "metrics",
            ((ours[n] < other[n], f"{n} {ours[n]:,} against {other[n]:,}") for n in names),
            "The paper prints FCC, which we read as FHC." if guessed else "",
        )


def _picture(rows: Mapping[str, Row]) -> Illustration:
    names = "diameter", "mean distance", "cost"
    figure, panels = plots.panels(*names, width=3.7)
    for axes, name in zip(panels, names, strict=True):
        for index, family in enumerate(FAMILIES):
            nets = [net for net in PETERSEN_TABLE if net.startswith(f"{family}:")]
            x, column = [rows[net]["nodes"] for net in nets], PETERSEN_COLUMNS.index(name)
            printed = [printed_value(PETERSEN_TABLE[net][column])[0] for net in nets]
            plots.line(axes, x, [rows[net][KEYS[name]] for net in nets], family, index)
            plots.line(axes, x, printed, family, index, printed=True)
        axes.set(xscale="log", xlabel="nodes", ylim=(0, None))
        axes.set_ylabel("degree times diameter" if name == "cost" else "hops")
    return Illustration(
        "petersen-table-1", "Table 1, published and ours.", plots.with_legend(figure, 4)
    )
