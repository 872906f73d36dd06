"""The channels that messages cross, and how fast and long each is.

The channels are the directed links, by switch and port; then each host's link up to its switch;
and then each host's link down from it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hoplab.topo.topology import Ints, Topology
from hoplab.topo.workload.messages import Flags, Floats
from hoplab.topo.workload.ragged import Ragged


@dataclass(frozen=True, eq=False)
class Channels:
    """`rate` is in bytes a microsecond, and infinite where a link has none; `delay` is in those.

    Messages divide the rate of a `shared` channel among them. The others only limit each message.
    """

    topology: Topology
    rate: Floats
    delay: Floats
    shared: Flags

    @classmethod
    def of(cls, topology: Topology, cycle_us: float) -> Self:
        """The network's own rates and delays. A delay in cycles takes `cycle_us` for each."""
        tail, head = link_ends(topology)
        count = len(tail) + 2 * topology.endpoints
        rate, delay = np.full(count, np.inf), np.zeros(count)
        if not topology.plain_links:
            links = [*map(topology.link, tail.tolist(), head.tolist())]
            links += [*map(topology.host_link, range(topology.endpoints))] * 2
            rate[:] = [(link.rate or np.inf) / 8e6 for link in links]
            delay[:] = [link.cycles * cycle_us if link.cycles else 0 for link in links]
            delay[:] = [link.delay * 1e6 or timed for link, timed in zip(links, delay, strict=True)]
        return cls(topology, rate, delay, np.isfinite(rate))

    @property
    def links(self) -> slice:
        return slice(0, self.up.start)

    @property
    def up(self) -> slice:
        return slice(self.down.start - self.topology.endpoints, self.down.start)

    @property
    def down(self) -> slice:
        return slice(len(self.rate) - self.topology.endpoints, len(self.rate))


def link_ends(topology: Topology) -> tuple[Ints, Ints]:
    """The switches at which each directed link begins and ends."""
    tail, port = np.nonzero(topology.adjacency >= 0)
    return tail, topology.adjacency[tail, port]


def hop_channels(topology: Topology, paths: Ragged) -> tuple[Ints, Ints]:
    """The channel of each hop, or -1 if it is no link; and where in `paths.items` it begins."""
    onwards = np.ones(len(paths.items), bool)
    onwards[paths.first[1:][paths.lengths > 0] - 1] = False
    at = np.flatnonzero(onwards)
    tail, head = link_ends(topology)
    keys = np.append(tail << 32 | head, -1)
    wanted = paths.items[at].astype(np.int64) << 32 | paths.items[at + 1]
    channel = np.searchsorted(keys[:-1], wanted).astype(np.int32)
    return np.where(keys[channel] == wanted, channel, -1), at


def stops_of(topology: Topology, paths: Ragged, receivers: Ragged) -> Ints:
    """For each copy, the index of its switch in `paths.items`; -1 if that is off its path."""
    switch, message = topology.switch_of[receivers.items], receivers.row_of
    stops: Ints = paths.first[message + 1] - 1
    on_the_way = np.flatnonzero(np.diff(message, append=-1) == 0)
    if len(on_the_way):
        visits = paths.row_of.astype(np.int64) * topology.nodes + paths.items
        order = visits.argsort(kind="stable")
        wanted = message[on_the_way].astype(np.int64) * topology.nodes + switch[on_the_way]
        found = order.take(np.searchsorted(visits, wanted, sorter=order), mode="clip")
        stops[on_the_way] = np.where(visits[found] == wanted, found, -1)
    return np.where(paths.items[stops] == switch, stops, -1)
