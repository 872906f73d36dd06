"""The commands that work inside a standing lab."""

import os
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

from hoplab.cli import options
from hoplab.cli.lab_output import attached
from hoplab.cli.output import cell, emit, print_facts, print_table
from hoplab.common.errors import InputError

if TYPE_CHECKING:
    from hoplab.emu.operations.inspection import Rules, SwitchView
    from hoplab.emu.operations.tools import Iperf, Ping
    from hoplab.emu.probes.report import Trace

app = typer.Typer()

Source = Annotated[str, Argument(metavar="A", help="The sending host: its id or address.")]
Destination = Annotated[str, Argument(metavar="B", help="The receiving host.")]


@app.command()
def shell(lab: options.LabName) -> None:
    """Open Mininet's prompt on a lab, with Hoplab's commands added."""
    with attached(lab) as standing:
        arguments = standing._shell_command()
    _become(arguments)


@app.command("exec", context_settings={"ignore_unknown_options": True})
def execute(
    lab: options.LabName,
    node: Annotated[str, Argument(metavar="NODE", help="A host (h3) or a switch (s3).")],
    command: Annotated[list[str], Argument(metavar="-- COMMAND...")],
) -> None:
    """Run a program in a host, or ovs-* tools beside a switch."""
    with attached(lab) as standing:
        arguments = standing.command(node, command)
    _become(arguments)


def _become(arguments: list[str]) -> NoReturn:
    """The program gets our streams and signals, and its exit code is ours."""
    os.execv(arguments[0], arguments)


@app.command()
def ping(
    lab: options.LabName,
    source: Source,
    destination: Destination,
    count: Annotated[int, Option("--count", "-c", help="Echo requests to send.")] = 5,
    interval: Annotated[float, Option("--interval", "-i", help="Seconds between them.")] = 0.2,
    size: Annotated[int, Option("--size", "-s", help="Data bytes; 1472 fills a frame.")] = 56,
    as_json: options.Json = False,
) -> None:
    """Run the real ping between two hosts."""
    with attached(lab) as standing:
        result = standing.ping(source, destination, count=count, interval=interval, size=size)
    emit(result, as_json, _show_ping, failed=not result.received)


def _show_ping(result: "Ping") -> None:
    facts = [("replies", f"{result.received} of {result.sent} ({result.loss:.0%} lost)")]
    if result.rtt_ms is not None:
        spread = f"min {result.rtt_min_ms}, max {result.rtt_max_ms}"
        facts.append(("round trip", f"{result.rtt_ms} ms ({spread})"))
    print_facts([*facts, ("datapath", result.datapath)])


@app.command()
def iperf(
    lab: options.LabName,
    source: Source,
    destination: Destination,
    seconds: Annotated[int, Option("--seconds", "-t", help="How long to send.")] = 3,
    udp_mbit: Annotated[
        float | None, Option("--udp-mbit", help="Send UDP at this many Mbit/s, not TCP.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run the real iperf3 between two hosts."""
    with attached(lab) as standing:
        result = standing.iperf(source, destination, seconds=seconds, udp_mbit=udp_mbit)
    emit(result, as_json, _show_iperf)


def _show_iperf(result: "Iperf") -> None:
    rate = f"{cell(result.mbit_per_s)} Mbit/s of {result.protocol.upper()} for {result.seconds} s"
    cost = ("retransmits", result.retransmits) if result.loss is None else ("loss", result.loss)
    print_facts([("received", rate), cost, ("datapath", result.datapath)])


@app.command()
def trace(
    lab: options.LabName, source: Source, destination: Destination, as_json: options.Json = False
) -> None:
    """Show one packet's observed way, with its tag at each hop."""
    with attached(lab) as standing:
        result = standing.trace(source, destination)
    emit(result, as_json, _show_trace, failed=not result.delivered)


def _show_trace(result: "Trace") -> None:
    columns = result.path, result.addresses, result.tag_names, result.detoured, result.times_us
    print_table(
        ("hop", "switch", "address", "tag on arrival", "us"),
        (
            (hop, node, address, f"{tag} (detour)" if detoured else tag, round(us))
            for hop, (node, address, tag, detoured, us) in enumerate(zip(*columns, strict=True))
        ),
    )
    if not result.delivered:
        print("\nLost.")
    else:
        planned = "as planned" if result.as_planned else "NOT as planned"
        print(f"\nDelivered in {cell(result.latency_us)} us, {planned}.")


@app.command()
def rules(
    target: Annotated[str, Argument(metavar="LAB|NET", help="A standing lab, or a network.")],
    switch: Annotated[
        list[str] | None, Option("--switch", metavar="N", help="Only this switch. Repeatable.")
    ] = None,
    raw: Annotated[bool, Option("--raw", help="Print the rules as ovs-ofctl does.")] = False,
    routing: options.Routing = None,
    deadlock_free: options.DeadlockFree = False,
    fail_link: options.FailLink = None,
    fail_node: options.FailNode = None,
    fail_host: options.FailHost = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Show the rules in a lab's switches, or those planned for a NET."""
    from hoplab.api import planned_rules

    if _names_a_lab(target):
        if routing or deadlock_free or fail_link or fail_node or fail_host:
            raise InputError(f"'{target}' is a lab, which has its router and faults: give a NET")
        with attached(target) as standing:
            result = standing.rules(switches=switch, raw=raw)
    else:
        routes = options.routing_options(
            routing, deadlock_free, fail_link, fail_node, fail_host, seed
        )
        result = planned_rules.rules(target, switches=switch, raw=raw, **routes)
    emit(result, as_json, _show_rules)


def _names_a_lab(target: str) -> bool:
    """A lab's name wins. A bare word that is no network is taken for a lab that is missing."""
    from hoplab.emu.supervisor.runtime import NAME, lab_names
    from hoplab.topo.loading import BUILT_IN

    if not NAME.fullmatch(target):
        return False
    return target in lab_names() or not (target in BUILT_IN or os.path.exists(target))


def _show_rules(result: "Rules") -> None:
    for index, switch in enumerate(result.switches):
        state = f"{len(switch.rules)} rules" if switch.alive else "dead"
        gap, planned = "\n" * bool(index), " planned" * result.planned
        print(f"{gap}# s{switch.id}, address {switch.address}: {state}{planned}")
        if switch.raw is not None:
            print(*switch.raw, sep="\n")
        elif switch.alive:
            _show_switch(switch, counted=not result.planned)


def _show_switch(switch: "SwitchView", counted: bool) -> None:
    header = ("table", "match", "action", "backup via", "packets")
    rows = (
        (r.table, r.match, r.action, " ".join(map(cell, r.backup)), r.packets) for r in switch.rules
    )
    columns = None if counted else -1
    print_table(header[:columns], (row[:columns] for row in rows))
