"""Bisection in cables and in bits a second. Links that are all alike need no built graph."""

import math
from collections.abc import Callable

import numpy as np

from hoplab.topo.analysis.bisection import MAX_SPECTRUM_PORTS, bisection, second_eigenpair
from hoplab.topo.analysis.cuts import CutProblem, Floats
from hoplab.topo.analysis.survivors import MAX_WEIGHED_LINKS, Survivors
from hoplab.topo.links import LinkProperties
from hoplab.topo.metrics import Bounds, Metrics, Range
from hoplab.topo.topology import Ints


def bisection_cables(network: Survivors, metrics: Metrics) -> Bounds | None:
    """As the bisection width, with a bundle counted as its cables; None without bundles."""
    if all(link.cables == 1 for link in network.links):
        return None
    cables = _between_switches(network, metrics, lambda link: link.cables)
    return Bounds(round(cables.lower), round(cables.upper))


def bisection_bandwidth(network: Survivors, metrics: Metrics) -> Bounds | None:
    """The least rate, each way, between two halves of the hosts; None if no link has a rate.

    A link without a rate is unlimited. A host whose own link has a rate can be cut from its
    switch, since that link limits it too.
    """
    rates = [link.rate for link in network.host_links if link.rate]
    if not rates and not any(link.rate for link in network.links):
        return None
    several = sum(count for size, count in network.host_counts.items() if size) > 1
    if not rates or network.host_links.total() < 2:
        return _between_switches(network, metrics, _rate) if several else None
    known = _with_hosts(network, metrics, min(rates))
    hosts, ports = network.host_links.total(), metrics.degree_max + max(network.host_counts)
    if known.lower >= known.upper or (metrics.nodes + hosts) * ports > MAX_SPECTRUM_PORTS:
        return known
    return _least_cut(*_hosts_as_nodes(network), known)


def _rate(link: LinkProperties) -> float:
    return float(round(link.rate)) if link.rate else math.inf


def _between_switches(
    network: Survivors, metrics: Metrics, capacity: Callable[[LinkProperties], float]
) -> Bounds:
    """The least capacity of a bisection that leaves every host with its switch."""
    fewest, most = metrics.bisection
    if not most:
        return Bounds(0.0, 0.0)
    capacities = set(map(capacity, network.links))
    known = Bounds(fewest and fewest * min(capacities), most * max(capacities))
    if len(capacities) == 1 or metrics.links > MAX_WEIGHED_LINKS:
        return known
    return _least_cut(network.adjacency, network.hosts, network.by_port(capacity), known)


def _with_hosts(network: Survivors, metrics: Metrics, slowest: float) -> Bounds:
    """Bounds on a cut that may take hosts' links, of which the slowest has that rate.

    Such a cut leaves the switches of x hosts on its lighter side, and takes hosts' links for what
    x lacks of a half.
    """
    fabric = _between_switches(network, metrics, _rate)
    hosts, sizes = network.host_links.total(), set(network.host_counts) - {0}
    if len(sizes) == 1:
        parted = network.host_counts[max(sizes)] // 2 * max(sizes)
    else:
        problem = CutProblem(network.adjacency, network.hosts)
        parted = problem.half * hosts // problem.total
    half, fastest = hosts // 2, max(map(_rate, network.host_links))
    upper = fabric.upper + (0 if parted == half else (half - parted) * fastest)
    upper = min(upper, _cheapest(network, half))
    if fastest == math.inf:  # some hosts cannot be cut off, so no better balance is certain
        half = parted
    lower = 0.0
    if price := half and _price_of_a_pair(network, metrics):
        lower = min(half * slowest, price * half * (hosts - half))  # the cost is concave in x
    if (
        len(sizes) == 1
    ):  # a switch that changes sides costs its links at most, and spares its hosts'
        links = _edge_degree(network, metrics) * max(map(_rate, network.links), default=0)
        share = min(1, max(sizes) * slowest / links) if links > 0 else 1
        lower = max(lower, (share and share * fabric.lower) + (half - parted) * slowest)
    return Bounds(min(upper, float(np.round(lower))), upper)


def _price_of_a_pair(network: Survivors, metrics: Metrics) -> float:
    """The least rate that a cut between switches takes for each pair of hosts that it parts."""
    if not network.links or metrics.distances.nodes < metrics.nodes:
        return 0
    most = max(network.host_counts)
    links = 2 / metrics.congestion / most**2 if metrics.congestion else 0
    if metrics.nodes * metrics.degree_max <= MAX_SPECTRUM_PORTS:
        gap, _ = second_eigenpair(CutProblem(network.adjacency, network.hosts))
        links = max(links, gap / network.host_links.total() / most)
    return links and links * min(map(_rate, network.links))


def _edge_degree(network: Survivors, metrics: Metrics) -> int:
    """The most links to other switches that a switch with hosts has."""
    if 0 not in network.host_counts:
        return metrics.degree_max
    return int((network.adjacency[network.hosts > 0] >= 0).sum(axis=1).max())


def _cheapest(network: Survivors, wanted: int) -> float:
    """The rates of that many of the slowest hosts' links."""
    total = 0.0
    for link in sorted(network.host_links, key=_rate):
        if taken := min(wanted, network.host_links[link]):
            total, wanted = total + taken * _rate(link), wanted - taken
    return total


def _hosts_as_nodes(network: Survivors) -> tuple[Ints, Ints, Floats]:
    """The adjacency, hosts and rates of the graph in which each host with a rate is a node."""
    rated = [(switch, _rate(link)) for switch, link in network.each_host() if link.rate]
    room = (0, len(rated)), (0, max(network.host_counts))
    adjacency = np.pad(network.adjacency, room, constant_values=-1)
    rates = np.pad(network.by_port(_rate), room)
    hosts = np.pad(network.hosts, room[0], constant_values=1)
    for node, (switch, rate) in enumerate(rated, len(network.hosts)):
        port = -hosts[switch]
        adjacency[switch, port], adjacency[node, 0] = node, switch
        rates[switch, port] = rates[node, 0] = rate
        hosts[switch] -= 1
    return adjacency, hosts, rates


def _least_cut(adjacency: Ints, hosts: Ints, capacity: Floats, known: Bounds) -> Bounds:
    """Tighten `known`. An unlimited link is given more capacity than all the others have."""
    finite = capacity[capacity < math.inf]
    unit = math.gcd(*map(int, np.unique(finite))) or 1
    unlimited = round(finite.sum() / 2 / unit) + 1
    problem = CutProblem(adjacency, hosts, np.minimum(capacity / unit, unlimited))
    lower, upper = (min(bound / unit, unlimited) for bound in (known.lower, known.upper))
    found = bisection(problem, Range(math.ceil(lower), math.floor(upper)))
    return Bounds(*(float(bound * unit) if bound < unlimited else math.inf for bound in found))
