"""How the lab's commands show their progress and their reports."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from hoplab.cli.output import cell, note, print_facts, print_table
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.lab import Lab
    from hoplab.api.lab_options import Progress
    from hoplab.emu.links.settings import ShapingView
    from hoplab.emu.operations.inspection import ControllerError
    from hoplab.emu.probes.report import ProbeReport
    from hoplab.topo.faults import Faults
    from hoplab.topo.topology import Topology

LOG_SECONDS = 5
MAX_LISTED = 8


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
    parts = [f"link {topology.shown(a)}-{topology.shown(b)}" for a, b in sorted(faults.links)]
    parts += [f"node {topology.shown(node)}" for node in sorted(faults.nodes)]
    parts += [f"host {topology.shown_host(host)}" for host in sorted(faults.hosts)]
    return ", ".join(parts) or "none"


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


def show_probes(report: "ProbeReport") -> None:
    print_facts(_probe_facts(report))
    if report.by_hops:
        print()
        print_table(
            ("hops", "pairs", "min us", "median us", "p99 us"),
            (
                (row.hops, row.pairs, *(round(us) for us in vars(row.latency_us).values()))
                for row in report.by_hops
            ),
        )


def _probe_facts(report: "ProbeReport") -> Iterator[tuple[str, str]]:
    yield "network", f"{report.network}, routed by {report.routing}, {report.datapath} datapath"
    yield from link_facts(report.shaping, report.topology)
    if report.faults:
        yield "faults", list_faults(report.faults, report.topology)
    yield "delivered", f"{report.delivered:,} of {report.pairs:,} pairs"
    if report.lost:
        yield "lost", list_pairs(report.lost, report.topology)
    if report.lost_attempts:
        yield "retries", f"{report.lost_attempts:,}, for probes lost on lossy paths"
    if report.duplicates:
        yield "duplicates", cell(report.duplicates)
    if report.unreachable:
        yield "unreachable", list_pairs(report.unreachable_pairs, report.topology)
    if report.delivered:
        planned = f"{report.paths_as_planned:,} of {report.delivered:,} observed as planned"
        yield "paths", f"{planned}, {cell(report.mean_hops)} hops on average"
        latency = (f"{name} {cell(us)} us" for name, us in vars(report.latency_us).items())
        yield "latency", ", ".join(latency)
    if report.hop_cost_us is not None:
        cost = f"{report.hop_cost_us:.0f} us at mean degree {report.mean_degree:.1f}"
        yield "hop cost", f"{cost} (the emulator's own; it grows with degree)"
    used = report.resources
    cpu = f"{used.lab_cpu_percent:.0f}% of {used.cores} cores"
    yield "resources", f"{cpu}, {used.memory_mb:,.0f} MB in {used.processes:,} processes"
    spans = vars(report.seconds).items()
    yield "seconds", ", ".join(f"{name} {span:.1f}" for name, span in spans if span is not None)
    yield "valid", "yes" if report.valid else f"no: {'; '.join(report.reasons)}"
