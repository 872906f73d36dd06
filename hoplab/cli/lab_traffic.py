"""The command `traffic`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.cli import options
from hoplab.cli.lab_output import attached, link_facts, list_faults, loop_facts
from hoplab.cli.output import cell, emit, print_facts, print_table, routed_by
from hoplab.common.errors import InputError, spell
from hoplab.emu.traffic.options import TrafficOptions

if TYPE_CHECKING:
    from hoplab.emu.traffic.results import EventReport, HostLinkTraffic, LinkTraffic, TrafficReport

app = typer.Typer()

BUSIEST = 5


@app.command()
@options.flags(TrafficOptions)
def traffic(
    lab: options.LabName,
    event: Annotated[
        list[str] | None, Option(metavar="TEXT", help="As in '1s fail link 0 1'. Repeatable.")
    ] = None,
    loads: Annotated[bool, Option("--loads", help="List all links, switches and flows.")] = False,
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
    failed = not report.delivered or bool(report.loops)
    emit(report, as_json, lambda result: _show(result, loads), failed=failed)


def _show(report: "TrafficReport", everything: bool) -> None:
    print_facts(_facts(report))
    if report.events:
        print()
        _show_events(report.events)
    if report.tcp_flows:
        print()
        _show_flows(report, everything)
    links = _links(report)
    nodes = [(report.topology.shown(node.id), node) for node in report.nodes]
    title = ""
    if not everything:
        title = "busiest "
        links.sort(key=lambda row: (-(row[1].utilisation or 0), -row[1].packets))
        nodes.sort(key=lambda row: -row[1].packets)
        links = [row for row in links if row[1].packets][:BUSIEST]
        nodes = [row for row in nodes if row[1].packets][:BUSIEST]
    if links:
        print()
        print_table(
            (f"{title}links", "packets", "predicted", "expected", "utilisation"),
            ((name, k.packets, k.predicted, k.expected, k.utilisation) for name, k in links),
        )
    if nodes:
        print()
        print_table(
            (f"{title}switches", "passed on", "predicted", "expected"),
            ((name, n.packets, n.predicted, n.expected) for name, n in nodes),
        )


def _show_flows(report: "TrafficReport", everything: bool) -> None:
    flows, title, name = report.tcp_flows, "flows", report.topology.host_name
    if len(flows) > 2 * BUSIEST and not everything:
        ranked = sorted(flows, key=lambda flow: -flow.mbit_per_s)
        flows, title = (*ranked[:BUSIEST], *ranked[-BUSIEST:]), "fastest and slowest flows"
    print_table(
        (title, "Mbit/s", "retransmits", "rtt ms"),
        (
            (f"{name(f.source)}>{name(f.destination)}", f.mbit_per_s, f.retransmits, f.rtt_ms)
            for f in flows
        ),
    )


def _links(report: "TrafficReport") -> list[tuple[str, "LinkTraffic | HostLinkTraffic"]]:
    """The links by name. Hosts' own are listed if they are shaped, or share their switches."""
    topology, shown = report.topology, report.topology.shown
    rows: list[tuple[str, LinkTraffic | HostLinkTraffic]]
    rows = [(f"{shown(link.a)}>{shown(link.b)}", link) for link in report.links]
    if not topology.one_host_each or (report.shaping and report.shaping.hosts):
        for own in report.host_links:
            ends = topology.host_name(own.host), shown(topology.host(own.host).switch)
            rows.append((">".join(ends if own.direction == "up" else ends[::-1]), own))
    return rows


def _facts(report: "TrafficReport") -> Iterator[tuple[str, str]]:
    routing = routed_by(report.routing or report.controller, report.path_choice)
    yield "network", f"{report.network}, routed by {routing}, {report.datapath} datapath"
    yield from link_facts(report.shaping, report.topology)
    if report.faults:
        yield "faults", list_faults(report.faults, report.topology)
    yield from loop_facts(report.loops, report.topology)
    what = f"TCP ({report.congestion}) segments" if report.protocol == "tcp" else "probes"
    yield "traffic", f"{report.pattern}, {what} of {report.size:,} bytes for {report.seconds:.3g} s"
    if report.flows > 1:
        yield "flows", f"{report.flows:,} a pair"
    yield "delivered", f"{report.delivered:,} of {report.sent:,} ({report.loss:.2%} lost)"
    if causes := [f"{n:,} by {cause}" for cause, n in vars(report.drops).items() if n]:
        yield "dropped", ", ".join(causes)
    if report.duplicates:
        yield "duplicates", cell(report.duplicates)
    yield "throughput", f"{cell(report.mbit_per_s)} Mbit/s of payload"
    if report.tcp_flows[1:] and report.fairness:
        yield "fairness", f"{report.fairness} (Jain's index of {len(report.tcp_flows):,} flows)"
    if report.shaping and report.accepted is not None:
        offered = "" if report.offered is None else f"{report.offered:.3f} offered, "
        unit = f"{cell(report.shaping.unit_mbit_per_s)} Mbit/s"
        yield "load", f"{offered}{report.accepted:.3f} accepted (of {unit}, per host)"
    if report.completion_s or report.completion_bound_s:
        took = f"{report.completion_s:.3f} s" if report.completion_s else "not all of it arrived"
        bound = report.completion_bound_s
        yield "completion", took + (f"; the busiest link needs {bound:.3f} s" if bound else "")
    if report.latency_us.median is not None:
        times = vars(report.latency_us).items()
        yield "latency", ", ".join(f"{name} {cell(us)} us" for name, us in times)
    links: list[LinkTraffic | HostLinkTraffic] = [*report.links, *report.host_links]
    differing = sum(abs(link.packets - link.predicted) >= 0.5 for link in links)
    unlike = f"{differing:,} of {len(links):,} link directions differ from the prediction"
    if report.loads_as_predicted is None:
        yield "loads", "predicted by the paths that probes took just before"
    else:
        alike = "as predicted on every link and switch"
        yield "loads", alike if report.loads_as_predicted else unlike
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
    if events[0].recovered is not None:
        columns["recovered"] = "recovered"
    print_table(list(columns), ([getattr(e, key) for key in columns.values()] for e in events))
