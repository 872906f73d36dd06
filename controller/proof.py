"""Proves compiled rules equal to a forwarding table, by looking every state up as a switch does.

It reads only the finished rules, and shares no code with the compression. It tries every
host's address, and one of each kind that no host has.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from ipaddress import IPv4Address

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.controller.addressing import addressing_of
from hoplab.controller.destinations import NOBODY, destinations_of
from hoplab.controller.lookup import Addresses, Lookup, Packets, members, packets_where, patterns
from hoplab.controller.rules import (
    POP_VLAN,
    VLAN_PRESENT,
    Action,
    FlowTable,
    Group,
    SwitchRules,
    hand_to,
)
from hoplab.controller.vlans import tag_vlan
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology


def prove(
    table: ForwardingTable,
    switches: Sequence[SwitchRules],
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Raise unless every switch does as `table` says, in every state that a packet can reach."""
    for node, switch in enumerate(switches):
        progress(f"proving the rules: {node:,} of {len(switches):,} switches")
        _prove_routes(table, node, switch, first_tag=0)
        if node < table.topology.edge_switches:
            _prove_entries(table, node, switch)


def prove_rerouted(
    healthy: ForwardingTable,
    proved: Sequence[SwitchRules],
    table: ForwardingTable,
    switches: Sequence[SwitchRules],
) -> None:
    """As `prove`, for switches that keep the `proved` routes of the healthy tags."""
    moved = (table.first_tag != healthy.first_tag).any(axis=1) | bool(table.faults.hosts)
    carries = table.port[healthy.tags :, :, :, 0].max(axis=(0, 2), initial=-1) >= 0
    for node, switch in enumerate(switches):
        if carries[node]:
            _prove_routes(table, node, switch, first_tag=healthy.tags)
        if node < len(moved) and (moved[node] or switch is not proved[node]):
            _prove_entries(table, node, switch)


class _Samples:
    """The packets that the proof tries. `target` has the switch that each leads to, or NOBODY."""

    def __init__(self, topology: Topology) -> None:
        destinations = destinations_of(topology)
        self.address, self.target = destinations.samples
        self.addresses = Addresses(self.address)
        self.to_any_switch = packets_where(self.target != NOBODY)
        self.to_switch = [0] * topology.nodes
        for packet, node in enumerate(self.target.tolist()):
            if node != NOBODY:
                self.to_switch[node] |= 1 << packet
        self.blocks = [patterns((block.match(0, -1),))[1] for block in destinations.blocks]

    def name(self, packets: Packets) -> IPv4Address:
        return IPv4Address(int(self.address[next(members(packets))]))


_samples_of = lru_cache(1)(_Samples)


def _prove_entries(table: ForwardingTable, node: int, switch: SwitchRules) -> None:
    rules = [rule for rule in switch.rules if rule.table == FlowTable.ENTER]
    samples = _samples_of(table.topology)
    for value, mask in (patterns(rule.match)[1] for rule in rules if rule.actions):
        if not any(
            mask & fixed == fixed and value & fixed == base for base, fixed in samples.blocks
        ):
            raise _differs(table, node, "addresses outside the lab")
    first_tag = table.first_tag[node].take(samples.target)
    first_tag[sorted(table.faults.hosts)] = -1
    admitted = packets_where(first_tag >= 0) & samples.to_any_switch
    asked = samples.addresses.all
    if len(table.topology.hosts_of(node)) == 1:  # a host's packets to itself never reach its switch
        asked ^= samples.to_switch[node]
    starting_with: dict[int, Packets] = {}
    wrong, missed = 0, asked & admitted
    for rule, taken in Lookup(rules, samples.addresses).takers(0, asked):
        if rule and rule.actions:
            if (tag := _tag_after(rule.actions, -1)) not in starting_with:
                starting_with[tag] = packets_where(first_tag == tag) & admitted
            wrong |= taken & ~starting_with[tag]
        else:
            wrong |= taken & admitted if rule else taken
        missed &= ~taken
    if wrong | missed:
        raise _differs(table, node, f"the first tag for {samples.name(wrong | missed)}")


