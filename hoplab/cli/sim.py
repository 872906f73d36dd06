"""The `sim` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.cli.options import (
    DeadlockFree,
    FailHost,
    FailLink,
    FailNode,
    Json,
    Net,
    Routing,
    Seed,
    routing_options,
)
from hoplab.cli.output import cell, emit, note, print_facts, print_table
from hoplab.common.errors import InputError

if TYPE_CHECKING:
    from hoplab.api.simulation import Simulation
    from hoplab.sim.results import Point

app = typer.Typer()

LOAD_HELP = (
    "Loads such as 0.1,0.2, in flits per host and cycle: 1 fills a link. Repeatable. "
    "Default: a curve up to saturation."
)
PATTERN_HELP = (
    "uniform, transpose, bit-complement, bit-reverse, tornado, hotspot[:NODE,SHARE], "
    "permutation, all-to-all, or a file."
)


def _count(text: str) -> Any:
    return Option(metavar="N", help=text)


@app.command()
def sim(
    net: Net,
    load: Annotated[list[str] | None, Option(metavar="LOADS", help=LOAD_HELP)] = None,
    pattern: Annotated[str, Option(metavar="NAME", help=PATTERN_HELP)] = "uniform",
    self_traffic: Annotated[
        bool, Option("--self-traffic", help="Hosts also send to themselves, as in BookSim.")
    ] = False,
    saturation: Annotated[
        bool, Option("--saturation", help="Search for the saturation load and throughput.")
    ] = False,
    cycles: Annotated[int | None, _count("Cycles to measure. Default: 20,000 or more.")] = None,
    warmup: Annotated[int | None, _count("Cycles before that. Default: one batch.")] = None,
    packets: Annotated[
        int | None, _count("Send just N packets: at time 0, or as a stream at --load.")
    ] = None,
    switching: Annotated[
        str, Option(metavar="KIND", help="wormhole or store-and-forward.")
    ] = "wormhole",
    server: Annotated[
        str | None,
        Option(metavar="KIND", help="Store-and-forward queues: link (default), node, half-duplex."),
    ] = None,
    vcs: Annotated[int | None, _count("Virtual channels. Default: 2, or as needed.")] = None,
    buffer: Annotated[int | None, _count("Flits per virtual channel. Default: 8.")] = None,
    packet_flits: Annotated[int | None, _count("Default: 8; with broadcasts 32.")] = None,
    hop_delay: Annotated[int | None, _count("Cycles per router and link. Default: 3.")] = None,
    injection_delay: Annotated[int | None, _count("Cycles, host to router. Default: 2.")] = None,
    startup: Annotated[int | None, _count("Cycles before each send. Default: 0.")] = None,
    ports: Annotated[
        str | None, Option(metavar="K|all", help="Of each host. Default: 1; with broadcasts all.")
    ] = None,
    broadcast_share: Annotated[
        float, Option(metavar="SHARE", help="The share of messages that go to all, such as 0.1.")
    ] = 0,
    algorithm: Annotated[
        str | None,
        Option(metavar="NAME", help="Of broadcasts: rd, edn, db, ab, petersen-tree or tree."),
    ] = None,
    link_loads: Annotated[bool, Option("--link-loads", help="List every link's load.")] = False,
    plot: Annotated[
        Path | None,
        Option("--plot", "-o", metavar="FILE", help="Draw the curves: .png, .svg or .pdf."),
    ] = None,
    routing: Routing = None,
    deadlock_free: DeadlockFree = False,
    fail_link: FailLink = None,
    fail_node: FailNode = None,
    fail_host: FailHost = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Simulate latency against load: wormhole or store-and-forward."""
    loads = None if load is None else _parse_loads(",".join(load))
    if plot is not None:
        from hoplab.figures.load_curves import require_plottable

        require_plottable(plot, has_loads=loads is not None or packets is None)
    from hoplab.api.simulation import simulate

    host_ports: Any = int(ports) if ports and ports.isdecimal() else ports
    result = simulate(
        net,
        loads,
        pattern=pattern,
        self_traffic=self_traffic,
        switching=switching,
        cycles=cycles,
        warmup=warmup,
        packets=packets,
        saturation=saturation,
        link_loads=link_loads,
        vcs=vcs,
        buffer=buffer,
        packet_flits=packet_flits,
        hop_delay=hop_delay,
        injection_delay=injection_delay,
        startup=startup,
        ports=host_ports,
        server=server,
        broadcast_share=broadcast_share,
        algorithm=algorithm,
        **routing_options(routing, deadlock_free, fail_link, fail_node, fail_host, seed),
    )
    emit(result, as_json, _show)  # first, so that a plot that cannot be written loses nothing
    if plot is not None:
        result.plot(plot)
        note(f"wrote {plot}")
    if result.deadlocked:
        raise typer.Exit(1)


def _parse_loads(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--load is '{text}': give numbers, as in 0.1,0.2") from None


def _show(result: "Simulation") -> None:
    print_facts(_facts(result))
    print()
    rows = [_columns(result, point) for point in result.points]
    if rows:
        print_table([name for name, _ in rows[0]], [[value for _, value in row] for row in rows])
    if result.points and result.points[0].link_loads:
        print()
        _show_link_loads(result)
    if stuck := next((point for point in result.points if point.cycle), None):
        _show_deadlock(stuck)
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
        sizes = f"{parts.vcs} x {parts.buffer}-flit buffers, {parts.packet_flits}-flit packets"
        delays = f"hop {parts.hop_delay}, injection {parts.injection_delay}"
        facts += [
            ("switching", f"wormhole, {sizes}, {parts.ports or 'all'}-port hosts"),
            ("delays (cycles)", f"{delays}, start-up {parts.startup}"),
        ]
    else:
        facts.append(("switching", f"store-and-forward, {result.server} servers"))
    facts.append(("zero-load latency", result.zero_load_latency))
    if found := result.saturation:
        facts += [("saturation load", found.load), ("saturation throughput", found.throughput)]
        if found.deadlock is not None:
            facts.append(("deadlock seen at load", found.deadlock))
    return facts


def _columns(result: "Simulation", point: "Point") -> list[tuple[str, object]]:
    columns = [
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
        columns.append(("busiest link", round(point.max_link_load, 3)))
    return [*columns, ("status", point.status)]


def _estimate(name: str, mean: float | None, half: float | None) -> list[tuple[str, float | None]]:
    return [(name, mean), ("+/- 95%", half and float(f"{half:.2g}"))]


def _show_link_loads(result: "Simulation") -> None:
    rows = (
        ["{} -> {}".format(*row[0].link), *(entry.load for entry in row)]
        for row in zip(*(point.link_loads or () for point in result.points), strict=True)
    )
    print_table(["link", *(f"at {cell(point.offered)}" for point in result.points)], rows)


def _show_deadlock(point: "Point") -> None:
    where = "" if point.offered is None else f" at load {point.offered:g}"
    print(f"\nDeadlock{where}. Each of these channels is full and waits for the next:\n")
    rows = [
        (
            "{} -> {}".format(*channel.link),
            channel.vc,
            f"{channel.source} to {channel.destination}",
        )
        for channel in point.cycle
    ]
    print_table(("link", "virtual channel", "packet at its front"), rows)
