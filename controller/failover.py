"""Fast-failover groups, and the rules that carry a packet along a detour.

A detoured packet wears a second, outer VLAN tag. Its id is a label that means something only to
the next switch, which swaps it; the switch before the link's far end takes it off. Detours that
end alike share their labels. A switch with two links passes the labels of others straight on,
without which a ring would need two rules in every switch for every link. A detoured packet
that meets a second dead link is dropped, so it cannot loop.
"""

from functools import cache, lru_cache
from itertools import pairwise

from hoplab.common.errors import InputError
from hoplab.controller.addressing import addressing_of
from hoplab.controller.rules import (
    POP_VLAN,
    PUSH_VLAN,
    Action,
    Bucket,
    FlowTable,
    Group,
    Priority,
    Rule,
    SwitchRules,
    from_port,
    has_vlan,
    has_vlan_in,
    set_vlan,
)
from hoplab.controller.vlans import DETOUR_VLANS, PINNED_VLANS
from hoplab.topo.routing.detours import detours
from hoplab.topo.topology import Topology

_RESERVED = has_vlan_in(range(PINNED_VLANS.start, 2 * PINNED_VLANS.start))


@cache
def send(port: int) -> Action:
    """Sends by a switch's port, or round its link while that is down."""
    return Action("group", port)


@lru_cache(1)
def failover_rules(topology: Topology) -> list[SwitchRules]:
    """For each switch, a group per port and a rule per label."""
    labels = _Labels(topology)
    backups = {link: labels.install(path) for link, path in detours(topology).items()}
    switches = []
    for node, ports in enumerate(labels.ports):
        groups = []
        for neighbor, port in ports.items():
            buckets = [Bucket((Action("output", port),), watch_port=port)]
            if (node, neighbor) in backups:
                buckets.append(backups[node, neighbor])
            groups.append(Group(port, "ff", tuple(buckets)))
        switches.append(SwitchRules(labels.rules(node), frozenset(groups)))
    return switches


def _passing_on(first: int, second: int) -> set[Rule]:
    """The rules of a switch with just these two links, for the labels of other switches."""
    # The packet of a pinned path that has just been removed must not circle a ring.
    rules = {Rule(FlowTable.CLASSIFY, Priority.PINNED_STRAY, (has_vlan_in(PINNED_VLANS),))}
    for inward, outward in (first, second), (second, first):
        match, actions = (from_port(inward), _RESERVED), (Action("output", outward),)
        rules.add(Rule(FlowTable.CLASSIFY, Priority.DETOUR_PASS, match, actions))
    return rules


class _Labels:
    """For each switch, the label of each (output port, next label or None) that it performs.

    Switches with two links share one pool of labels, counted down from the top, so that they
    can tell their own from those that they pass on. The others each count up from the bottom.
    """

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.ports = [
            dict(zip(topology.neighbors(node), switch.link_ports, strict=True))
            for node, switch in enumerate(addressing_of(topology).switches)
        ]
        self.labels: list[dict[tuple[int, int | None], int]] = [{} for _ in self.ports]
        self.passing: set[int] = set()
        self.from_top = self.from_bottom = 0

    def install(self, path: tuple[int, ...]) -> Bucket:
        """Label a detour from its end backwards; the bucket puts a packet on it."""
        label = self._label(path[-2], path[-1], None)
        for after, node in pairwise(path[-2:0:-1]):
            if len(self.ports[node]) == 2:
                self.passing.add(node)
            else:
                label = self._label(node, after, label)
        port = self.ports[path[0]][path[1]]
        return Bucket((PUSH_VLAN, set_vlan(label), Action("output", port)), watch_port=port)

    def rules(self, node: int) -> frozenset[Rule]:
        own = frozenset(
            Rule(
                FlowTable.CLASSIFY,
                Priority.DETOUR,
                (has_vlan(label),),
                (POP_VLAN if next_label is None else set_vlan(next_label), Action("output", port)),
            )
            for (port, next_label), label in self.labels[node].items()
        )
        return own | _passing_on(*self.ports[node].values()) if node in self.passing else own

    def _label(self, node: int, after: int, next_label: int | None) -> int:
        known, step = self.labels[node], (self.ports[node][after], next_label)
        if step not in known:
            if len(self.ports[node]) == 2:
                self.from_top += 1
                known[step] = DETOUR_VLANS.stop - self.from_top
            else:
                known[step] = DETOUR_VLANS.start + len(known)
                self.from_bottom = max(self.from_bottom, len(known))
        if self.from_top + self.from_bottom > len(DETOUR_VLANS):
            raise InputError(
                f"the detours of {self.topology.name} need more than the {len(DETOUR_VLANS):,} "
                "VLAN ids that are kept for them: choose a smaller network"
            )
        return known[step]
