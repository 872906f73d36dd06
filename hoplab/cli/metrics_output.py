"""How `info` and `compare` show a network's metrics."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from hoplab.cli.output import cell, print_facts, print_table
from hoplab.common.values import rate_text, time_text
from hoplab.common.wording import count_of
from hoplab.topo.links import DEFAULT_CLASS, HOST_CLASS

if TYPE_CHECKING:
    from hoplab.topo.analysis.cabling import LinkClass
    from hoplab.topo.analysis.info import Comparison, Info

_METRICS = {
    "diameter": "diameter",
    "mean_distance": "mean distance",
    "mean_distance_with_self": "  with self-pairs",
    "mean_endpoint_distance": "  between hosts",
    "moore_gap": "  above the Moore bound",
    "node_connectivity": "node connectivity",
    "link_connectivity": "link connectivity",
    "bisection_width": "bisection width",
    "bisection_cables": "  in cables",
    "bisection_bandwidth": "bisection bandwidth",
    "cost": "cost (degree x diameter)",
    "traffic_density": "traffic density",
}
_ONLY_IF_ANY = {
    "unreachable": "unreachable pairs",
    "isolated_nodes": "isolated switches",
    "duplicate_labels": "duplicate labels",
    "parallel_links_merged": "parallel links merged",
    "self_loops_dropped": "self-loops dropped",
}


def show_info(result: "Info") -> None:
    facts = [("network", result.network), *_sizes(result).items()]
    for key, name in _metrics([result]).items():
        mark = {True: "exact", False: "bounds", None: "disconnected"}[result.exact.get(key)]
        facts.append((name, f"{_metric(result, key):<8}  {mark}"))
    if result.moore_mean_distance is not None:
        bound = f"diameter {result.moore_diameter}, mean {cell(result.moore_mean_distance)}"
        facts.append(("Moore bound", bound))
    if result.components > 1:
        part = result.largest_component
        distances = f"diameter {part.diameter}, mean distance {cell(part.mean_distance)}"
        facts.append(("largest component", f"{count_of(part.nodes, 'switch')}, {distances}"))
    facts += [(name, cell(n)) for key, name in _ONLY_IF_ANY.items() if (n := getattr(result, key))]
    facts += [(f"dead {kind}", " ".join(names)) for kind, names in result.dead.items() if names]
    facts += [(name, text) for name, text in _classes([result])]
    print_facts(facts)
    if result.node_list is not None:
        print()
        rows = [
            (node.id, node.address, " ".join(map(str, node.neighbors)), " ".join(node.host_names))
            for node in result.node_list
        ]
        print_table(["id", "address", "neighbours", "hosts"], rows)


def show_comparison(result: "Comparison") -> None:
    networks = result.networks
    sizes = [_sizes(network) for network in networks]
    rows = [[name, *(size[name] for size in sizes)] for name in sizes[0]]
    for key, name in _metrics(networks).items():
        rows.append([name, *(_metric(network, key) for network in networks)])
    for key, name in _ONLY_IF_ANY.items():
        if any(counts := [getattr(network, key) for network in networks]):
            rows.append([name, *map(cell, counts)])
    if any(_properties(each) for network in networks for each in network.link_classes):
        rows += _classes(networks)
    print_table(["", *(network.network for network in networks)], rows)
    if any(network.bounds for network in networks):
        print("\nA range of distances or cuts gives proved bounds; all else is exact.")
    else:
        print("\nAll are exact.")


def _sizes(result: "Info") -> dict[str, str]:
    return {
        "switches": cell(result.nodes),
        "  with hosts": cell(result.edge_switches),
        "hosts": cell(result.endpoints),
        "  on each of those": _from_to(result.hosts_min, result.hosts_max, cell),
        "links": cell(result.links),
        "degree": _from_to(result.degree_min, result.degree_max, cell),
        "radix": cell(result.radix),
        "ports a host": cell(result.ports_per_host),
        "cables a host": cell(result.cables_per_host),
        "components": cell(result.components),
    }


def _metrics(results: Sequence["Info"]) -> dict[str, str]:
    """Those of hosts, cables and rates are shown only where they tell something of their own."""
    optional = "bisection_cables", "bisection_bandwidth"
    hidden = [key for key in optional if not any(key in result.exact for result in results)]
    if all(each.mean_endpoint_distance in (None, each.mean_distance) for each in results):
        hidden.append("mean_endpoint_distance")
    return {key: name for key, name in _METRICS.items() if key not in hidden}


def _metric(result: "Info", key: str) -> str:
    text = _rate if key == "bisection_bandwidth" else _number
    if bounds := result.bounds.get(key):
        return _from_to(bounds.lower, bounds.upper, text)
    return cell(None) if (value := getattr(result, key)) is None else text(value)


def _classes(results: Sequence["Info"]) -> list[list[str]]:
    """A row for each class of link, unless they would say nothing but how many links there are."""
    names = {each.name: None for result in results for each in result.link_classes}
    plain = not any(_properties(each) for result in results for each in result.link_classes)
    if plain and names.keys() <= {DEFAULT_CLASS, HOST_CLASS}:
        return []
    texts = [
        {
            each.name: ", ".join([count_of(each.links, "link"), *_properties(each)])
            for each in result.link_classes
        }
        for result in results
    ]
    hosts_last = sorted(names, key=HOST_CLASS.__eq__)
    return [[f"class {name}", *(cell(own.get(name)) for own in texts)] for name in hosts_last]


def _properties(links: "LinkClass") -> list[str]:
    found = [count_of(links.cables, "cable")] if links.cables > links.links else []
    for name, text in _PROPERTIES.items():
        if span := getattr(links, name):
            found.append(f"{name} {_from_to(span.min, span.max, text)}")
    return found


def _from_to(least: float, most: float, text: Callable[[Any], str]) -> str:
    return " to ".join(map(text, sorted({least, most})))


def _number(value: float) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".") if isinstance(value, float) else cell(value)


def _rate(value: float) -> str:
    return "unlimited" if value == math.inf else rate_text(value)


_PROPERTIES: dict[str, Callable[[Any], str]] = {
    "rate": _rate,
    "delay": time_text,
    "cycles": cell,
    "loss": lambda share: f"{100 * share:.6g}%",
    "queue": cell,
}
