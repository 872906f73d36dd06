"""The difference between two states of a switch, in an order that loses no packet."""

from dataclasses import dataclass

from hoplab.controller.rules import Group, Rule, SwitchRules


@dataclass(frozen=True)
class Phase:
    """What one switch applies atomically, in the order of these fields."""

    add_groups: tuple[Group, ...] = ()
    modify_groups: tuple[Group, ...] = ()
    add_rules: tuple[Rule, ...] = ()  # each replaces the rule in its slot, if there is one
    delete_rules: tuple[Rule, ...] = ()
    delete_groups: tuple[Group, ...] = ()

    def __len__(self) -> int:
        """The number of messages."""
        return sum(map(len, vars(self).values()))


@dataclass(frozen=True)
class Update:
    """A change in three phases. Every switch finishes one before any begins the next.

    `prepare` lays the new paths, which no packet takes yet. `enter` moves packets onto them: those
    from hosts, and those on earlier rerouted paths. `clean` removes the old ones. A pair that
    moves from one rerouted path to another finds a rule at every switch, but may circle between
    an updated switch and a stale one until `enter` ends.
    """

    prepare: Phase = Phase()
    enter: Phase = Phase()
    clean: Phase = Phase()

    def __len__(self) -> int:
        """The number of messages."""
        return len(self.prepare) + len(self.enter) + len(self.clean)


def changes(old: SwitchRules, new: SwitchRules) -> Update:
    """What turns a switch that holds `old` into one that holds `new`."""
    added = new.rules - old.rules
    stale = {rule.slot: rule for rule in old.rules - new.rules}
    unused = {rule for rule in added if not rule.admits and rule.slot not in stale}
    filled = {rule.slot for rule in added}
    deleted = [rule for slot, rule in stale.items() if slot not in filled]
    old_ids = {group.id for group in old.groups}
    new_ids = {group.id for group in new.groups}
    groups = sorted(new.groups - old.groups)  # by id, so a port's group precedes its users
    return Update(
        prepare=Phase(
            add_groups=tuple(group for group in groups if group.id not in old_ids),
            modify_groups=tuple(group for group in groups if group.id in old_ids),
            add_rules=tuple(unused),
        ),
        enter=Phase(
            add_rules=tuple(added - unused),
            delete_rules=tuple(rule for rule in deleted if rule.admits),
        ),
        clean=Phase(
            delete_rules=tuple(rule for rule in deleted if not rule.admits),
            delete_groups=tuple(
                sorted((group for group in old.groups if group.id not in new_ids), reverse=True)
            ),
        ),
    )
