"""A table for each back end, and the tables of failures and of origins."""

from collections.abc import Iterator, Mapping, Sequence

from hoplab.report.measurements import PointResult
from hoplab.report.samples import (
    CASE,
    Sample,
    captioned,
    cell_of,
    grouped,
    heading,
    of_backend,
    settings_of,
    split_by,
    varying,
)
from hoplab.report.tabular import Cell, ReportTable

_GRAPH = {
    "nodes": "nodes",
    "links": "links",
    "degree_max": "degree",
    "diameter": "diameter",
    "mean_distance": "mean distance",
    "node_connectivity": "connectivity",
    "bisection_width": "bisection",
}
_ANALYSIS = {
    "status": "status",
    "hops": "hops",
    "max_stretch": "stretch",
    "proved_deadlock_free": "deadlock-free",
    "virtual_channels": "VCs",
    "link_load_max": "link load",
    "link_load_bound": "its bound",
    "node_load_max": "node load",
}
_SIMULATOR = {
    "status": "status",
    "accepted": "accepted",
    "latency": "latency",
    "broadcast_latency": "broadcast latency",
    "hops": "hops",
}
_SATURATION = {
    "status": "status",
    "zero_load_latency": "zero-load latency",
    "saturation_load": "saturation load",
    "saturation_throughput": "throughput",
}
_LATENCIES = {"latency_us_median": "median (\N{MICRO SIGN}s)", "latency_us_p99": "p99"}
_TRAFFIC = {"status": "status", "valid": "valid", "accepted": "accepted", "sent": "sent"}
_TRAFFIC |= {"delivered": "delivered", **_LATENCIES}
_TRAFFIC |= {"lost_at_faults": "lost at faults", "outage_ms": "outage (ms)"}
_PROBES = {"status": "status", "valid": "valid", "pairs": "pairs", "delivered": "delivered"}
_PROBES |= {"unreachable": "unreachable", "paths_as_planned": "as planned", **_LATENCIES}


def graph_table(samples: Sequence[Sample]) -> Iterator[ReportTable]:
    yield from _table("graph", "Graph metrics", of_backend(samples, "graph"), _GRAPH)


def result_tables(samples: Sequence[Sample]) -> Iterator[ReportTable]:
    """The main columns; results.csv has them all."""
    simulated, measured = of_backend(samples, "simulator"), of_backend(samples, "lab")
    title = "Routing verdicts, and the greatest loads"
    yield from _table("analysis", title, of_backend(samples, "analysis"), _ANALYSIS)
    runs = [sample for sample in simulated if "accepted" in sample.row]
    yield from _table("simulator", "Simulated runs", runs, _SIMULATOR)
    searches = [sample for sample in simulated if "saturation_load" in sample.row]
    yield from _table("saturation", "Simulated saturation", searches, _SATURATION)
    probes = [sample for sample in measured if "paths_as_planned" in sample.row]
    yield from _table("probes", "Probes between pairs of hosts in the lab", probes, _PROBES)
    traffic = [sample for sample in measured if "sent" in sample.row]
    yield from _table("lab", "Traffic in the lab", traffic, _TRAFFIC)


def _table(
    name: str, title: str, samples: Sequence[Sample], columns: Mapping[str, str]
) -> Iterator[ReportTable]:
    if not samples:
        return
    names = [*CASE, *settings_of(samples), "load"]
    axes = varying(samples, names) or ["network"]
    known = [column for column in columns if any(column in sample.row for sample in samples)]
    rows = [
        [*map(group[0].parameter, axes), *(_cell(group, column) for column in known)]
        for group in split_by(samples, axes)
    ]
    caption = captioned(title, samples, [name for name in names if name not in axes])
    if any(isinstance(cell, Cell) and cell.suffix.endswith("*") for row in rows for cell in row):
        caption += " * marks an upper bound."
    yield ReportTable(name, caption, [*map(heading, axes), *(columns[c] for c in known)], rows)


def _cell(group: Sequence[Sample], column: str) -> Cell:
    if column.endswith("latency") and column != "zero_load_latency":
        # A queue that grows has no mean: the value would only measure the length of the run.
        group = [sample for sample in group if sample.row["status"] == "stable"]
    cell = cell_of(group, column)
    if any(sample.row.get(f"exact_{column}") is False for sample in group):
        return Cell(cell.value, cell.tone, cell.suffix + "*", cell.interval)
    return cell


def problem_tables(results: Sequence[PointResult]) -> Iterator[ReportTable]:
    """Failed points and invalid lab runs, each cause once."""
    if failed := [(str(result.point), result.error or "") for result in results if result.error]:
        yield _causes("failed", "Points that failed, and why.", failed)
    invalid = [(str(result.point), _reason(result)) for result in results if result.invalid]
    if invalid:
        yield _causes(
            "invalid", "Lab runs whose measurements are not to be trusted, and why.", invalid
        )


def _reason(result: PointResult) -> str:
    return str(
        [m.values.get("reasons") for m in result.measurements if m.values.get("valid") is False][-1]
    )


def _causes(name: str, caption: str, cases: Sequence[tuple[str, str]]) -> ReportTable:
    rows = [
        (len(same), same[0][0], Cell(same[0][1], "bad" if name == "failed" else "doubt"))
        for same in grouped(cases, lambda case: case[1])
    ]
    return ReportTable(name, caption, ("points", "first of them", "cause"), rows)


def origin_table(results: Sequence[PointResult]) -> ReportTable:
    """Where, when and with which versions the points were computed."""
    rows = []
    for same in grouped(results, lambda result: (result.machine, *result.versions.items())):
        paths = {
            str(m.values["datapath"])
            for r in same
            for m in r.measurements
            if "datapath" in m.values
        }
        versions = ", ".join(f"{name} {number}" for name, number in same[0].versions.items())
        last = max(result.finished or "" for result in same)
        rows.append((len(same), same[0].machine, last, ", ".join(sorted(paths)) or None, versions))
    header = "points", "machine", "last finished", "datapath", "versions"
    return ReportTable("origins", "Where the results came from.", header, rows)
