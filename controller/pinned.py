"""Explicit paths, for broadcast worms and embedded links.

A path is known by its destination address. Its VLAN id only counts the packet's earlier visits
to the switch ahead, so any number of paths fit, and a path may cross itself.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from itertools import pairwise

from hoplab.common.errors import InputError
from hoplab.controller.addressing import FIRST_HOST_ADDRESS, PINNED_VLANS
from hoplab.controller.failover import send
from hoplab.controller.rules import (
    FORGET_IN_PORT,
    FROM_HOST,
    IPV4,
    PUSH_VLAN,
    UNTAGGED,
    Action,
    Condition,
    FlowTable,
    Priority,
    Rule,
    hand_to_host,
    has_vlan,
    set_vlan,
)
from hoplab.topo.topology import Topology

PINNED_ADDRESSES = range(int(IPv4Address("10.128.0.0")), int(IPv4Address("10.255.255.255")))


@dataclass(frozen=True)
class PinnedPath:
    """The nodes that a packet from host `path[0]` visits, and those whose hosts get one copy."""

    path: tuple[int, ...]
    deliver: tuple[int, ...]


def pinned_ip(index: int) -> str:
    """The address that the first host of pinned path `index` sends to."""
    return str(IPv4Address(PINNED_ADDRESSES[index]))


def pinned_rules(topology: Topology, pinned: Sequence[PinnedPath]) -> dict[int, list[Rule]]:
    """The rules of all paths, by node."""
    rules = defaultdict(list)
    for index, one in enumerate(pinned):
        _check(topology, one)
        for node, rule in _rules_along(
            topology, one, Condition("ipv4_dst", PINNED_ADDRESSES[index])
        ):
            rules[node].append(rule)
    return rules


def _rules_along(
    topology: Topology, pinned: PinnedPath, address: Condition
) -> Iterator[tuple[int, Rule]]:
    visits: Counter[int] = Counter()
    waiting = set(pinned.deliver)
    for step, (node, after) in enumerate(pairwise((*pinned.path, -1))):
        actions = [FORGET_IN_PORT] if step else [FORGET_IN_PORT, PUSH_VLAN]
        match: tuple[Condition, ...] = (FROM_HOST, IPV4, UNTAGGED, address)
        if step:
            match = (IPV4, has_vlan(PINNED_VLANS[visits[node]]), address)
            visits[node] += 1
        if after >= 0:
            actions += set_vlan(PINNED_VLANS[visits[after]]), send(topology.port(node, after))
        if node in waiting:
            waiting.remove(node)
            actions += Action("ipv4_dst", FIRST_HOST_ADDRESS + node), *hand_to_host(node)
        priority = Priority.PINNED if step else Priority.PINNED_ENTRY
        yield node, Rule(FlowTable.CLASSIFY, priority, match, tuple(actions))


def _check(topology: Topology, pinned: PinnedPath) -> None:
    path = pinned.path
    if not path:
        raise InputError("a pinned path needs at least one node")
    for host in path[0], *pinned.deliver:
        topology.endpoint(host)
    for a, b in pairwise(path):
        if b not in topology.neighbors(a):
            raise InputError(f"the path {list(path)} takes {a}-{b}, no link of {topology.name}")
    if missed := set(pinned.deliver) - set(path):
        raise InputError(f"the path {list(path)} cannot deliver to {min(missed)}, which is off it")
    if max(Counter(path).values()) > len(PINNED_VLANS):
        raise InputError(f"a pinned path may visit a node {len(PINNED_VLANS)} times at most")
