"""The hosts that take part in a collective, and the network that joins them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hoplab.common.errors import InputError, NetworkError, spell
from hoplab.topo.distances import distances
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Topology
from hoplab.topo.workload.channels import Channels, link_ends
from hoplab.topo.workload.messages import Floats
from hoplab.topo.workload.ragged import Ragged

MAX_HOSTS = 1500
MAX_SWITCHES = 8192
DEFAULT_RATE = 1e9  # bits a second of a cable, where no link has a rate


def require_group_size(topology: Topology) -> None:
    """Refuse a network that is too large for a collective."""
    if topology.endpoints > MAX_HOSTS or topology.nodes > MAX_SWITCHES:
        raise InputError(
            f"{topology.name} has {topology.endpoints:,} hosts and {topology.nodes:,} "
            f"switches: a collective takes at most {MAX_HOSTS:,} and {MAX_SWITCHES:,}"
        )


@dataclass(frozen=True, eq=False)
class Group:
    """The live hosts, whose *ranks* count them in order. A *site* is a switch with a live host."""

    topology: Topology
    faults: Faults

    def __post_init__(self) -> None:
        topology = self.topology
        require_group_size(topology)
        if self.size < 2:
            raise InputError(
                f"a collective needs two live hosts, and {topology.name} has {self.size}"
            )
        for host in self.hosts[self.hops[self.switch[0], self.switch] < 0].tolist():
            a, b = topology.shown_host(int(self.hosts[0])), topology.shown_host(host)
            raise NetworkError(
                f"no path joins hosts {a} and {b} of {topology.name}, and a collective needs all "
                "live hosts: fail those that are cut off too"
            )

    @cached_property
    def hosts(self) -> Ints:
        """The host of each rank."""
        return np.flatnonzero(self.faults.live_hosts(self.topology)).astype(np.int32)

    @property
    def size(self) -> int:
        return len(self.hosts)

    @cached_property
    def switch(self) -> Ints:
        """The switch of each rank."""
        return self.topology.switch_of[self.hosts].astype(np.int32)

    @cached_property
    def ranks_at(self) -> Ragged:
        """The ranks on each switch."""
        return Ragged.grouped(np.arange(self.size), self.switch, self.topology.nodes)

    @cached_property
    def sites(self) -> Ints:
        return np.unique(self.switch)

    @cached_property
    def adjacency(self) -> Ints:
        return self.faults.adjacency(self.topology)

    @cached_property
    def hops(self) -> Ints:
        """`[edge switch, switch]`: their distance over live links."""
        return distances(self.adjacency, np.arange(self.topology.edge_switches))

    @cached_property
    def port_rates(self) -> Floats:
        """`[switch, port]`: the bytes a microsecond of a live link, and 0 without one."""
        return np.where(self.adjacency >= 0, self.topology.capacities * self.unit_rate, 0)

    @property
    def unit_rate(self) -> float:
        """The bytes a microsecond that a capacity of 1 stands for."""
        return (self.topology.unit_rate or DEFAULT_RATE) / 8e6

    @cached_property
    def channels(self) -> Channels:
        """A host whose link has no rate can fill all the links of its switch at once."""
        topology = self.topology
        own = Channels.of(topology, cycle_us=np.nan)
        if np.isnan(own.delay).any():
            hint = spell("cycle_time", "1ns")
            raise InputError(f"some delays of {topology.name} are in cycles: add {hint}")
        links = topology.capacities * self.unit_rate
        all_ports = np.maximum(links.sum(axis=1), self.unit_rate * ~links.any(axis=1))
        rated = own.shared[own.up]
        hosts = np.where(rated, own.rate[own.up], all_ports[topology.switch_of])
        rate = np.concatenate([links[topology.adjacency >= 0], hosts, hosts])
        # The link of a switch's only host limits nothing unless it has a rate of its own.
        binds = rated | (topology.host_counts > 1)[topology.switch_of]
        shared = np.concatenate([np.ones(own.links.stop, bool), binds, binds]) & np.isfinite(rate)
        return replace(own, rate=rate, shared=shared)

    @cached_property
    def live_links(self) -> tuple[Ints, Ints, Ints]:
        """The tail, head and channel of each directed link that lives."""
        channel = np.flatnonzero(self.adjacency[self.topology.adjacency >= 0] >= 0)
        tail, head = link_ends(self.topology)
        return tail[channel], head[channel], channel
