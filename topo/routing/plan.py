"""A routing's forwarding table for every set of faults."""

from dataclasses import dataclass, replace
from functools import cached_property

from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.function import FIRST_CHOICES, MINIMAL_PATHS
from hoplab.topo.forwarding.reroute import reroute
from hoplab.topo.forwarding.table import ForwardingTable


@dataclass(frozen=True, eq=False)
class Plan:
    """Gives `check`, the simulator and the controller the same table for the same faults.

    `routed` is the routing on the healthy network. A plan is plain data, with no user's code.
    Pairs whose paths are intact keep them, unless the surviving network is routed `anew`.
    With `two_phase`, `routed` is the minimal routing under Valiant's, or under UGAL's `threshold`.
    """

    routed: ForwardingTable
    deadlock_free: bool = False
    anew: bool = False
    seed: int = 0
    two_phase: bool = False
    threshold: int | None = None

    @property
    def path_choice(self) -> str | None:
        """What `table` does in place of a choice for each packet, for results to say."""
        if self.two_phase and self.threshold is not None:
            return MINIMAL_PATHS
        drawn = self.two_phase or self.routed.randomised
        said = ["drawn for each pair by the seed"] if drawn else []
        if self.routed.adaptive:
            said.append(FIRST_CHOICES)
        return ", then ".join(said) or None

    @cached_property
    def healthy(self) -> ForwardingTable:
        """The table without faults."""
        return self.for_pairs(self._healthy_for_packets)

    def table(self, faults: Faults) -> ForwardingTable:
        """The table round the faults. A randomised routing draws once for each pair."""
        return self.for_pairs(self.packet_table(faults)) if faults else self.healthy

    def packet_table(self, faults: Faults) -> ForwardingTable:
        """The table rerouted round the faults, and then made deadlock-free if that was asked."""
        if not faults:
            return self._healthy_for_packets
        routed = self.routed
        if self.anew and (faults.links or faults.nodes):
            from hoplab.topo.routing.anew import routed_anew

            routed = routed_anew(routed, faults, self.seed)
        return self._finished(reroute(routed, faults))

    def for_pairs(self, table: ForwardingTable) -> ForwardingTable:
        """A `packet_table` with the draws made for each pair, by the seed."""
        if not table.randomised:
            return table
        from hoplab.topo.forwarding.drawn import drawn_for_pairs

        return drawn_for_pairs(table, self.seed)

    @cached_property
    def _healthy_for_packets(self) -> ForwardingTable:
        return self._finished(self.routed)

    def _finished(self, table: ForwardingTable) -> ForwardingTable:
        if self.two_phase:
            from hoplab.topo.routing.two_phase import in_two_phases

            return in_two_phases(replace(table, routing=self.routed.routing), self.threshold)
        if not self.deadlock_free:
            return table
        from hoplab.topo.routing.deadlock_free import make_deadlock_free

        return make_deadlock_free(table)
