"""Figures 3 and 4 of the mesh-broadcast paper. It prints no values, so rankings are judged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from hoplab.report.page import Illustration
from hoplab.report.tabular import Cell, ReportTable
from hoplab.reproduction import plots
from hoplab.reproduction.exhibits import Exhibits, PaperRun, Row, claims_table
from hoplab.reproduction.findings import SAMPLED_TOLERANCE, Claim, Finding, Trial

MESHES = ("8x8x8", "16x16x8")
ALGORITHMS = ("rd", "edn", "db", "ab")
BETTER = (("ab", "db"), *product(("db", "ab"), ("rd", "edn")))
CYCLE_US = 0.003

_FIGURES = "Figures 3, 4"
LATENCY = Claim("mixed/latency", _FIGURES, "In latency AB beats DB, and both beat RD and EDN", True)
THROUGHPUT = Claim("mixed/throughput", _FIGURES, "They rank the same in throughput", True)
LEAD = Claim(
    "mixed/lead",
    _FIGURES,
    f"AB's lead over DB in throughput shrinks with size, by over {SAMPLED_TOLERANCE:.0%}",
    True,
)


@dataclass(frozen=True)
class Curve:
    """One algorithm on one mesh: the rows of its stable loads, and where its queues grow."""

    stable: Mapping[float, Row]
    throughput: float

    def latency(self, load: float) -> tuple[float, float]:
        """A broadcast's in microseconds, and half its 95% interval."""
        row = self.stable[load]
        return row["broadcast_latency"] * CYCLE_US, row.get("broadcast_latency_ci", 0) * CYCLE_US


Curves = Mapping[tuple[str, str], Curve]  # by mesh and algorithm


def reproduce(run: PaperRun) -> Exhibits:
    caption = "Under load: 90% unicasts and 10% broadcasts of 32 flits, in the wormhole simulator."
    if not run.full:
        skipped = (c.unchecked("Add --full to simulate it.") for c in (LATENCY, THROUGHPUT, LEAD))
        yield claims_table("broadcast-mixed", caption, skipped)
        return
    rows = {mesh: run.rows(f"broadcast-mixed-{mesh}") for mesh in MESHES}
    curves = {
        (mesh, name): curve_of(rows[mesh], name) for mesh, name in product(MESHES, ALGORITHMS)
    }
    yield claims_table("broadcast-mixed", caption, _rankings(curves))
    yield _picture(curves)
    yield _table(curves)


def curve_of(rows: list[Row], algorithm: str) -> Curve:
    own = [row for row in rows if row["algorithm"] == algorithm]
    (search,) = (row for row in own if "saturation_throughput" in row)
    stable = {row["load"]: row for row in own if row["status"] == "stable"}
    return Curve(stable, search["saturation_throughput"])


def _rankings(curves: Curves) -> Iterator[Finding]:
    yield LATENCY.for_all(
        "comparisons",
        _latencies(curves),
        "Broadcasts are compared at each load that both sustain; the 95% intervals must not meet.",
    )
    limit = {case: curve.throughput for case, curve in curves.items()}
    yield THROUGHPUT.for_all(
        "comparisons",
        (
            (
                limit[m, a] > limit[m, b],
                f"{a.upper()} sustains {limit[m, a]:.2g} and {b.upper()} {limit[m, b]:.2g} on {m}",
            )
            for m, (a, b) in product(MESHES, BETTER)
        ),
        "Our DB and EDN relay every broadcast through the same few nodes.",
    )
    small, large = (limit[mesh, "ab"] / limit[mesh, "db"] for mesh in MESHES)
    evidence = (
        f"AB sustains {small:.1f} times DB's load on {MESHES[0]}, {large:.1f} on {MESHES[1]}."
    )
    shrinks = large < small * (1 - SAMPLED_TOLERANCE)
    yield LEAD.equals("shrinks", "shrinks" if shrinks else "does not shrink", evidence)


def _latencies(curves: Curves) -> Iterator[Trial]:
    for mesh, (better, worse) in product(MESHES, BETTER):
        first, second = curves[mesh, better], curves[mesh, worse]
        for load in sorted(first.stable.keys() & second.stable.keys()):
            (a, a_half), (b, b_half) = first.latency(load), second.latency(load)
            seen = f"{better.upper()} {a:.1f} ± {a_half:.1f} µs against {worse.upper()} {b:.1f}"
            yield a + a_half < b - b_half, f"{seen} ± {b_half:.1f} on {mesh} at a load of {load:g}"


def _picture(curves: Curves) -> Illustration:
    titles = (f"Figure {number}: {mesh}" for number, mesh in enumerate(MESHES, 3))
    figure, row = plots.panels(*titles)
    for axes, mesh in zip(row, MESHES, strict=True):
        for style, name in enumerate(ALGORITHMS):
            curve, color = curves[mesh, name], plots.COLORS[style]
            loads = list(curve.stable)
            means, halves = ([curve.latency(load)[i] for load in loads] for i in (0, 1))
            plots.line(axes, loads, means, name.upper(), style)
            axes.errorbar(loads, means, halves, fmt="none", capsize=3, color=color)
            axes.axvline(curve.throughput, color=color, linestyle=":")
        axes.set(xscale="log", xlabel="offered load (flits/cycle/host)", ylim=(0, None))
        axes.set_ylabel("broadcast latency (µs)")
    caption = "Latency with 95% intervals. A dotted line is the highest load that is sustained."
    return Illustration("broadcast-mixed", caption, plots.with_legend(figure, 4))


def _table(curves: Curves) -> ReportTable:
    def cell(curve: Curve, load: float) -> Cell:
        if load not in curve.stable:
            return Cell(None)
        mean, half = curve.latency(load)
        return Cell(mean, suffix=f" ± {half:.3f}")

    cases = sorted({(MESHES.index(m), load) for (m, _), c in curves.items() for load in c.stable})
    return ReportTable(
        "broadcast-mixed-latency",
        "A broadcast's latency in µs, with its 95% interval. A dash is a load that saturates.",
        ["Mesh", "Load", *map(str.upper, ALGORITHMS)],
        [
            [MESHES[m], load, *(cell(curves[MESHES[m], name], load) for name in ALGORITHMS)]
            for m, load in cases
        ],
    )
