"""Sizes of the switches' tables, and the CPU time to compile, repair and encode them.

Networks that are named as arguments, such as petersen:4, are measured in place of the usual ones.
"""

import sys
import time

from hoplab.controller.changes import changes
from hoplab.controller.compiler import Compiler
from hoplab.controller.openflow import bundle
from hoplab.controller.rules import SwitchRules
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.reroute import reroute
from hoplab.topo.scenario import Scenario

DEAD_SWITCH = Faults(nodes=frozenset({21}))

# network: targets for rules a switch, seconds to compile, seconds to react to a dead switch
TARGETS = {
    "mh:4,16": (None, 0.5, 0.1),
    "hypercube:8": (64, None, None),
    "petersen:3": (128, 20, None),
}


def encode(old: list[SwitchRules], new: list[SwitchRules]) -> int:
    """Serialise every bundle, and count the changes."""
    differences = list(map(changes, old, new))
    for difference in differences:
        for phase in filter(None, (difference.prepare, difference.enter, difference.clean)):
            bundle(phase, 1)
    return sum(map(len, differences))


def show(what: str, figure: float, target: float | None = None, note: str = "") -> None:
    verdict = ""
    if target is not None:
        verdict = f"target {target:g}: {'met' if figure <= target else 'MISSED'}"
    print(f"  {what:<46}{figure:>8.3g}  {verdict:<20}{note}".rstrip())


def measure(net: str, most: int | None, to_compile: float | None, to_react: float | None) -> None:
    print(net)
    table = Scenario(net).table
    start = time.process_time()
    compiler = Compiler(table)
    healthy = compiler.compile(table)
    count = encode([SwitchRules()] * len(healthy), healthy)
    compiled = time.process_time()
    repaired = compiler.compile(reroute(table, DEAD_SWITCH))
    changed = encode(healthy, repaired)
    reacted = time.process_time()

    states = (table.port[..., 0] >= 0).sum(axis=(0, 2)).max()
    rules = max(len(switch.rules) for switch in healthy)
    show("most rules in a switch", rules, most, f"for {states:,} states of the table")
    show("the same with groups", max(len(s.rules) + len(s.groups) for s in healthy), most)
    show("most rules while a switch is dead", max(len(switch.rules) for switch in repaired))
    show("compile, prove, encode (CPU s)", compiled - start, to_compile, f"{count:,} messages")
    show(
        "dead switch: repair to bytes (CPU s)",
        reacted - compiled,
        to_react,
        f"{changed:,} messages",
    )


def main() -> None:
    for net in sys.argv[1:] or TARGETS:
        measure(net, *TARGETS.get(net, (None, None, None)))
    if sys.argv[1:]:
        return
    print("hypercube:12")
    table = Scenario("hypercube:12").table
    start = time.process_time()
    reroute(table, DEAD_SWITCH)
    show("dead switch: repair the table (CPU s)", time.process_time() - start)


if __name__ == "__main__":
    main()
