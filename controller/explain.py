"""A switch's rules in the papers' terms: destination and tag -> next node and new tag."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import IPv4Address

import numpy as np

from hoplab.common.record import Record
from hoplab.controller.addressing import (
    FIRST_HOST_ADDRESS,
    HOST_PORT,
    link_port,
    tag_vlan,
    vlan_tag,
)
from hoplab.controller.notation import AddressPatterns, group_text, rule_text
from hoplab.controller.proof import look_up
from hoplab.controller.rules import (
    POP_VLAN,
    VLAN_PRESENT,
    Action,
    FlowTable,
    Priority,
    Rule,
    SwitchRules,
)
from hoplab.controller.staging import stage_of
from hoplab.topo.forwarding.reroute import REROUTE_TAG_NAME
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class RuleView(Record):
    """One rule. `destinations` are those that reach it: no higher rule takes them first.

    `kind` is classify, detour, pinned, enter, route, deliver, drop, staged while a table is being
    replaced, or foreign for a user's own.
    `backup[i]` is the node tried while the link to `next_nodes[i]` is down; None for a bridge.
    The counters are None for a planned rule.
    """

    table: str
    kind: str
    priority: int
    match: str
    action: str
    raw: str
    destinations: tuple[int, ...] = ()
    addresses: str = ""
    tag: str | None = None
    next_nodes: tuple[int, ...] = ()
    new_tag: str | None = None
    backup: tuple[int | None, ...] = ()
    packets: int | None = None
    bytes: int | None = None


_TO_DESTINATION = ("eth_type", "vlan_vid", "ipv4_dst")
_HOSTS_IPV4 = ("in_port", "eth_type", "vlan_vid")

# The kind of rule that the compiler puts in each (table, band, matched fields).
_KINDS: dict[tuple[int, int, tuple[str, ...]], str] = {
    (FlowTable.CLASSIFY, Priority.PINNED_ENTRY, (*_HOSTS_IPV4, "ipv4_dst")): "pinned",
    (FlowTable.CLASSIFY, Priority.FROM_HOST, _HOSTS_IPV4): "classify",
    (FlowTable.CLASSIFY, Priority.HOST_REFUSED, ("in_port",)): "drop",
    (FlowTable.CLASSIFY, Priority.PINNED, _TO_DESTINATION): "pinned",
    (FlowTable.CLASSIFY, Priority.DETOUR, ("vlan_vid",)): "detour",
    (FlowTable.CLASSIFY, Priority.PINNED_STRAY, ("vlan_vid",)): "drop",
    (FlowTable.CLASSIFY, Priority.DETOUR_PASS, ("in_port", "vlan_vid")): "detour",
    (FlowTable.CLASSIFY, Priority.FROM_LINK, ("vlan_vid",)): "classify",
    (FlowTable.ENTER, Priority.MASKED, ("eth_type", "ipv4_dst")): "enter",
    (FlowTable.ROUTE, Priority.DELIVER, _TO_DESTINATION): "deliver",
    (FlowTable.ROUTE, Priority.REROUTE, _TO_DESTINATION): "route",
    (FlowTable.ROUTE, Priority.MASKED, _TO_DESTINATION): "route",
    **{(table, Priority.MISS, ()): "drop" for table in FlowTable},
}
_TABLE_NAMES = {table.value: table.name.lower() for table in FlowTable}
_FIXED_MATCHES: dict[int, str] = {
    Priority.FROM_HOST: "IPv4 from the host",
    Priority.HOST_REFUSED: "anything else from the host",
    Priority.PINNED_STRAY: "any other pinned path",
    Priority.FROM_LINK: "tagged, from a link",
    Priority.MISS: "anything else",
}


def explain(
    table: ForwardingTable,
    node: int,
    switch_rules: SwitchRules,
    counters: Mapping[Rule, tuple[int, int]] | None = None,
) -> tuple[RuleView, ...]:
    """The rules of one switch in lookup order; `counters` gives their packets and bytes."""
    switch = _Switch(table, node, switch_rules)
    views = []
    for rule in _in_lookup_order(switch_rules):
        packets, octets = (counters or {}).get(rule, (None, None))
        views.append(replace(switch.view(rule), packets=packets, bytes=octets))
    return tuple(views)


def raw(switch_rules: SwitchRules) -> list[str]:
    """The groups, then the rules, as `ovs-ofctl -O OpenFlow13` adds them."""
    groups = map(group_text, sorted(switch_rules.groups))
    return [*groups, *map(rule_text, _in_lookup_order(switch_rules))]


def _in_lookup_order(switch_rules: SwitchRules) -> list[Rule]:
    """Rules for different tags never compete, so each tag's routes are kept together."""

    def place(rule: Rule) -> tuple[int, int, int, int, list[int], str]:
        is_route = _kind(rule) == "route"
        band = rule.band if is_route else rule.priority
        tag = _value(rule, "vlan_vid") if is_route else 0
        numbers = [field.value for field in rule.match if isinstance(field.value, int)]
        return rule.table, -band, tag, -rule.priority, numbers, repr(rule.match)

    return sorted(switch_rules.rules, key=place)


def _kind(rule: Rule) -> str:
    if any(action.kind == "foreign" for action in rule.actions):
        return "foreign"
    if stage_of(rule):
        return "staged"
    return _KINDS.get((rule.table, rule.band, tuple(f.name for f in rule.match)), "foreign")


def _value(rule: Rule, name: str) -> int:
    return next(int(field.value) for field in rule.match if field.name == name)


@lru_cache(1)
def _patterns(topology: Topology) -> AddressPatterns:
    return AddressPatterns([topology.address(host) for host in range(topology.endpoints)])


