"""The routings, by name."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TypeAlias

from hoplab.common.errors import InputError, unknown
from hoplab.common.usercode import names_function
from hoplab.common.values import Whole
from hoplab.topo.forwarding.function import RoutingFunction
from hoplab.topo.routing.user import RouteFunction, UserRouting
from hoplab.topo.topology import Topology

Routing: TypeAlias = str | RouteFunction

# Each entry is `module:callable`; the callable takes the topology and a seed.
ROUTINGS = {
    "minimal": "minimal:minimal",
    "valiant": "minimal:minimal",  # `Plan` lays the two phases over it
    "ugal": "minimal:minimal",
    "o1turn": "o1turn:O1Turn",
    "odd-even": "odd_even:OddEven",
    "adaptive": "adaptive:adaptive",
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
TWO_PHASE = ("valiant", "ugal")
UGAL_THRESHOLD = 16  # flits, unless the name gives one
THRESHOLD = Whole(0, 1_000_000)


def built_in(name: str, *others: str) -> tuple[str, int | None]:
    """The key of `ROUTINGS` in a name such as `ugal:threshold=30`, and UGAL's threshold.

    A refusal also offers the `others`.
    """
    key, colon, argument = name.partition(":")
    if key != "ugal":
        if name not in ROUTINGS:
            raise unknown("routing", name, [*ROUTINGS, *others])
        return name, None
    word, _, value = argument.partition("=")
    if colon and word.strip() != "threshold":
        raise InputError(f"cannot read the routing '{name}': write ugal, or ugal:threshold=30")
    return key, THRESHOLD.read("UGAL's threshold", value) if colon else UGAL_THRESHOLD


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
    entry = ROUTINGS[built_in(name, "my.py:route")[0]]
    build: Callable[[Topology, int], RoutingFunction] = resolve_name(f"{__name__}.{entry}")
    return build(topology, seed)
