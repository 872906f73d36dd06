"""From users' names for a network, a router and faults to a forwarding table."""

from collections.abc import Iterable
from numbers import Integral
from typing import TypedDict

from hoplab.common.errors import InputError, unknown
from hoplab.topo.analysis.delivery import require_delivery
from hoplab.topo.faults import Faults, LinkName, NodeName, parse_faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.forwarding.tabulate import require_table_size, tabulate
from hoplab.topo.loading import Net, network
from hoplab.topo.routing import Routing, load_routing, routing_name
from hoplab.topo.routing.user import UserRouting
from hoplab.topo.topology import Topology


class FaultOptions(TypedDict, total=False):
    """The keywords that name faults. `seed` seeds all randomness."""

    fail_links: Iterable[LinkName]
    fail_nodes: Iterable[NodeName]
    fail_hosts: Iterable[NodeName]
    seed: int


class RoutingOptions(FaultOptions, total=False):
    """The keywords of `plan`, which every function that routes passes on to it."""

    routing: Routing | None
    deadlock_free: bool


def plan(
    net: Net,
    *,
    routing: Routing | None = None,
    deadlock_free: bool = False,
    fail_links: Iterable[LinkName] = (),
    fail_nodes: Iterable[NodeName] = (),
    fail_hosts: Iterable[NodeName] = (),
    seed: int = 0,
) -> ForwardingTable:
    """The forwarding table of a router on a network, repaired round the faults."""
    topology = network(net)
    faults = parse_faults(topology, fail_links, fail_nodes, fail_hosts, seed)
    require_table_size(topology)
    router = load_routing(routing, topology, seed)
    table = tabulate(router, routing_name(routing, topology))
    if isinstance(router, UserRouting):
        require_delivery(table)
    return finish(table, faults, deadlock_free)


def read_options(topology: Topology, options: FaultOptions, kind: type[FaultOptions]) -> Faults:
    """The faults among `options`, whose names must be those of `kind`.

    The options are left naming the same faults by id, so that passing them on draws none anew.
    """
    for name in options.keys() - kind.__annotations__.keys():
        raise unknown("option", name, kind.__annotations__)
    seed = options.get("seed", 0)
    require_count("seed", seed, 0, 2**32 - 1)
    names = options.get("fail_links", ()), options.get("fail_nodes", ())
    faults = parse_faults(topology, *names, options.get("fail_hosts", ()), seed)
    options.update(
        {"fail_links": faults.links, "fail_nodes": faults.nodes, "fail_hosts": faults.hosts}
    )
    return faults


def healthy_table(topology: Topology, options: RoutingOptions) -> ForwardingTable:
    """The table without the options' faults: switches hold its rules whatever has failed."""
    routing, safe = options.get("routing"), options.get("deadlock_free", False)
    return plan(topology, routing=routing, deadlock_free=safe, seed=options.get("seed", 0))


def require_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse a value that is no whole number in the range."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def finish(table: ForwardingTable, faults: Faults, deadlock_free: bool) -> ForwardingTable:
    """A healthy table that delivers, repaired round the faults and then made safe if asked."""
    if faults:
        from hoplab.topo.forwarding.reroute import reroute

        table = reroute(table, faults)
    if deadlock_free:
        from hoplab.topo.routing.deadlock_free import make_deadlock_free

        table = make_deadlock_free(table)
    return table
