"""The command `traffic`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.cli import options
from hoplab.cli.lab_output import attached, link_facts, list_faults
from hoplab.cli.output import cell, emit, print_facts, print_table
from hoplab.common.errors import InputError, spell
from hoplab.emu.traffic.options import TrafficOptions

if TYPE_CHECKING:
    from hoplab.emu.traffic.results import EventReport, TrafficReport

app = typer.Typer()

BUSIEST = 5


@app.command()
@options.flags(TrafficOptions)
def traffic(
    lab: options.LabName,
    event: Annotated[
        list[str] | None, Option(metavar="TEXT", help="As in '1s fail link 0 1'. Repeatable.")
    ] = None,
    loads: Annotated[bool, Option("--loads", help="List all links and nodes.")] = False,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Send load; measure latency, throughput, loads and outages."""
    if event:
        if "script" in given:
            raise InputError(f"{spell('script')} and {spell('event')} each give faults: use one")
        given["script"] = event
    with attached(lab) as running:
        report = running.traffic(**given)
    emit(report, as_json, lambda result: _show(result, loads), failed=not report.delivered)


def _show(report: "TrafficReport", everything: bool) -> None:
    print_facts(_facts(report))
    if report.events:
        print()
        _show_events(report.events)
    links, nodes = list(report.links), list(report.nodes)
    if not everything:
        links = sorted((k for k in links if k.packets), key=lambda k: -k.packets)[:BUSIEST]
        nodes = sorted((n for n in nodes if n.packets), key=lambda n: -n.packets)[:BUSIEST]
    title = "" if everything else "busiest "
    print()
    print_table(
        (f"{title}links", "packets", "predicted", "expected", "utilisation"),
        ((f"{k.a}>{k.b}", k.packets, k.predicted, k.expected, k.utilisation) for k in links),
    )
    if nodes:
        print()
        print_table(
            (f"{title}nodes", "passed on", "predicted", "expected"),
            ((str(n.id), n.packets, n.predicted, n.expected) for n in nodes),
        )


def _facts(report: "TrafficReport") -> Iterator[tuple[str, str]]:
    yield "network", f"{report.network}, routed by {report.routing}, {report.datapath} datapath"
    yield from link_facts(report.shaping, report.topology)
    if report.faults:
        yield "faults", list_faults(report.faults, report.topology)
    what = "TCP segments" if report.protocol == "tcp" else "probes"
    yield "traffic", f"{report.pattern}, {what} of {report.size:,} bytes for {report.seconds:.3g} s"
    yield "delivered", f"{report.delivered:,} of {report.sent:,} ({report.loss:.2%} lost)"
    if causes := [f"{n:,} by {cause}" for cause, n in vars(report.drops).items() if n]:
        yield "dropped", ", ".join(causes)
    if report.duplicates:
        yield "duplicates", cell(report.duplicates)
    yield "throughput", f"{cell(report.mbit_per_s)} Mbit/s of payload"
    if report.accepted is not None:
        offered = "" if report.offered is None else f"{report.offered:.3f} offered, "
        yield "load", f"{offered}{report.accepted:.3f} accepted (of a link's rate, per host)"
    if report.completion_s or report.completion_bound_s:
        took = f"{report.completion_s:.3f} s" if report.completion_s else "not all of it arrived"
        bound = report.completion_bound_s
        yield "completion", took + (f"; the busiest link needs {bound:.3f} s" if bound else "")
    if report.latency_us.median is not None:
        times = vars(report.latency_us).items()
        yield "latency", ", ".join(f"{name} {cell(us)} us" for name, us in times)
    differing = sum(abs(link.packets - link.predicted) >= 0.5 for link in report.links)
    unlike = f"{differing:,} of {len(report.links):,} link directions differ from the prediction"
    yield "loads", "as predicted on every link and node" if report.loads_as_predicted else unlike
    yield "valid", "yes" if report.valid else f"no: {'; '.join(report.reasons)}"


def _show_events(events: Sequence["EventReport"]) -> None:
    columns = {
        "at s": "at_s",
        "event": "command",
        "outage ms": "outage_ms",
        "+/- ms": "resolution_ms",
        "lost": "lost",
        "no path": "unreachable",
        "stretch": "stretch",
        "at most": "max_stretch",
        "reroute ms": "reroute_ms",
    }
    print_table(list(columns), ([getattr(e, key) for key in columns.values()] for e in events))
