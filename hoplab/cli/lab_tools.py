"""The commands that work inside a running lab."""

import os
import shlex
import signal
import sys
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hoplab.api.lab_options import (
    CaptureOptions,
    IperfOptions,
    PingOptions,
    PlannedRulesOptions,
    RulesOptions,
)
from hoplab.cli.lab_output import attached, loop_facts
from hoplab.cli.options import Json, LabName, flags
from hoplab.cli.output import cell, emit, note, print_facts, print_table
from hoplab.cli.rules_output import show_rules
from hoplab.common.errors import InputError

if TYPE_CHECKING:
    from hoplab.api.capture import CaptureReport
    from hoplab.api.iperf import Iperf
    from hoplab.emu.operations.tools import Ping
    from hoplab.emu.probes.results import Trace

app = typer.Typer()

CAPTURE_SECONDS = 10

Source = Annotated[str, Argument(metavar="A", help="The sending host: its id or name.")]
Destination = Annotated[str, Argument(metavar="B", help="The receiving host.")]


@app.command()
def shell(lab: LabName) -> None:
    """Open Mininet's prompt on a lab, with Hoplab's commands added."""
    with attached(lab) as running:
        arguments = running._shell_command()
    os.execv(arguments[0], arguments)


@app.command("exec", context_settings={"ignore_unknown_options": True})
def execute(
    lab: LabName,
    node: Annotated[str, Argument(metavar="NODE", help="A host (h3) or a switch (s3).")],
    command: Annotated[list[str], Argument(metavar="-- COMMAND...")],
) -> None:
    """Run a program in a host, or ovs-* tools beside a switch."""
    with attached(lab) as running:
        arguments = running.command(node, command)
    os.execv(arguments[0], arguments)  # it gets our streams and signals, and its exit code is ours


@app.command()
@flags(PingOptions)
def ping(
    lab: LabName, source: Source, destination: Destination, as_json: Json = False, **options: Any
) -> None:
    """Run the real ping between two hosts."""
    with attached(lab) as running:
        result = running.ping(source, destination, **options)
    emit(result, as_json, _show_ping, failed=not result.received)


def _show_ping(result: "Ping") -> None:
    facts = [("replies", f"{result.received} of {result.sent} ({result.loss:.0%} lost)")]
    if result.rtt_ms is not None:
        spread = f"min {result.rtt_min_ms}, max {result.rtt_max_ms}"
        facts.append(("round trip", f"{result.rtt_ms} ms ({spread})"))
    print_facts([*facts, ("datapath", result.datapath)])


