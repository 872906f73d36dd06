"""`info`, `compare` and `draw`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hoplab.cli.options import (
    DeadlockFree,
    FailHost,
    FailLink,
    FailNode,
    Json,
    Net,
    Routing,
    Seed,
    fault_options,
    routing_options,
)
from hoplab.cli.output import cell, emit, print_facts, print_table

if TYPE_CHECKING:
    from hoplab.api.networks import Picture
    from hoplab.topo.analysis.metrics import Comparison, Info

app = typer.Typer()

_FIGURES = {
    "diameter": "diameter",
    "mean_distance": "mean distance",
    "mean_distance_with_self": "  with self-pairs",
    "mean_endpoint_distance": "  between hosts",
    "moore_gap": "  above the Moore bound",
    "node_connectivity": "node connectivity",
    "link_connectivity": "link connectivity",
    "bisection_width": "bisection width",
    "cost": "cost (degree x diameter)",
    "traffic_density": "traffic density",
}
_ONLY_IF_ANY = {
    "unreachable": "unreachable pairs",
    "isolated_nodes": "isolated nodes",
    "duplicate_labels": "duplicate labels",
    "parallel_links_merged": "parallel links merged",
    "self_loops_dropped": "self-loops dropped",
    "extra_terminals_merged": "extra terminals merged",
}


@app.command()
def info(
    net: Net,
    nodes: Annotated[
        bool, Option("--nodes", help="List each node with its address and neighbours.")
    ] = False,
    fail_link: FailLink = None,
    fail_node: FailNode = None,
    fail_host: FailHost = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Give size, distances, connectivity, bisection width and cost."""
    from hoplab.api import networks as api

    options = fault_options(fail_link, fail_node, fail_host, seed)
    emit(api.info(net, list_nodes=nodes, **options), as_json, _show_info)


@app.command()
def compare(
    nets: Annotated[list[str], Argument(metavar="NET...", help="The networks.")],
    fail_link: FailLink = None,
    fail_node: FailNode = None,
    fail_host: FailHost = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Tabulate the figures of several networks side by side."""
    from hoplab.api import networks as api

    options = fault_options(fail_link, fail_node, fail_host, seed)
    emit(api.compare(nets, **options), as_json, _show_comparison)


@app.command()
def draw(
    net: Net,
    out: Annotated[
        str, Option("-o", "--out", metavar="FILE", help="The picture: .svg, .png or .pdf.")
    ],
    route: Annotated[
        list[str] | None, Option("--route", metavar="A-B", help="Draw a pair's path. Repeatable.")
    ] = None,
    disjoint: Annotated[
        bool, Option("--disjoint", help="Draw each pair's node-disjoint paths.")
    ] = False,
    loads: Annotated[bool, Option("--loads", help="Colour links and nodes by load.")] = False,
    pattern: Annotated[
        str | None, Option("--pattern", metavar="PATTERN", help="The loads of this traffic.")
    ] = None,
    labels: Annotated[
        str, Option("--labels", metavar="KIND", help="auto, id, address or none.")
    ] = "auto",
    title: Annotated[str | None, Option("--title", metavar="TEXT", help="A title.")] = None,
    routing: Routing = None,
    deadlock_free: DeadlockFree = False,
    fail_link: FailLink = None,
    fail_node: FailNode = None,
    fail_host: FailHost = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Draw a network, with routes, faults or loads on top."""
    from hoplab.api import networks as api

    picture = api.draw(
        net,
        out,
        routes=route or (),
        disjoint=disjoint,
        loads=loads,
        pattern=pattern,
        labels=labels,
        title=title,
        **routing_options(routing, deadlock_free, fail_link, fail_node, fail_host, seed),
    )
    emit(picture, as_json, _show_picture)


def _show_info(result: "Info") -> None:
    facts = [("network", result.network), *_sizes(result).items()]
    for key, name in _figures([result]).items():
        mark = {True: "exact", False: "bounds", None: "disconnected"}[result.exact.get(key)]
        facts.append((name, f"{_figure(result, key):<8}  {mark}"))
    if result.moore_mean_distance is not None:
        bound = f"diameter {result.moore_diameter}, mean {cell(result.moore_mean_distance)}"
        facts.append(("Moore bound", bound))
    if result.components > 1:
        part = result.largest_component
        figures = f"diameter {part.diameter}, mean distance {cell(part.mean_distance)}"
        facts.append(("largest component", f"{part.nodes:,} nodes, {figures}"))
    facts += [(name, cell(n)) for key, name in _ONLY_IF_ANY.items() if (n := getattr(result, key))]
    links = [f"{a}-{b}" for a, b in sorted(result.faults.links)]
    dead: dict[str, Sequence[object]] = {
        "links": links,
        "nodes": sorted(result.faults.nodes),
        "hosts": sorted(result.faults.hosts),
    }
    facts += [(f"dead {kind}", " ".join(map(str, some))) for kind, some in dead.items() if some]
    print_facts(facts)
    if result.node_list is not None:
        print()
        rows = [(n.id, n.address, " ".join(map(str, n.neighbors))) for n in result.node_list]
        print_table(["id", "address", "neighbours"], rows)


def _show_comparison(result: "Comparison") -> None:
    networks = list(result.networks)
    sizes = [_sizes(network) for network in networks]
    rows = [[name, *(size[name] for size in sizes)] for name in sizes[0]]
    for key, name in _figures(networks).items():
        rows.append([name, *(_figure(network, key) for network in networks)])
    for key, name in _ONLY_IF_ANY.items():
        if any(counts := [getattr(network, key) for network in networks]):
            rows.append([name, *map(cell, counts)])
    print_table(["", *(network.network for network in networks)], rows)
    bounded = any(network.bounds for network in networks)
    print("\nA range gives proved bounds; all else is exact." if bounded else "\nAll are exact.")


def _sizes(result: "Info") -> dict[str, str]:
    return {
        "nodes": cell(result.nodes),
        "hosts": cell(result.endpoints),
        "links": cell(result.links),
        "degree": " to ".join(map(cell, sorted({result.degree_min, result.degree_max}))),
        "components": cell(result.components),
    }


def _figures(results: list["Info"]) -> dict[str, str]:
    """The distance between hosts is shown only where it differs from that between nodes."""
    differs = any(r.mean_endpoint_distance not in (None, r.mean_distance) for r in results)
    return {k: name for k, name in _FIGURES.items() if differs or k != "mean_endpoint_distance"}


def _figure(result: "Info", key: str) -> str:
    if bounds := result.bounds.get(key):
        return f"{_number(bounds.lower)} to {_number(bounds.upper)}"
    return _number(getattr(result, key))


def _number(value: float | None) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".") if isinstance(value, float) else cell(value)


def _show_picture(result: "Picture") -> None:
    print(f"Drew {result.network} in {result.file}")
