"""The forwarding table: the one form of a routing that the verifier, lab and simulator read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import NetworkError
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.forwarding.function import Delays, Mode
from hoplab.topo.topology import Ints, Topology


class TwoPhase(NamedTuple):
    """Sends a packet by way of a random intermediate switch, over a table of minimal paths.

    A packet from switch s to another switch d draws m uniformly from `intermediates[low:high]`,
    where `low, high = span[s]`. In the first phase it is a packet of the table from s to m, but
    in the class `vc_class[tag]`, and it is not delivered even if it passes d. The phase ends at the
    first switch e, s included, with `region[e] == region[m]`. From there it is a packet of the
    table from e to d, with `first_tag[e, d]` and the table's own classes. Those are all
    above the first phase's, so no dependency leads back to it.

    With a `threshold`, in flits, it is UGAL: the packet skips the first phase if s and d share a
    region, or if queue x hops of the minimal path is at most that of the other plus the threshold.
    """

    intermediates: Ints
    span: Ints
    region: Ints
    vc_class: tuple[int, ...]
    threshold: int | None


@dataclass(frozen=True, eq=False)
class ForwardingTable:
    """A routing function evaluated in every state that a packet can reach.

    Sources and destinations are edge switches, so more hosts do not enlarge it.

    `port[tag, node, destination, choice]` is the port that a packet leaves by, and `next_tag`
    the tag that it then carries. The choices come first and are padded with port -1. A packet at
    its destination is delivered whatever its tag; such states, and unreachable ones, hold -1.
    `first_tag[source, destination]` is -1 where one has no live host, or the pair is cut off.
    `vc_class[tag]` is the class of virtual channel on a link that is crossed with that tag.
    `mistakes[node, destination]` says why a user's routing gave no hop there.
    `delays` are given if paths minimise them, and not hops.

    A packet can always ask for a hop in one of the `escape_classes`, if there are any.
    `first_tags[source, destination]`, padded with -1, are those from which each packet draws its
    own. With them, with `two_phase` or in the mode `random`, the table is `randomised`.
    """

    topology: Topology
    routing: str
    mode: Mode
    port: Ints
    next_tag: Ints
    first_tag: Ints
    vc_class: tuple[int, ...]
    tag_names: tuple[str, ...]
    faults: Faults = NO_FAULTS
    mistakes: Mapping[tuple[int, int], str] = field(default_factory=dict)
    delays: Delays | None = None
    escape_classes: frozenset[int] = frozenset()
    first_tags: Ints | None = None
    two_phase: TwoPhase | None = None

    @property
    def randomised(self) -> bool:
        """Whether each packet draws its own path, which only `check` and the simulator follow."""
        return self.first_tags is not None or self.two_phase is not None or self.mode == "random"

    @property
    def adaptive(self) -> bool:
        """Whether packets choose their paths by the queues, which only the simulator follows."""
        ugal = self.two_phase is not None and self.two_phase.threshold is not None
        return ugal or self.live_choices < self.port.shape[3]

    @property
    def valiant(self) -> TwoPhase | None:
        """`two_phase`, if every packet takes both phases."""
        return None if self.adaptive else self.two_phase

    @property
    def offered_tags(self) -> Ints:
        """`first_tags`, or else `first_tag` in that shape."""
        return self.first_tag[..., None] if self.first_tags is None else self.first_tags

    @property
    def tags(self) -> int:
        """The number of tags."""
        return len(self.port)

    @property
    def live_choices(self) -> int:
        """How many of a state's choices packets take outside the simulator."""
        return int(self.port.shape[3]) if self.mode in ("hashed", "random") else 1

    def hops(self, node: int, destination: int, tag: int) -> list[tuple[int, int]]:
        """Every (next node, new tag) that the table offers in one state."""
        state = tag, node, destination
        choices = zip(self.port[state].tolist(), self.next_tag[state].tolist(), strict=True)
        return [(int(self.topology.adjacency[node, p]), new) for p, new in choices if p >= 0]

    def walk(self, source: int, destination: int) -> list[tuple[int, int]]:
        """The path of first choices, as (node, tag on arrival); empty if the pair is cut off."""
        tag = int(self.first_tag[source, destination])
        if tag < 0:
            return []
        states = {(source, tag): None}
        node = source
        while node != destination:
            hops = self.hops(node, destination, tag)
            if not hops or hops[0] in states:
                raise NetworkError(
                    f"the routing '{self.routing}' {'loops' if hops else 'stops'} at node {node} "
                    f"on the path from {source} to destination {destination}"
                )
            node, tag = hops[0]
            states[node, tag] = None
        return list(states)

    def path(self, source: int, destination: int) -> list[int]:
        """The nodes of `walk`."""
        return [node for node, _ in self.walk(source, destination)]

    def allows(self, path: Sequence[int], tags: Sequence[int]) -> bool:
        """Whether a packet may take `path` to its last node, arriving at each node with `tags`."""
        states = list(zip(path, tags, strict=True))
        return tags[0] == self.first_tag[path[0], path[-1]] >= 0 and all(
            after in self.hops(node, path[-1], tag) for (node, tag), after in pairwise(states)
        )

    def joins(self, source: int, destination: int) -> bool:
        """Whether two hosts both live, and a path joins them."""
        hosts, topology = (source, destination), self.topology
        switches = tuple(topology.host(host).switch for host in hosts)
        return self.faults.hosts.isdisjoint(hosts) and bool(self.first_tag[switches] >= 0)

    def joined_hosts(self) -> NDArray[np.bool_]:
        """`joins` for all pairs of distinct hosts. It grows with the square of the hosts."""
        at, live = self.topology.switch_of, self.faults.live_hosts(self.topology)
        joined: NDArray[np.bool_] = (self.first_tag >= 0)[np.ix_(at, at)] & live & live[:, None]
        np.fill_diagonal(joined, False)
        return joined

    def pairs(self) -> Ints:
        """The ordered pairs of distinct, live, connected hosts, one to a row."""
        return np.argwhere(self.joined_hosts())

    def unreachable_pairs(self) -> tuple[tuple[int, int], ...]:
        """The ordered pairs of live hosts that no path joins."""
        live = self.faults.live_hosts(self.topology)
        cut_off = np.argwhere(~self.joined_hosts() & live & live[:, None]).tolist()
        return tuple((a, b) for a, b in cut_off if a != b)


def smallest_type(largest: int) -> type[np.int8] | type[np.int16]:
    """The signed integer type for a table's ports or tags."""
    return np.int8 if largest <= np.iinfo(np.int8).max else np.int16
