"""Product networks and vertex-balanced routing. Our copy of the paper has no numerical results."""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement
from typing import TypeAlias

from hoplab.api.routing import check
from hoplab.report.page import Illustration, Note
from hoplab.report.tabular import ReportTable
from hoplab.reproduction import plots
from hoplab.reproduction.exhibits import Exhibits, PaperRun, Row, claims_table
from hoplab.reproduction.findings import Claim, Finding, Trial, listed
from hoplab.reproduction.searched import searched
from hoplab.topo.families.product import Product
from hoplab.topo.loading import network
from hoplab.topo.routing.balanced import optimum

Pairs: TypeAlias = Mapping[str, tuple[Row, Row]]  # by network: Floyd-Warshall's row, and balanced's

ROUTINGS = ("floyd-warshall", "balanced")
FACTORS = ("ring:5", "wagner", "petersen", "heawood")
PICTURED = ("heawood", "product:petersen+heawood")
UNORDERED = ("heawood", "moebius-kantor", "torus:4x4", "ring:16")
METRICS = {
    "node_load_ssd": "SSD",
    "node_load_min": "least",
    "node_load_max": "most",
    "link_load_max": "busiest link",
}


def reproduce(run: PaperRun) -> Exhibits:
    loads, bursts = _pairs(run.rows("products-balance")), _pairs(run.rows("products-traffic"))
    yield Note(
        "It has no numbers, so only its claims are judged. A node's load is the paths that "
        "pass through it, over all ordered pairs; SSD is the sum of the loads' squared deviations "
        "from their mean. Ordered pairs and Floyd-Warshall's order of ties are our reconstruction."
    )
    findings = *_properties(), *_balance(loads), *_benchmarks(bursts)
    yield claims_table("products-claims", "The paper's claims.", findings)
    yield ReportTable(
        "products-balance",
        "Loads under Floyd-Warshall (FW) and vertex-balanced (VB) routing. No routing over "
        "shortest paths has an SSD below the bound. Even nodes need not mean lighter links.",
        [
            "Network",
            *(f"{routing} {metric}" for routing in ("FW", "VB") for metric in METRICS.values()),
            "SSD bound",
        ],
        [
            [net, *(row[key] for row in pair for key in METRICS), pair[1]["node_load_ssd_bound"]]
            for net, pair in loads.items()
        ],
    )
    least = {net: optimum(network(net), ordered=False).ssd for net in UNORDERED}
    yield Note(
        "If both directions of a pair must share one path, an SSD of 0 can be out of reach: the "
        f"least is {listed(f'{ssd:g} on {net}' for net, ssd in least.items())}."
    )
    yield _loads_picture()
    yield _bursts_picture(bursts)


def _pairs(rows: list[Row]) -> Pairs:
    found = {(row["network"], row["routing"]): row for row in rows}
    return {net: (found[net, ROUTINGS[0]], found[net, ROUTINGS[1]]) for net, _ in found}


def _properties() -> Iterator[Finding]:
    factors = combinations_with_replacement(map(network, FACTORS), 2)
    products = [Product(f"{g.name} x {h.name}", [g, h]) for g, h in factors]
    yield Claim("properties", "Section 1", "Sizes multiply; degrees and diameters add").for_all(
        "products", map(_adds_up, products)
    )
    yield Claim("commutes", "Section 1", "G x H is isomorphic to H x G").for_all(
        "products", map(_commutes, products)
    )


def _adds_up(product: Product) -> Trial:
    whole, g, h = map(searched, (product, *product.factors))
    said = g.nodes * h.nodes, g.degree_max + h.degree_max, g.diameter + h.diameter
    found = whole.nodes, whole.degree_max, whole.diameter
    return found == said, f"{product.name} has {found}, not {said}"


def _commutes(product: Product) -> Trial:
    mirror = Product("mirror", product.factors[::-1])
    image = [mirror.node_at(product.coordinates(node)[::-1]) for node in range(product.nodes)]
    moved = {frozenset((image[a], image[b])) for a, b in product.links}
    return moved == set(map(frozenset, mirror.links)), product.name


def _balance(loads: Pairs) -> Iterator[Finding]:
    ssd = {net: [row["node_load_ssd"] for row in pair] for net, pair in loads.items()}
    seen = {net: f"{net} has SSD {new:g} against {old:g}" for net, (old, new) in ssd.items()}
    claim = "Shortest paths can be chosen for the least SSD"
    yield Claim("optimum", "Section 2", claim, True).for_all(
        "networks",
        (
            (row["max_stretch"] == 1 and ssd[net][1] <= row["node_load_ssd_bound"], seen[net])
            for net, (_, row) in loads.items()
        ),
        "Held if the stretch is 1 and the SSD meets its proved bound.",
    )
    claim = "That evens the loads that Floyd-Warshall leaves uneven"
    yield Claim("evener", "Section 2", claim, True).for_all(
        "networks", ((new < old, seen[net]) for net, (old, new) in ssd.items() if old)
    )
    yield Claim(
        "balanced-product", "Section 2", "Factors of SSD 0 give a product of SSD 0"
    ).for_all(
        "products", ((ssd[net][1] == 0, seen[net]) for net in ssd if net.startswith("product:"))
    )


def _benchmarks(bursts: Pairs) -> Iterator[Finding]:
    latency = {net: [row["latency"] for row in pair] for net, pair in bursts.items()}
    gains = [1 - new / old for old, new in latency.values()]
    claim = "On products, global communication is faster than under Floyd-Warshall"
    yield Claim("faster", "Section 3", claim, True).for_all(
        "products",
        ((new < old, f"{net}: {new:.1f} against {old:.1f}") for net, (old, new) in latency.items()),
        f"A simulated uniform burst has {min(gains):.0%} to {max(gains):.0%} less latency.",
    )
    yield Claim("benchmarks", "Section 3", "Graph500, all-to-all and NPB FT gain much").unchecked(
        "It gives no numbers, and names neither its cluster nor its platforms."
    )
    yield Claim("base-graphs", "Section 1", "Its graphs of 16 and 32 nodes are optimal").unchecked(
        "It does not list their links, nor those of Figure 1's graph."
    )


def _loads_picture() -> Illustration:
    figure, row = plots.panels(*PICTURED)
    for axes, net in zip(row, PICTURED, strict=True):
        loads = {name: check(net, routing=name).node_load.by_node for name in ROUTINGS}
        plots.lines(axes, range(len(loads["balanced"])), loads)
        axes.set(xlabel="node", ylabel="paths through it", ylim=(0, None))
    caption = "Each node's load in a base graph, and in a product of it."
    return Illustration("products-loads", caption, plots.with_legend(figure, 2))


def _bursts_picture(bursts: Pairs) -> Illustration:
    first = next(iter(bursts.values()))[0]
    figure, (axes,) = plots.panels(f"{first['packets']:,} packets at once, stored and forwarded")
    names = [net.removeprefix("product:").replace("+", "\nx ") for net in bursts]
    latency = {name: [p[i]["latency"] for p in bursts.values()] for i, name in enumerate(ROUTINGS)}
    plots.bars(axes, names, latency)
    axes.set_ylabel("mean latency (time units)")
    caption = "Our stand-in for the paper's benchmarks of global communication."
    return Illustration("products-bursts", caption, plots.with_legend(figure, 2))
