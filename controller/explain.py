"""A switch's rules in the papers' terms: destination and tag -> next switch and new tag."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import IPv4Address

import numpy as np

from hoplab.common.record import Record
from hoplab.controller.addressing import addressing_of
from hoplab.controller.destinations import destinations_of
from hoplab.controller.foreign import Ports, PortView, Wording
from hoplab.controller.lookup import Addresses, Lookup, members, packets_where
from hoplab.controller.notation import AddressPatterns, few_terms, group_text, has_labels, rule_text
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
from hoplab.controller.vlans import tag_vlan, vlan_tag
from hoplab.topo.forwarding.reroute import REROUTE_TAG_NAME
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class RuleView(Record):
    """One rule. `destinations` are the hosts whose packets no higher rule takes first.

    `kind` is classify, detour, pinned, enter, route, deliver, drop, staged while a table is being
    replaced, or foreign for a user's own.
    `backup[i]` is the switch tried while the link to `next_nodes[i]` is down; None for a bridge.
    `in_port` and `out_ports` are the ports that its match, its actions and its groups name.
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
    in_port: PortView | None = None
    out_ports: tuple[PortView, ...] = ()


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
    (FlowTable.ENTER, Priority.DEAD_HOST, ("eth_type", "ipv4_dst")): "enter",
    (FlowTable.ROUTE, Priority.NO_HOST, _TO_DESTINATION): "drop",
    (FlowTable.ROUTE, Priority.DELIVER, _TO_DESTINATION): "deliver",
    (FlowTable.ROUTE, Priority.REROUTE, _TO_DESTINATION): "route",
    (FlowTable.ROUTE, Priority.MASKED, _TO_DESTINATION): "route",
    **{(table, Priority.MISS, ()): "drop" for table in FlowTable},
}
_TABLE_NAMES = {table.value: table.name.lower() for table in FlowTable}
_FIXED_MATCHES: dict[int, str] = {
    Priority.FROM_HOST: "IPv4 from {host}",
    Priority.HOST_REFUSED: "anything else from {host}",
    Priority.NO_HOST: "to an address here without a host",
    Priority.PINNED_STRAY: "any other pinned path",
    Priority.FROM_LINK: "tagged, from a link",
    Priority.MISS: "anything else",
}


def explain(
    table: ForwardingTable | Topology,
    node: int,
    switch_rules: SwitchRules,
    counters: Mapping[Rule, tuple[int, int]] | None = None,
) -> tuple[RuleView, ...]:
    """The rules of one switch in lookup order; `counters` gives their packets and bytes.

    With a topology for a table, all rules are a user's.
    """
    topology = table if isinstance(table, Topology) else table.topology
    switch = None if isinstance(table, Topology) else _Switch(table, node, switch_rules)
    ports = Ports(topology, node, switch_rules.groups)
    wording, views = Wording(topology, ports), []
    for rule in _in_lookup_order(switch_rules, planned=bool(switch)):
        kind = _kind(rule) if switch else "foreign"
        name = (_TABLE_NAMES if switch else {}).get(rule.table, str(rule.table))
        entering, leaving = ports.entering(rule), ports.leaving(rule.actions)
        if switch and kind not in ("foreign", "staged"):
            view = switch.view(rule, name, kind)
        else:
            texts = wording.match(rule), wording.action(rule), rule_text(rule)
            onward = tuple(port.node for port in leaving if port.node is not None)
            view = RuleView(name, kind, rule.priority, *texts, next_nodes=onward)
        view = replace(view, in_port=entering, out_ports=leaving)
        packets, octets = (counters or {}).get(rule, (None, None))
        views.append(replace(view, packets=packets, bytes=octets))
    return tuple(views)


def raw(switch_rules: SwitchRules) -> list[str]:
    """The groups, then the rules, as `ovs-ofctl -O OpenFlow13` adds them."""
    groups = map(group_text, sorted(switch_rules.groups))
    return [*groups, *map(rule_text, _in_lookup_order(switch_rules))]


def _in_lookup_order(switch_rules: SwitchRules, planned: bool = True) -> list[Rule]:
    """Rules for different tags never compete, so each tag's routes are kept together."""

    def place(rule: Rule) -> tuple[int, int, int, int, list[int], str]:
        is_route = planned and _kind(rule) == "route"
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
    return AddressPatterns([topology.address(node) for node in range(topology.edge_switches)])


def _hosts_text(topology: Topology, hosts: Sequence[int]) -> str:
    """Hosts by their switches' addresses, or by name if they have any or are only some."""
    switches = sorted(set(topology.switch_of[list(hosts)].tolist()))
    if has_labels(topology) and topology.one_host_each and not topology.host(0).name:
        return few_terms(list(map(topology.shown, switches)), len(hosts))
    if topology.host(0).name or topology.host_counts[switches].sum() > len(hosts):
        return few_terms([topology.host_name(host) for host in hosts], len(hosts))
    text = _patterns(topology).text(switches)
    return f"the hosts of {text}" if len(hosts) > len(switches) else text


