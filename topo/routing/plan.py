"""A routing's forwarding table for every set of faults."""

from dataclasses import dataclass
from functools import cached_property

from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.reroute import reroute
from hoplab.topo.forwarding.table import ForwardingTable


@dataclass(frozen=True, eq=False)
class Plan:
    """Gives `check`, the simulator and the controller the same table for the same faults.

    `routed` is the routing on the healthy network. A plan is plain data, with no user's code.
    Pairs whose paths are intact keep them, unless the surviving network is routed `anew`.
    """

    routed: ForwardingTable
    deadlock_free: bool = False
    anew: bool = False
    seed: int = 0

    @cached_property
    def healthy(self) -> ForwardingTable:
        """The table without faults."""
        return self._made_safe(self.routed)

    def table(self, faults: Faults) -> ForwardingTable:
        """The table rerouted round the faults, and then made deadlock-free if that was asked."""
        if not faults:
            return self.healthy
        routed = self.routed
        if self.anew and (faults.links or faults.nodes):
            from hoplab.topo.routing.anew import routed_anew

            routed = routed_anew(routed, faults, self.seed)
        return self._made_safe(reroute(routed, faults))

    def _made_safe(self, table: ForwardingTable) -> ForwardingTable:
        if not self.deadlock_free:
            return table
        from hoplab.topo.routing.deadlock_free import make_deadlock_free

        return make_deadlock_free(table)
