"""Omari: routing in the mesh-hypercube. Tables 1 to 3, and the rankings drawn from them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple, TypeAlias

from hoplab.api.networks import info
from hoplab.api.routing import check, route
from hoplab.figures.network import network_figure
from hoplab.report.page import Illustration, Note
from hoplab.report.tabular import ReportTable
from hoplab.reproduction import mh_theorems, mh_wire, plots
from hoplab.reproduction.exhibits import (
    Exhibits,
    PaperRun,
    Row,
    claims_table,
    columns_table,
    values_table,
)
from hoplab.reproduction.findings import (
    MODELLED_TOLERANCE,
    SAMPLED_TOLERANCE,
    Claim,
    Finding,
    Trial,
    listed,
)
from hoplab.reproduction.published import MH_LATENCY, MH_NETWORK_LOAD, MH_NETWORKS, MH_WAITING

Grid: TypeAlias = Mapping[int, tuple[float, ...]]  # by packets, a value for each network

NODES = 64
TABLES = {
    "network_load": (1, "network load", MH_NETWORK_LOAD, SAMPLED_TOLERANCE),
    "waiting": (2, "waiting time", MH_WAITING, MODELLED_TOLERANCE),
    "latency": (3, "latency", MH_LATENCY, MODELLED_TOLERANCE),
}


class Model(NamedTuple):
    """What the paper leaves open: who serves a queue, and how fast packets are injected."""

    server: str
    load: float | None

    @property
    def injection(self) -> str:
        return "all at time 0" if self.load is None else f"{self.load * NODES:g} a time unit"

    def __str__(self) -> str:
        return f"{self.server} server, packets {self.injection}"


def reproduce(run: PaperRun) -> Exhibits:
    example = mh_theorems.EXAMPLE
    yield claims_table("mh-theorems", "Propositions and examples.", mh_theorems.theorems())
    paths = route(example, "1,000", "3,111", disjoint=True).paths or ()
    caption = (
        f"Figure 2, corrected: the {len(paths)} disjoint shortest paths from (1,000) to (3,111)."
    )
    yield Illustration("mh-paths", caption, network_figure(example, routes=paths, labels="address"))

    rows = run.rows("mh-batches") + run.rows("mh-streams")
    grids = {metric: _grids(rows, metric) for metric in TABLES}
    models = sorted(grids["waiting"], key=lambda model: fmean(_errors(grids["waiting"][model])))
    ours = {metric: grids[metric][models[0]] for metric in TABLES}
    yield Note(
        "The paper gives neither its injection rate nor what serves a queue, and does not define "
        "network load, which we read as the packets that a node sees, ends included. "
        f"We ran {len(models)} models. The tables show the one that is kindest to the paper, with "
        f"the least mean error in Table 2: {models[0]}. So single cells may match by "
        "choice; Table 2 or 3 as a whole needs one model that matches all its cells."
    )
    for metric, (number, name, *_) in TABLES.items():
        cells = _cells(metric, ours[metric])
        yield values_table(f"mh-table-{number}", f"Table {number}: {name}.", cells)
    yield _picture(ours, models[0])
    yield claims_table("mh-tables", "Tables 2 and 3 as wholes.", _whole_tables(grids))
    yield claims_table("mh-rankings", "What the paper concludes from them.", _rankings(grids))
    yield ReportTable(
        "mh-models",
        "The mean error of each model against Table 2, in per cent, least first.",
        ("Server", "Packets injected", *MH_NETWORKS),
        [
            (m.server, m.injection, *(round(e, 1) for e in _errors(grids["waiting"][m])))
            for m in models
        ],
    )
    yield from mh_wire.reproduce(run)
    yield from _deadlock(run.rows("mh-deadlock"))


def _grids(rows: list[Row], metric: str) -> dict[Model, Grid]:
    """The metric's mean over the seeds, in the shape of the paper's tables."""
    runs = defaultdict(list)
    for row in rows:
        runs[Model(row["server"], row["load"]), row["packets"], row["network"]].append(row[metric])
    return {
        model: {k: tuple(fmean(runs[model, k, net]) for net in MH_NETWORKS) for k in MH_WAITING}
        for model in dict.fromkeys(model for model, _, _ in runs)
    }


def _errors(waiting: Grid) -> list[float]:
    """For each network, the mean error against Table 2, in per cent."""
    return [
        fmean(
            100 * abs(waiting[k][column] / float(row[column]) - 1) for k, row in MH_WAITING.items()
        )
        for column in range(len(MH_NETWORKS))
    ]


def _cells(metric: str, ours: Grid) -> Iterator[Finding]:
    number, _, printed, tolerance = TABLES[metric]
    for column, net in enumerate(MH_NETWORKS):
        for packets, row in printed.items():
            key, text = f"table-{number}/{net}/{packets}", f"{net}, {packets} packets"
            claim = Claim(key, f"Table {number}", text, reconstructed=True)
            yield claim.near(row[column], ours[packets][column], tolerance)


def _whole_tables(grids: Mapping[str, Mapping[Model, Grid]]) -> Iterator[Finding]:
    for metric in "waiting", "latency":  # the load is the same in every model
        number, _, printed, tolerance = TABLES[metric]
        most = max(
            sum(cell.verdict == "reproduced" for cell in _cells(metric, grid))
            for grid in grids[metric].values()
        )
        text = f"The most cells that any one model matches within {tolerance:.0%}"
        claim = Claim(f"table-{number}", f"Table {number}", text, reconstructed=True)
        yield claim.equals(len(printed) * len(MH_NETWORKS), most)
    text = f"Latency less waiting is the mean distance, within {SAMPLED_TOLERANCE:.0%}"
    yield Claim("hops", "Tables 2, 3", text).for_all("published cells", _hops())


def _rankings(grids: Mapping[str, Mapping[Model, Grid]]) -> Iterator[Finding]:
    def ranked(metric: str, net: str, place: int) -> Iterator[Trial]:
        for model, grid in grids[metric].items():
            for packets, values in grid.items():
                order = sorted(zip(values, MH_NETWORKS, strict=True))
                seen = listed((f"{name} {value:.1f}" for value, name in order), " < ")
                yield order[place][1] == net, f"{seen} ({packets} packets, {model})"

    for metric, (number, name, printed, _) in TABLES.items():
        order = [net for _, net in sorted(zip(map(float, printed[1000]), MH_NETWORKS, strict=True))]
        for word, place in ("least", 0), ("greatest", -1):
            text = f"{order[place]} has the {word} {name}"
            claim = Claim(f"{word}-{name.replace(' ', '-')}", f"Table {number}", text, True)
            yield claim.for_all("settings", ranked(metric, order[place], place))


def _hops() -> Iterator[Trial]:
    for column, net in enumerate(MH_NETWORKS):
        mean = info(net).mean_distance or 0
        for packets, waiting in MH_WAITING.items():
            hops = float(MH_LATENCY[packets][column]) - float(waiting[column])
            seen = f"{hops:.2f} against {mean:.2f} in {net}, {packets} packets"
            yield abs(hops / mean - 1) <= SAMPLED_TOLERANCE, seen


def _picture(ours: Mapping[str, Grid], model: Model) -> Illustration:
    figure, row = plots.panels(*(name for _, name, *_ in TABLES.values()), width=3.7)
    for axes, (metric, (_, _, printed, _)) in zip(row, TABLES.items(), strict=True):
        for grid in ours[metric], printed:
            series = {
                net: [float(r[i]) for r in grid.values()] for i, net in enumerate(MH_NETWORKS)
            }
            plots.lines(axes, list(grid), series, printed=grid is printed)
        unit = "packets a node" if metric == "network_load" else "time units"
        axes.set(xlabel="packets", ylabel=unit, ylim=(0, None))
    caption = f"Figures 6 to 8: the published values and ours ({model})."
    return Illustration("mh-figures", caption, plots.with_legend(figure, 6))


def _deadlock(rows: list[Row]) -> Exhibits:
    smallest = "mh:2,4"
    cycle = listed((f"{a}>{b}" for a, b in check(smallest).cycle or ()), " ") or "none"
    safe = check(smallest, deadlock_free=True)
    yield Note(
        "The paper's queues are unbounded, so it does not treat deadlock, and this has no verdict. "
        f"With finite buffers, its routing's cycle of waiting links in {smallest} is: {cycle}. "
        f"--deadlock-free keeps the paths and takes {safe.virtual_channels} virtual channels."
    )
    proved = {(r["network"], r["routing"]): r for r in rows if r["backend"] == "analysis"}
    columns = {
        "network": "Network",
        "routing": "Routing",
        "proved_deadlock_free": "Proved free of deadlock",
        "status": "Simulated",
    }
    caption = (
        "The paper's routing, mh-tag, and the two simpler ones that it names, in the wormhole "
        "simulator with one virtual channel, at a load of 0.5. A saturated network still delivers."
    )
    runs = (proved[r["network"], r["routing"]] | r for r in rows if r["backend"] == "simulator")
    yield columns_table("mh-deadlock", caption, columns, runs)
