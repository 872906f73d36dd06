"""`route` and `check`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from hoplab.api.routing_options import CheckOptions, RouteOptions
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import cell, emit, note, print_facts, print_table, routed_by
from hoplab.common.errors import spell
from hoplab.common.values import rate_text, time_text
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.routing import Check, Route
    from hoplab.topo.analysis.worst_case import WorstCase
    from hoplab.topo.faults import Faults
    from hoplab.topo.topology import Topology

app = typer.Typer()

_LOADS_ARE = {
    "expected": "expected over the packets' random draws",
    "first choices": "of the first choices, as in a lab; in `sim` packets choose by the queues",
    "minimal paths": "of the minimal paths, as in a lab; in `sim` packets choose by the queues",
}


@app.command()
@flags(RouteOptions)
def route(
    net: Net,
    source: Annotated[
        str, Argument(metavar="A", help="The source: a host's id or name, or an address.")
    ],
    destination: Annotated[str, Argument(metavar="B", help="The destination host.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show the planned path between two hosts, with its tags."""
    from hoplab.api import routing as api

    result = api.route(net, source, destination, **options)
    emit(result, as_json, _show_route, failed=not result.path)


@app.command()
@flags(CheckOptions)
def check(net: Net, as_json: Json = False, **options: Any) -> None:
    """Prove delivery, stretch and deadlock freedom; give the loads."""
    from hoplab.api import routing as api

    result = api.check(net, **options)
    emit(result, as_json, _show_check)
    if result.failure:
        note(f"hoplab: {result.failure.message}")
    if not result.passed:
        raise typer.Exit(1)


def _show_route(result: "Route") -> None:
    topology, hosts = result.topology, (result.source, result.destination)
    pair = f"{' to '.join(map(topology.shown_host, hosts))} in {result.network}"
    if result.faults:
        pair += f" without {_describe(topology, result.faults)}"
    if result.hops is None:
        dead = any(result.faults.kills(topology, host) for host in hosts)
        print(f"No path from {pair}: {'a host is dead' if dead else 'they are not connected'}")
        return
    distance = f"{'healthy ' if result.faults else ''}distance {result.distance}"
    extra = "" if result.hops == result.distance else f" ({distance})"
    if result.delay_ms:
        extra += f", delay {time_text(result.delay_ms / 1e3)}"
    if result.delay_cycles:
        extra += f", {count_of(result.delay_cycles, 'cycle')} on links"
    if result.mbit_per_s:
        extra += f", narrowest link {rate_text(result.mbit_per_s * 1e6)}"
    routing = routed_by(result.routing, result.path_choice)
    print(f"{pair}, by {routing}: {count_of(result.hops, 'hop')}{extra}\n")
    switches = tuple(map(topology.shown, result.path))
    columns = {"hop": range(len(switches)), "switch": switches, "address": result.addresses}
    if switches == result.addresses:
        del columns["address"]
    print_table([*columns, "tag"], zip(*columns.values(), result.tag_names, strict=True))
    if result.paths is not None:
        print(f"\n{count_of(len(result.paths), 'node-disjoint path')}\n")
        print_table(["hops", "path"], [(len(p) - 1, _arrows(topology, p)) for p in result.paths])


def _show_check(result: "Check") -> None:
    topology, shown = result.topology, result.topology.shown
    print_facts([*_verdicts(result), *_loads(result), *_throughput(result), *_best(result)])
    if result.worst_case:
        _show_worst_case(topology, result.worst_case)
    if (by_link := result.link_load.by_link) is not None:
        by_switch = enumerate(result.node_load.by_node)
        print()
        print_table(["switch", "load"], [(shown(switch), load) for switch, load in by_switch])
        print()
        print_table(["from", "to", "load"], [(shown(a), shown(b), load) for a, b, load in by_link])
    if result.paths and result.path_hosts:
        print()
        for (a, b), path in zip(result.path_hosts, result.paths, strict=True):
            source, destination = topology.shown_host(a), topology.shown_host(b)
            as_switches = (source, destination) == (shown(path[0]), shown(path[-1]))
            print(("" if as_switches else f"{source} to {destination}: ") + _arrows(topology, path))


def _verdicts(result: "Check") -> Iterable[tuple[str, object]]:
    topology = result.topology
    yield "network", result.network
    yield "routing", f"{result.routing} ({count_of(result.tags, 'tag')})"
    if result.faults:
        yield "dead", _describe(topology, result.faults)
    yield "delivered", f"{result.delivered:,} of {count_of(result.pairs, 'pair')}"
    if result.unreachable:
        yield "unreachable", count_of(result.unreachable, "pair")
    if result.failure:
        yield "first failure", f"{result.failure.kind}: {_arrows(topology, result.failure.path)}"
    yield "loop-free", result.loop_free
    yield "longest path", count_of(result.max_hops, "hop")
    yield "worst stretch", result.max_stretch
    channels = count_of(result.virtual_channels, "virtual channel")
    if result.cycle:
        hint = "" if result.failure else f"; {spell('deadlock_free')} adds those needed"
        yield "deadlock-free", f"no, not with {channels}{hint}"
        yield (
            "channel cycle",
            _arrows(topology, [result.cycle[0][0], *(b for _, b in result.cycle)]),
        )
        if result.no_escape:
            switch, destination = map(topology.shown, result.no_escape)
            yield "no escape hop", f"at {switch} for destination {destination}"
    elif result.failure:
        yield "deadlock-free", "not proved, since packets are lost"
    elif result.escape_classes and not result.no_escape:
        escape = f"{len(result.escape_classes)} to escape on (Duato's condition)"
        yield "deadlock-free", f"yes, with {channels}, {escape}"
    else:
        yield "deadlock-free", f"yes, with {channels}"


