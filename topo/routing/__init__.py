"""The routings, by name."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TypeAlias

from hoplab.common.errors import InputError, unknown
from hoplab.common.usercode import names_function
from hoplab.topo.forwarding.function import RoutingFunction
from hoplab.topo.routing.user import RouteFunction, UserRouting
from hoplab.topo.topology import Topology

Routing: TypeAlias = str | RouteFunction

# Each entry is `module:callable`; the callable takes the topology and a seed.
ROUTINGS = {
    "minimal": "minimal:minimal",
    "mh-tag": "mesh_hypercube:TagRouting",
    "cube-first": "mesh_hypercube:CubeFirst",
    "mesh-first": "mesh_hypercube:MeshFirst",
    "petersen": "petersen:petersen",
    "supercube": "supercube:SupercubeRouting",
    "dimension-order": "product:dimension_order",
    "west-first": "west_first:WestFirst",
    "floyd-warshall": "floyd_warshall:floyd_warshall",
    "ecmp": "ecmp:Ecmp",
    "least-delay": "least_delay:LeastDelay",
    "up-down": "up_down:UpDown",
    "balanced": "balanced:balanced",
    "balanced-links": "balanced_links:balanced_links",
}


def routing_name(routing: Routing | None, topology: Topology) -> str:
    """What results call the routing; without one, the network's default."""
    if callable(routing):
        return getattr(routing, "__name__", type(routing).__name__)
    if not isinstance(routing, str | None):
        raise InputError(f"{routing!r} is no routing: give a name or a function")
    return routing or topology.default_routing


def load_routing(routing: Routing | None, topology: Topology, seed: int = 0) -> RoutingFunction:
    """The routing function for `topology`: by name, from `my.py:route`, or a user's own."""
    name = routing_name(routing, topology)
    if callable(routing):
        return UserRouting(topology, routing, name, seed)
    if names_function(name):
        return UserRouting(topology, name, name, seed)
    if name not in ROUTINGS:
        raise unknown("routing", name, [*ROUTINGS, "my.py:route"])
    build: Callable[[Topology, int], RoutingFunction] = resolve_name(f"{__name__}.{ROUTINGS[name]}")
    return build(topology, seed)
