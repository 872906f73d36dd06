"""Traffic between hosts, in a form that grows with the hosts and not with their pairs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Topology, components

MAX_FLOWS = 20_000_000


class Flows(NamedTuple):
    """Host `source[i]` sends `weight[i]` to host `destination[i]`."""

    source: Ints
    destination: Ints
    weight: Floats

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "Flows":
        """The entries of `matrix[source, destination]` that are not 0."""
        source, destination = np.nonzero(matrix)
        return cls(source, destination, matrix[source, destination])

    def merged(self, hosts: int) -> "Flows":
        """The same traffic with one flow a pair, by source and destination, and none of 0."""
        pairs = self.source.astype(np.int64) * hosts + self.destination
        pairs, index = np.unique(pairs, return_inverse=True)
        weight = _sums(index, self.weight, len(pairs))
        source, destination = np.divmod(pairs[weight > 0], hosts)
        return Flows(source, destination, weight[weight > 0])

    def in_packets(self, most: int) -> "Flows":
        """Whole packets as weights: `most` for the heaviest pair, and the others in proportion."""
        return self._replace(weight=np.rint(self.weight / self.weight.max() * most))


NO_FLOWS = Flows(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Pattern:
    """What each host sends to each other, as a share of the offered load.

    A host sends `even[host]` to each of its peers, and the `extra` flows, which are merged, on
    top. Its peers are the hosts whose `group` is its `aim`, itself only with `self_traffic`. A
    switch's live hosts share their group and their aim; dead hosts have 0 for both.
    """

    name: str
    topology: Topology
    even: Floats
    extra: Flows
    group: Ints
    aim: Ints
    self_traffic: bool = False

    @classmethod
    def of_flows(
        cls,
        topology: Topology,
        name: str,
        flows: Flows,
        even: Floats | float = 0.0,
        self_traffic: bool = False,
    ) -> "Pattern":
        """The pattern with these proportions in which the busiest host sends 1."""
        hosts = topology.endpoints
        weight = flows.weight * (self_traffic | (flows.source != flows.destination))
        largest = max(weight.max(initial=0), np.max(even))  # so that sums cannot overflow
        if not largest:
            raise InputError(
                f"the pattern '{name}' sends nothing between two hosts of {topology.name}"
            )
        extra = flows._replace(weight=weight / largest).merged(hosts)
        group = np.ones(hosts, dtype=np.int64)
        pattern = cls(
            name, topology, np.full(hosts, even / largest), extra, group, group, self_traffic
        )
        return pattern._scaled(group / pattern.sent.max())

    @classmethod
    def of_groups(cls, topology: Topology, name: str, group: Ints, aim: Ints) -> "Pattern":
        """The pattern in which each host spreads 1 over the hosts of another group, its `aim`."""
        even = 1 / np.bincount(group)[aim]
        return cls(name, topology, even, NO_FLOWS, group + 1, aim + 1)

    @cached_property
    def sent(self) -> Floats:
        """What each host sends."""
        hosts = len(self.even)
        return self.even * self._peers + _sums(self.extra.source, self.extra.weight, hosts)

    @cached_property
    def received(self) -> Floats:
        """What each host receives."""
        evenly = _sums(self.aim, self.even, self._labels)[self.group] - self.even * self._skips
        return evenly + _sums(self.extra.destination, self.extra.weight, len(evenly))

    def surviving(self, faults: Faults, *, share: bool = True, required: bool = True) -> "Pattern":
        """The pattern without the pairs that no path joins. Some must be left if `required`.

        With `share`, a source gives what those pairs had to its other pairs, in proportion.
        """
        topology, (source, destination, weight) = self.topology, self.extra
        live = faults.live_hosts(topology)
        part = (components(faults.adjacency(topology))[topology.switch_of] + 1) * live
        joined = live[source] & (part[source] == part[destination])
        labels = (part.astype(np.int64) * self._labels + [self.group, self.aim]) * live
        group, aim = np.searchsorted(np.union1d(0, labels), labels)
        extra = Flows(source[joined], destination[joined], weight[joined])
        left = replace(self, even=self.even * live, extra=extra, group=group, aim=aim)
        if required and not left.sent.any():
            hint = "have fewer faults" if faults else "another network"
            raise InputError(f"no pair of this pattern is connected: choose another, or {hint}")
        if not share:
            return left
        return left._scaled(self.sent / np.where(left.sent > 0, left.sent, np.inf))

    def demand(self) -> Floats:
        """`[a, b]`: what the hosts of the edge switch `a` send to those of `b`."""
        switch, switches = self.topology.switch_of, self.topology.edge_switches
        sent = _sums(switch, self.even, switches)
        live = self.group > 0
        group, aim = np.zeros((2, switches), dtype=np.int64)
        group[switch[live]], aim[switch[live]] = self.group[live], self.aim[live]
        demand = np.outer(sent, np.bincount(switch[live], minlength=switches))
        demand *= aim[:, None] == group
        if not self.self_traffic:
            np.fill_diagonal(demand, demand.diagonal() - sent * (aim == group))
        source, destination, weight = self.extra
        np.add.at(demand, (switch[source], switch[destination]), weight)
        return demand

    def flows(self) -> Flows:
        """Every pair that has traffic, by source and destination."""
        peers = self._peers * (self.even > 0)
        if peers.sum() > MAX_FLOWS:
            raise InputError(
                f"the pattern '{self.name}' has {peers.sum():,} flows on {self.topology.name}, and "
                f"at most {MAX_FLOWS:,} can be listed: choose a permutation, or fewer hosts"
            )
        source = np.repeat(np.arange(len(peers)), peers)
        rank = np.arange(len(source)) - (peers.cumsum() - peers)[source]
        evenly = source, self._peer(source, rank), self.even[source]
        both = Flows._make(map(np.concatenate, zip(evenly, self.extra, strict=True)))
        return both.merged(len(peers))

    def destinations(self, source: Ints, uniform: Floats) -> Ints:
        """A destination for each source and number in [0, 1), by inverse transform sampling.

        It is -1 where the number is beyond what the source sends, which thins the lighter ones.
        """
        ladder, owner, destination, top, extra_so_far = self._steps
        step = np.searchsorted(ladder, source + uniform, "right") - 1
        passed = owner[step] == source
        evenly = uniform - extra_so_far[step] * passed
        even = self.even[source]
        rank = (evenly / np.where(even > 0, even, np.inf)).astype(np.int64)
        drawn = self._peer(source, rank.clip(0, self._peers[source] - 1))
        drawn = np.where((uniform < self.sent[source]) & (even > 0), drawn, -1)
        return np.where(passed & (uniform < top[step]), destination[step], drawn)

    @cached_property
    def _steps(self) -> tuple[Floats, Ints, Ints, Floats, Floats]:
        """Where each extra flow lies in its source's distribution function.

        The ladder holds each flow's start plus its source: one sorted array serves all sources.
        A step of nobody's comes first, so that every search finds one.
        """
        source, destination, weight = self.extra
        total = weight.cumsum()
        so_far = total - (total - weight)[np.searchsorted(source, source)]
        _, first, place = self._places
        rank = place[destination] - first[source]
        rank -= (destination > source) & self._skips[source]
        top = so_far + rank * self.even[source]
        ladder = source + (top - weight).clip(0, 1)
        steps = ladder, source, destination, top, so_far
        return tuple(np.insert(each, 0, -1) for each in steps)  # type: ignore[return-value]

    @cached_property
    def _places(self) -> tuple[Ints, Ints, Ints]:
        """The hosts in order of group; for each host, its peers' first place there and its own."""
        members = np.argsort(self.group, kind="stable")
        return members, np.searchsorted(self.group[members], self.aim), np.argsort(members)

    @cached_property
    def _peers(self) -> Ints:
        peers: Ints = np.bincount(self.group, minlength=self._labels)[self.aim] - self._skips
        return peers

    @cached_property
    def _skips(self) -> NDArray[np.bool_]:
        """Whether each host is in the group that it aims at, and yet no peer of its own."""
        return np.equal(self.aim, self.group) & (not self.self_traffic)

    @property
    def _labels(self) -> int:
        return int(max(self.group.max(), self.aim.max())) + 1

    def _peer(self, source: Ints, rank: Ints) -> Ints:
        """Each source's peer of that rank, in the order of their ids."""
        members, first, own = self._places
        place = first[source] + rank
        place += (place >= own[source]) & self._skips[source]
        peer: Ints = members.take(place, mode="clip")
        return peer

    def _scaled(self, by_source: Floats) -> "Pattern":
        weight = self.extra.weight * by_source[self.extra.source]
        return replace(self, even=self.even * by_source, extra=self.extra._replace(weight=weight))


def _sums(index: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(index, values, size).astype(np.float64)
