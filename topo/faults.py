"""Dead links, nodes and hosts, as a value."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError, warn
from hoplab.common.record import Record
from hoplab.common.values import Quantity, Several, Whole
from hoplab.topo.topology import MAX_BUILT_NODES, Ints, Link, Topology, components

NodeName: TypeAlias = int | str
LinkName: TypeAlias = str | Sequence[NodeName]
Name = TypeVar("Name")
Part = TypeVar("Part")

_PERCENTAGE = Quantity({"%": 0.01}, 0, 1, "a count or a percentage, as in random:3 or random:10%")


@dataclass(frozen=True)
class Faults(Record):
    """A dead node is a switch with its hosts; the switch of a dead host still forwards.

    Links are stored as (lower node, higher node).
    """

    links: frozenset[Link] = frozenset()
    nodes: frozenset[int] = frozenset()
    hosts: frozenset[int] = frozenset()

    def names(self, topology: Topology) -> list[str]:
        """Each dead part as users name it, such as `link s1-s2`."""
        shown = topology.shown
        links = (f"link {shown(a)}-{shown(b)}" for a, b in sorted(self.links))
        nodes = (f"node {shown(node)}" for node in sorted(self.nodes))
        return [*links, *nodes, *(f"host {topology.shown_host(h)}" for h in sorted(self.hosts))]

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

    def kills(self, topology: Topology, host: int) -> bool:
        """Whether the host, or its switch, is dead."""
        return host in self.hosts or topology.host(host).switch in self.nodes

    def live_hosts(self, topology: Topology) -> NDArray[np.bool_]:
        """For each host, whether it can send and receive."""
        live = ~np.isin(topology.switch_of, sorted(self.nodes))
        live[sorted(self.hosts)] = False
        return live

    def live_counts(self, topology: Topology) -> Ints:
        """The number of live hosts on each edge switch."""
        live = topology.switch_of[self.live_hosts(topology)]
        return np.bincount(live, minlength=topology.edge_switches)

    def connected(self, topology: Topology) -> NDArray[np.bool_]:
        """For each pair of edge switches, whether both have a live host and a path joins them."""
        part = components(self.adjacency(topology))[: topology.edge_switches]
        live = self.live_counts(topology) > 0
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
    """Faults from users' names: `"0-1"`, `(0, 1)`, `"3,111"`, or `"random:K"` for K seeded ones.

    `"random:10%"` draws that share of them all. A host whose own link is named is a dead host.
    """
    rng = random.Random(seed)
    named = [(name, find_host_link(topology, name)) for name in _listed("links", links)]
    links = [name for name, host in named if host is None]
    hosts = [*_listed("hosts", hosts), *(host for _, host in named if host is not None)]
    return Faults(
        _choose("links", links, lambda n: parse_link(topology, n), lambda: _links(topology), rng),
        _choose(
            "nodes", _listed("nodes", nodes), topology.node, lambda: range(topology.nodes), rng
        ),
        _choose("hosts", hosts, topology.endpoint, lambda: range(topology.endpoints), rng),
    )


def parse_pair(topology: Topology, name: LinkName, *, hosts: bool = False) -> Link:
    """The two switches, or the two `hosts`, named `"A-B"` or `(A, B)`, in that order."""
    find = topology.endpoint if hosts else topology.node
    return _parse_ends(name, lambda a, b: (find(a), find(b)))


def find_host_link(topology: Topology, name: LinkName) -> int | None:
    """The host whose own link `name` is, as in `"h1-s1"`, if it is one."""

    def attached(a: NodeName, b: NodeName) -> int:
        for near, far in (a, b), (b, a):
            host = topology.find_host(near.strip()) if isinstance(near, str) else None
            if (
                host is not None
                and near != far
                and topology.node(far) == topology.host(host).switch
            ):
                return host
        raise InputError("it is no host's link")

    try:
        return _parse_ends(name, attached)
    except InputError:
        return None


def parse_link(topology: Topology, name: LinkName) -> Link:
    """The link named `"A-B"` or `(A, B)`, as (lower node, higher node)."""
    a, b = parse_pair(topology, name)
    if b not in topology.neighbors(a):
        near, far, *others = map(topology.shown, (a, b, *topology.neighbors(a)))
        linked = ", ".join(others) or "nothing"
        raise InputError(
            f"{topology.name} has no link {near}-{far}: node {near} is linked to {linked}"
        )
    return min(a, b), max(a, b)


def _parse_ends(name: LinkName, find: Callable[[NodeName, NodeName], Part]) -> Part:
    """What `find` makes of a link's two ends. Labels may hold dashes, so every dash is tried."""
    if not isinstance(name, str):
        if isinstance(name, Sequence) and len(name) == 2:
            return find(name[0], name[1])
        raise InputError(f"{name!r} is no link: give two nodes, as in '0-1' or (0, 1)")
    error = InputError(f"'{name}' is no link: write A-B, as in 0-1")
    for dash in re.finditer("-", name):
        try:
            return find(name[: dash.start()], name[dash.end() :])
        except InputError as no_node:
            error = no_node
    raise error


def _listed(kind: str, names: Iterable[Name]) -> tuple[Name, ...]:
    return Several().read(f"the failed {kind}", names)


def _random_count(kind: str, amount: str, total: int) -> int:
    """The K of `random:K`, or the percentage of `total`, to the nearest whole number."""
    if (count := Whole(0, 10**9).convert(amount)) is not None:
        return count
    if (share := _PERCENTAGE.convert(amount)) is None:
        raise InputError(f"cannot read 'random:{amount}': write {_PERCENTAGE.wanted}")
    count = int(share * total + 0.5 + 1e-9)
    if share and not count:
        warn(f"{amount} of {total:,} {kind} rounds to none")
    return count


def _require_few(kind: str, total: int) -> None:
    if total > MAX_BUILT_NODES:
        raise InputError(
            f"cannot choose among {total:,} {kind} at random: "
            f"the limit is {MAX_BUILT_NODES:,}; name the faults"
        )


def _links(topology: Topology) -> Sequence[Link]:
    """The links to draw from. They are counted first, since listing millions takes gigabytes."""
    _require_few("links", int(np.count_nonzero(topology.adjacency >= 0)) // 2)
    return topology.links


def _choose(
    kind: str,
    names: Iterable[Name],
    parse: Callable[[Name], Part],
    everything: Callable[[], Sequence[Part]],
    rng: random.Random,
) -> frozenset[Part]:
    chosen: set[Part] = set()
    amounts = []
    for name in names:
        if isinstance(name, str) and name.startswith("random:"):
            amounts.append(name.removeprefix("random:"))
        else:
            chosen.add(parse(name))
    if set(amounts) - {"0"}:
        parts = everything()
        wanted = sum(_random_count(kind, amount, len(parts)) for amount in amounts)
        _require_few(kind, len(parts))
        rest = [part for part in parts if part not in chosen]
        if wanted > len(rest):
            raise InputError(f"cannot fail {wanted} random {kind}: there are only {len(rest)}")
        chosen.update(rng.sample(rest, wanted))
    return frozenset(chosen)
