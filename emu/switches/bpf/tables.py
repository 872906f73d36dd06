"""One switch's rules and groups, and what flow-mods and group-mods do to them."""

from dataclasses import dataclass, field
from typing import Self

from hoplab.emu.switches.bpf import parsing
from hoplab.emu.switches.bpf.parsing import FlowMod, GroupMod, Selection
from hoplab.emu.switches.bpf.protocol import ALL_GROUPS, ALL_TABLES, ANY, TABLES, Error, Refusal


@dataclass(eq=False, slots=True)
class Counter:
    """What a rule, group, bucket or table has counted since `born`, in images that are gone."""

    born: float
    packets: int = 0
    bytes: int = 0


@dataclass
class Tables:
    """Rules by their slots and groups by their ids, each as the message that added it.

    A group's first counter is its own and the others are its buckets'. A table's two count its
    lookups and its misses.
    """

    rules: dict[bytes, FlowMod] = field(default_factory=dict)
    groups: dict[int, GroupMod] = field(default_factory=dict)
    rule_counters: dict[bytes, Counter] = field(default_factory=dict)
    group_counters: dict[int, list[Counter]] = field(default_factory=dict)
    table_counters: dict[int, tuple[Counter, Counter]] = field(default_factory=dict)

    def copy(self) -> Self:
        """Tables that can be changed apart from these, but go on with the same counters."""
        return type(self)(*(part.copy() for part in vars(self).values()))

    def select(self, wanted: Selection) -> list[FlowMod]:
        return [rule for rule in self.rules.values() if _is_wanted(rule, wanted)]

    def apply(self, change: FlowMod | GroupMod, now: float) -> None:
        """Make one change. After a refusal these tables must be thrown away."""
        if isinstance(change, GroupMod):
            self._change_group(change, now)
            return
        for group in change.instructions.groups:
            if group not in self.groups:
                raise Refusal(Error.NO_SUCH_GROUP)
        if change.command == parsing.ADD:
            if change.flags & parsing.CHECK_OVERLAP:
                self._refuse_overlap(change)
            self._put(change, change.flags, now)
            return
        for rule in self._affected(change):
            if change.command < parsing.DELETE:
                self._put(rule._replace(instructions=change.instructions), change.flags, now)
            else:
                self._remove(rule)

    def _put(self, rule: FlowMod, flags: int, now: float) -> None:
        if flags & parsing.RESET_COUNTS or rule.slot not in self.rules:
            self.rule_counters[rule.slot] = Counter(now)
        self.rules[rule.slot] = rule

    def _remove(self, rule: FlowMod) -> None:
        del self.rules[rule.slot], self.rule_counters[rule.slot]

    def _affected(self, change: FlowMod) -> list[FlowMod]:
        wanted = change.selection
        if change.command in (parsing.MODIFY, parsing.DELETE):
            return self.select(wanted)
        tables = range(TABLES) if wanted.table == ALL_TABLES else [wanted.table]
        found = (self.rules.get(table.to_bytes() + change.slot[1:]) for table in tables)
        return [rule for rule in found if rule and _is_wanted(rule, wanted)]

    def _refuse_overlap(self, new: FlowMod) -> None:
        for slot, rule in self.rules.items():
            rivals = slot[:3] == new.slot[:3] and slot != new.slot
            if rivals and rule.selection.match.overlaps(new.selection.match):
                raise Refusal(Error.OVERLAP)

    def _change_group(self, change: GroupMod, now: float) -> None:
        if change.command == parsing.DELETE_GROUP:
            doomed = set(self.groups) if change.id == ALL_GROUPS else {change.id} & {*self.groups}
            for rule in [rule for rule in self.rules.values() if rule.instructions.groups & doomed]:
                self._remove(rule)
            for group in doomed:
                del self.groups[group], self.group_counters[group]
            return
        known = change.id in self.groups
        if known == (change.command == parsing.ADD_GROUP):
            raise Refusal(Error.GROUP_EXISTS if known else Error.UNKNOWN_GROUP)
        own = self.group_counters[change.id][0] if known else Counter(now)
        self.groups[change.id] = change
        self.group_counters[change.id] = [own, *(Counter(now) for _ in change.buckets)]


def _is_wanted(rule: FlowMod, wanted: Selection) -> bool:
    own = rule.selection
    return (
        wanted.table in (own.table, ALL_TABLES)
        and wanted.match.covers(own.match)
        and not (own.cookie ^ wanted.cookie) & wanted.cookie_mask
        and (wanted.out_port == ANY or ("output", wanted.out_port) in rule.instructions.actions)
        and (wanted.out_group == ANY or wanted.out_group in rule.instructions.groups)
    )