def _prove_routes(table: ForwardingTable, node: int, switch: SwitchRules, first_tag: int) -> None:
    samples = _samples_of(table.topology)
    lookup = Lookup((r for r in switch.rules if r.table == FlowTable.ROUTE), samples.addresses)
    groups = {group.id: group for group in switch.groups}
    here = samples.to_switch[node]
    for tag in range(first_tag, table.tags):
        vlan_vid = VLAN_PRESENT + tag_vlan(tag)
        if wrong := _undelivered(table.topology, lookup, vlan_vid, here):
            raise _differs(table, node, f"delivering to {samples.name(wrong)}")
        wanted = _Wanted(table, node, tag)
        wrong, missed = 0, wanted.asked & ~here
        right: dict[tuple[Action, ...], Packets] = {}
        for rule, taken in lookup.takers(vlan_vid, missed):
            if rule and rule.actions not in right:
                right[rule.actions] = wanted.exactly(_hops(rule.actions, tag, groups))
            wrong |= taken & ~right[rule.actions] if rule else taken
            missed &= ~taken
        if wrong | missed:
            where = f"destination {samples.name(wrong | missed)} with tag {table.tag_names[tag]}"
            raise _differs(table, node, where)


def _undelivered(topology: Topology, lookup: Lookup, vlan_vid: int, here: Packets) -> Packets:
    """A host must get its packets, and those for no host of the switch must go no further."""
    hosts = addressing_of(topology).hosts
    wrong, missed = 0, here & (1 << len(hosts)) - 1
    for rule, taken in lookup.takers(vlan_vid, here):
        missed &= ~taken
        for sample in members(taken):
            wanted = (POP_VLAN, *hand_to(hosts[sample])) if sample < len(hosts) else ()
            if rule is None or rule.actions != wanted:
                wrong |= 1 << sample
    return wrong | missed


class _Wanted:
    """The hops that a table gives the packets at one switch with one tag."""

    def __init__(self, table: ForwardingTable, node: int, tag: int) -> None:
        samples, state = _samples_of(table.topology), np.s_[tag, node, :, : table.live_choices]
        self._port = table.port[state].T.take(samples.target, axis=1)  # [choice, packet]
        self._tag = table.next_tag[state].T.take(samples.target, axis=1)
        self._numbers = addressing_of(table.topology).switches[node].link_ports
        self._more_than = [*map(packets_where, self._port >= 0), 0]
        self._taking: dict[tuple[int, int], Packets] = {}
        self.asked = self._more_than[0] & samples.to_any_switch

    def exactly(self, hops: set[tuple[int, int]]) -> Packets:
        """The packets that have these hops, each an OpenFlow port and a new tag, and no other."""
        if not 0 < len(hops) < len(self._more_than):
            return 0
        packets = ~self._more_than[len(hops)]
        for number, tag in hops:
            if number not in self._numbers:
                return 0
            if (number, tag) not in self._taking:
                same = (self._port == self._numbers.index(number)) & (self._tag == tag)
                self._taking[number, tag] = packets_where(same.any(axis=0))
            packets &= self._taking[number, tag]
        return packets


def _hops(actions: Iterable[Action], tag: int, groups: Mapping[int, Group]) -> set[tuple[int, int]]:
    """The ports and new tags that `actions` may give a packet while all links are up."""
    tag = _tag_after(actions, tag)
    hops = set()
    for kind, value in actions:
        if kind == "group" and (group := groups.get(int(value))):
            if group.kind == "ff":
                hops.add((int(group.buckets[0].actions[-1].value), tag))
            else:
                hops.update(*(_hops(bucket.actions, tag, groups) for bucket in set(group.buckets)))
    return hops


def _tag_after(actions: Iterable[Action], tag: int) -> int:
    for kind, value in actions:
        if kind == "vlan_vid":
            tag = int(value) - VLAN_PRESENT - tag_vlan(0)
    return tag


def _differs(table: ForwardingTable, node: int, where: str) -> NetworkError:
    return NetworkError(
        f"the rules compiled for switch {node} of {table.topology.name} differ from the table of "
        f"'{table.routing}' in {where}: this is a bug in Hoplab"
    )
