"""What is left of a network after its faults: its graph, its hosts and its links' properties."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoplab.topo.analysis.cuts import Floats
from hoplab.topo.analysis.graph_metrics import hosts_by_switch, subgraph
from hoplab.topo.faults import Faults
from hoplab.topo.links import HOST_CLASS, HOST_LINK, LinkProperties
from hoplab.topo.topology import Ints, Topology

MAX_WEIGHED_LINKS = 100_000  # for `by_port`, which asks for each link's properties


@dataclass(frozen=True)
class Survivors:
    """The arrays are by live switch, renumbered in order. The counts need no built graph."""

    topology: Topology
    faults: Faults

    @cached_property
    def switches(self) -> Ints:
        """The live switches' ids in the whole network."""
        return np.delete(np.arange(self.topology.nodes), sorted(self.faults.nodes))

    @cached_property
    def adjacency(self) -> Ints:
        if not (self.faults.links or self.faults.nodes):
            return self.topology.adjacency
        return subgraph(self.faults.adjacency(self.topology), self.switches)

    @cached_property
    def hosts(self) -> Ints:
        """The number of live hosts on each switch."""
        hosts = hosts_by_switch(self.topology)
        for host in self.faults.hosts:
            hosts[self.topology.host(host).switch] -= 1
        return hosts[self.switches]

    @cached_property
    def host_counts(self) -> Counter[int]:
        """How many live switches have each number of live hosts."""
        topology, dead = self.topology, self.faults.nodes
        if topology.listed_hosts:
            return Counter(self.hosts.tolist())
        each = topology.endpoints // topology.edge_switches
        counts = Counter({each: topology.edge_switches, 0: topology.nodes - topology.edge_switches})
        lost = Counter(topology.host(host).switch for host in self.faults.hosts)
        counts.subtract(len(topology.hosts_of(switch)) for switch in {*dead, *lost})
        counts.update(each - count for switch, count in lost.items() if switch not in dead)
        return +counts

    @cached_property
    def links(self) -> Counter[LinkProperties]:
        """How many live links between switches have each set of properties."""
        topology, dead = self.topology, set(self.faults.links)
        for node in self.faults.nodes:
            dead.update((min(node, far), max(node, far)) for far in topology.neighbors(node))
        named = {key for each in topology.overrides for key in each if isinstance(key, tuple)}
        own = topology.link_census() - Counter(topology.own_link(*pair) for pair in named | dead)
        census: Counter[LinkProperties] = Counter()
        for link, count in own.items():
            census[topology.overridden(link, None, link.link_class)] += count
        return census + Counter(topology.link(*pair) for pair in sorted(named - dead))

    @cached_property
    def host_links(self) -> Counter[LinkProperties]:
        """As `links`, for the live hosts' own."""
        topology = self.topology
        named = {key for each in topology.overrides for key in each if isinstance(key, int)}
        apart = range(len(topology.listed_hosts)) or sorted(named)
        live = [host for host in apart if not self.faults.kills(topology, host)]
        others = sum(size * count for size, count in self.host_counts.items()) - len(live)
        usual = topology.overridden(HOST_LINK, HOST_CLASS)
        return Counter({usual: others}) + Counter(map(topology.host_link, live))

    def by_port(self, value: Callable[[LinkProperties], float]) -> Floats:
        """`[switch, port]`: the value of the link there, or 0."""
        tails, ports = np.nonzero(self.adjacency >= 0)
        ends = self.switches[[tails, self.adjacency[tails, ports]]].T.tolist()
        values = np.zeros(self.adjacency.shape)
        values[tails, ports] = [value(self.topology.link(a, b)) for a, b in ends]
        return values

    def each_host(self) -> list[tuple[int, LinkProperties]]:
        """Each live host's switch and link."""
        topology = self.topology
        hosts = np.flatnonzero(self.faults.live_hosts(topology))
        switches = np.searchsorted(self.switches, topology.switch_of[hosts]).tolist()
        return list(zip(switches, map(topology.host_link, hosts.tolist()), strict=True))
