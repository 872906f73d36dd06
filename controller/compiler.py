"""Compiles a forwarding table into each switch's rules. docs/rules.md describes the pipeline.

ENTER admits only the switches that have live, reachable hosts, so the masks of ROUTE may cover
whatever no packet can carry. Routes lead to switches: each further host adds three rules to its
own switch, and none elsewhere.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from hoplab.controller.addressing import addressing_of
from hoplab.controller.compress import ANY, Masked, compress
from hoplab.controller.destinations import Block, destinations_of
from hoplab.controller.failover import failover_rules, send
from hoplab.controller.pinned import PinnedPath, pinned_rules
from hoplab.controller.proof import prove, prove_rerouted
from hoplab.controller.rules import (
    FORGET_IN_PORT,
    IPV4,
    POP_VLAN,
    PUSH_VLAN,
    UNTAGGED,
    Action,
    Condition,
    FlowTable,
    Group,
    Priority,
    Rule,
    SwitchRules,
    from_port,
    hand_to,
    has_vlan,
    has_vlan_in,
    set_vlan,
    to_addresses,
)
from hoplab.controller.splits import Hop, select_groups
from hoplab.controller.vlans import FIRST_RESERVED_VLAN, tag_vlan
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

DROP = 0  # as a label in the ENTER table, where the others are VLAN ids

_TO_ENTER = Action("goto_table", FlowTable.ENTER)
_TO_ROUTE = Action("goto_table", FlowTable.ROUTE)
_ANY_VLAN = has_vlan_in(range(2 * FIRST_RESERVED_VLAN))
_ROUTING_VLAN = has_vlan_in(range(FIRST_RESERVED_VLAN))
_EVERY_SWITCH = frozenset(
    {
        Rule(FlowTable.CLASSIFY, Priority.FROM_LINK, (_ROUTING_VLAN,), (FORGET_IN_PORT, _TO_ROUTE)),
        *(Rule(table, Priority.MISS) for table in FlowTable),
    }
)


class Compiler:
    """Compiles one healthy table, and then the table for any faults.

    That is quick where the faults change only the first tags and add tags. The healthy tags' rules
    then stay, for the packets that are under way and for the moment when the fault ends.
    """

    def __init__(
        self, healthy: ForwardingTable, progress: Callable[[str], None] = lambda _: None
    ) -> None:
        self.healthy = healthy
        self._progress = progress
        self._addressing = addressing_of(healthy.topology)
        self._destinations = destinations_of(healthy.topology)
        self._transit = self._transit_rules()
        entries = self._entry_rules(healthy, np.arange(healthy.topology.edge_switches))
        self._switches = [
            switch.adding(entries.get(node, ())) for node, switch in enumerate(self._transit)
        ]
        prove(healthy, self._switches, progress)

    def compile(
        self, table: ForwardingTable, pinned: Sequence[PinnedPath] = ()
    ) -> list[SwitchRules]:
        """Each switch's rules for a table of this network, proved equal to `table`."""
        switches = list(self._switches)
        if table is not self.healthy:
            if _extends(table, self.healthy):
                self._reroute(table, switches)
            else:
                switches = Compiler(table, self._progress).compile(table)
        for node, rules in pinned_rules(table.topology, pinned).items():
            switches[node] = switches[node].adding(rules)
        return switches

    def _reroute(self, table: ForwardingTable, switches: list[SwitchRules]) -> None:
        moved = (table.first_tag != self.healthy.first_tag).any(axis=1)
        sources = np.flatnonzero(moved | bool(table.faults.hosts))
        for node, rules in self._entry_rules(table, sources).items():
            switches[node] = self._transit[node].adding(rules)
        for tag in range(self.healthy.tags, table.tags):
            for node in np.flatnonzero((table.port[tag, :, :, 0] >= 0).any(axis=1)).tolist():
                switches[node] = self._with_reroutes(switches[node], table, tag, node)
        prove_rerouted(self.healthy, self._switches, table, switches)

    def _entry_rules(self, table: ForwardingTable, sources: Ints) -> dict[int, list[Rule]]:
        """These admit only the cells of live, reachable hosts, so later tables may be careless."""
        topology, rows = table.topology, np.arange(len(sources))
        # The last column stays DROP, for the cells of NOBODY.
        first_vlans = np.full((len(sources), topology.edge_switches + 1), DROP, dtype=np.int16)
        first_vlans[:, :-1] = table.first_tag[sources]
        first_vlans[:, :-1] += 1
        alone = topology.host_counts[sources] == 1  # a host's packets to itself stay in it
        first_vlans[rows[alone], sources[alone]] = ANY
        rules: dict[int, list[Rule]] = {source: [] for source in sources.tolist()}
        for block in self._destinations.blocks:
            for source, entries in zip(rules, compress(first_vlans, block.switch_at), strict=True):
                rules[source] += (_entry_rule(block, entry) for entry in entries)
                self._report("compiling the entry rules", source)
        for host in table.faults.hosts:
            match = (IPV4, to_addresses(self._destinations.hosts[host]))
            # The masks admit a dead host only along with a live one on its switch.
            for row in np.flatnonzero(first_vlans[:, topology.host(host).switch] > DROP):
                rules[sources[row]].append(Rule(FlowTable.ENTER, Priority.DEAD_HOST, match))
        return rules

    def _transit_rules(self) -> list[SwitchRules]:
        table, topology = self.healthy, self.healthy.topology
        # The last column stays ANY, for the cells of NOBODY.
        labels = np.full((table.tags, topology.nodes, topology.edge_switches + 1), ANY, np.int16)
        decisions: list[list[list[tuple[Hop, ...]]]] = [[] for _ in range(topology.nodes)]
        for node, by_tag in enumerate(decisions):
            for tag in range(table.tags):
                labels[tag, node, :-1], hops = _decisions(table, tag, node)
                by_tag.append(hops)
            self._report("reading the table", node)
        compressing = [
            (tag, block, compress(labels[tag], block.switch_at))
            for tag in range(table.tags)
            for block in self._destinations.blocks
        ]
        self._progress("finding the detours")
        switches = []
        for node, failover in enumerate(failover_rules(topology)):
            ports = self._addressing.switches[node].link_ports
            every = {hops for of_tag in decisions[node] for hops in of_tag}
            groups = select_groups(topology, node, ports, every, failover.groups)
            rules = [*_EVERY_SWITCH, *self._host_rules(node)]
            for tag, block, by_switch in compressing:
                actions = [_forward(tag, hops, ports, groups) for hops in decisions[node][tag]]
                for value, wildcards, depth, label in next(by_switch):
                    match = _route_match(tag, block, value, wildcards)
                    rules.append(
                        Rule(FlowTable.ROUTE, Priority.MASKED + depth, match, actions[label])
                    )
            switches.append(failover.adding(rules, groups.values()))
            self._report("compiling the routes", node)
        return switches

    def _report(self, activity: str, node: int) -> None:
        self._progress(f"{activity}: {node:,} of {self.healthy.topology.nodes:,} switches")

    def _host_rules(self, node: int) -> Iterator[Rule]:
        """Take packets from a switch's hosts, and hand them theirs."""
        addressing = self._addressing
        ports = {host.port for host in addressing.hosts_of(node)}
        # A switch without hosts keeps port 1 ready for one.
        for port in ports or {1}.difference(addressing.switches[node].link_ports):
            match = (from_port(port), IPV4, UNTAGGED)
            yield Rule(FlowTable.CLASSIFY, Priority.FROM_HOST, match, (_TO_ENTER,))
            yield Rule(FlowTable.CLASSIFY, Priority.HOST_REFUSED, match[:1])
        for host in addressing.topology.hosts_of(node):
            match = (IPV4, _ANY_VLAN, to_addresses(self._destinations.hosts[host]))
            actions = (POP_VLAN, *hand_to(addressing.hosts[host]))
            yield Rule(FlowTable.ROUTE, Priority.DELIVER, match, actions)
        for cell in self._destinations.gaps[node]:
            yield Rule(FlowTable.ROUTE, Priority.NO_HOST, (IPV4, _ANY_VLAN, cell))

    def _with_reroutes(
        self, switch: SwitchRules, table: ForwardingTable, tag: int, node: int
    ) -> SwitchRules:
        """A rule per cell, so that the next rerouting replaces each one without a gap."""
        labels, decisions = _decisions(table, tag, node)
        ports = self._addressing.switches[node].link_ports
        groups = select_groups(table.topology, node, ports, decisions, switch.groups)
        actions = [_forward(tag, hops, ports, groups) for hops in decisions]
        decided = np.flatnonzero(labels != ANY)
        rules = [
            _reroute_rule(tag, cell, actions[label])
            for destination, label in zip(decided.tolist(), labels[decided].tolist(), strict=True)
            for cell in self._destinations.cells[destination]
        ]
        return switch.adding(rules, groups.values())


