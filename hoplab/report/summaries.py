"""A table for each back end, and the tables of failures and of origins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from hoplab.report.measurements import PointResult
from hoplab.report.samples import (
    Sample,
    captioned,
    case_of,
    cell_of,
    grouped,
    heading,
    of_backend,
    settings_of,
    split_by,
    time_unit,
    varying,
)
from hoplab.report.tabular import Cell, ReportTable
from hoplab.report.workloads import fastest_first

Columns: TypeAlias = Mapping[str, tuple[str, str]]  # by key: the heading, and what it holds

_STATUS: Columns = {"status": ("status", "")}
_VALID: Columns = {**_STATUS, "valid": ("valid", "machine kept up")}
_GRAPH: Columns = {
    "nodes": ("nodes", "switches"),
    "endpoints": ("hosts", ""),
    "links": ("links", "between switches"),
    "degree_max": ("degree", "greatest"),
    "diameter": ("diameter", "hops"),
    "mean_distance": ("mean distance", "hops between switches"),
    "node_connectivity": ("connectivity", "switches to cut"),
    "bisection_width": ("bisection", "links to cut"),
    "bisection_bandwidth": ("bisection rate", "bits a second across the cut"),
}
_ANALYSIS: Columns = {
    **_STATUS,
    "hops": ("hops", "mean of a packet"),
    "max_stretch": ("stretch", "worst path over shortest"),
    "proved_deadlock_free": ("deadlock-free", "as proved"),
    "virtual_channels": ("VCs", "that the routing uses"),
    "link_load_max": ("link load", "traffic on the busiest link"),
    "link_load_bound": ("its bound", "least that is possible"),
    "node_load_max": ("node load", "traffic through the busiest switch"),
    "saturation_throughput": ("throughput", "load that fills a link"),
    "throughput_mbit_per_s": ("Mbit/s", "a host, at that load"),
}
_SIMULATOR: Columns = {
    **_STATUS,
    "accepted": ("accepted", "load delivered"),
    "latency": ("latency", "mean, in {unit}"),
    "broadcast_latency": ("broadcast latency", "mean, in {unit}"),
    "hops": ("hops", "mean of a packet"),
}
_SATURATION: Columns = {
    **_STATUS,
    "zero_load_latency": ("zero-load latency", "mean, in {unit}"),
    "saturation_load": ("saturation load", "where latency triples"),
    "saturation_throughput": ("throughput", "highest load without growing queues"),
}
_OPTIMUM: Columns = {
    "optimal_throughput_lower": ("optimum from", "that some routing reaches"),
    "optimal_throughput_upper": ("to", "that no routing exceeds"),
    "share_of_optimum": ("share", "throughput over the upper bound"),
}
_PREDICTED_SHARE: Columns = {
    "throughput_bound": ("throughput", "load that fills a link, a host's own included"),
    "throughput_attainable": ("attainable", "by an ideal choice, where the routing adapts"),
    **_OPTIMUM,
}
_SIMULATED_SHARE: Columns = {
    "saturation_throughput": _SATURATION["saturation_throughput"],
    **_OPTIMUM,
}
_COLLECTIVE: Columns = {
    **_STATUS,
    "hosts": ("hosts", "that take part"),
    "steps": ("steps", ""),
    "completion_us": ("completion (\N{MICRO SIGN}s)", "until the last message arrived"),
    "bound_us": ("bound", "that no algorithm can beat, in \N{MICRO SIGN}s"),
    "over_bound": ("ratio", "completion over bound"),
}
_TRACE: Columns = {
    **_STATUS,
    "messages": ("messages", ""),
    "completion": ("completion", "cycles until the last flit arrived"),
}
_LATENCIES: Columns = {
    "latency_us_median": ("median (\N{MICRO SIGN}s)", "one-way latency"),
    "latency_us_p99": ("p99", "99th percentile, in \N{MICRO SIGN}s"),
}
_TRAFFIC: Columns = {
    **_VALID,
    "accepted": ("accepted", "load delivered"),
    "sent": ("sent", "packets"),
    "delivered": ("delivered", "packets"),
    **_LATENCIES,
    "lost_at_faults": ("lost at faults", "packets"),
    "outage_ms": ("outage (ms)", "longest"),
}
_PROBES: Columns = {
    **_VALID,
    "pairs": ("pairs", "of hosts probed"),
    "delivered": ("delivered", "pairs"),
    "unreachable": ("unreachable", "pairs cut off"),
    "paths_as_planned": ("as planned", "paths equal to the table's"),
    **_LATENCIES,
}
_DISCONNECTED = "disconnected", "seeds that cut hosts off"


def graph_table(samples: Sequence[Sample]) -> Iterator[ReportTable]:
    yield from _table("graph", "Graph metrics", of_backend(samples, "graph"), _GRAPH)


def result_tables(samples: Sequence[Sample]) -> Iterator[ReportTable]:
    """The main columns; results.csv has them all."""
    simulated, measured = of_backend(samples, "simulator"), of_backend(samples, "lab")
    title = "Routing verdicts and loads; uniform traffic counts 1 for each pair of hosts"
    yield from _table("analysis", title, of_backend(samples, "analysis"), _ANALYSIS)
    runs = [sample for sample in simulated if "accepted" in sample.row]
    yield from _table("simulator", "Simulated runs", runs, _SIMULATOR)
    searches = [sample for sample in simulated if "saturation_load" in sample.row]
    yield from _table("saturation", "Simulated saturation", searches, _SATURATION)
    traces = [sample for sample in simulated if "trace" in sample.settings]
    whole = fastest_first([t for t in traces if "completion" in t.row], ["trace"], "completion")
    yield from _table("traces", "Traces, fastest first", whole, _TRACE)
    rivals = "operation", "bytes", "on"
    ranked = fastest_first(of_backend(samples, "collective"), rivals, "completion_us")
    yield from _table(
        "collectives", "Collectives, fastest first for each size", ranked, _COLLECTIVE
    )
    probes = [sample for sample in measured if "paths_as_planned" in sample.row]
    yield from _table("probes", "Probes between pairs of hosts in the lab", probes, _PROBES)
    traffic = [sample for sample in measured if "sent" in sample.row]
    yield from _table("lab", "Traffic in the lab", traffic, _TRAFFIC)


def optimum_table(samples: Sequence[Sample]) -> Iterator[ReportTable]:
    """Each routing's throughput beside the optimum. `samples` come from `with_optima`."""
    title = "Throughput as a share of the most that any routing gives the pattern"
    predicted = [each for each in of_backend(samples, "analysis") if "share_of_optimum" in each.row]
    yield from _table("optimum", f"{title}, as predicted", predicted, _PREDICTED_SHARE)
    found = [each for each in of_backend(samples, "simulator") if "share_of_optimum" in each.row]
    yield from _table("optimum-simulated", f"{title}, as simulated", found, _SIMULATED_SHARE)


