"""Dead links, nodes and hosts, as a value."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.topo.topology import MAX_BUILT_NODES, Ints, Link, Topology, components

NodeName: TypeAlias = int | str
LinkName: TypeAlias = str | Sequence[NodeName]
Name = TypeVar("Name")
Part = TypeVar("Part")


@dataclass(frozen=True)
class Faults(Record):
    """A dead node is its switch and its host; the switch of a dead host still forwards.

    Links are stored as (lower node, higher node).
    """

    links: frozenset[Link] = frozenset()
    nodes: frozenset[int] = frozenset()
    hosts: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.links or self.nodes or self.hosts)

    def __or__(self, other: "Faults") -> "Faults":
        return Faults(self.links | other.links, self.nodes | other.nodes, self.hosts | other.hosts)

    def __sub__(self, other: "Faults") -> "Faults":
        return Faults(self.links - other.links, self.nodes - other.nodes, self.hosts - other.hosts)

    def cuts(self, a: int, b: int) -> bool:
        """Whether the link between `a` and `b` carries nothing."""
        return a in self.nodes or b in self.nodes or (min(a, b), max(a, b)) in self.links

    def adjacency(self, topology: Topology) -> Ints:
        """The topology's adjacency with -1 behind every dead port. Ports keep their numbers."""
        adjacency = topology.adjacency.copy()
        for a, b in self.links:
            adjacency[a, topology.port(a, b)] = adjacency[b, topology.port(b, a)] = -1
        dead = sorted(self.nodes)
        adjacency[np.isin(adjacency, dead)] = -1
        adjacency[dead] = -1
        return adjacency

    def live_hosts(self, topology: Topology) -> NDArray[np.bool_]:
        """For each endpoint, whether its host can send and receive."""
        return ~np.isin(np.arange(topology.endpoints), sorted(self.nodes | self.hosts))

    def connected(self, topology: Topology) -> NDArray[np.bool_]:
        """For each pair of endpoints, whether both hosts live and a path joins them."""
        part = components(self.adjacency(topology))[: topology.endpoints]
        live = self.live_hosts(topology)
        joined: NDArray[np.bool_] = (part[:, None] == part) & live[:, None] & live
        return joined


NO_FAULTS = Faults()


def parse_faults(
    topology: Topology,
    links: Iterable[LinkName] = (),
    nodes: Iterable[NodeName] = (),
    hosts: Iterable[NodeName] = (),
    seed: int = 0,
) -> Faults:
    """Faults from users' names: `"0-1"`, `(0, 1)`, `"3,111"`, or `"random:K"` for K seeded ones."""
    rng = random.Random(seed)
    return Faults(
        _choose("links", links, lambda n: parse_link(topology, n), lambda: topology.links, rng),
        _choose("nodes", nodes, topology.node, lambda: range(topology.nodes), rng),
        _choose("hosts", hosts, topology.endpoint, lambda: range(topology.endpoints), rng),
    )


def parse_pair(topology: Topology, name: LinkName) -> Link:
    """The two nodes named `"A-B"` or `(A, B)`, in that order."""
    if isinstance(name, str):
        return _split_link(topology, name)
    if isinstance(name, Sequence) and len(name) == 2:
        return topology.node(name[0]), topology.node(name[1])
    raise InputError(f"{name!r} is no link: give two nodes, as in '0-1' or (0, 1)")


def parse_link(topology: Topology, name: LinkName) -> Link:
    """The link named `"A-B"` or `(A, B)`, as (lower node, higher node)."""
    a, b = parse_pair(topology, name)
    if b not in topology.neighbors(a):
        linked = ", ".join(map(str, topology.neighbors(a))) or "nothing"
        raise InputError(f"{topology.name} has no link {a}-{b}: node {a} is linked to {linked}")
    return min(a, b), max(a, b)


def _split_link(topology: Topology, text: str) -> Link:
    """Labels may hold dashes themselves, so every dash is tried."""
    error = InputError(f"'{text}' is no link: write A-B, as in 0-1")
    for dash in re.finditer("-", text):
        try:
            return topology.node(text[: dash.start()]), topology.node(text[dash.end() :])
        except InputError as no_node:
            error = no_node
    raise error


def _choose(
    kind: str,
    names: Iterable[Name],
    parse: Callable[[Name], Part],
    everything: Callable[[], Sequence[Part]],
    rng: random.Random,
) -> frozenset[Part]:
    if isinstance(names, str | int):
        raise InputError(f"the failed {kind} must be a list: write [{names!r}]")
    if not isinstance(names, Iterable):
        raise InputError(f"the failed {kind} must be a list, not {names!r}")
    chosen: set[Part] = set()
    wanted = 0
    for name in names:
        if isinstance(name, str) and (match := re.fullmatch(r"random:([0-9]{1,9})", name)):
            wanted += int(match[1])
        else:
            chosen.add(parse(name))
    if wanted:
        parts = everything()
        if len(parts) > MAX_BUILT_NODES:
            raise InputError(
                f"cannot choose among {len(parts):,} {kind} at random: "
                f"the limit is {MAX_BUILT_NODES:,}; name the faults"
            )
        rest = [part for part in parts if part not in chosen]
        if wanted > len(rest):
            raise InputError(f"cannot fail {wanted} random {kind}: there are only {len(rest)}")
        chosen.update(rng.sample(rest, wanted))
    return frozenset(chosen)
