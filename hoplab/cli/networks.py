"""`info`, `compare` and `draw`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hoplab.api.network_options import CompareOptions, DrawOptions, InfoOptions
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import cell, emit, print_facts, print_table

if TYPE_CHECKING:
    from hoplab.api.networks import Picture
    from hoplab.topo.analysis.info import Comparison, Info

app = typer.Typer()

_METRICS = {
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
@flags(InfoOptions)
def info(net: Net, as_json: Json = False, **options: Any) -> None:
    """Give size, distances, connectivity, bisection width and cost."""
    from hoplab.api import networks as api

    emit(api.info(net, **options), as_json, _show_info)


@app.command()
@flags(CompareOptions)
def compare(
    nets: Annotated[list[str], Argument(metavar="NET...", help="The networks.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Tabulate the metrics of several networks side by side."""
    from hoplab.api import networks as api

    emit(api.compare(nets, **options), as_json, _show_comparison)


@app.command()
@flags(DrawOptions)
def draw(
    net: Net,
    out: Annotated[
        str, Option("-o", "--out", metavar="FILE", help="The picture: .svg, .png or .pdf.")
    ],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Draw a network, with routes, faults or loads on top."""
    from hoplab.api import networks as api

    emit(api.draw(net, out, **options), as_json, _show_picture)


def _show_info(result: "Info") -> None:
    facts = [("network", result.network), *_sizes(result).items()]
    for key, name in _metrics([result]).items():
        mark = {True: "exact", False: "bounds", None: "disconnected"}[result.exact.get(key)]
        facts.append((name, f"{_metric(result, key):<8}  {mark}"))
    if result.moore_mean_distance is not None:
        bound = f"diameter {result.moore_diameter}, mean {cell(result.moore_mean_distance)}"
        facts.append(("Moore bound", bound))
    if result.components > 1:
        part = result.largest_component
        metrics = f"diameter {part.diameter}, mean distance {cell(part.mean_distance)}"
        facts.append(("largest component", f"{part.nodes:,} nodes, {metrics}"))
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
    for key, name in _metrics(networks).items():
        rows.append([name, *(_metric(network, key) for network in networks)])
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


def _metrics(results: list["Info"]) -> dict[str, str]:
    """The distance between hosts is shown only where it differs from that between nodes."""
    differs = any(r.mean_endpoint_distance not in (None, r.mean_distance) for r in results)
    return {k: name for k, name in _METRICS.items() if differs or k != "mean_endpoint_distance"}


def _metric(result: "Info", key: str) -> str:
    if bounds := result.bounds.get(key):
        return f"{_number(bounds.lower)} to {_number(bounds.upper)}"
    return _number(getattr(result, key))


def _number(value: float | None) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".") if isinstance(value, float) else cell(value)


def _show_picture(result: "Picture") -> None:
    print(f"Drew {result.network} in {result.file}")
