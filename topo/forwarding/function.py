"""The routing function: a local decision, made for many packets at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError, spell
from hoplab.topo.topology import Ints, Topology

Mode: TypeAlias = Literal["single", "hashed", "random", "adaptive", "first"]
Delays: TypeAlias = NDArray[np.float64]  # by switch and port
Family = TypeVar("Family", bound=Topology)

ADAPTIVE_MODES = ("adaptive", "first")
# The paths of adaptive routings where there are no queues to choose by.
FIRST_CHOICES, MINIMAL_PATHS = "first choices", "minimal paths"
MAX_TAG = 2046  # a tag travels as VLAN id tag+1, and the ids from 2048 are reserved
RUNS_AWAY = "loops: the packet comes round again and again with new tags"


class Hops(NamedTuple):
    """The next node and the new tag for each packet.

    The arrays have one entry per packet, or one row per packet where there is a choice; a row
    lists its hops first and is padded with node -1.
    """

    node: Ints
    tag: Ints


class RoutingFunction(ABC):
    """Maps (node, destination, tag) to hops. The tag is a packet's only routing state.

    Nodes and destinations are switches. It is asked only about packets that can still reach their
    destination and have not arrived. `mode` is the selection policy among several hops: `hashed`
    splits flows equally, and `random` packets. Of the hops with a free virtual channel, the
    simulator takes the one with most credits if it is `adaptive`, and else the `first`; outside it
    both take the first hop. A hop in one of the `escape_classes` is its last resort.
    Its tags are 0..tags-1; `reads_tag` is false if they serve only to choose virtual channels.
    `mistakes[node, destination]` says why it gave no hop there, which only users' routings do.
    """

    mode: Mode = "single"
    tags = 1
    reads_tag = True
    escape_classes: frozenset[int] = frozenset()
    delays: Delays | None = None  # if it minimises them, so that rerouted paths do too
    ssd_bound = 0.0  # how uneven node loads on shortest paths must be, if its search proved that

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        self.topology = topology
        self.mistakes: dict[tuple[int, int], str] = {}

    @property
    def has_drawn(self) -> bool:
        """Whether it drew random numbers, so that its answers depend on the questions before."""
        return False

    @abstractmethod
    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        """The decisions for the packets described by three int64 arrays of one length."""

    def first_tag(self, source: Ints, destination: Ints) -> Ints:
        """The tag that each source gives its packet."""
        return np.zeros_like(source)

    def first_tags(self, source: Ints, destination: Ints) -> Ints:
        """A row for each pair, padded with -1: the tags from which each of its packets draws."""
        return self.first_tag(source, destination)[:, None]

    def tag_name(self, tag: int) -> str:
        """The tag as the routing's paper writes it."""
        return str(tag)

    def vc_class(self, tag: int) -> int:
        """The class of virtual channel that a packet takes on a link that it crosses with `tag`."""
        return 0


class Lookup(RoutingFunction):
    """Next hops worked out beforehand, as `next_node[tag, node, destination]`.

    A packet keeps the tag `first_tags[source, destination]`, or 0.
    """

    def __init__(self, topology: Topology, next_node: Ints, first_tags: Ints | None = None) -> None:
        super().__init__(topology)
        self.next_node = next_node
        self._first_tags = first_tags
        self.tags = len(next_node)

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        return Hops(self.next_node[tag, node, destination].astype(np.int64), tag)

    def first_tag(self, source: Ints, destination: Ints) -> Ints:
        if self._first_tags is None:
            return np.zeros_like(source)
        return self._first_tags[source, destination].astype(np.int64)


class ByDestination:
    """A value for each destination and switch, which `search` finds for an array of destinations.

    It searches only for those asked about, so that one route in a large network stays cheap.
    """

    def __init__(self, topology: Topology, search: Callable[[Ints], Ints]) -> None:
        self._search = search
        self._values: Ints = np.empty((0, topology.nodes), dtype=np.int16)
        self._row = np.full(topology.nodes, -1)

    def at(self, destination: Ints, node: Ints) -> Ints:
        new = np.unique(destination[self._row[destination] < 0])
        if len(new):
            self._row[new] = len(self._values) + np.arange(len(new))
            self._values = np.concatenate([self._values, self._search(new)])
        values: Ints = self._values[self._row[destination], node]
        return values


def require_family(topology: Topology, family: type[Family], routing: str, example: str) -> Family:
    """The topology, if it is of the family that the routing `routing` is made for."""
    if not isinstance(topology, family):
        raise InputError(
            f"the routing '{routing}' needs a network such as {example}; "
            f"for {topology.name} try {spell('routing', topology.default_routing)}"
        )
    return topology


def describe_loop(routing: str, loop: Sequence[int], destination: int) -> str:
    """The complaint about a packet that visits the nodes of `loop`, whose last is its first."""
    shown = " -> ".join(map(str, loop if len(loop) <= 12 else (*loop[:10], "...", loop[-1])))
    return f"the routing '{routing}' loops at node {loop[0]} for destination {destination}: {shown}"


def describe_mistake(routing: str, node: int, destination: int, mistake: str | None) -> str:
    """The complaint about a packet that gets no further than `node`."""
    mistake = mistake or "has no next hop"
    return f"the routing '{routing}', at node {node} for destination {destination}, {mistake}"


def lowest_bit(values: Ints) -> Ints:
    """Each value's lowest set bit, or 0."""
    return values & -values


def scrambled(keys: Ints | NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A fixed, random-looking number for each key. Its high bits are the best mixed."""
    mixed = keys.astype(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(factor)
    return mixed
