"""The offered load at which the first link fills, and which link that is."""

import math
from dataclasses import dataclass

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.topology import Link, Topology


@dataclass(frozen=True)
class Bottleneck(Record):
    """A directed `link` between switches, or else the own link of a `host`."""

    link: Link | None
    host: int | None


@dataclass(frozen=True)
class Throughput:
    """What the busiest host can send; None where nothing limits it.

    `bound` is a share of the topology's `unit_rate`, and a host's link without a rate carries 1 a
    cable, as in the wormhole simulator. `links_only` leaves hosts' links out. `mbit_per_s` counts
    just the links that have a rate, as a lab does; where it is known, `bottleneck` is its link.
    Under an adaptive routing they are upper bounds, and some selection reaches `attainable`.
    """

    bound: float | None = None
    links_only: float | None = None
    mbit_per_s: float | None = None
    bottleneck: Bottleneck | None = None
    attainable: float | None = None


def throughput(topology: Topology, link_load: Floats, sent: Floats, received: Floats) -> Throughput:
    """The limits that follow from the loads at an offered load of 1: by port, and by host."""
    links = utilisation(topology, link_load)
    hosts = host_utilisation(topology, sent, received)
    bound, mbit_per_s = filling_load(max(links.max(), hosts.max())), None
    if topology.unit_rate:
        rated = hosts * [bool(topology.host_link(host).rate) for host in range(len(hosts))]
        if mbit_per_s := filling_load(max(links.max(), rated.max()), topology.unit_rate / 1e6):
            hosts = rated
    if links.max() >= hosts.max() * (1 - 1e-7):
        bottleneck = Bottleneck(fullest(topology, links), None)
    else:
        bottleneck = Bottleneck(None, int(hosts.round(9).argmax()))
    return Throughput(bound, filling_load(links.max()), mbit_per_s, bottleneck if bound else None)


def utilisation(topology: Topology, link_load: Floats) -> Floats:
    """`[switch, port]`: the link's load over its capacity."""
    return link_load / np.where(topology.adjacency >= 0, topology.capacities, math.inf)


def host_utilisation(topology: Topology, sent: Floats, received: Floats) -> Floats:
    """The load on each host's link, in its busier direction, over its capacity."""
    used: Floats = np.maximum(sent, received) / topology.host_capacities
    return used


def fullest(topology: Topology, by_port: Floats) -> Link | None:
    """The first directed link with the highest value, if that is above 0."""
    switch, port = divmod(int(by_port.argmax()), by_port.shape[1])
    return (switch, int(topology.adjacency[switch, port])) if by_port.any() else None


def filling_load(busiest: float, unit: float = 1) -> float | None:
    """The load that fills a link which is `busiest` at 1: to six decimals, or six digits."""
    if not busiest:
        return None
    load = float(unit / busiest)
    return round(load, 6) if load >= 1e-3 else float(f"{load:.6g}")