class _Switch:
    def __init__(self, table: ForwardingTable, node: int, switch_rules: SwitchRules) -> None:
        self.table = table
        self.node = node
        self.groups = {group.id: group for group in switch_rules.groups}
        self.topology = topology = table.topology
        addressing = addressing_of(topology)
        ports = addressing.switches[node].link_ports
        self.behind = dict(zip(ports, topology.neighbors(node), strict=True))
        self.hosts = {addressing.hosts[host].port: host for host in topology.hosts_of(node)}
        self.served = self._served(switch_rules)

    def view(self, rule: Rule, table: str, kind: str) -> RuleView:
        destinations = tuple(self.served[rule])
        by_address = kind in ("enter", "route", "deliver")
        addresses = _hosts_text(self.topology, destinations) if by_address else ""
        tag = self._tag_name(_value(rule, "vlan_vid")) if kind == "route" else None
        hops = sorted(self._hops(rule.actions, tag), key=lambda hop: (hop[0], str(hop)))
        new_tags = [new for _, new, _ in hops] or [self._tag_after(rule.actions, None)]
        return RuleView(
            table=table,
            kind=kind,
            priority=int(rule.priority),
            match=self._match_text(rule, kind, addresses, tag),
            action=self._action_text(rule, kind, hops),
            raw=rule_text(rule),
            destinations=destinations,
            addresses=addresses,
            tag=tag,
            next_nodes=tuple(node for node, _, _ in hops),
            new_tag="/".join(dict.fromkeys(filter(None, new_tags))) or None,
            backup=tuple(backup for _, _, backup in hops),
        )

    def _served(self, switch_rules: SwitchRules) -> dict[Rule, list[int]]:
        """The destinations of the packets that each rule takes under this table."""
        served: dict[Rule, list[int]] = defaultdict(list)
        addresses = Addresses(np.array(destinations_of(self.topology).hosts))
        own = sum(1 << host for host in self.hosts.values())
        routed = self.table.port[:, self.node, self.topology.switch_of, 0] >= 0
        first_vlan = VLAN_PRESENT + tag_vlan(0)
        for kind, asked in (
            ("route", dict(enumerate(map(packets_where, routed), first_vlan))),
            ("enter", {0: addresses.all}),
            ("deliver", {first_vlan: own}),
        ):
            lookup = Lookup((rule for rule in switch_rules.rules if _kind(rule) == kind), addresses)
            for vlan_vid, packets in asked.items():
                for rule, taken in lookup.takers(vlan_vid, packets):
                    if rule and not rule.actions and len(self.hosts) == 1:
                        taken &= ~own  # a lone host's own address is left to chance
                    if rule:
                        served[rule] += members(taken)
        return served

    def _host_text(self, port: int) -> str:
        host = self.hosts.get(port)
        if host is None or (len(self.hosts) == 1 and not self.topology.host(host).name):
            return "the host"
        return self.topology.host_name(host)

    def _switch_text(self, node: int | None) -> str:
        return "an unknown port" if node is None else f"node {self.topology.shown(node)}"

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
        port = next((int(field.value) for field in rule.match if field.name == "in_port"), 0)
        if rule.priority == Priority.DETOUR_PASS:
            return f"any other detour from {self._switch_text(self.behind.get(port))}"
        if kind == "detour":
            return f"detour label {_value(rule, 'vlan_vid') & ~VLAN_PRESENT}"
        if kind == "pinned":
            source = f"from {self._host_text(port)} " if rule.admits else ""
            return f"{source}to pinned path {IPv4Address(_value(rule, 'ipv4_dst'))}"
        if kind == "enter" and addresses == "none":
            return "to an address without a host"
        if addresses == "none":
            return f"tag {tag}, unused while the faults last"
        if addresses:
            return f"to {addresses}" + (f", tag {tag}" if tag else "")
        return _FIXED_MATCHES[rule.priority].format(host=self._host_text(port))

    def _action_text(
        self, rule: Rule, kind: str, hops: list[tuple[int, str | None, int | None]]
    ) -> str:
        steps = []
        if rule.priority == Priority.DETOUR and rule.actions:
            steps.append("end the detour" if POP_VLAN in rule.actions else "swap the label")
        if kind == "enter" and (first_tag := self._tag_after(rule.actions, None)):
            return f"tag {first_tag}, then route"
        if hops:
            texts = [self._switch_text(n) + (f", tag {tag}" if tag else "") for n, tag, _ in hops]
            steps.append(("split: " if len(texts) > 1 else "") + " | ".join(texts))
        for port in (int(action.value) for action in rule.actions if action.kind == "output"):
            if port in self.hosts:
                steps.append(f"{'copy' if hops else 'deliver'} to {self._host_text(port)}")
        tables = [int(action.value) for action in rule.actions if action.kind == "goto_table"]
        steps += [f"go to table {_TABLE_NAMES.get(table, table)}" for table in tables]
        return "; ".join(steps) or (rule_text(rule).partition(" actions=")[2])
