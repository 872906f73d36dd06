"""`route` and `check`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from hoplab.api.routing_options import CheckOptions, RouteOptions
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import cell, emit, note, print_facts, print_table
from hoplab.common.errors import spell
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.routing import Check, Route
    from hoplab.topo.analysis.worst_case import WorstCase
    from hoplab.topo.faults import Faults

app = typer.Typer()


@app.command()
@flags(RouteOptions)
def route(
    net: Net,
    source: Annotated[str, Argument(metavar="A", help="The source: an id or an address.")],
    destination: Annotated[str, Argument(metavar="B", help="The destination.")],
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
    pair = f"{result.source} to {result.destination} in {result.network}"
    if result.faults:
        pair += f" without {_describe(result.faults)}"
    if result.hops is None:
        dead = {result.source, result.destination} & (result.faults.nodes | result.faults.hosts)
        print(f"No path from {pair}: {'a host is dead' if dead else 'they are not connected'}")
        return
    extra = "" if result.hops == result.distance else f" (healthy distance {result.distance})"
    print(f"{pair}, by {result.routing}: {count_of(result.hops, 'hop')}{extra}\n")
    rows = zip(result.path, result.addresses, result.tag_names, strict=True)
    print_table(
        ["hop", "node", "address", "tag"], [(i, str(n), *r) for i, (n, *r) in enumerate(rows)]
    )
    if result.paths is not None:
        print(f"\n{count_of(len(result.paths), 'node-disjoint path')}\n")
        print_table(["hops", "path"], [(len(path) - 1, _arrows(path)) for path in result.paths])


def _show_check(result: "Check") -> None:
    print_facts([*_verdicts(result), *_loads(result)])
    if result.worst_case:
        _show_worst_case(result.worst_case)
    if result.link_load.by_link is not None:
        print()
        print_table(["node", "load"], list(enumerate(result.node_load.by_node)))
        print()
        print_table(["from", "to", "load"], result.link_load.by_link)
    if result.paths:
        print("", *map(_arrows, result.paths), sep="\n")


def _verdicts(result: "Check") -> Iterable[tuple[str, object]]:
    yield "network", result.network
    yield "routing", f"{result.routing} ({count_of(result.tags, 'tag')})"
    if result.faults:
        yield "dead", _describe(result.faults)
    yield "delivered", f"{result.delivered:,} of {count_of(result.pairs, 'pair')}"
    if result.unreachable:
        yield "unreachable", count_of(result.unreachable, "pair")
    if result.failure:
        yield "first failure", f"{result.failure.kind}: {_arrows(result.failure.path)}"
    yield "loop-free", result.loop_free
    yield "longest path", count_of(result.max_hops, "hop")
    yield "worst stretch", result.max_stretch
    channels = count_of(result.virtual_channels, "virtual channel")
    if result.cycle is None:
        yield "deadlock-free", f"yes, with {channels}"
    else:
        hint = "" if result.failure else f"; {spell('deadlock_free')} adds those needed"
        yield "deadlock-free", f"no, not with {channels}{hint}"
        yield "channel cycle", _arrows([result.cycle[0][0], *(b for _, b in result.cycle)])


def _loads(result: "Check") -> Iterable[tuple[str, object]]:
    node, link = result.node_load, result.link_load
    if result.pattern:
        yield "traffic", f"{result.pattern}, per unit of offered load"
    yield "node load", f"{cell(node.min)} to {cell(node.max)}, mean {cell(node.mean)}"
    yield "node load SSD", _beside_bound(node.ssd, node.ssd_bound)
    yield "link load", f"{cell(link.min)} to {cell(link.max)}, mean {cell(link.mean)}"
    if link.busiest:
        yield "busiest link", f"{_arrows(link.busiest)} with {_beside_bound(link.max, link.bound)}"
    if result.throughput_bound is not None:
        yield "throughput bound", f"{cell(result.throughput_bound)} flits/cycle/host"


def _beside_bound(value: float, bound: float) -> str:
    if abs(value - bound) <= 1e-5:
        return f"{cell(value)} (optimal for shortest paths)"
    return f"{cell(value)} (shortest paths give at least {cell(bound)})"


def _show_worst_case(worst: "WorstCase") -> None:
    kind = "link or node" if worst.kind == "any" else worst.kind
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
        "busiest node": worst.node_load,
        "virtual channels": worst.virtual_channels,
    }
    rows = [(name, w.value, _describe(w.faults) if w.value else "") for name, w in measures.items()]
    print_table(["measure", "worst", "without"], rows)
    print(f"\nSets that cut pairs off: {worst.sets_disconnected:,}")
    print(f"Sets that leave a channel cycle: {worst.sets_with_cycle:,}")


def _describe(faults: "Faults") -> str:
    names = [f"link {a}-{b}" for a, b in sorted(faults.links)]
    names += [f"node {node}" for node in sorted(faults.nodes)]
    names += [f"host {host}" for host in sorted(faults.hosts)]
    return ", ".join(names if len(names) <= 8 else [*names[:7], f"{len(names) - 7} more"])


def _arrows(nodes: Iterable[int]) -> str:
    return " -> ".join(map(str, nodes))
