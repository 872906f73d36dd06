"""Al-Dubai and Ould-Khaoua: one broadcast in an idle mesh. Tables 1 and 2, Figures 1 and 2."""

from collections.abc import Iterator, Mapping
from itertools import pairwise, product
from typing import TypeAlias

from hoplab.api.broadcasting import broadcast
from hoplab.report.page import Illustration, Note
from hoplab.report.tabular import ReportTable
from hoplab.reproduction import mixed_load, plots
from hoplab.reproduction.exhibits import Exhibits, PaperRun, claims_table, values_table
from hoplab.reproduction.findings import MODELLED_TOLERANCE, Claim, Finding, Trial
from hoplab.reproduction.published import BROADCAST_CV, BROADCAST_GAIN, BROADCAST_MESHES
from hoplab.topo.broadcast.model import Average
from hoplab.topo.loading import network

Averages: TypeAlias = Mapping[tuple[str, str], Average]  # by algorithm and mesh

OLD, NEW = ("rd", "edn"), ("db", "ab")
ALGORITHMS = (*OLD, *NEW)
MESHES = (*BROADCAST_MESHES, "mesh:16x16x8", "mesh:16x16x16")
SOURCES = 1024  # all, in the meshes of the tables
SAMPLED_SOURCES = 40  # elsewhere; as many as the paper takes at least
OTHER_TIMINGS = ((1.5, 64), (0.15, 100), (0.15, 64))  # start-up in us, and flits


def reproduce(run: PaperRun) -> Exhibits:
    yield Note(
        "The paper only outlines its four algorithms, so every schedule and the timing model are "
        "our reconstruction. The start-up is 1.5 µs, and a message has 100 flits of 0.003 µs. "
        f"Values are means over all sources, or over {SAMPLED_SOURCES} outside its tables. "
        "CV is the arrival times' standard deviation over their mean. A gain is (old CV - new CV) "
        "/ new CV, since the published ones exceed 100%."
    )
    ours = {
        (name, mesh): _average(name, mesh, every_source=mesh in BROADCAST_MESHES)
        for name, mesh in product(ALGORITHMS, MESHES)
    }
    yield values_table("broadcast-cv", "Tables 1 and 2: the CV.", _cv_cells(ours))
    yield values_table("broadcast-gains", "Tables 1 and 2: gains in per cent.", _gain_cells(ours))
    yield claims_table("broadcast-steps", "The steps.", _steps(ours))
    yield claims_table("broadcast-latency", "The time of the last arrival.", _latency(ours))
    yield claims_table("broadcast-variation", "The variation of the arrivals.", _variation(ours))
    caption = "The paper against itself: these checks use the published numbers alone."
    yield claims_table("broadcast-consistency", caption, _within_the_tables())
    yield _picture(ours)
    yield _model_table(ours)
    yield _timings_table()
    yield from mixed_load.reproduce(run)


def _average(
    algorithm: str, mesh: str, startup: float = 1.5, flits: int = 100, *, every_source: bool = False
) -> Average:
    sources = SOURCES if every_source else SAMPLED_SOURCES
    found = broadcast(mesh, algorithm=algorithm, startup=startup, flits=flits, average=sources)
    assert found.model_average is not None
    return found.model_average


def _cv(ours: Averages, algorithm: str, mesh: str) -> float:
    return ours[algorithm, mesh].cv or 0


def _cv_cells(ours: Averages) -> Iterator[Finding]:
    for algorithm, row in BROADCAST_CV.items():
        for mesh, printed in zip(BROADCAST_MESHES, row, strict=True):
            text = f"CV of {algorithm.upper()} on {mesh}"
            claim = Claim(f"cv/{algorithm}/{mesh}", "Tables 1, 2", text, True)
            yield claim.near(printed, _cv(ours, algorithm, mesh), MODELLED_TOLERANCE)


def _gain_cells(ours: Averages) -> Iterator[Finding]:
    for (new, old), row in BROADCAST_GAIN.items():
        for mesh, printed in zip(BROADCAST_MESHES, row, strict=True):
            text = f"Gain of {new.upper()} over {old.upper()} on {mesh}"
            claim = Claim(f"gain/{new}/{old}/{mesh}", f"Table {NEW.index(new) + 1}", text, True)
            gain = 100 * (_cv(ours, old, mesh) / _cv(ours, new, mesh) - 1)
            yield claim.near(printed, gain, MODELLED_TOLERANCE)


def _sides(mesh: str) -> str:
    return mesh.removeprefix("mesh:")


def _printed_steps(algorithm: str, mesh: str) -> int:
    x, y, z = (int(side).bit_length() - 1 for side in _sides(mesh).split("x"))
    return {"rd": x + y + z, "edn": (x - 2) + (z - 2) + 4, "db": 4, "ab": 3}[algorithm]


def _steps(ours: Averages) -> Iterator[Finding]:
    for name, formula in zip(ALGORITHMS, ("log2 N", "k + m + 4", "4", "3"), strict=True):
        steps = ((mesh, ours[name, mesh].steps) for mesh in MESHES)
        text = f"{name.upper()} takes {formula} steps in 3D"
        yield Claim(f"steps/{name}", "Sections 2, 3.2", text, True).for_all(
            "meshes", ((n == _printed_steps(name, mesh), f"{n:g} on {mesh}") for mesh, n in steps)
        )
    yield Claim("steps/ab-2d", "Section 2", "Steps of AB in 2D", True).equals(
        3,
        _average("ab", "mesh:8x8").steps,
        "On mesh:8x8. The paper limits a worm's destinations but gives no limit; we have none.",
    )


