"""The channels of a lab: each direction of each link, hosts' own included, under one numbering."""

from itertools import pairwise

import numpy as np

from hoplab.emu.links.settings import Shaping
from hoplab.emu.links.sizes import ETHERNET_HEADER, FRAME_OVERHEAD
from hoplab.emu.traffic.observed import Observed, Paths
from hoplab.topo.analysis.loads import Floats, Loads, loads
from hoplab.topo.analysis.pattern import Flows
from hoplab.topo.topology import Topology


class Channels:
    """The channels between switches come first, as in `ends`; then hosts' `up`, then `down`."""

    def __init__(self, topology: Topology, shaping: Shaping) -> None:
        self.topology = topology
        self._used = used = topology.adjacency >= 0
        sources, targets = np.nonzero(used)[0].tolist(), topology.adjacency[used].tolist()
        self.ends: list[tuple[int, int]] = list(zip(sources, targets, strict=True))
        self._number = {ends: channel for channel, ends in enumerate(self.ends)}
        hosts = range(topology.endpoints)
        self.up = range(len(self.ends), len(self.ends) + len(hosts))
        self.down = range(self.up.stop, self.up.stop + len(hosts))
        self.settings = [shaping.of(*ends) for ends in self.ends]
        self.settings += 2 * [shaping.of_host(host) for host in hosts]

    def __len__(self) -> int:
        return len(self.settings)

    def packet_seconds(self, size: int) -> Floats:
        """How long an IP packet of `size` bytes occupies each channel. Hosts' carry no tag."""
        overheads = [FRAME_OVERHEAD] * len(self.ends) + [ETHERNET_HEADER] * 2 * len(self.up)
        frames = zip(self.settings, overheads, strict=True)
        return np.array([link.frame_seconds(size + overhead) for link, overhead in frames])

    def of_pair(self, table: Paths, source: int, destination: int) -> list[int]:
        """The channels from one host to another."""
        between = pairwise(switch for switch, _ in host_walk(table, source, destination))
        return [self.up[source], *(self._number[ends] for ends in between), self.down[destination]]

    def loads(self, table: Paths, flows: Flows) -> Loads:
        """What the flows put on each switch, and on each channel as `link`."""
        if isinstance(table, Observed):
            return self._observed_loads(table, flows)
        topology, (source, destination, weight) = self.topology, flows
        live, hosts = table.faults.live_hosts(topology), topology.endpoints
        switches = topology.switch_of[source], topology.switch_of[destination]
        sent = weight * live[source]
        received = sent * live[destination] * (table.first_tag[switches] >= 0)
        demand = np.zeros(table.first_tag.shape)
        np.add.at(demand, switches, received)  # the first switch drops what cannot arrive
        routed = loads(table, demand)
        own = np.bincount(source, sent, hosts), np.bincount(destination, received, hosts)
        return Loads(routed.node, np.concatenate((routed.link[self._used], *own)))

    def _observed_loads(self, observed: Observed, flows: Flows) -> Loads:
        node, link = np.zeros(self.topology.nodes), np.zeros(len(self))
        for a, b, weight in zip(*(column.tolist() for column in flows), strict=True):
            arrives = (a, b) in observed.paths
            np.add.at(link, self.of_pair(observed, a, b) if arrives else self.up[a], weight)
            np.add.at(node, list(observed.paths.get((a, b), ())[1:-1]), weight)
        return Loads(node, link)


def host_walk(table: Paths, source: int, destination: int) -> list[tuple[int, int]]:
    """`table.walk` between the switches of two hosts; empty if the hosts are not joined."""
    if isinstance(table, Observed):
        return [(switch, 0) for switch in table.paths.get((source, destination), ())]
    if not table.joins(source, destination):
        return []
    return table.walk(*table.topology.switch_of[[source, destination]].tolist())