@app.command()
@flags(IperfOptions)
def iperf(
    lab: LabName,
    source: Source,
    destination: Destination,
    plot: Annotated[
        Path | None,
        Option("-o", "--output", metavar="PLOT", help="Plot the flows: .svg, .png or .pdf."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run the real iperf3 between two hosts."""
    if plot:
        from hoplab.figures.saving import require_picture

        require_picture(plot)
    with attached(lab) as running:
        result = running.iperf(source, destination, **options)
    emit(result, as_json, _show_iperf)
    if plot:
        result.plot(plot)


def _show_iperf(result: "Iperf") -> None:
    protocol = f"TCP ({result.congestion})" if result.congestion else "UDP"
    rate = f"{cell(result.mbit_per_s)} Mbit/s of {protocol} for {result.seconds} s"
    cost = ("retransmits", result.retransmits) if result.loss is None else ("loss", result.loss)
    fairness = [("fairness", f"{result.fairness} (Jain's index)")] if result.flows[1:] else []
    print_facts([("received", rate), cost, *fairness, ("datapath", result.datapath)])
    if result.congestion:
        print()
        rows = []
        for number, flow in enumerate(result.flows, 1):
            windows = [sample.cwnd or 0 for sample in flow.timeline]
            trips = [sample.rtt_ms or 0 for sample in flow.timeline]
            figures = round(fmean(windows)), max(windows), fmean(trips), max(trips)
            rows.append((number, flow.mbit_per_s, flow.retransmits, *figures))
        header = "flow", "Mbit/s", "retransmits", "mean cwnd", "at most", "mean rtt ms", "at most"
        print_table(header, rows)


@app.command()
def trace(lab: LabName, source: Source, destination: Destination, as_json: Json = False) -> None:
    """Show one packet's observed path, with its tag at each hop."""
    with attached(lab) as running:
        result = running.trace(source, destination)
    emit(result, as_json, _show_trace, failed=not result.delivered or bool(result.loops))


def _show_trace(result: "Trace") -> None:
    columns = result.path, result.addresses, result.tag_names, result.detoured, result.times_us
    print_table(
        ("hop", "switch", "address", "tag on arrival", "us"),
        (
            (
                hop,
                result.topology.switch_name(node),
                address,
                f"{tag} (detour)" if detoured else tag,
                round(us),
            )
            for hop, (node, address, tag, detoured, us) in enumerate(zip(*columns, strict=True))
        ),
    )
    if result.loops:
        print()
        print_facts(loop_facts(result.loops, result.topology))
    if not result.delivered:
        place = f": {result.last_seen.text(result.topology)}" if result.last_seen else ""
        print(f"\nLost{place}.")
    elif result.as_planned is None:
        how = f"with stretch {cell(result.stretch)}" if result.stretch else "by the controller"
        first = f"The first packet took {cell(result.setup_us)} us."
        print(f"\nDelivered in {cell(result.latency_us)} us, {how}. {first}")
    else:
        planned = "as planned" if result.as_planned else "NOT as planned"
        print(f"\nDelivered in {cell(result.latency_us)} us, {planned}.")


@app.command()
@flags(CaptureOptions)
def capture(
    lab: LabName,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="A .pcap, or .pcapng to name links.")
    ],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Record the frames on links, for 10 s unless told. Ctrl-C ends it early, and keeps them."""
    if not options.keys() & {"seconds", "count"}:
        options["seconds"] = CAPTURE_SECONDS
    with attached(lab) as running:
        recording = running.capture(output, **options)
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        note(f"capturing into {output}; Ctrl-C stops")
        report = recording.wait()
    except KeyboardInterrupt:
        report = recording.stop()
    finally:
        signal.signal(signal.SIGTERM, usual)
    emit(report, as_json, _show_capture)


def _show_capture(report: "CaptureReport") -> None:
    facts = [("file", report.path), ("frames", f"{report.frames:,} in {report.seconds:.1f} s")]
    if report.dropped:
        facts.append(("missed", f"{report.dropped:,} frames came too fast: capture fewer links"))
    viewer = ["wireshark", "-X", f"lua_script:{report.dissector}", report.path]
    print_facts([*facts, ("open with", shlex.join(viewer))])
    if report.ways:
        print()
        print_table(("direction", "frames"), report.ways.items())


@app.command()
@flags(PlannedRulesOptions)
def rules(
    target: Annotated[str, Argument(metavar="LAB|NET", help="A running lab, or a network.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show the rules in a lab's switches, or those planned for a NET."""
    from hoplab.api import planned_rules

    if _names_a_lab(target):
        options.pop("seed", None)
        if options.keys() - RulesOptions.options():
            raise InputError(f"'{target}' is a lab, which has its routing and faults: give a NET")
        with attached(target) as running:
            result = running.rules(**options)
    else:
        result = planned_rules.rules(target, **options)
    emit(result, as_json, show_rules)


def _names_a_lab(target: str) -> bool:
    """A lab's name wins. A bare word that is no network is taken for a lab that is missing."""
    if sys.platform != "linux":
        return False
    from hoplab.emu.supervisor.runtime import NAME, lab_names
    from hoplab.topo.loading import BUILT_IN

    if not NAME.fullmatch(target):
        return False
    return target in lab_names() or not (target in BUILT_IN or os.path.exists(target))
