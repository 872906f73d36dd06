"""The `sim` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import cell, emit, note, print_facts, print_table
from hoplab.common.values import rate_text, time_text
from hoplab.sim.options import SimulateOptions

if TYPE_CHECKING:
    from hoplab.api.simulation import Simulation
    from hoplab.sim.results import Point, SizeClass

app = typer.Typer()


@app.command()
@flags(SimulateOptions)
def sim(
    net: Net,
    plot: Annotated[
        Path | None,
        Option("--plot", "-o", metavar="FILE", help="Draw the curves: .png, .svg or .pdf."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Simulate latency against load: wormhole, cut-through or store-and-forward."""
    if plot is not None:
        from hoplab.figures.load_curves import require_plottable

        require_plottable(plot, has_loads="load" in options or "packets" not in options)
    from hoplab.api.simulation import simulate

    result = simulate(net, **options)
    emit(result, as_json, _show)  # first, so that a plot that cannot be written loses nothing
    if plot is not None:
        result.plot(plot)
        note(f"wrote {plot}")
    if result.deadlocked:
        raise typer.Exit(1)


def _show(result: "Simulation") -> None:
    print_facts(_facts(result))
    print()
    if result.by_size:
        _show_sizes(result.by_size)
    rows = [_columns(result, point) for point in result.points]
    if rows:
        print_table([name for name, _ in rows[0]], [[value for _, value in row] for row in rows])
    if result.points and result.points[0].link_loads:
        print()
        _show_link_loads(result)
    if stuck := next((point for point in result.points if point.cycle), None):
        _show_deadlock(result, stuck)
    elif rows and not result.saturation and all(p.status == "saturated" for p in result.points):
        note("every load saturates the network: leave out --load to have the range found")


def _facts(result: "Simulation") -> list[tuple[str, object]]:
    traffic = result.pattern
    if result.algorithm:
        traffic += f", {result.broadcast_share * 100:g}% broadcasts by {result.algorithm}"
    facts: list[tuple[str, object]] = [
        ("network", result.network),
        ("routing", result.routing),
        ("traffic", traffic),
    ]
    if parts := result.hardware:
        sizes = f"{parts.vcs} x {parts.buffer}-flit buffers, "
        mix = (f"{flits} ({share * 100:.3g}%)" for flits, share in parts.sizes.items())
        if parts.packet_mix:
            sizes += f"packets of {', '.join(mix)} flits"
        else:
            sizes += f"{parts.packet_flits}-flit packets"
        if parts.speedup:
            sizes += f", speed-up {parts.speedup:g}"
        delays = f"hop {parts.hop_delay}, injection {parts.injection_delay}"
        facts += [
            ("switching", f"{result.switching}, {sizes}, {parts.ports or 'all'}-port hosts"),
            ("delays (cycles)", f"{delays}, start-up {parts.startup}"),
        ]
    else:
        facts.append(("switching", f"store-and-forward, {result.server} servers"))
    cycle = "cycle" if result.hardware else "time unit"
    if result.unit_mbit_per_s:
        facts.append(("a load of 1", rate_text(result.unit_mbit_per_s * 1e6)))
    if result.cycle_time:
        facts.append((f"a {cycle}", time_text(result.cycle_time)))
    if result.messages and result.completion:
        completion = _with_time(result, result.completion)
        facts += [("messages", len(result.messages)), ("completion (cycles)", completion)]
    else:
        facts.append(("zero-load latency", _with_time(result, result.zero_load_latency)))
    if found := result.saturation:
        facts += [
            ("saturation load", _with_rate(result, found.load)),
            ("saturation throughput", _with_rate(result, found.throughput)),
        ]
        if found.deadlock is not None:
            facts.append(("deadlock seen at load", found.deadlock))
    return facts


def _show_sizes(classes: Sequence["SizeClass"]) -> None:
    rows = []
    for each in classes:
        flits = " to ".join(map(cell, dict.fromkeys((each.min_flits, each.max_flits))))
        rows.append((flits, each.messages, each.median, each.p90, each.p99, each.max))
    print_table(("flits", "messages", "median cycles", "p90", "p99", "max"), rows)


def _with_time(result: "Simulation", cycles: float) -> str:
    seconds = float(f"{cycles * (result.cycle_time or 0):.4g}")
    return cell(cycles) + (f" ({time_text(seconds)})" if seconds else "")


def _with_rate(result: "Simulation", load: float) -> str:
    rate = load * (result.unit_mbit_per_s or 0) * 1e6
    return cell(load) + (f" ({rate_text(rate)} a host)" if rate else "")


def _columns(result: "Simulation", point: "Point") -> list[tuple[str, object]]:
    columns: list[tuple[str, object]] = [
        ("offered", point.offered),
        ("accepted", point.accepted),
        *_estimate("latency", point.latency, point.latency_ci),
    ]
    if result.algorithm:
        columns += _estimate("unicast", point.unicast_latency, point.unicast_latency_ci)
        columns += _estimate("broadcast", point.broadcast_latency, point.broadcast_latency_ci)
    else:
        tail = point.percentiles
        columns += [("median", tail.median if tail else None), ("p99", tail.p99 if tail else None)]
    if result.server:
        columns += [("waiting", point.waiting), ("network load", point.network_load)]
    else:
        busiest = max(point.max_link_load, point.max_host_link_load or 0)
        columns.append(("busiest link", round(busiest, 3)))
    for name, key in (("non-minimal", "non_minimal"), ("escaped", "escaped")):
        if any(getattr(each, key) is not None for each in result.points):
            share = getattr(point, key)
            columns.append((name, None if share is None else f"{share:.1%}"))
    if any(each.dropped for each in result.points):
        columns.append(("dropped", point.dropped))
    return [*columns, ("status", point.status)]


def _estimate(name: str, mean: float | None, half: float | None) -> list[tuple[str, float | None]]:
    return [(name, mean), ("+/- 95%", half and float(f"{half:.2g}"))]


def _show_link_loads(result: "Simulation") -> None:
    rows = (
        [_arrow(result, row[0].link), *(entry.load for entry in row)]
        for row in zip(*(point.link_loads or () for point in result.points), strict=True)
    )
    print_table(["link", *(f"at {cell(point.offered)}" for point in result.points)], rows)


def _show_deadlock(result: "Simulation", point: "Point") -> None:
    where = "" if point.offered is None else f" at load {point.offered:g}"
    print(f"\nDeadlock{where}. Each of these channels is full and waits for the next:\n")
    rows = [
        (
            _arrow(result, channel.link),
            channel.vc,
            " to ".join(map(result.topology.shown_host, (channel.source, channel.destination))),
        )
        for channel in point.cycle
    ]
    print_table(("link", "virtual channel", "packet at its front"), rows)


def _arrow(result: "Simulation", link: tuple[int, int]) -> str:
    return " -> ".join(map(result.topology.shown, link))
