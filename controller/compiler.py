"""Compiles a forwarding table into each switch's rules. docs/rules.md describes the pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from hoplab.common.errors import InputError
from hoplab.controller.addressing import FIRST_RESERVED_VLAN, tag_vlan
from hoplab.controller.compress import ANY, Masked, compress
from hoplab.controller.failover import failover_rules, send
from hoplab.controller.pinned import PinnedPath, pinned_rules
from hoplab.controller.proof import prove, prove_rerouted
from hoplab.controller.rules import (
    FORGET_IN_PORT,
    FROM_HOST,
    IPV4,
    PUSH_VLAN,
    UNTAGGED,
    Action,
    FlowTable,
    Group,
    Priority,
    Rule,
    SwitchRules,
    hand_to_host,
    has_vlan,
    has_vlan_in,
    set_vlan,
    to_hosts,
)
from hoplab.controller.splits import Hop, select_groups
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_NODES = 4096
DROP = 0  # as a label in the ENTER table, where the others are VLAN ids

_TO_ENTER = Action("goto_table", FlowTable.ENTER)
_TO_ROUTE = Action("goto_table", FlowTable.ROUTE)
_ANY_VLAN = has_vlan_in(range(2 * FIRST_RESERVED_VLAN))
_ROUTER_VLAN = has_vlan_in(range(FIRST_RESERVED_VLAN))
_EVERY_SWITCH = frozenset(
    {
        Rule(FlowTable.CLASSIFY, Priority.FROM_HOST, (FROM_HOST, IPV4, UNTAGGED), (_TO_ENTER,)),
        Rule(FlowTable.CLASSIFY, Priority.HOST_REFUSED, (FROM_HOST,)),
        Rule(FlowTable.CLASSIFY, Priority.FROM_LINK, (_ROUTER_VLAN,), (FORGET_IN_PORT, _TO_ROUTE)),
        *(Rule(table, Priority.MISS) for table in FlowTable),
    }
)


class Compiler:
    """Compiles one healthy table, and then the table for any faults.

    That is quick where the faults change only the first tags and add tags. The healthy tags' rules
    then stay, for the packets that are under way and for the moment when the fault ends.
    """

    def __init__(self, healthy: ForwardingTable) -> None:
        if healthy.topology.nodes > MAX_NODES:
            raise InputError(
                f"{healthy.topology.name} has {healthy.topology.nodes:,} switches, and rules are "
                f"compiled for {MAX_NODES:,} at most: choose a smaller network, or use `sim`"
            )
        self.healthy = healthy
        self._address_space = 1 << (healthy.topology.endpoints - 1).bit_length()
        self._transit = self._transit_rules()
        entries = self._entry_rules(healthy, np.arange(healthy.topology.endpoints))
        self._switches = [
            _with(switch, entries.get(node, ())) for node, switch in enumerate(self._transit)
        ]
        prove(healthy, self._switches)

    def compile(
        self, table: ForwardingTable, pinned: Sequence[PinnedPath] = ()
    ) -> list[SwitchRules]:
        """Each switch's rules for a table of this network, proved equal to `table`."""
        switches = list(self._switches)
        if table is not self.healthy:
            if _extends(table, self.healthy):
                self._reroute(table, switches)
            else:
                switches = Compiler(table).compile(table)
        for node, rules in pinned_rules(table.topology, pinned).items():
            switches[node] = _with(switches[node], rules)
        return switches

    def _reroute(self, table: ForwardingTable, switches: list[SwitchRules]) -> None:
        sources = np.flatnonzero((table.first_tag != self.healthy.first_tag).any(axis=1))
        for node, rules in self._entry_rules(table, sources).items():
            switches[node] = _with(self._transit[node], rules)
        for tag in range(self.healthy.tags, table.tags):
            for node in np.flatnonzero((table.port[tag, :, :, 0] >= 0).any(axis=1)).tolist():
                switches[node] = _with_reroute_rules(switches[node], table, tag, node)
        prove_rerouted(self.healthy, self._switches, table, switches)

    def _entry_rules(self, table: ForwardingTable, sources: Ints) -> dict[int, list[Rule]]:
        """These match exactly the live, reachable hosts, which lets later tables be careless."""
        labels = np.full((len(sources), self._address_space), DROP, dtype=np.int16)
        labels[:, : table.topology.endpoints] = table.first_tag[sources].astype(np.int16) + 1
        labels[np.arange(len(sources)), sources] = ANY
        return {
            source: [_entry_rule(entry) for entry in entries]
            for source, entries in zip(sources.tolist(), compress(labels), strict=True)
        }

    def _transit_rules(self) -> list[SwitchRules]:
        table = self.healthy
        nodes, endpoints = table.topology.nodes, table.topology.endpoints
        labels = np.full((table.tags, nodes, self._address_space), ANY, dtype=np.int32)
        decisions = []
        for node in range(nodes):
            labels[:, node, :endpoints], hops = _decisions(table, slice(None), node)
            decisions.append(hops)
        entries = [compress(of_tag) for of_tag in labels]
        switches = []
        for node, failover in enumerate(failover_rules(table.topology)):
            groups = select_groups(node, decisions[node], failover.groups)
            rules = [*_EVERY_SWITCH]
            if node < endpoints:
                match = (IPV4, _ANY_VLAN, to_hosts(node))
                rules.append(Rule(FlowTable.ROUTE, Priority.DELIVER, match, hand_to_host(node)))
            for tag in range(table.tags):
                for value, wildcards, depth, label in entries[tag][node]:
                    match = (IPV4, has_vlan(tag_vlan(tag)), to_hosts(value, wildcards))
                    actions = _forward(tag, decisions[node][label], groups)
                    rules.append(Rule(FlowTable.ROUTE, Priority.MASKED + depth, match, actions))
            switches.append(_with(failover, rules, groups.values()))
        return switches


