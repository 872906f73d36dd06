"""`route` and `check`: one pair's path, and the verdict over all pairs."""

import logging
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from hoplab.api.routing_options import CheckOptions, RouteOptions
from hoplab.common.errors import InputError
from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.topo.analysis import paths as pair_paths
from hoplab.topo.analysis.delivery import Failure
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.tabulate import MAX_TABLE_NODES, require_table_size
from hoplab.topo.forwarding.walk import MAX_HOPS, walk
from hoplab.topo.scenario import Scenario
from hoplab.topo.topology import Link

if TYPE_CHECKING:  # `route` should not wait for what only `check` needs
    from hoplab.topo.analysis.load_report import LinkLoadSummary, NodeLoadSummary
    from hoplab.topo.analysis.worst_case import WorstCase

log = logging.getLogger(__name__)

MAX_LISTED_HOPS = 30_000_000


@dataclass(frozen=True)
class Route(Record):
    """A pair's planned path: empty, with no `hops`, if a host is dead or the pair is cut off.

    `tags` are the packet's on arrival at each node. `paths` are the node-disjoint paths, if they
    were asked for. `distance` counts the fewest hops in the healthy network.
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
    node_load: "NodeLoadSummary"
    link_load: "LinkLoadSummary"
    throughput_bound: float | None
    worst_case: "WorstCase | None"
    paths: tuple[tuple[int, ...], ...] | None

    @property
    def passed(self) -> bool:
        """Whether every connected pair is delivered, also under each set of faults tried."""
        lost_under_faults = self.worst_case is not None and self.worst_case.undelivered.value > 0
        return self.delivered == self.pairs and not lost_under_faults


@takes(RouteOptions)
def route(options: RouteOptions) -> Route:
    """The path that the routing plans between two hosts, and with `disjoint` the disjoint ones.

    >>> route("mh:3,8", 0, "3,111").path
    (0, 1, 9, 11, 19, 23)
    """
    topology, faults = options.topology, options.dead
    a, b = topology.endpoint(options.source), topology.endpoint(options.destination)
    distance = topology.distance(a, b)
    if distance is not None and distance > MAX_HOPS:
        raise InputError(f"{a} and {b} are {distance:,} hops apart: the limit is {MAX_HOPS:,}")
    alive = not {a, b} & (faults.nodes | faults.hosts)
    steps = _steps(options, a, b, routed=alive and distance is not None)
    paths = None
    if options.disjoint:
        found = pair_paths.disjoint_paths(topology, a, b, faults) if steps else []
        paths = tuple(map(tuple, found))
    return Route(
        network=topology.name,
        routing=options.routing_name,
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


def _steps(scenario: Scenario, a: int, b: int, *, routed: bool) -> list[tuple[int, int, str]]:
    """(node, tag, tag's name) along the path. A table is built only if the answer depends on it."""
    topology, faults = scenario.topology, scenario.dead
    large = topology.nodes > MAX_TABLE_NODES
    if not scenario.deadlock_free:
        function = scenario.routing_function
        states = walk(function, scenario.routing_name, a, b) if routed else []
        intact = not any(faults.cuts(x, y) for (x, _), (y, _) in pairwise(states))
        if intact and (large or not faults or function.mode != "hashed"):
            return [(node, tag, function.tag_name(tag)) for node, tag in states]
        if large:
            from hoplab.topo.forwarding.reroute import REROUTE_TAG_NAME

            path = pair_paths.surviving_path(topology, a, b, faults)
            return [(node, function.tags, REROUTE_TAG_NAME) for node in path]
    table = scenario.table
    return [(node, tag, table.tag_names[tag]) for node, tag in table.walk(a, b)]


@takes(CheckOptions)
def check(options: CheckOptions) -> Check:
    """Prove delivery, stretch and freedom from deadlock over all pairs, and give the loads.

    A routing that loses packets is reported in `failure`, on the healthy network, and not raised.
    Loads count ordered pairs, or the traffic of `pattern`.
    """
    from hoplab.topo.analysis.load_report import LoadReport
    from hoplab.topo.analysis.patterns import traffic_pattern
    from hoplab.topo.analysis.verdict import all_paths, verify
    from hoplab.topo.analysis.worst_case import FaultSets, default_sets, worst_case

    topology, pattern, seed = options.topology, options.pattern, options.seed
    require_table_size(topology)
    sets = FaultSets(topology, options.dead, options.faults, options.fault_kind)
    matrix = None if pattern is None else traffic_pattern(pattern, topology, seed=seed).demand()

    plan = options.unproved_plan
    table = healthy = plan.routed
    log.info("following every path of %s", healthy.routing)
    verdict = verify(healthy, matrix)
    worst = None
    if verdict.failure is None:
        if (table := plan.table(options.dead)) is not healthy:
            verdict = verify(table, matrix)
        if options.faults:
            limit = options.fault_sets or default_sets(healthy)
            worst = worst_case(sets, plan.table, matrix, limit=limit, seed=seed)
    if options.paths and verdict.hops.sum() > MAX_LISTED_HOPS:
        raise InputError(
            f"the paths of {topology.name} have over {MAX_LISTED_HOPS:,} hops, too many to list: "
            "ask `route` for the pairs that you need"
        )
    log.info("bounding the loads")
    report, cycle = LoadReport(table, verdict, matrix), verdict.cycle
    return Check(
        network=topology.name,
        routing=table.routing,
        pattern=pattern,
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
        node_load=report.nodes(options.routing_function.ssd_bound),
        link_load=report.links(listed=options.loads),
        throughput_bound=report.throughput(),
        worst_case=worst,
        paths=tuple(all_paths(table)) if options.paths else None,
    )
