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
from hoplab.controller.addressing import addressing_of
from hoplab.controller.failover import send
from hoplab.controller.rules import (
    FORGET_IN_PORT,
    IPV4,
    POP_VLAN,
    PUSH_VLAN,
    UNTAGGED,
    Action,
    Condition,
    FlowTable,
    Priority,
    Rule,
    from_port,
    hand_to,
    has_vlan,
    set_vlan,
    to_addresses,
)
from hoplab.controller.vlans import PINNED_VLANS
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class PinnedPath:
    """The switches that a packet from the host `sender` visits, and the hosts that get a copy."""

    sender: int
    path: tuple[int, ...]
    deliver: tuple[int, ...]


def pinned_rules(topology: Topology, pinned: Sequence[PinnedPath]) -> dict[int, list[Rule]]:
    """The rules of all paths, by switch."""
    rules = defaultdict(list)
    for index, one in enumerate(pinned):
        _check(topology, one)
        address = to_addresses(addressing_of(topology).pinned[index])
        for node, rule in _rules_along(topology, one, address):
            rules[node].append(rule)
    return rules


def _rules_along(
    topology: Topology, pinned: PinnedPath, address: Condition
) -> Iterator[tuple[int, Rule]]:
    visits: Counter[int] = Counter()
    addressing = addressing_of(topology)
    waiting = [addressing.hosts[host] for host in sorted(set(pinned.deliver))]
    entry = from_port(addressing.hosts[pinned.sender].port)
    for step, (node, after) in enumerate(pairwise((*pinned.path, -1))):
        actions = [FORGET_IN_PORT] if step else [FORGET_IN_PORT, PUSH_VLAN]
        match: tuple[Condition, ...] = (entry, IPV4, UNTAGGED, address)
        if step:
            match = (IPV4, has_vlan(PINNED_VLANS[visits[node]]), address)
            visits[node] += 1
        if after >= 0:
            port = addressing.switches[node].link_ports[topology.port(node, after)]
            actions += set_vlan(PINNED_VLANS[visits[after]]), send(port)
        for place, host in enumerate([host for host in waiting if host.switch == node]):
            waiting.remove(host)
            actions.append(Action("ipv4_dst", int(IPv4Address(host.ip))))
            actions += hand_to(host) if place else (POP_VLAN, *hand_to(host))
        priority = Priority.PINNED if step else Priority.PINNED_ENTRY
        yield node, Rule(FlowTable.CLASSIFY, priority, match, tuple(actions))


def _check(topology: Topology, pinned: PinnedPath) -> None:
    path = pinned.path
    if not path:
        raise InputError("a pinned path needs at least one switch")
    hosts = map(topology.endpoint, (pinned.sender, *pinned.deliver))
    first, *others = (topology.host(host).switch for host in hosts)
    if first != path[0]:
        raise InputError(f"the path {list(path)} does not begin at host {pinned.sender}")
    for a, b in pairwise(path):
        if b not in topology.neighbors(a):
            raise InputError(f"the path {list(path)} takes {a}-{b}, no link of {topology.name}")
    if missed := set(others) - set(path):
        raise InputError(f"the path {list(path)} cannot deliver at {min(missed)}, which is off it")
    if max(Counter(path).values()) > len(PINNED_VLANS):
        raise InputError(f"a pinned path may visit a switch {len(PINNED_VLANS)} times at most")
