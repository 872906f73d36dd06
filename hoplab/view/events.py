"""The event list's words for faults and repairs, whoever made them."""

from hoplab.common.wording import count_of, readable
from hoplab.emu.operations.counters import Counters
from hoplab.emu.probes.paths import Survivors
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology
from hoplab.view.board import Board
from hoplab.view.scene import switch_label

MAX_LISTED = 4


class FaultEvents:
    """Adds an event for each change since the `first` reading."""

    def __init__(self, topology: Topology, board: Board, first: Counters) -> None:
        self._topology, self._board = topology, board
        self._known = first.faults
        self._number = max((change.number for change in first.changes), default=0)
        if first.faults:
            self._add("fail", first.faults, "already dead", first.faults)

    def notice(self, reading: Counters) -> bool:
        """Add the events up to this reading, and return whether there were any."""
        before = self._number, self._known
        for change in reading.changes:
            if change.number > self._number:
                self._number = change.number
                self._known = change.faults
                how = "No rule was changed"
                if change.reroute_ms is not None:
                    rules = count_of(change.rules_changed, "rule change")
                    how = f"Rerouted in {readable(change.reroute_ms)} ms by {rules}"
                kind, verb = ("repair", "repaired") if change.repair else ("fail", "failed")
                self._add(kind, change.changed, verb, change.faults, how)
        if not reading.rerouting:
            self._add_untimed(reading)
        return before != (self._number, self._known)

    def _add_untimed(self, reading: Counters) -> None:
        known, self._known = self._known, reading.faults
        untimed = "Only fail and repair time the rerouting"
        down = reading.faults - known
        for loop in reading.loops:
            if loop.blocked and loop.blocked in down.links:
                blocked, cause = Faults(frozenset([loop.blocked])), loop.text(self._topology)
                self._add("fail", blocked, "was taken down to stop a loop", reading.faults, cause)
                down -= blocked
        self._add("fail", down, "went down", reading.faults, untimed)
        self._add("repair", known - reading.faults, "came up", reading.faults, untimed)

    def _add(self, kind: str, parts: Faults, verb: str, dead: Faults, *details: str) -> None:
        if parts:
            title = f"{self._names(parts)} {verb}"
            self._board.add_event(kind, title[0].upper() + title[1:], *details, self._cut_off(dead))

    def _names(self, parts: Faults) -> str:
        topology = self._topology
        ends = ([switch_label(topology, end) for end in link] for link in sorted(parts.links))
        names = [f"link {a}\N{EN DASH}{b}" for a, b in ends]
        names += [f"switch {switch_label(topology, node)}" for node in sorted(parts.nodes)]
        names += [f"host {topology.host_name(host)}" for host in sorted(parts.hosts)]
        return _listed(names[:MAX_LISTED], len(names))

    def _cut_off(self, dead: Faults) -> str:
        pairs = Survivors(self._topology, dead).unreachable_pairs()
        if not pairs:
            return "No pair is cut off"
        first = ["→".join(map(self._topology.host_name, p)) for p in pairs[:MAX_LISTED]]
        return f"{len(pairs):,} pairs are cut off: {_listed(first, len(pairs))}"


def _listed(first: list[str], total: int) -> str:
    return ", ".join(first) + (f" and {total - len(first):,} more" if total > len(first) else "")
