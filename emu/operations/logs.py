"""The operation that reads the output of a lab's controller, or of a switch."""

from dataclasses import dataclass

from hoplab.common.record import Record
from hoplab.emu.live import Job
from hoplab.topo.faults import NodeName


@dataclass(frozen=True)
class Logs(Record):
    """The latest `lines` of the `controller`, or of the `switch` if one is named.

    `written` counts all lines so far, and `forgotten` those that were wanted but are not kept.
    """

    controller: str
    switch: str | None
    lines: tuple[str, ...]
    written: int
    forgotten: int


def logs(job: Job, switch: NodeName | None, last: int | None, after: int = 0) -> Logs:
    """The `last` lines, or all, of those that came `after` so many."""
    lab, name = job.lab, None
    if switch is None:
        lines, written = lab.control.transcript.read()
    else:
        node = lab.topology.node(switch)
        name, lines = lab.topology.switch_name(node), lab.switches.log(node)
        written = len(lines)
    wanted = written - after if last is None else min(last, written - after)
    kept = tuple(lines[max(0, len(lines) - wanted) :])
    return Logs(lab.spec.controller_name, name, kept, written, wanted - len(kept))
