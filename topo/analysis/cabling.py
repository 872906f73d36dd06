"""What a network is built of: its links by class, its cables and its ports."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.analysis.survivors import MAX_WEIGHED_LINKS, Survivors
from hoplab.topo.links import LinkProperties
from hoplab.topo.metrics import Metrics


@dataclass(frozen=True)
class Span(Record):
    """The least and the greatest value among some links."""

    min: float
    max: float


@dataclass(frozen=True)
class LinkClass(Record):
    """The live links of one class. A property that none of them has is None.

    Rates are those of whole bundles, in bits a second, and infinite where a link has none. Delays
    are in seconds, or in the simulator's `cycles`.
    """

    name: str
    links: int
    cables: int
    rate: Span | None
    delay: Span | None
    cycles: Span | None
    loss: Span | None
    queue: Span | None


def link_classes(network: Survivors) -> tuple[LinkClass, ...]:
    """The classes of the links between switches, and then the hosts' own."""
    classes: dict[str, Counter[LinkProperties]] = defaultdict(Counter)
    for link, count in (network.links + network.host_links).items():
        classes[link.link_class][link] = count
    return tuple(
        LinkClass(
            name,
            links.total(),
            count_cables(links),
            _span((link.rate for link in links), math.inf),
            _span((link.delay for link in links), 0.0),
            _span(link.cycles for link in links),
            _span((link.loss for link in links), 0.0),
            _span(link.queue for link in links),
        )
        for name, links in classes.items()
    )


def count_cables(links: Counter[LinkProperties]) -> int:
    """The cables of so many links of each kind."""
    return sum(link.cables * count for link, count in links.items())


def radix(network: Survivors, metrics: Metrics) -> int | None:
    """The most ports that a switch uses; None if unequal bundles are too many to count."""
    bundles = {link.cables for link in network.links} or {1}
    single_hosts = all(link.cables == 1 for link in network.host_links)
    if single_hosts and len(bundles) == len(network.host_counts) == 1:
        return metrics.degree_max * max(bundles) + max(network.host_counts)
    if metrics.links > MAX_WEIGHED_LINKS and len(bundles) > 1:
        return None
    cables = (network.adjacency >= 0) * max(bundles)
    if len(bundles) > 1:
        cables = network.by_port(lambda link: link.cables).astype(np.int64)
    ports = cables.sum(axis=1) + network.hosts
    for switch, link in () if single_hosts else network.each_host():
        ports[switch] += link.cables - 1
    return int(ports.max())


def _span(values: Iterable[float | None], otherwise: float | None = None) -> Span | None:
    """A link without the property counts as `otherwise`, or else not at all."""
    found = list(values)
    if not any(found):
        return None
    counted = [each for value in found if (each := value or otherwise) is not None]
    return Span(min(counted), max(counted))