class _Switch:
    def __init__(self, table: ForwardingTable, node: int, switch_rules: SwitchRules) -> None:
        self.table = table
        self.node = node
        self.groups = {group.id: group for group in switch_rules.groups}
        self.behind = {link_port(p): n for p, n in enumerate(table.topology.neighbors(node))}
        self.served = self._served(switch_rules)

    def view(self, rule: Rule) -> RuleView:
        kind = _kind(rule)
        text = rule_text(rule)
        table = _TABLE_NAMES.get(rule.table, str(rule.table))
        if kind in ("foreign", "staged"):
            match, _, action = text.partition(" actions=")
            return RuleView(
                table, kind, rule.priority, ",".join(match.split(",")[2:]), action, text
            )
        destinations = tuple(self.served[rule])
        by_address = kind in ("enter", "route", "deliver")
        addresses = _patterns(self.table.topology).text(destinations) if by_address else ""
        tag = self._tag_name(_value(rule, "vlan_vid")) if kind == "route" else None
        hops = sorted(self._hops(rule.actions, tag), key=lambda hop: (hop[0], str(hop)))
        new_tags = [new for _, new, _ in hops] or [self._tag_after(rule.actions, None)]
        return RuleView(
            table=table,
            kind=kind,
            priority=int(rule.priority),
            match=self._match_text(rule, kind, addresses, tag),
            action=self._action_text(rule, kind, hops),
            raw=text,
            destinations=destinations,
            addresses=addresses,
            tag=tag,
            next_nodes=tuple(node for node, _, _ in hops),
            new_tag="/".join(dict.fromkeys(filter(None, new_tags))) or None,
            backup=tuple(backup for _, _, backup in hops),
        )

    def _served(self, switch_rules: SwitchRules) -> dict[Rule, list[int]]:
        """The destinations of the packets that each rule takes under this table."""
        served = defaultdict(list)
        tags, hosts = np.nonzero(self.table.port[:, self.node, :, 0] >= 0)
        every = np.arange(self.table.topology.endpoints)
        lookups = ("route", VLAN_PRESENT + tag_vlan(0) + tags, hosts), ("enter", 0 * every, every)
        for kind, vlans, destinations in lookups:
            rules = [rule for rule in switch_rules.rules if _kind(rule) == kind]
            found = look_up(rules, vlans, FIRST_HOST_ADDRESS + destinations)
            for index, rule in enumerate(rules):
                served[rule] = destinations[found == index].tolist()
                if not rule.actions and self.node in served[rule]:
                    served[rule].remove(self.node)  # a host's own address is left to chance
        served.update({r: [self.node] for r in switch_rules.rules if _kind(r) == "deliver"})
        return served

    def _hops(
        self, actions: tuple[Action, ...], tag: str | None
    ) -> set[tuple[int, str | None, int | None]]:
        """(next node, new tag, backup node) for each hop."""
        tag = self._tag_after(actions, tag)
        hops: set[tuple[int, str | None, int | None]] = set()
        for kind, value in actions:
            if kind == "output" and value in self.behind:
                hops.add((self.behind[value], tag, None))
            elif kind == "group" and value in self.groups:
                group = self.groups[value]
                if group.kind == "ff":
                    ports = [bucket.watch_port or 0 for bucket in group.buckets]
                    first, backup, *_ = *map(self.behind.get, ports), None, None
                    hops |= set() if first is None else {(first, tag, backup)}
                else:
                    hops.update(*(self._hops(bucket.actions, tag) for bucket in set(group.buckets)))
        return hops

    def _tag_after(self, actions: tuple[Action, ...], tag: str | None) -> str | None:
        return next((self._tag_name(int(a.value)) for a in actions if a.kind == "vlan_vid"), tag)

    def _tag_name(self, vlan_vid: int) -> str | None:
        tag = vlan_tag(vlan_vid & ~VLAN_PRESENT)
        if tag is None:
            return None
        names = (*self.table.tag_names, REROUTE_TAG_NAME)  # its rules outlive a fault by a moment
        return names[tag] if tag < len(names) else str(tag)

    def _match_text(self, rule: Rule, kind: str, addresses: str, tag: str | None) -> str:
        if rule.priority == Priority.DETOUR_PASS:
            return f"any other detour from node {self.behind.get(_value(rule, 'in_port'))}"
        if kind == "detour":
            return f"detour label {_value(rule, 'vlan_vid') & ~VLAN_PRESENT}"
        if kind == "pinned":
            source = "from the host " if rule.admits else ""
            return f"{source}to pinned path {IPv4Address(_value(rule, 'ipv4_dst'))}"
        if kind == "enter" and addresses == "none":
            return "to an address without a host"
        if addresses == "none":
            return f"tag {tag}, unused while the faults last"
        if addresses:
            return f"to {addresses}" + (f", tag {tag}" if tag else "")
        return _FIXED_MATCHES[rule.priority]

    def _action_text(
        self, rule: Rule, kind: str, hops: list[tuple[int, str | None, int | None]]
    ) -> str:
        steps = []
        if rule.priority == Priority.DETOUR and rule.actions:
            steps.append("end the detour" if POP_VLAN in rule.actions else "swap the label")
        if kind == "enter" and (first_tag := self._tag_after(rule.actions, None)):
            return f"tag {first_tag}, then route"
        if hops:
            ways = [f"node {node}" + (f", tag {tag}" if tag else "") for node, tag, _ in hops]
            steps.append(("split: " if len(ways) > 1 else "") + " | ".join(ways))
        if Action("output", HOST_PORT) in rule.actions:
            steps.append("copy to the host" if hops else "deliver to the host")
        tables = [int(action.value) for action in rule.actions if action.kind == "goto_table"]
        steps += [f"go to table {_TABLE_NAMES.get(table, table)}" for table in tables]
        return "; ".join(steps) or (rule_text(rule).partition(" actions=")[2])
