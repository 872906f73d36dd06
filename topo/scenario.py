"""The scenario: a network, its routing, its faults and the seed. It is the only way to a table."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hoplab.common.errors import warn
from hoplab.common.options import Configuration, option
from hoplab.common.values import SEED, Choice, Flag, Kind, Several
from hoplab.topo.links import CYCLE_TIME, SETTINGS, PerLink, read_settings

if TYPE_CHECKING:  # NumPy loads when there is work to do, and not for `--help`
    from hoplab.topo.analysis.pattern import Pattern
    from hoplab.topo.faults import Faults
    from hoplab.topo.forwarding.function import RoutingFunction
    from hoplab.topo.forwarding.table import ForwardingTable
    from hoplab.topo.loading import Net
    from hoplab.topo.routing import Routing
    from hoplab.topo.routing.plan import Plan
    from hoplab.topo.topology import Topology

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FaultOptions(Configuration):
    """The parts that are dead from the start."""

    fail_links: Iterable[str | Sequence[int | str]] = option(
        (), Several(), "A dead link, or random:K or random:10%.", "A-B", "--fail-link"
    )
    fail_nodes: Iterable[int | str] = option(
        (),
        Several(),
        "A dead switch with its hosts, or random:K or random:10%.",
        "N",
        "--fail-node",
    )
    fail_hosts: Iterable[int | str] = option(
        (),
        Several(),
        "A dead host whose switch forwards, or random:K or random:10%.",
        "N",
        "--fail-host",
    )
    seed: int = option(0, SEED, "Seeds all randomness.", "N")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinkSpeeds(Configuration):
    """The links' rates and delays, over the network's own. `links` wins over the others."""

    rate: str | None = option(
        None, SETTINGS["rate"], "The rate of each link between switches.", "10mbit"
    )
    delay: str | None = option(
        None, SETTINGS["delay"], "Its one-way delay: a time, or cycles as in 100cy.", "2ms"
    )
    links: Mapping[Any, str | Mapping[str, object]] | Iterable[str] | None = option(
        None,
        PerLink(),
        "One link or a class, as in 0-1:rate=1mbit,delay=5ms or host:rate=10mbit.",
        "LINK:SETTINGS",
        "--link",
    )
    cycle_time: str | None = option(
        None, CYCLE_TIME, "The length of a cycle, to convert delays.", "1ns"
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinkOptions(LinkSpeeds):
    """All that can be set of links, for the commands that honour loss and queues."""

    loss: str | float | None = option(None, SETTINGS["loss"], "Each link's random loss.", "1%")
    queue: int | None = option(None, SETTINGS["queue"], "Packets that may wait for a link.", "N")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Network(LinkSpeeds, FaultOptions):
    """A network with its links' settings, and its faults. Each is worked out on first use."""

    net: "Net" = field(kw_only=False)

    @cached_property
    def topology(self) -> "Topology":
        from hoplab.topo.loading import link_overrides, network

        topology = network(self.net)
        log.info("loaded %r", topology)
        if not (given := self.given()).keys() & LinkOptions.options().keys():
            return topology
        every = read_settings("", {name: given[name] for name in SETTINGS if name in given})
        named = PerLink().read("", self.links or ())
        cycle_time = CYCLE_TIME.convert(self.cycle_time)
        return topology.with_links(link_overrides(topology, every, named), cycle_time)

    @cached_property
    def dead(self) -> "Faults":
        """The parts that the options name, with the random ones drawn."""
        from hoplab.topo.faults import parse_faults

        names = self.fail_links, self.fail_nodes, self.fail_hosts
        return parse_faults(self.topology, *names, self.seed)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scenario(Network):
    """A network, its faults and its routing."""

    routing: "Routing | None" = option(
        None, Kind(), "A routing, or my.py:route. Default: the family's.", "ROUTING"
    )
    deadlock_free: bool = option(
        False, Flag(), "Add the virtual channels that make the paths safe."
    )
    reroute: str = option(
        "broken",
        Choice("kind of rerouting", ("broken", "all")),
        "Round faults, move only the broken paths, or route all that survives anew.",
        "broken|all",
    )

    def chosen_routing(self) -> "Routing":
        """The routing that was given, or else the default one."""
        return self.routing or self.topology.default_routing

    @property
    def routing_name(self) -> str:
        from hoplab.topo.routing import routing_name

        return routing_name(self.chosen_routing(), self.topology)

    @property
    def _built_in(self) -> tuple[str | None, int | None]:
        from hoplab.common.usercode import names_function
        from hoplab.topo.routing import built_in

        users = callable(self.routing) or names_function(self.routing_name)
        return (None, None) if users else built_in(self.routing_name, "my.py:route")

    @property
    def routes_anew(self) -> bool:
        """Whether what faults leave is routed anew, as `adaptive` needs for its escape paths."""
        return self.reroute == "all" or self._built_in[0] == "adaptive"

    @property
    def in_two_phases(self) -> bool:
        """Whether packets go by way of an intermediate switch."""
        from hoplab.topo.routing import TWO_PHASE

        return self._built_in[0] in TWO_PHASE

    @cached_property
    def routing_function(self) -> "RoutingFunction":
        """The routing's local decisions; `in_two_phases`, only those within a phase."""
        from hoplab.topo.routing import load_routing

        return load_routing(self.chosen_routing(), self.topology, self.seed)

    @cached_property
    def unproved_plan(self) -> "Plan":
        """As `plan`, for `check`, which reports a routing that loses packets."""
        from hoplab.topo.forwarding.tabulate import require_table_size, tabulate
        from hoplab.topo.routing.plan import Plan

        require_table_size(self.topology)
        log.info("routing %s by %s", self.topology.name, self.routing_name)
        routed = tabulate(self.routing_function, self.routing_name)
        anew, threshold = self.routes_anew, self._built_in[1]
        return Plan(routed, self.deadlock_free, anew, self.seed, self.in_two_phases, threshold)

    @cached_property
    def plan(self) -> "Plan":
        """The tables for any faults. A user's routing that loses packets is refused."""
        from hoplab.topo.analysis.delivery import require_delivery
        from hoplab.topo.routing.user import UserRouting

        plan = self.unproved_plan
        if isinstance(self.routing_function, UserRouting):
            require_delivery(plan.routed)
        return plan

    @cached_property
    def table(self) -> "ForwardingTable":
        """The forwarding table round the faults. A randomised routing draws once for each pair."""
        return self.plan.for_pairs(self.packet_table) if self.dead else self.plan.healthy

    def warn_of_path_choice(self, where: str) -> None:
        """Say so if `table`, which serves `where`, stands in for choices by each packet."""
        if choice := self.plan.path_choice:
            warn(f"{self.routing_name} chooses for each packet, and {where} cannot ({choice})")

    @cached_property
    def packet_table(self) -> "ForwardingTable":
        """As `table`, but a randomised routing leaves its draws to each packet."""
        faults = self.dead  # a wrong name is refused before the routing is paid for
        return self.plan.packet_table(faults)

    def pattern_called(self, name: str, *, self_traffic: bool = False) -> "Pattern":
        """A traffic pattern on this network. `worst-case` is the worst for its table."""
        from hoplab.topo.analysis.patterns import traffic_pattern

        def table(routing: str | None) -> "ForwardingTable":
            return (
                healthy_table(self.topology, routing, self.seed) if routing else self.packet_table
            )

        return traffic_pattern(
            name, self.topology, seed=self.seed, self_traffic=self_traffic, table=table
        )


def healthy_table(topology: "Topology", routing: str, seed: int) -> "ForwardingTable":
    """The `packet_table` of a built-in routing, for `worst-case:ROUTING`."""
    from hoplab.topo.routing import built_in

    built_in(routing)
    return Scenario(topology, routing=routing, seed=seed).packet_table