def _extends(table: ForwardingTable, healthy: ForwardingTable) -> bool:
    """Whether `table` agrees with the healthy tags wherever it decides, so their rules serve it."""
    if table.port.shape[1:] != healthy.port.shape[1:] or table.tags < healthy.tags:
        return False
    kept = np.s_[: healthy.tags, :, :, : healthy.live_choices]
    same = table.port[kept] == healthy.port[kept]
    same &= (table.next_tag[kept] == healthy.next_tag[kept]) | (table.port[kept] < 0)
    return bool((same | (table.port[: healthy.tags, :, :, :1] < 0)).all())


def _with(switch: SwitchRules, rules: Iterable[Rule], groups: Iterable[Group] = ()) -> SwitchRules:
    return SwitchRules(switch.rules.union(rules), switch.groups.union(groups))


def _with_reroute_rules(
    switch: SwitchRules, table: ForwardingTable, tag: int, node: int
) -> SwitchRules:
    """A rule per destination, so that the next rerouting replaces each one without a gap."""
    labels, decisions = _decisions(table, tag, node)
    groups = select_groups(node, decisions, switch.groups)
    actions = [_forward(tag, hops, groups) for hops in decisions]
    hosts = np.flatnonzero(labels != ANY)
    decided = zip(hosts.tolist(), labels[hosts].tolist(), strict=True)
    rules = [_reroute_rule(tag, host, actions[label]) for host, label in decided]
    return _with(switch, rules, groups.values())


@lru_cache(1 << 16)
def _reroute_rule(tag: int, host: int, actions: tuple[Action, ...]) -> Rule:
    match = (IPV4, has_vlan(tag_vlan(tag)), to_hosts(host))
    return Rule(FlowTable.ROUTE, Priority.REROUTE, match, actions)


def _decisions(
    table: ForwardingTable, tags: int | slice, node: int
) -> tuple[Ints, list[tuple[Hop, ...]]]:
    """For each of a node's states ANY, or the index of its hops in the list that is returned."""
    port = table.port[tags, node, :, : table.live_choices].astype(np.int32)
    codes = np.where(port >= 0, port << 16 | table.next_tag[tags, node, :, : port.shape[-1]], -1)
    used = port[..., 0] >= 0
    rows = np.sort(codes[used], axis=1)
    keys = rows.ravel() if rows.shape[1] == 1 else rows.view(f"V{rows.shape[1] * 4}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    labels = np.full(used.shape, ANY, dtype=np.int32)
    labels[used] = inverse
    hops = [tuple(divmod(c, 1 << 16) for c in row if c >= 0) for row in rows[first].tolist()]
    return labels, hops


def _forward(
    tag: int, hops: tuple[Hop, ...], groups: Mapping[tuple[Hop, ...], Group]
) -> tuple[Action, ...]:
    if len(hops) > 1:
        return (Action("group", groups[hops].id),)
    port, new_tag = hops[0]
    return (send(port),) if new_tag == tag else (set_vlan(tag_vlan(new_tag)), send(port))


@lru_cache(1 << 16)
def _entry_rule(entry: Masked) -> Rule:
    match = (IPV4, to_hosts(entry.value, entry.wildcards))
    actions = () if entry.label == DROP else (PUSH_VLAN, set_vlan(entry.label), _TO_ROUTE)
    return Rule(FlowTable.ENTER, Priority.MASKED + entry.depth, match, actions)
