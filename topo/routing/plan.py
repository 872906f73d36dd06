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
    """

    routed: ForwardingTable
    deadlock_free: bool = False

    @cached_property
    def healthy(self) -> ForwardingTable:
        """The table without faults."""
        return self._made_safe(self.routed)

    def table(self, faults: Faults) -> ForwardingTable:
        """The table rerouted round the faults, and then made deadlock-free if that was asked."""
        return self._made_safe(reroute(self.routed, faults)) if faults else self.healthy

    def _made_safe(self, table: ForwardingTable) -> ForwardingTable:
        if not self.deadlock_free:
            return table
        from hoplab.topo.routing.deadlock_free import make_deadlock_free

        return make_deadlock_free(table)