def _table(
    name: str, title: str, samples: Sequence[Sample], columns: Columns
) -> Iterator[ReportTable]:
    if not samples:
        return
    names = [*case_of(samples), *settings_of(samples), "load"]
    axes = varying(samples, names) or ["network"]
    known = [key for key in columns if any(key in each.measurement.values for each in samples)]
    groups = split_by(samples, axes)
    rows = [[*map(g[0].parameter, axes), *(_cell(g, key) for key in known)] for g in groups]
    headings = [columns[key] for key in known]
    if samples[0].seeds > 1 and any(sample.disconnected for sample in samples):
        headings.append(_DISCONNECTED)
        for row, group in zip(rows, groups, strict=True):
            row.append(len({sample.point.seed for sample in group if sample.disconnected}))
    caption = captioned(title, samples, [name for name in names if name not in axes])
    if any(isinstance(cell, Cell) and cell.suffix.endswith("*") for row in rows for cell in row):
        caption += " * marks an upper bound."
    unit = " or ".join(sorted({time_unit(sample) for sample in samples}))
    meanings = {text: meaning.format(unit=unit) for text, meaning in headings}
    yield ReportTable(name, caption, [*map(heading, axes), *meanings], rows, meanings)


def _cell(group: Sequence[Sample], column: str) -> Cell:
    if column.endswith("latency") and column != "zero_load_latency":
        # A queue that grows has no mean: the value would only measure the length of the run.
        group = [sample for sample in group if sample.row["status"] == "stable"]
    cell = cell_of(group, column)
    if any(sample.row.get(f"exact_{column}") is False for sample in group):
        return replace(cell, suffix=cell.suffix + "*")
    return cell


def problem_tables(results: Sequence[PointResult]) -> Iterator[ReportTable]:
    """Failed points, invalid lab runs and points' warnings, each cause once."""
    if failed := [(str(result.point), result.error or "") for result in results if result.error]:
        yield _causes("failed", "Points that failed, and why.", failed)
    if invalid := [(str(result.point), _reason(result)) for result in results if result.invalid]:
        caption = "Lab runs whose measurements are not to be trusted, and why."
        yield _causes("invalid", caption, invalid)
    if warned := [(str(result.point), text) for result in results for text in result.warnings]:
        yield _causes("warnings", "Points that gave a warning.", warned)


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
