"""The mesh-hypercube paper's three networks in a lab, beside the simulator and Table 3."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hoplab.api.lab_options import LabOptions
from hoplab.common.errors import MachineError, warn
from hoplab.report.page import Illustration, Note
from hoplab.report.tabular import Cell, ReportTable
from hoplab.reproduction import plots
from hoplab.reproduction.exhibits import Exhibits, PaperRun, Row, claims_table
from hoplab.reproduction.findings import Claim, Finding, Trial, listed
from hoplab.reproduction.published import MH_LATENCY, MH_NETWORKS
from hoplab.topo.links import TIME

_PRINTED = dict(zip(MH_NETWORKS, map(float, MH_LATENCY[1000]), strict=True))
PUBLISHED_ORDER = sorted(MH_NETWORKS, key=_PRINTED.__getitem__)  # the same in every row
CLAIMS = {
    place: Claim(
        f"wire/{word}-latency",
        "Table 3",
        f"{PUBLISHED_ORDER[place]} has the {word} latency, on the wire",
        reconstructed=True,
    )
    for word, place in (("least", 0), ("greatest", -1))
}


@dataclass(frozen=True)
class Point:
    """One network at one load. Latencies are means, in the paper's time units."""

    simulated: float
    measured: float
    packets: int
    doubt: str | None  # why the lab's run is not valid


Points = Mapping[float, Mapping[str, Point]]  # by load and network


def reproduce(run: PaperRun) -> Exhibits:
    caption = "The paper's ranking, with real packets."
    if obstacle := _obstacle() if run.full else "Add --full to measure it in a lab, as root.":
        yield claims_table("mh-wire-rankings", caption, _unchecked(obstacle))
        return
    points = points_of(run.rows("mh-wire"))
    yield Note(
        "Each network was built as 64 switches that forward in the kernel by the paper's routing, "
        "and its hosts sent uniform Poisson traffic. A link sends one packet at a time and takes "
        "one time unit for it, as the simulator's link server does. Loads are in packets a time "
        "unit from each host. The paper's own load is unknown, so only its ranking is compared: "
        f"{listed(PUBLISHED_ORDER, ' < ')}."
    )
    yield claims_table("mh-wire-rankings", caption, _rankings(points))
    yield _picture(points)
    yield _table(points)


def _obstacle() -> str | None:
    """Why this machine cannot run the labs."""
    try:
        from hoplab.api.lab_setup import prepare  # refuses any system but Linux

        prepare("papers", LabOptions(MH_NETWORKS[0], datapath="bpf"))
    except MachineError as error:
        warn(f"the mesh-hypercube's lab was not run: {error}")
        return f"The lab was not run: {error}."
    return None


def points_of(rows: list[Row]) -> Points:
    simulated = {(r["load"], r["network"]): r for r in rows if r["backend"] == "simulator"}
    points: dict[float, dict[str, Point]] = {}
    for row in (row for row in rows if row["backend"] == "lab"):
        load, net, unit_us = row["load"], row["network"], 1e6 * TIME.read("delay", row["delay"])
        points.setdefault(load, {})[net] = Point(
            simulated[load, net]["latency"],
            row["latency_us_mean"] / unit_us,
            row["delivered"],
            None if row["valid"] else row["reasons"],
        )
    return dict(sorted(points.items()))


def _unchecked(reason: str) -> Iterator[Finding]:
    return (claim.unchecked(reason) for claim in CLAIMS.values())


def _rankings(points: Points) -> Iterator[Finding]:
    """Only the loads at which all three runs are valid count."""
    valid = {load: at for load, at in points.items() if not any(p.doubt for p in at.values())}

    def ranked(place: int) -> Iterator[Trial]:
        for load, at in valid.items():
            order = sorted((point.measured, net) for net, point in at.items())
            seen = listed((f"{net} {latency:.2f}" for latency, net in order), " < ")
            yield order[place][1] == PUBLISHED_ORDER[place], f"{seen} (load {load:g})"

    if not valid:
        hint = "remove experiments/mh-wire, and run the command again on an idle machine"
        return _unchecked(f"No load has three valid runs: {hint}.")
    return (claim.for_all("loads", ranked(place)) for place, claim in CLAIMS.items())


def _picture(points: Points) -> Illustration:
    figure, row = plots.panels("simulated", "measured", share_y=True)
    for axes in row:
        which = axes.get_title()
        series = {net: [getattr(at[net], which) for at in points.values()] for net in MH_NETWORKS}
        plots.lines(axes, list(points), series)
        axes.set(xlabel="load", xticks=list(points))
    row[0].set(ylabel="mean latency (time units)", ylim=(0, None))
    caption = f"Latency under load. The paper ranks them {listed(PUBLISHED_ORDER, ' < ')}."
    return Illustration("mh-wire-latency", caption, plots.with_legend(figure, 3))


def _table(points: Points) -> ReportTable:
    def rank(at: Mapping[str, Point], net: str, which: str) -> int:
        return 1 + sorted(at, key=lambda each: getattr(at[each], which)).index(net)

    header = "Load", "Network", "Simulated", "Measured", "Deviation (%)", "Packets", "Lab's run"
    rows = [
        (
            f"{load:g}",
            net,
            round(point.simulated, 2),
            round(point.measured, 2),
            round(100 * (point.measured / point.simulated - 1), 1),
            point.packets,
            Cell(f"not valid: {point.doubt}", "doubt") if point.doubt else "valid",
            rank(at, net, "simulated"),
            rank(at, net, "measured"),
            1 + PUBLISHED_ORDER.index(net),
        )
        for load, at in points.items()
        for net, point in at.items()
    ]
    ranks = "Simulated rank", "Measured rank", "Published rank"
    caption = "Mean latency in time units, in the simulator and on the wire. Rank 1 is the least."
    return ReportTable("mh-wire", caption, (*header, *ranks), rows)
