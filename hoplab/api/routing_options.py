"""The options of `route` and `check`."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from hoplab.common.options import option
from hoplab.common.values import Choice, Flag, Whole
from hoplab.topo.analysis.pattern_option import pattern_option
from hoplab.topo.scenario import Scenario

if TYPE_CHECKING:
    from hoplab.topo.routing import Routing


@dataclass(frozen=True, eq=False, repr=False)
class RouteOptions(Scenario):
    source: int | str
    destination: int | str
    _: KW_ONLY
    disjoint: bool = option(False, Flag(), "Add the node-disjoint paths.")

    def chosen_routing(self) -> "Routing":
        """Balancing needs a table; on a network too large for one, the default is `ecmp`."""
        from hoplab.topo.forwarding.tabulate import MAX_TABLE_NODES

        routing = super().chosen_routing()
        large = self.topology.nodes > MAX_TABLE_NODES
        return "ecmp" if large and not self.routing and routing == "balanced-links" else routing


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CheckOptions(Scenario):
    pattern: str | None = pattern_option()
    paths: bool = option(False, Flag(), "List every pair's path.")
    loads: bool = option(False, Flag(), "List every switch's and link's load.")
    optimal: bool = option(False, Flag(), "Add the most throughput that any routing gives.")
    faults: int = option(0, Whole(0, 1_000), "Add the worst case over K further faults.", "K")
    fault_kind: str = option(
        "any", Choice("kind of fault", ("any", "link", "node")), "What those kill.", "any|link|node"
    )
    fault_sets: int | None = option(
        None, Whole(1, 1_000_000), "Try at most N sets of faults. Default: by size.", "N"
    )