def _loads(result: "Check") -> Iterable[tuple[str, object]]:
    topology, node, link = result.topology, result.node_load, result.link_load
    if result.pattern:
        yield "traffic", f"{result.pattern}, per unit of offered load"
    if result.loads_are in _LOADS_ARE:
        yield "loads", _LOADS_ARE[result.loads_are]
    yield "switch load", f"{cell(node.min)} to {cell(node.max)}, mean {cell(node.mean)}"
    yield "switch load SSD", _beside_bound(result, node.ssd, node.ssd_bound)
    yield "link load", f"{cell(link.min)} to {cell(link.max)}, mean {cell(link.mean)}"
    uneven = link.per_capacity
    if link.busiest:
        load = cell(link.max) if uneven else _beside_bound(result, link.max, link.bound)
        yield "busiest link", f"{_arrows(topology, link.busiest)} with {load}"
    if uneven and uneven.fullest:
        ratio = _beside_bound(result, uneven.max, uneven.bound)
        yield "fullest link", f"{_arrows(topology, uneven.fullest)} with load/capacity {ratio}"


def _beside_bound(result: "Check", value: float, bound: float) -> str:
    if result.failure:
        return f"{cell(value)} (delivered pairs only)"
    if abs(value - bound) <= 1e-5 and result.max_stretch in (1, None):
        return f"{cell(value)} (optimal for shortest paths)"
    return f"{cell(value)} (shortest paths give at least {cell(bound)})"


def _throughput(result: "Check") -> Iterable[tuple[str, object]]:
    topology, bottleneck = result.topology, result.bottleneck
    if not bottleneck or not result.throughput_bound:
        return
    if bottleneck.link:
        name, link = _arrows(topology, bottleneck.link), topology.link(*bottleneck.link)
    else:
        host = bottleneck.host or 0
        name, link = f"the link of host {topology.shown_host(host)}", topology.host_link(host)
    bound, limit = f"{cell(result.throughput_bound)} flits/cycle/host", f"limited by {name}"
    if not (result.throughput_mbit_per_s and topology.unit_rate and link.rate):
        yield "throughput bound", f"{bound}, {limit}"
        return
    unit = rate_text(topology.unit_rate)
    yield "throughput bound", f"{bound}, where 1 is {unit}"
    limit += f" ({rate_text(link.rate)})"
    if result.throughput_mbit_per_s > 1.001 * result.throughput_bound * topology.unit_rate / 1e6:
        limit += f", as hosts' links without a rate are not held to {unit}"
    yield "at the links' rates", f"{cell(result.throughput_mbit_per_s)} Mbit/s a host, {limit}"


def _best(result: "Check") -> Iterable[tuple[str, object]]:
    attainable = result.throughput_attainable
    if attainable and result.throughput_bound:
        span = _span(cell(attainable), cell(result.throughput_bound))
        yield "ideal selection", f"{span} flits/cycle/host; `sim` measures what the queues give"
    if optimal := result.optimal_throughput:
        text = f"{_span(cell(optimal.lower), cell(optimal.upper))} flits/cycle/host"
        if reached := result.throughput_bound:
            low, high = (attainable or reached) / optimal.upper, min(1, reached / optimal.lower)
            who = "ideal selection" if attainable else "this routing"
            text += f"; {who} gives {_span(f'{low:.1%}', f'{high:.1%}')} of it"
        yield "best of any routing", text


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _show_worst_case(topology: "Topology", worst: "WorstCase") -> None:
    kind = {"any": "link or switch", "link": "link", "node": "switch"}[worst.kind]
    possible = f"{worst.possible:,}" if worst.possible < 10**15 else "over 10^15"
    scope = (
        f"all {count_of(worst.sets, 'set')} tried"
        if worst.exhaustive
        else f"SAMPLED, {worst.sets:,} of {possible} sets, so the truth may be worse "
        f"({spell('fault_sets')} tries more)"
    )
    print(f"\nWorst case over {count_of(worst.faults, f'{kind} fault')}: {scope}\n")
    measures = {
        "pairs cut off": worst.unreachable,
        "connected pairs lost": worst.undelivered,
        "longest path": worst.max_hops,
        "stretch over distance before": worst.max_stretch,
        "busiest link": worst.link_load,
        "busiest switch": worst.node_load,
        "throughput bound": worst.throughput_bound,
        "virtual channels": worst.virtual_channels,
    }
    rows = [
        (name, each.value, _describe(topology, each.faults) if each.value else "")
        for name, each in measures.items()
        if each
    ]
    print_table(["measure", "worst", "without"], rows)
    print(f"\nSets that cut pairs off: {worst.sets_disconnected:,}")
    print(f"Sets that leave a channel cycle: {worst.sets_with_cycle:,}")


def _describe(topology: "Topology", faults: "Faults") -> str:
    names = faults.names(topology)
    return ", ".join(names if len(names) <= 8 else [*names[:7], f"{len(names) - 7} more"])


def _arrows(topology: "Topology", switches: Iterable[int]) -> str:
    return " -> ".join(map(topology.shown, switches))
