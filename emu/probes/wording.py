"""What probes showed of a user's controller, in the words of the terminal and of the report."""

from collections.abc import Iterator
from functools import partial

from hoplab.common.wording import count_of, readable
from hoplab.controller.notation import host_text, switch_text
from hoplab.emu.probes.results import ProbeReport

PAIR_COLUMNS = ("from", "to", "path", "stretch", "set-up ms")


def pair_rows(report: ProbeReport) -> list[tuple[str, str, str, float | None, float | None]]:
    """A row for each pair: the lost ones first, and then those with the longest detours."""
    topology, name = report.topology, partial(host_text, report.topology)
    rows: list[tuple[str, str, str, float | None, float | None]] = [
        (name(lost.source), name(lost.destination), f"lost: {lost.text(topology)}", None, None)
        for lost in report.last_seen
    ]
    for seen in sorted(report.paths, key=lambda seen: -(seen.stretch or float("inf"))):
        path = " ".join(switch_text(topology, node) for node in seen.path)
        path += " (flooded)" if seen.flooded else "" if seen.stretch else " (by the controller)"
        setup_ms = round(seen.setup_us / 1000, 1)
        rows.append((name(seen.source), name(seen.destination), path, seen.stretch, setup_ms))
    return rows


def path_facts(report: ProbeReport) -> Iterator[tuple[str, str]]:
    """The paths and the first packets."""
    if report.paths:
        yield "paths", _paths(report)
    if report.setup_us and report.setup_us.median is not None:
        median, most = report.setup_us.median, max(seen.setup_us for seen in report.paths)
        times_ms = f"median {median / 1000:,.1f} ms, at most {most / 1000:,.1f} ms"
        yield "first packet", f"{times_ms}; all had arrived after {report.ready_s:.1f} s"


def failover_facts(report: ProbeReport) -> Iterator[tuple[str, str]]:
    """Nothing unless faults were tried on a user's controller."""
    if not (report.before and report.failover):
        return
    before, failover = report.before, report.failover
    yield "before", f"{before.delivered:,} of {before.pairs:,} pairs delivered, {_paths(before)}"
    changes = count_of(failover.rules_changed, "rule change")
    pairs = f"{count_of(failover.affected, 'pair')} whose path was cut"
    if not failover.affected:
        yield "outage", f"none: no path was cut between hosts that are still joined; {changes}"
    elif failover.outage_ms is None:
        yield "outage", f"it lasts: of {pairs}, {failover.recovered:,} came back; {changes}"
    else:
        time = f"{failover.outage_ms:,} ms (to within {failover.resolution_ms:,})"
        yield "outage", f"{time} for {pairs}; {changes}"


def _paths(report: ProbeReport) -> str:
    parts = []
    if report.max_stretch:
        parts.append(f"{readable(report.mean_hops)} hops on average")
        parts.append(f"stretch {readable(report.max_stretch)} at most")
    if flooded := sum(seen.flooded for seen in report.paths):
        parts.append(f"{flooded:,} flooded")
    if carried := sum(seen.stretch is None for seen in report.paths):
        parts.append(f"{carried:,} carried by the controller")
    return ", ".join(parts)
