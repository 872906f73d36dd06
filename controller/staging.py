"""Replaces a whole table by another that gives the same tags other meanings.

A packet must follow one table from end to end: the masks of the other may send it anywhere, even
round a circle. So the new table is first installed as a stage, whose packets carry the stage's
number in the VLAN header's priority bits and match only its routes. Once the old table's packets
have drained, the new one takes its place, and the stage drains in turn. This is the two-phase
update of Reitblatt, Foster, Rexford, Schlesinger and Walker (2012).
"""

from collections.abc import Iterable, Mapping, Sequence

from hoplab.controller.rules import Action, Condition, FlowTable, Priority, Rule, SwitchRules

STAGES = range(1, 8)  # a new fault may begin another before the last has drained


def is_needed(held: Mapping[int, SwitchRules], wanted: Sequence[SwitchRules]) -> bool:
    """Whether a route that a switch holds would change, go, or be hidden by a new masked one."""
    for node, switch in held.items():
        old, new = ({rule for rule in s.rules if _is_route(rule)} for s in (switch, wanted[node]))
        if old - new or (old and any(rule.band == Priority.MASKED for rule in new - old)):
            return True
    return False


def free_stages(held: Iterable[SwitchRules]) -> list[int]:
    """The stages of which no switch holds a rule."""
    return sorted(set(STAGES) - {stage_of(rule) for switch in held for rule in switch.rules})


def stage_of(rule: Rule) -> int:
    """The stage that a rule belongs to, or 0."""
    matched = [condition.value for condition in rule.match if condition.name == "vlan_pcp"]
    given = [action.value for action in rule.actions if action.kind == "vlan_pcp"]
    return int(next(iter(matched + given), 0))


def staged(switches: Sequence[SwitchRules], stage: int) -> list[SwitchRules]:
    """Rules that forward as these do, and share no route with them."""
    return [
        SwitchRules(frozenset(_staged(rule, stage) for rule in switch.rules), switch.groups)
        for switch in switches
    ]


def _staged(rule: Rule, stage: int) -> Rule:
    if rule.table == FlowTable.ENTER and rule.actions:
        *tagging, to_route = rule.actions
        return rule._replace(actions=(*tagging, Action("vlan_pcp", stage), to_route))
    if _is_route(rule):
        fixed_bits = rule.priority - Priority.MASKED if rule.band == Priority.MASKED else 32
        match = (*rule.match, Condition("vlan_pcp", stage))
        return rule._replace(priority=Priority.STAGED + fixed_bits, match=match)
    return rule


def _is_route(rule: Rule) -> bool:
    return rule.table == FlowTable.ROUTE and rule.band in (Priority.MASKED, Priority.REROUTE)
