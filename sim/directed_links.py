"""A network's links in the simulator's units: cycles, and flits a cycle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.common.values import rate_text, time_text
from hoplab.sim.next_hops import directed_links, links_between
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.links import CYCLES, PLAIN_LINK, LinkProperties
from hoplab.topo.topology import Ints, Topology

PACKET_BITS = 1500 * 8  # of the packet that sets the default cycle time
LONGEST_WITH_RATES = 1000  # the most cycles that a link takes at the default cycle time
LONGEST_WITHOUT_RATES = 100
MIN_WIDTH = 1e-8


class DirectedLinks(ABC):
    """Arrays by directed link. A switching model adds what it makes of them.

    The links `between` switches come first, from `tail` to `head`. Each host's link `up` to its
    switch follows, and then each one's link `down`. `width` is the rate, in flits a cycle.
    `sizes` are the packets' flits with their shares, and `packet_flits` is the largest.
    `hosts_apart` is False if each host is alone on a plain link, and so one node with its switch.
    """

    capacity: Floats  # the most flits a cycle that the model gets through
    extra: Floats  # the cycles that it adds to a packet's head, beyond those of `plain_latency`
    server: Ints  # links with the same one take turns
    max_load: float  # the most that a host can create and inject
    buffer_needed: int | None = None  # the size that would do, if the buffers are too small

    def __init__(self, topology: Topology, sizes: Mapping[int, float]) -> None:
        self.topology, self.sizes, self.packet_flits = topology, sizes, max(sizes)
        self.mean_flits = sum(flits * share for flits, share in sizes.items())
        self.tail, self.head = directed_links(topology)
        links, hosts = len(self.tail), topology.endpoints
        self.between, self.up = slice(0, links), slice(links, links + hosts)
        self.down, self.count = slice(links + hosts, None), links + 2 * hosts
        self.back = links_between(topology, self.head, self.tail)
        self._kinds, self._kind = self._distinct_links()
        of_hosts = topology.host_capacities
        self.width = np.concatenate([topology.capacities[topology.adjacency >= 0], *[of_hosts] * 2])
        plain_hosts = self.each(lambda link: link.plain)[self.up].all()
        self.ports = np.ones(self.count, dtype=np.int64)  # wires side by side, each of `width`
        self.hosts_apart = not (topology.one_host_each and plain_hosts)
        self.cycle_time = topology.cycle_time or self._default_cycle_time()
        self._require_in_range()
        self.warnings: list[str] = []
        if any(link.loss for link in self._kinds):
            self.warnings.append(
                f"links of {topology.name} have a loss, which the simulator does not model: "
                "they lose nothing here"
            )

    @abstractmethod
    def plain_latency(self, hops: float) -> float:
        """The cycles that a packet's head takes over `hops` idle, plain links between switches."""

    def each(self, value: Callable[[LinkProperties], float]) -> Floats:
        """A value for each directed link. A delay is still in the unit that it was given in."""
        return np.array([value(link) for link in self._kinds], dtype=np.float64)[self._kind]

    def utilisation(self, loads: Floats) -> Floats:
        """The share of its capacity that each link needs; 0 for hosts that are not apart."""
        utilisation: Floats = loads / self.capacity
        if not self.hosts_apart:
            utilisation[self.up.start :] = 0
        return utilisation

    def busiest(self, utilisation: Floats) -> float:
        """The share of the time that the busiest server needs for its links."""
        return float(np.bincount(self.server, utilisation).max())

    def _distinct_links(self) -> tuple[list[LinkProperties], Ints]:
        """The links that differ, and each directed link's place among them."""
        if self.topology.plain_links:
            return [PLAIN_LINK], np.zeros(self.count, dtype=np.int32)
        untimed = copy(self.topology)
        untimed.cycle_time = None
        hosts = [untimed.host_link(host) for host in range(untimed.endpoints)]
        links = [*map(untimed.link, self.tail.tolist(), self.head.tolist()), *hosts, *hosts]
        places: dict[LinkProperties, int] = {}
        kind = np.array([places.setdefault(link, len(places)) for link in links])
        return list(places), kind

    def _default_cycle_time(self) -> float | None:
        """A flit's time at the unit rate, or longer if a link would take too many cycles."""
        longest = max(link.delay for link in self._kinds)
        if rate := self.topology.unit_rate:
            seconds = max(PACKET_BITS / self.packet_flits / rate, longest / LONGEST_WITH_RATES)
        else:
            seconds = longest / LONGEST_WITHOUT_RATES
        return float(f"{seconds:.12g}") or None

    def _require_in_range(self) -> None:
        name, longest = self.topology.name, max(link.delay for link in self._kinds)
        if self.cycle_time and longest > CYCLES.most * self.cycle_time:
            enough = time_text(longest / LONGEST_WITH_RATES)
            raise InputError(
                f"a link of {name} takes {time_text(longest)}, which is over {CYCLES.most:,.0f} "
                f"cycles: give a longer cycle, such as {spell('cycle_time', enough)}",
                option="cycle_time",
            )
        if (rate := self.topology.unit_rate) and self.width.min() < MIN_WIDTH:
            raise InputError(
                f"{name} has a link of {rate_text(self.width.min() * rate)} beside "
                f"{rate_text(rate)}: the simulator takes rates up to {1 / MIN_WIDTH:,.0f} times "
                "apart"
            )
