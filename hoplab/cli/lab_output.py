"""How the lab's commands show their progress and their reports."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from hoplab.cli.output import cell, note, print_facts, print_table, routed_by
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.lab import Lab
    from hoplab.api.lab_options import Progress
    from hoplab.emu.control.channel import ControllerError
    from hoplab.emu.control.loops import Loop
    from hoplab.emu.links.settings import ShapingView
    from hoplab.emu.probes.results import ProbeReport
    from hoplab.topo.faults import Faults
    from hoplab.topo.topology import Topology

LOG_SECONDS = 5
MAX_LISTED = 8
MAX_PAIR_ROWS = 20


@contextmanager
def progress_line() -> Iterator["Progress"]:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds."""
    terminal = sys.stderr.isatty()
    last = time.monotonic()

    def show(text: str) -> None:
        nonlocal last
        if terminal:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            note(text)

    try:
        yield show
    finally:
        if terminal:
            show("")


@contextmanager
def attached(name: str) -> Iterator["Lab"]:
    """The running lab `name`, with its progress shown."""
    from hoplab.api.lab import Lab

    with progress_line() as progress:
        yield Lab.attach(name, progress=progress)


def list_pairs(pairs: Sequence[tuple[int, int]], topology: "Topology") -> str:
    """The count of some pairs of hosts, and the first few; `--json` has them all."""
    first = ", ".join(">".join(map(topology.shown_host, pair)) for pair in pairs[:MAX_LISTED])
    return f"{len(pairs):,} pairs: {first}{', ...' if len(pairs) > MAX_LISTED else ''}"


def list_faults(faults: "Faults", topology: "Topology") -> str:
    return ", ".join(faults.names(topology)) or "none"


def controller_facts(errors: Sequence["ControllerError"]) -> Iterator[tuple[str, str]]:
    """The first few errors of a user's controller."""
    for error in errors[:MAX_LISTED]:
        yield "error", error.message + (f" ({error.count:,} times)" if error.count > 1 else "")
    if len(errors) > MAX_LISTED:
        yield "...", f"{count_of(len(errors), 'different error')} in all"


def link_facts(shaping: "ShapingView | None", topology: "Topology") -> Iterator[tuple[str, str]]:
    """Nothing for a lab whose links are not shaped."""
    if not shaping:
        return
    if len(shaping.links) < len(topology.links):
        yield "links", str(shaping.common)
    own: dict[str, list[str]] = defaultdict(list)  # the links that have each setting
    for link in shaping.links:
        own[str(link.settings)].append(f"{topology.shown(link.a)}-{topology.shown(link.b)}")
    yield from _grouped("link", own)
    own = defaultdict(list)
    for host in shaping.hosts:
        own[str(host.settings)].append(topology.host_name(host.host))
    yield from _grouped("host link", own)
    if shaping.slowdown != 1:
        yield "slowdown", f"{cell(shaping.slowdown)} times, which these figures include"
    if shaping.impaired_by:
        yield "delay, loss", f"by {shaping.impaired_by}"


def _grouped(noun: str, names: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """A line for each of the first few settings, with the links that have it."""
    for settings, (first, *others) in islice(names.items(), MAX_LISTED):
        if others:
            listed = ", ".join([first, *others[:2], *(["..."] if others[2:] else [])])
            yield count_of(1 + len(others), noun), f"{settings} ({listed})"
        else:
            yield f"{noun} {first}", settings
    if len(names) > MAX_LISTED:
        yield "...", f"{count_of(sum(map(len, names.values())), noun)} have settings of their own"


def loop_facts(loops: Sequence["Loop"], topology: "Topology") -> Iterator[tuple[str, str]]:
    for loop in loops[:MAX_LISTED]:
        yield "broadcast storm" if loop.storm else "loop", loop.text(topology)
    if len(loops) > MAX_LISTED:
        yield "...", f"{len(loops):,} loops in all, which --json lists"


def show_probes(report: "ProbeReport") -> None:
    print_facts(_probe_facts(report))
    if report.last_seen or report.paths:
        print()
        _show_pairs(report)
    if report.by_hops:
        print()
        print_table(
            ("hops", "pairs", "min us", "median us", "p99 us"),
            (
                (row.hops, row.pairs, *(round(us) for us in vars(row.latency_us).values()))
                for row in report.by_hops
            ),
        )


def _show_pairs(report: "ProbeReport") -> None:
    """The lost pairs first, and then those with the longest detours."""
    from hoplab.emu.probes.wording import PAIR_COLUMNS, pair_rows

    rows = pair_rows(report)
    shown = rows if len(rows) <= MAX_PAIR_ROWS else rows[:MAX_LISTED]
    print_table(PAIR_COLUMNS, shown)
    if len(rows) > len(shown):
        print(f"... and {len(rows) - len(shown):,} more pairs, which --json lists")


def _probe_facts(report: "ProbeReport") -> Iterator[tuple[str, str]]:
    from hoplab.emu.probes.wording import failover_facts, path_facts

    routing = routed_by(report.routing or report.controller, report.path_choice)
    yield "network", f"{report.network}, routed by {routing}, {report.datapath} datapath"
    yield from link_facts(report.shaping, report.topology)
    if report.faults:
        yield "faults", list_faults(report.faults, report.topology)
    yield from failover_facts(report)
    yield from controller_facts(report.controller_errors)
    yield from loop_facts(report.loops, report.topology)
    yield "delivered", f"{report.delivered:,} of {report.pairs:,} pairs"
    if report.lost:
        yield "lost", list_pairs(report.lost, report.topology)
    if report.lost_attempts and report.routing:
        yield "retries", f"{report.lost_attempts:,}, for probes lost on lossy paths"
    if report.duplicates:
        yield "duplicates", cell(report.duplicates)
    if report.unreachable:
        yield "unreachable", list_pairs(report.unreachable_pairs, report.topology)
    if report.paths_as_planned is None:
        yield from path_facts(report)
    elif report.delivered:
        planned = f"{report.paths_as_planned:,} of {report.delivered:,} observed as planned"
        yield "paths", f"{planned}, {cell(report.mean_hops)} hops on average"
    if report.delivered:
        latency = (f"{name} {cell(us)} us" for name, us in vars(report.latency_us).items())
        yield "latency", ", ".join(latency)
    if report.hop_cost_us is not None:
        cost = f"{report.hop_cost_us:.1f} us at mean degree {report.mean_degree:.1f}"
        growth = "" if report.datapath == "bpf" else "; it grows with degree"
        yield "hop cost", f"{cost} (the emulator's own{growth})"
    used = report.resources
    cpu = f"{used.lab_cpu_percent:.0f}% of {used.cores} cores"
    yield "resources", f"{cpu}, {used.memory_mb:,.0f} MB in {used.processes:,} processes"
    spans = vars(report.seconds).items()
    yield "seconds", ", ".join(f"{name} {span:.1f}" for name, span in spans if span is not None)
    yield "valid", "yes" if report.valid else f"no: {'; '.join(report.reasons)}"
