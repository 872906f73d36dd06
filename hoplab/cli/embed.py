"""The `embed` command."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hoplab.api.workload_options import EmbedOptions
from hoplab.cli.lab_output import progress_line
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import emit, note, print_facts, print_table, rescuing

if TYPE_CHECKING:
    from hoplab.api.embedding import EmbeddedGuest
    from hoplab.emu.workloads.embedding import Emulation, NeighborExchange

app = typer.Typer()

_MAX_ROWS = 64

Guest = Annotated[
    str, typer.Argument(metavar="GUEST", help="A mesh or torus: mesh:4x2, torus:4x4x4, ...")
]


@app.command()
@flags(EmbedOptions)
def embed(net: Net, guest: Guest, as_json: Json = False, **options: Any) -> None:
    """Place a mesh or torus on the live hosts of a network."""
    from hoplab.api import embedding as api

    with rescuing(as_json, _show), progress_line() as progress:
        result = api.embed(net, guest, progress=progress, **options)
    run = result.emu
    if not result.placed:
        note(f"hoplab: no embedding: {result.reason}")
    elif run and run.embedding and not run.embedding.placed:
        note(f"hoplab: no embedding without the killed host: {run.embedding.reason}")
    emit(result, as_json, _show, failed=not result.placed or bool(run and not run.passed))


def _show_emulation(run: "Emulation", name: Callable[[int], str]) -> None:
    facts: list[tuple[str, object]] = [("datapath", run.datapath)]
    if run.killed is not None:
        facts.append(("killed", f"host {name(run.killed)}"))
    if (moved := run.embedding) and (took := run.recovery):
        address = moved.guest_topology.address
        facts += [
            ("moved", f"guest {address(move.guest)} from {name(move.old)} to {name(move.new)}")
            for move in moved.replacements[:_MAX_ROWS]
        ]
        total = "never" if took.total_ms is None else f"{took.total_ms} ms"
        steps = f"detect {took.detect_ms}, re-embed {took.reembed_ms}, install {took.install_ms}"
        facts += [
            ("then", f"dilation {moved.dilation}, congestion {moved.congestion}"),
            ("recovered", f"{total} ({steps})"),
            ("lost meanwhile", f"{took.lost:,} of {took.sent:,} probes"),
        ]
    print_facts(facts)
    print()
    phases = {"before": run.before, "after": run.after}
    print_table(
        ("exchange", "sent", "delivered", "as planned", "mean hops", "median us", "p99 us"),
        ((name, *_metrics(exchange)) for name, exchange in phases.items() if exchange),
    )
    if duplicates := sum(exchange.duplicates for exchange in phases.values() if exchange):
        print(f"\n{duplicates:,} duplicates arrived")


def _metrics(exchange: "NeighborExchange") -> tuple[object, ...]:
    counts = exchange.sent, exchange.delivered, exchange.paths_as_planned
    return *counts, exchange.mean_hops, exchange.latency_us.median, exchange.latency_us.p99


def _show(result: "EmbeddedGuest") -> None:
    """Print the metrics of a placed guest, where its nodes are, and its stretched links."""
    if not result.placed:
        return
    proof = "proved" if result.optimal else "not proved"
    print_facts(
        [
            ("embedding", f"{result.guest} in {result.network}, by {result.method}"),
            ("load", result.load),
            ("dilation", result.dilation),
            ("congestion", result.congestion),
            ("expansion", result.expansion),
            ("nodes moved", result.moved),
            *([("optimal", proof)] if result.method == "best" else []),
        ]
    )
    _show_nodes(result)
    _show_stretched_links(result)
    if result.emu:
        print()
        _show_emulation(result.emu, result.topology.shown_host)


def _show_nodes(result: "EmbeddedGuest") -> None:
    """Every guest node of a small guest; of a large one, those that moved."""
    old = {move.guest: move.old for move in result.replacements}
    roles = range(len(result.mapping)) if len(result.mapping) <= _MAX_ROWS else sorted(old)
    topology = result.topology

    def origin(host: int) -> str:
        return topology.shown_host(host) + " (faulty)" * result.faults.kills(topology, host)

    rows = [
        (
            result.guest_topology.address(role),
            topology.shown_host(result.mapping[role]),
            topology.address(topology.host(result.mapping[role]).switch),
            origin(old[role]) if role in old else "",
        )
        for role in roles[:_MAX_ROWS]
    ]
    if rows:
        print()
        print_table(["guest", "host", "switch", "moved from"], rows)
    if len(rows) < len(result.mapping):
        print(f"\n--json lists all {len(result.mapping):,} guest nodes")


def _show_stretched_links(result: "EmbeddedGuest") -> None:
    address = result.guest_topology.address
    rows = [
        (f"{address(a)} - {address(b)}", " > ".join(map(result.topology.shown, path)))
        for (a, b), path in zip(result.guest_links, result.paths, strict=True)
        if len(path) > 2
    ]
    if len(rows) > _MAX_ROWS:
        print()
        print_table(
            ["hops", "guest links"], sorted(Counter(len(p) - 1 for p in result.paths).items())
        )
    elif rows:
        print()
        print_table(["stretched link", "path"], rows)
