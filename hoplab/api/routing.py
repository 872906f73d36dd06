"""`route` and `check`: one pair's way, and the verdict over all pairs."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Unpack

from hoplab.api.plan import RoutingOptions, finish, plan, read_options, require_count
from hoplab.common.errors import InputError
from hoplab.common.record import Record
from hoplab.topo.analysis import paths as pair_paths
from hoplab.topo.analysis.delivery import Failure
from hoplab.topo.faults import Faults, NodeName
from hoplab.topo.forwarding.tabulate import MAX_TABLE_NODES, require_table_size, tabulate
from hoplab.topo.forwarding.walk import MAX_HOPS, walk
from hoplab.topo.loading import Net, network
from hoplab.topo.routing import load_routing, routing_name
from hoplab.topo.topology import Link, Topology

if TYPE_CHECKING:  # `route` should not wait for what only `check` needs
    from hoplab.topo.analysis.load_report import LinkLoad, NodeLoad
    from hoplab.topo.analysis.worst_case import WorstCase

MAX_LISTED_HOPS = 30_000_000
MAX_FAULT_SETS = 1_000_000


@dataclass(frozen=True)
class Route(Record):
    """A pair's planned path: empty, with no `hops`, if a host is dead or the pair is cut off.

    `tags` are the packet's on arrival at each node. `paths` are the node-disjoint paths, if they
    were asked for. `distance` is the shortest way in the healthy network.
    """

    network: str
    routing: str
    source: int
    destination: int
    path: tuple[int, ...]
    addresses: tuple[str, ...]
    tags: tuple[int, ...]
    tag_names: tuple[str, ...]
    hops: int | None
    distance: int | None
    paths: tuple[tuple[int, ...], ...] | None
    faults: Faults


@dataclass(frozen=True)
class Check(Record):
    """The verdicts and loads over all ordered pairs of live hosts; see docs/routing.md."""

    network: str
    routing: str
    pattern: str | None
    faults: Faults
    pairs: int
    delivered: int
    unreachable: int
    loop_free: bool
    failure: Failure | None
    max_hops: int
    max_stretch: float | None
    deadlock_free: bool
    cycle: tuple[Link, ...] | None
    cycle_classes: tuple[int, ...] | None
    virtual_channels: int
    tags: int
    node_load: "NodeLoad"
    link_load: "LinkLoad"
    throughput_bound: float | None
    worst_case: "WorstCase | None"
    paths: tuple[tuple[int, ...], ...] | None

    @property
    def passed(self) -> bool:
        """Whether every connected pair is delivered, also under each set of faults tried."""
        lost_under_faults = self.worst_case is not None and self.worst_case.undelivered.value > 0
        return self.delivered == self.pairs and not lost_under_faults


def route(
    net: Net,
    source: NodeName,
    destination: NodeName,
    *,
    disjoint: bool = False,
    **options: Unpack[RoutingOptions],
) -> Route:
    """The path that the router plans between two hosts, and with `disjoint` the disjoint ones.

    >>> route("mh:3,8", 0, "3,111").path
    (0, 1, 9, 11, 19, 23)
    """
    topology = network(net)
    a, b = topology.endpoint(source), topology.endpoint(destination)
    faults = read_options(topology, options, RoutingOptions)
    routing = options.get("routing") or topology.default_routing
    if topology.nodes > MAX_TABLE_NODES and not options.get("routing"):
        options["routing"] = routing = "ecmp" if routing == "balanced-links" else routing
    distance = pair_paths.distance(topology, a, b)
    if distance is not None and distance > MAX_HOPS:
        raise InputError(f"{a} and {b} are {distance:,} hops apart: the limit is {MAX_HOPS:,}")
    alive = not {a, b} & (faults.nodes | faults.hosts)
    steps = _steps(topology, a, b, faults, options, routed=alive and distance is not None)
    paths = None
    if disjoint:
        found = pair_paths.disjoint_paths(topology, a, b, faults) if steps else []
        paths = tuple(map(tuple, found))
    return Route(
        network=topology.name,
        routing=routing_name(routing, topology),
        source=a,
        destination=b,
        path=tuple(node for node, _, _ in steps),
        addresses=tuple(topology.address(node) for node, _, _ in steps),
        tags=tuple(tag for _, tag, _ in steps),
        tag_names=tuple(name for _, _, name in steps),
        hops=len(steps) - 1 if steps else None,
        distance=distance,
        paths=paths,
        faults=faults,
    )


def _steps(
    topology: Topology, a: int, b: int, faults: Faults, options: RoutingOptions, *, routed: bool
) -> list[tuple[int, int, str]]:
    """(node, tag, tag's name) along the path. A table is built only if the answer depends on it."""
    routing, large = options.get("routing"), topology.nodes > MAX_TABLE_NODES
    if not options.get("deadlock_free"):
        router = load_routing(routing, topology, options.get("seed", 0))
        states = walk(router, routing_name(routing, topology), a, b) if routed else []
        intact = not any(faults.cuts(x, y) for (x, _), (y, _) in pairwise(states))
        if intact and (large or not faults or router.mode != "hashed"):
            return [(node, tag, router.tag_name(tag)) for node, tag in states]
        if large:
            from hoplab.topo.forwarding.reroute import REROUTE_TAG_NAME

            path = pair_paths.surviving_path(topology, a, b, faults)
            return [(node, router.tags, REROUTE_TAG_NAME) for node in path]
    table = plan(topology, **options)
    return [(node, tag, table.tag_names[tag]) for node, tag in table.walk(a, b)]


def check(
    net: Net,
    *,
    pattern: str | None = None,
    paths: bool = False,
    loads: bool = False,
    faults: int = 0,
    fault_kind: str = "any",
    fault_sets: int | None = None,
    **options: Unpack[RoutingOptions],
) -> Check:
    """Prove delivery, stretch and freedom from deadlock over all pairs, and give the loads.

    A router that loses packets is reported in `failure`, on the healthy network, and not raised.
    Loads count ordered pairs, or the traffic of `pattern`. `paths` lists every path and `loads`
    every link's load. `faults=K` adds the worst case over K further dead links and nodes (or one
    `fault_kind`, `"link"` or `"node"`), over at most `fault_sets` sets.
    """
    from hoplab.topo.analysis.load_report import LoadReport
    from hoplab.topo.analysis.patterns import traffic_matrix
    from hoplab.topo.analysis.verdict import all_paths, verify
    from hoplab.topo.analysis.worst_case import FaultSets, default_sets, worst_case

    topology = network(net)
    require_table_size(topology)
    given, seed = read_options(topology, options, RoutingOptions), options.get("seed", 0)
    require_count("faults", faults, 0, 1_000)
    if fault_sets is not None:
        require_count("fault sets", fault_sets, 1, MAX_FAULT_SETS)
    sets = FaultSets(topology, given, faults, fault_kind)
    matrix = None if pattern is None else traffic_matrix(pattern, topology, seed=seed)
    router = load_routing(options.get("routing"), topology, seed)
    table = healthy = tabulate(router, routing_name(options.get("routing"), topology))
    table_for = partial(finish, healthy, deadlock_free=options.get("deadlock_free", False))
    verdict = verify(healthy, matrix)
    worst = None
    if verdict.failure is None:
        if (table := table_for(given)) is not healthy:
            verdict = verify(table, matrix)
        if faults:
            limit = fault_sets or default_sets(healthy)
            worst = worst_case(sets, table_for, matrix, limit=limit, seed=seed)
    if paths and verdict.hops.sum() > MAX_LISTED_HOPS:
        raise InputError(
            f"the paths of {topology.name} have over {MAX_LISTED_HOPS:,} hops, too many to list: "
            "ask `route` for the pairs that you need"
        )
    report, cycle = LoadReport(table, verdict, matrix), verdict.cycle
    return Check(
        network=topology.name,
        routing=table.routing,
        pattern=None if pattern is None else str(pattern),
        faults=table.faults,
        pairs=verdict.pairs,
        delivered=verdict.delivered,
        unreachable=verdict.unreachable,
        loop_free=verdict.loop_free,
        failure=verdict.failure,
        max_hops=int(verdict.hops.max()),
        max_stretch=verdict.stretch(verdict.distance),
        deadlock_free=cycle is None,
        cycle=cycle.links if cycle else None,
        cycle_classes=cycle.classes if cycle else None,
        virtual_channels=verdict.virtual_channels,
        tags=table.tags,
        node_load=report.nodes(router.ssd_bound),
        link_load=report.links(listed=loads),
        throughput_bound=report.throughput(),
        worst_case=worst,
        paths=tuple(all_paths(table)) if paths else None,
    )
