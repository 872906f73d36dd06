"""Proves compiled rules equal to a forwarding table, by looking every state up as a switch does.

It reads only the finished rules, and shares no code with the compression. It tries every
host's address, and one of each kind that no host has.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from ipaddress import IPv4Address

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.controller.addressing import addressing_of
from hoplab.controller.destinations import NOBODY, destinations_of
from hoplab.controller.rules import (
    ALL_32_BITS,
    POP_VLAN,
    VLAN_PRESENT,
    Action,
    Condition,
    FlowTable,
    Group,
    Rule,
    SwitchRules,
    hand_to,
)
from hoplab.controller.vlans import tag_vlan
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

NO_RULE = -1
AMBIGUOUS = -2
HOP = 1 << 16  # a hop is coded as port * HOP + tag


def prove(table: ForwardingTable, switches: Sequence[SwitchRules]) -> None:
    """Raise unless every switch does as `table` says, in every state that a packet can reach."""
    for node, switch in enumerate(switches):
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


def look_up(rules: Sequence[Rule], vlan_vid: Ints, address: Ints) -> Ints:
    """For each IPv4 packet, the index of the rule that takes it, NO_RULE or AMBIGUOUS."""
    alike = defaultdict(list)
    for index, rule in enumerate(rules):
        value, mask = _pattern(rule.match)
        alike[rule.priority, mask].append((value, index))
    keys = vlan_vid.astype(np.int64) << 32 | address
    found: Ints = np.full(len(keys), NO_RULE)
    best = np.full(len(keys), -1)
    for (priority, mask), entries in sorted(alike.items()):
        values, indices = np.array(sorted(entries)).T
        masked = keys & mask
        place = values[:-1].searchsorted(masked)
        (hit,) = (values[place] == masked).nonzero()
        found[hit] = np.where(best[hit] == priority, AMBIGUOUS, indices[place[hit]])
        best[hit] = priority
    return found


@lru_cache(1 << 16)
def _pattern(match: tuple[Condition, ...]) -> tuple[int, int]:
    """The value and the mask that a match asks of (VLAN id, destination address)."""
    value = mask = 0
    for field in match:
        if field.name != "eth_type":
            shift = {"vlan_vid": 32, "ipv4_dst": 0}[field.name]
            value |= int(field.value) << shift
            mask |= (ALL_32_BITS >> shift // 2 if field.mask is None else int(field.mask)) << shift
    return value, mask


def _prove_entries(table: ForwardingTable, node: int, switch: SwitchRules) -> None:
    rules = [rule for rule in switch.rules if rule.table == FlowTable.ENTER]
    destinations = destinations_of(table.topology)
    blocks = [_pattern((block.match(0, -1),)) for block in destinations.blocks]
    for value, mask in (_pattern(rule.match) for rule in rules if rule.actions):
        if not any((mask & fixed, value & fixed) == (fixed, base) for base, fixed in blocks):
            raise _differs(table, node, "addresses outside the lab")
    address, target = destinations.samples
    wanted = np.where(target == NOBODY, -1, table.first_tag[node, target])
    wanted[sorted(table.faults.hosts)] = -1
    given = np.array([*(_tag_after(rule.actions, -1) for rule in rules), AMBIGUOUS, -1])
    wrong = given[look_up(rules, np.zeros_like(address), address)] != wanted
    if len(table.topology.hosts_of(node)) == 1:
        wrong[target == node] = False  # a host's packets to itself never reach its switch
    if wrong.any():
        raise _differs(table, node, f"the first tag for {IPv4Address(int(address[wrong][0]))}")


def _prove_deliveries(
    table: ForwardingTable, node: int, rules: Sequence[Rule], samples: Ints, found: Ints
) -> None:
    """A host gets its packets, and those for no host of the switch go no further."""
    hosts = addressing_of(table.topology).hosts
    for sample, rule in zip(samples.tolist(), found.tolist(), strict=True):
        wanted = (POP_VLAN, *hand_to(hosts[sample])) if sample < len(hosts) else ()
        if rule == AMBIGUOUS or (() if rule == NO_RULE else rules[rule].actions) != wanted:
            address = IPv4Address(int(destinations_of(table.topology).samples[0][sample]))
            raise _differs(table, node, f"delivering to {address}")


def _prove_routes(table: ForwardingTable, node: int, switch: SwitchRules, first_tag: int) -> None:
    rules = [rule for rule in switch.rules if rule.table == FlowTable.ROUTE]
    groups = {group.id: group for group in switch.groups}
    address, target = destinations_of(table.topology).samples
    port = table.port[:, node, :, : table.live_choices]
    asked = (port[:, target, 0] >= 0) & (target != NOBODY) | (target == node)
    asked[:first_tag] = False
    tag, sample = np.nonzero(asked)
    state, width = (tag, target[sample]), port.shape[2]
    # The port -1 of no choice stays negative.
    ports = np.array([*addressing_of(table.topology).switches[node].link_ports, -1])
    codes = ports[port[state]] * HOP + table.next_tag[:, node, :, :width][state]
    wanted = np.sort(np.maximum(codes, -1), axis=1)
    found = look_up(rules, VLAN_PRESENT + tag_vlan(0) + tag, address[sample])
    here = target[sample] == node
    _prove_deliveries(table, node, rules, sample[here], found[here])
    effects: dict[tuple[Action, ...], int] = {(): 0}
    effect = [effects.setdefault(rule.actions, len(effects)) for rule in rules]
    taken = np.array([*effect, 0, 0])[found]  # AMBIGUOUS and NO_RULE count as a drop
    cases, case = np.unique(taken * table.tags + tag, return_inverse=True)
    actions = list(effects)
    given = [
        _outcome(actions[key // table.tags], key % table.tags, groups, width)
        for key in cases.tolist()
    ]
    wrong = (np.reshape(given, (-1, width))[case] != wanted).any(axis=1)
    if wrong.any():
        i = wrong.argmax()
        where = f"destination {IPv4Address(int(address[sample[i]]))}"
        raise _differs(table, node, f"{where} with tag {table.tag_names[tag[i]]}")


def _outcome(
    actions: tuple[Action, ...], tag: int, groups: Mapping[int, Group], width: int
) -> list[int]:
    """The hops, ascending after a padding of -1."""
    hops = sorted(_hops(actions, tag, groups))
    return [-1] * (width - len(hops)) + hops if len(hops) <= width else [AMBIGUOUS] * width


def _hops(actions: Iterable[Action], tag: int, groups: Mapping[int, Group]) -> set[int]:
    """The coded hops that `actions` may give a packet while all links are up."""
    tag = _tag_after(actions, tag)
    hops = set()
    for kind, value in actions:
        if kind == "group" and (group := groups.get(int(value))):
            if group.kind == "ff":
                hops.add(int(group.buckets[0].actions[-1].value) * HOP + tag)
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