def _below(values: Mapping[tuple[str, str], float], new: str, old: str) -> Iterator[Trial]:
    for mesh in dict.fromkeys(mesh for _, mesh in values):
        a, b = values[new, mesh], values[old, mesh]
        yield a < b, f"{new.upper()} {a:.4g} against {old.upper()} {b:.4g} on {mesh}"


def _latency(ours: Averages) -> Iterator[Finding]:
    time = {case: average.completion_us for case, average in ours.items()}
    smallest, largest = MESHES[0], MESHES[-1]
    larger = {case: value for case, value in time.items() if case[1] != smallest}
    claim = "Beyond 4x4x4, DB and AB finish before RD and EDN"
    yield Claim("faster", "Figure 1", claim, True).for_all(
        "comparisons", (trial for pair in product(NEW, OLD) for trial in _below(larger, *pair))
    )
    yield Claim("tie", "Figure 1", "On 4x4x4 EDN ties with DB: their times' ratio", True).near(
        "1", time["edn", smallest] / time["db", smallest], MODELLED_TOLERANCE
    )
    for name in NEW:
        claim = f"{name.upper()} does not slow with size: its time on 4,096 nodes over that on 64"
        yield Claim(f"flat/{name}", "Figure 1", claim, True).near(
            "1", time[name, largest] / time[name, smallest], MODELLED_TOLERANCE
        )


def _variation(ours: Averages) -> Iterator[Finding]:
    cv = {case: _cv(ours, *case) for case in product(ALGORITHMS, BROADCAST_MESHES)}
    for new, old in (*product(NEW, OLD), ("db", "ab")):
        text = f"{new.upper()} has a lower CV than {old.upper()}"
        yield Claim(f"steadier/{new}/{old}", "Section 3.2", text, True).for_all(
            "meshes", _below(cv, new, old)
        )
    yield Claim("cv-grows", "Tables 1, 2", "The CV grows with the mesh", True).for_all(
        "steps in size",
        (
            (cv[n, a] < cv[n, b], f"{n.upper()} {cv[n, a]:.3f} on {a}, {cv[n, b]:.3f} on {b}")
            for n in ALGORITHMS
            for a, b in pairwise(BROADCAST_MESHES)
        ),
    )


def _implied(new: str, old: str) -> list[float]:
    """The CVs of DB or AB, which the paper does not print, from their gains over `old`."""
    cells = zip(BROADCAST_CV[old], BROADCAST_GAIN[new, old], strict=True)
    return [float(cv) / (1 + float(gain) / 100) for cv, gain in cells]


def _within_the_tables() -> Iterator[Finding]:
    implied = {(n, m): cv for n in NEW for m, cv in zip(MESHES, _implied(n, "rd"), strict=False)}
    claim = "DB has a lower CV than AB, by the paper's own tables"
    yield Claim("tables/db-below-ab", "Section 3.2", claim).for_all(
        "meshes", _below(implied, "db", "ab")
    )
    for new in NEW:
        both = zip(BROADCAST_MESHES, *(_implied(new, old) for old in OLD), strict=True)
        claim = f"The gains of {new.upper()} over RD and EDN imply one CV, ±0.5%"
        yield Claim(f"tables/{new}", f"Table {NEW.index(new) + 1}", claim).for_all(
            "meshes", ((abs(a / b - 1) <= 0.005, f"{a:.4f} and {b:.4f} on {m}") for m, a, b in both)
        )


def _model_table(ours: Averages) -> ReportTable:
    metrics = {"steps": "steps", "completion_us": "µs", "cv": "CV"}
    return ReportTable(
        "broadcast-model",
        "Our steps, time of the last arrival and CV.",
        ["Mesh", *(f"{name.upper()} {unit}" for unit in metrics.values() for name in ALGORITHMS)],
        [
            [_sides(m), *(getattr(ours[a, m], key) for key in metrics for a in ALGORITHMS)]
            for m in MESHES
        ],
    )


def _timings_table() -> ReportTable:
    ends = BROADCAST_MESHES[0], BROADCAST_MESHES[-1]
    return ReportTable(
        "broadcast-timings",
        "Our CV on the tables' smallest and largest mesh, with the paper's other settings: it "
        "names two start-up latencies, and gives 64 flits in its text but 100 under Figure 2.",
        [
            "Start-up (µs)",
            "Flits",
            *(f"{a.upper()} {_sides(m)}" for a, m in product(ALGORITHMS, ends)),
        ],
        [
            [*t, *(_average(*case, *t).cv for case in product(ALGORITHMS, ends))]
            for t in OTHER_TIMINGS
        ],
    )


def _picture(ours: Averages) -> Illustration:
    figure, (time, variation) = plots.panels("Figure 1: latency", "Figure 2: variation")
    nodes = [network(mesh).nodes for mesh in MESHES]
    tabulated = nodes[: len(BROADCAST_MESHES)]
    times = {a.upper(): [ours[a, mesh].completion_us for mesh in MESHES] for a in ALGORITHMS}
    plots.lines(time, nodes, times)
    cvs = {a.upper(): [_cv(ours, a, mesh) for mesh in BROADCAST_MESHES] for a in ALGORITHMS}
    plots.lines(variation, tabulated, cvs)
    printed = {old.upper(): [*map(float, row)] for old, row in BROADCAST_CV.items()}
    printed |= {new.upper(): _implied(new, "rd") for new in NEW}
    plots.lines(variation, tabulated, printed, printed=True)
    for axes, x, unit in (time, nodes, "last arrival (µs)"), (variation, tabulated, "CV"):
        axes.set(xscale="log", xlabel="nodes", ylabel=unit, ylim=(0, None))
        axes.set_xticks(x, map(str, x))
        axes.minorticks_off()
    caption = "One broadcast. The published CVs of DB and AB follow from their gains over RD."
    return Illustration("broadcast-figures", caption, plots.with_legend(figure, 4))
