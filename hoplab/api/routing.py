"""`route` and `check`: one pair's path, and the verdict over all pairs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from hoplab.api.routing_options import CheckOptions, RouteOptions
from hoplab.api.routing_path import planned_path, routes_anew
from hoplab.common.errors import InputError
from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.topo.analysis.paths import disjoint_paths
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.function import FIRST_CHOICES, MINIMAL_PATHS
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.forwarding.walk import MAX_HOPS
from hoplab.topo.links import HOST_CLASS, LinkProperties
from hoplab.topo.topology import Link, Topology

if TYPE_CHECKING:  # `route` should not wait for what only `check` needs
    from hoplab.topo.analysis.delivery import Failure
    from hoplab.topo.analysis.load_report import LinkLoadSummary, NodeLoadSummary
    from hoplab.topo.analysis.optimal import OptimalThroughput
    from hoplab.topo.analysis.throughput import Bottleneck
    from hoplab.topo.analysis.worst_case import WorstCase
    from hoplab.topo.forwarding.table import ForwardingTable

log = logging.getLogger(__name__)

MAX_LISTED_HOPS = 30_000_000


@dataclass(frozen=True)
class Route(Record):
    """The switches between two hosts: none, with no `hops`, if one is dead or they are cut off.

    `tags` are the packet's on arrival at each switch. `paths` are the node-disjoint paths, if they
    were asked for. `distance` counts the fewest hops in the healthy network. The one-way delay and
    the narrowest rate include the hosts' own links, and are None where no link on the path has one.
    `path_choice` says how the path of a randomised or adaptive routing was chosen.
    """

    network: str
    routing: str
    path_choice: str | None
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
    delay_ms: float | None
    delay_cycles: int | None
    mbit_per_s: float | None
    topology: Topology = field(metadata={"json": False}, repr=False, compare=False)


@dataclass(frozen=True)
class Check(Record):
    """The verdicts and loads over all ordered pairs of live hosts; see docs/routing.md.

    `pairs` are connected, `delivered` of them arrive by every choice, and no path joins the
    `unreachable` ones. `failure` is the first lost packet. `max_stretch` is the worst ratio of a
    path to the shortest surviving one.

    `deadlock_free` needs all pairs to arrive. A `cycle` of links, each in its class of
    `cycle_classes`, stands against it. `virtual_channels` counts the classes. `no_escape` is a
    (switch, destination) that offers no hop in the `escape_classes`.

    `loads_are` exact, expected, or those of the first choices or the minimal paths. `node_load`
    leaves out a path's first and last switch. Without a pattern, and unless the routing splits
    flows, the loads' bounds are for one path between each two switches.

    `throughput_bound` holds a host's link without a rate to 1, as the wormhole simulator does;
    `throughput_mbit_per_s` does not. `bottleneck` limits the latter, or without rates the former.
    All are None if packets are lost. Under an adaptive routing some selection of paths reaches
    `throughput_attainable`. `paths` join the `path_hosts`, as a lab would plan them.
    """

    network: str
    routing: str
    pattern: str | None
    faults: Faults
    pairs: int
    delivered: int
    unreachable: int
    loop_free: bool
    failure: "Failure | None"
    max_hops: int
    max_stretch: float | None
    deadlock_free: bool
    cycle: tuple[Link, ...] | None
    cycle_classes: tuple[int, ...] | None
    escape_classes: tuple[int, ...]
    no_escape: tuple[int, int] | None
    virtual_channels: int
    tags: int
    loads_are: str
    node_load: "NodeLoadSummary"
    link_load: "LinkLoadSummary"
    throughput_bound: float | None
    throughput_attainable: float | None
    throughput_mbit_per_s: float | None
    bottleneck: "Bottleneck | None"
    optimal_throughput: "OptimalThroughput | None"
    worst_case: "WorstCase | None"
    paths: tuple[tuple[int, ...], ...] | None
    path_hosts: tuple[tuple[int, int], ...] | None
    topology: Topology = field(metadata={"json": False}, repr=False, compare=False)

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
    ends = topology.host(a).switch, topology.host(b).switch
    distance = topology.distance(*ends)
    if distance is not None and distance > MAX_HOPS:
        pair = " and ".join(map(topology.shown_host, (a, b)))
        raise InputError(f"{pair} are {distance:,} hops apart: the limit is {MAX_HOPS:,}")
    alive = not (faults.kills(topology, a) or faults.kills(topology, b))
    planned = planned_path(options, *ends, routed=alive and distance is not None)
    steps = planned.steps
    path, paths = tuple(step.node for step in steps), None
    if options.disjoint:
        paths = tuple(map(tuple, disjoint_paths(topology, *ends, faults) if path else []))
    links = _links_on(topology, a, b, path)
    return Route(
        network=topology.name,
        routing=options.table.routing if routes_anew(options) else options.routing_name,
        path_choice=planned.path_choice,
        source=a,
        destination=b,
        path=path,
        addresses=tuple(map(topology.address, path)),
        tags=tuple(step.tag for step in steps),
        tag_names=tuple(step.tag_name for step in steps),
        hops=len(steps) - 1 if steps else None,
        distance=distance,
        paths=paths,
        faults=faults,
        delay_ms=float(f"{sum(link.delay for link in links) * 1e3:.12g}") or None,
        delay_cycles=_cycles(links),
        mbit_per_s=min((link.rate / 1e6 for link in links if link.rate), default=None),
        topology=topology,
    )


def _links_on(topology: Topology, a: int, b: int, path: Sequence[int]) -> list[LinkProperties]:
    """The links from host `a` to host `b`, their own included."""
    if a == b or not path:
        return []
    between = (topology.link(*ends) for ends in pairwise(path))
    return [topology.host_link(a), *between, topology.host_link(b)]


def _cycles(links: Sequence[LinkProperties]) -> int | None:
    """The delay in cycles, if one is given: a link between switches takes one unless told."""
    if not any(link.cycles for link in links):
        return None
    return sum(link.cycles or link.link_class != HOST_CLASS for link in links)


@takes(CheckOptions)
def check(options: CheckOptions) -> Check:
    """Prove delivery, stretch and freedom from deadlock over all pairs, and give the loads.

    A routing that loses packets is reported in `failure`, on the healthy network, and not raised.
    Loads count ordered pairs of hosts, or the traffic of `pattern`.
    """
    from hoplab.topo.analysis.load_report import LoadReport
    from hoplab.topo.analysis.optimal import optimal_throughput, require_optimal_size
    from hoplab.topo.analysis.selection import MAX_ROUNDS
    from hoplab.topo.analysis.verdict import all_paths, verify
    from hoplab.topo.analysis.worst_case import FaultSets, default_sets, worst_case

    topology, pattern, seed = options.topology, options.pattern, options.seed
    require_table_size(topology)
    sets = FaultSets(topology, options.dead, options.faults, options.fault_kind)
    if options.optimal:
        require_optimal_size(topology)
    traffic = None if pattern is None else options.pattern_called(pattern)

    plan = options.unproved_plan
    table = healthy = plan.routed
    log.info("following every path of %s", healthy.routing)
    final = not (options.dead or plan.deadlock_free or plan.two_phase)
    verdict = verify(healthy, traffic, MAX_ROUNDS if final else 0)
    worst = optimal = None
    if verdict.failure is None:
        table = plan.packet_table(options.dead)
        if table is not healthy or (table.adaptive and not final):
            verdict = verify(table, traffic)
        if options.faults:
            limit = options.fault_sets or default_sets(healthy)
            worst = worst_case(sets, plan.packet_table, traffic, limit=limit, seed=seed)
    hosts = table.faults.live_counts(topology)
    if options.paths and max(verdict.pairs, int(hosts @ verdict.hops @ hosts)) > MAX_LISTED_HOPS:
        raise InputError(
            f"the paths of {topology.name} have over {MAX_LISTED_HOPS:,} hops, too many to list: "
            "ask `route` for the pairs that you need"
        )
    if options.optimal and topology.endpoints > 1:
        traffic = traffic or options.pattern_called("uniform")
        reached = verdict.throughput.attainable or verdict.throughput.bound
        optimal = optimal_throughput(traffic, table.faults, reached)
    log.info("bounding the loads")
    report, cycle = LoadReport(table, verdict), verdict.cycle
    paths = (
        all_paths(table if verdict.failure else plan.for_pairs(table)) if options.paths else None
    )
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
        deadlock_free=cycle is None and verdict.failure is None,
        cycle=cycle.links if cycle else None,
        cycle_classes=cycle.classes if cycle else None,
        escape_classes=tuple(sorted(table.escape_classes)),
        no_escape=verdict.no_escape,
        virtual_channels=verdict.virtual_channels,
        tags=table.tags,
        loads_are=_loads_are(table),
        node_load=report.nodes(options.routing_function.ssd_bound),
        link_load=report.links(listed=options.loads),
        throughput_bound=verdict.throughput.bound,
        throughput_attainable=verdict.throughput.attainable,
        throughput_mbit_per_s=verdict.throughput.mbit_per_s,
        bottleneck=verdict.throughput.bottleneck,
        optimal_throughput=optimal,
        worst_case=worst,
        paths=None if paths is None else tuple(paths.values()),
        path_hosts=None if paths is None else tuple(paths),
        topology=topology,
    )


def _loads_are(table: "ForwardingTable") -> str:
    if table.adaptive:
        return MINIMAL_PATHS if table.two_phase else FIRST_CHOICES
    return "expected" if table.randomised else "exact"
