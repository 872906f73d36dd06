"""How `rules` shows the switches' rules."""

from typing import TYPE_CHECKING

from hoplab.cli.output import print_table
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.controller.explain import RuleView
    from hoplab.emu.operations.inspection import Rules

_OWN_TABLES = ("route", "enter", "classify")  # what a reader looks for comes first


def show_rules(result: "Rules") -> None:
    from hoplab.controller.notation import has_labels

    for index, switch in enumerate(result.switches):
        state = count_of(len(switch.rules), "rule") if switch.alive else "dead"
        title = switch.name
        if switch.address != switch.name:
            title += f", address {switch.address}"
            title = f"{switch.address} ({switch.name})" if has_labels(result.topology) else title
        gap, planned = "\n" * bool(index), " planned" * result.planned
        print(f"{gap}# {title}: {state}{planned}")
        if switch.raw is not None:
            print(*switch.raw, sep="\n")
        elif switch.rules:
            rules = sorted(switch.rules, key=_place) if result.routing else switch.rules
            rows = [_row(result, rule) for rule in rules]
            print_table(list(rows[0]), (list(row.values()) for row in rows))


def _place(rule: "RuleView") -> tuple[bool, int]:
    """Routes first and detours last. Each table keeps the order in which it is searched."""
    table = _OWN_TABLES.index(rule.table) if rule.table in _OWN_TABLES else len(_OWN_TABLES)
    return rule.kind == "detour", table


def _row(result: "Rules", rule: "RuleView") -> dict[str, object]:
    """A user's rules have their ports in the match and the action."""
    row = {"table": rule.table, "priority": rule.priority, "match": rule.match}
    row["action"] = rule.action
    if result.routing:
        ports = [f"in {rule.in_port}"] if rule.in_port else []
        ports += ["out " + ", ".join(map(str, rule.out_ports))] if rule.out_ports else []
        backup = ("-" if node is None else result.topology.shown(node) for node in rule.backup)
        row |= {"ports": "; ".join(ports), "backup via": " ".join(backup)}
    return row if result.planned else row | {"packets": rule.packets}