def _extends(table: ForwardingTable, healthy: ForwardingTable) -> bool:
    """Whether `table` agrees with the healthy tags wherever it decides, so their rules serve it."""
    if table.port.shape[1:] != healthy.port.shape[1:] or table.tags < healthy.tags:
        return False
    kept = np.s_[: healthy.tags, :, :, : healthy.live_choices]
    same = table.port[kept] == healthy.port[kept]
    same &= (table.next_tag[kept] == healthy.next_tag[kept]) | (table.port[kept] < 0)
    return bool((same | (table.port[: healthy.tags, :, :, :1] < 0)).all())


@lru_cache(1 << 16)
def _route_match(tag: int, block: Block, cell: int, wildcards: int) -> tuple[Condition, ...]:
    return IPV4, has_vlan(tag_vlan(tag)), block.match(cell, wildcards)


@lru_cache(1 << 16)
def _reroute_rule(tag: int, cell: Condition, actions: tuple[Action, ...]) -> Rule:
    match = (IPV4, has_vlan(tag_vlan(tag)), cell)
    return Rule(FlowTable.ROUTE, Priority.REROUTE, match, actions)


def _decisions(table: ForwardingTable, tag: int, node: int) -> tuple[Ints, list[tuple[Hop, ...]]]:
    """For each destination ANY, or the index of its hops in the list that is returned."""
    state = np.s_[tag, node, :, : table.live_choices]
    port, span = table.port[state].astype(np.int32), table.tags
    if port.shape[-1] == 1:  # counting is far quicker than sorting
        codes = np.where(port >= 0, port * span + table.next_tag[state], -1)
        (rows,) = np.bincount(codes.ravel() + 1)[1:].nonzero()
        label_of = np.full(rows.max(initial=0) + 2, ANY, dtype=np.int32)
        label_of[rows] = np.arange(len(rows))
        return label_of.take(codes[..., 0]), [(divmod(code, span),) for code in rows.tolist()]
    codes = np.where(port >= 0, port << 16 | table.next_tag[state], -1)
    used = port[..., 0] >= 0
    rows = np.sort(codes[used], axis=1)
    keys = rows.view(f"V{port.shape[-1] * 4}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    labels = np.full(used.shape, ANY, dtype=np.int32)
    labels[used] = inverse
    hops = [tuple(divmod(c, 1 << 16) for c in row if c >= 0) for row in rows[first].tolist()]
    return labels, hops


def _forward(
    tag: int, hops: tuple[Hop, ...], ports: Sequence[int], groups: Mapping[tuple[Hop, ...], Group]
) -> tuple[Action, ...]:
    if len(hops) > 1:
        return (Action("group", groups[hops].id),)
    port, new_tag = hops[0]
    leave = send(ports[port])
    return (leave,) if new_tag == tag else (set_vlan(tag_vlan(new_tag)), leave)


@lru_cache(1 << 16)
def _entry_rule(block: Block, entry: Masked) -> Rule:
    match = (IPV4, block.match(entry.value, entry.wildcards))
    actions = () if entry.label == DROP else (PUSH_VLAN, set_vlan(entry.label), _TO_ROUTE)
    return Rule(FlowTable.ENTER, Priority.MASKED + entry.depth, match, actions)
