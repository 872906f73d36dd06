"""One pair's planned path, for `route`. A table is built only if the answer depends on it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.topo.analysis.paths import only_shortest_path, surviving_path
from hoplab.topo.forwarding.function import ADAPTIVE_MODES, FIRST_CHOICES, RoutingFunction
from hoplab.topo.forwarding.tabulate import MAX_TABLE_NODES
from hoplab.topo.forwarding.walk import walk
from hoplab.topo.scenario import Scenario


class Step(NamedTuple):
    """A switch on a path, and the tag that the packet arrives with."""

    node: int
    tag: int
    tag_name: str


class PlannedPath(NamedTuple):
    steps: list[Step]
    path_choice: str | None


def planned_path(scenario: Scenario, a: int, b: int, *, routed: bool) -> PlannedPath:
    """The path between two edge switches; empty if they are cut off, or are not to be `routed`."""
    if not (scenario.deadlock_free or scenario.in_two_phases or routes_anew(scenario)):
        if (path := _without_table(scenario, a, b, routed=routed)) is not None:
            return path
        if scenario.routing_function.has_drawn:  # a table starts from the seed
            scenario = replace(scenario, net=scenario.topology)
    table = scenario.table
    steps = [Step(node, tag, table.tag_names[tag]) for node, tag in table.walk(a, b) if routed]
    return PlannedPath(steps, scenario.plan.path_choice)


def routes_anew(scenario: Scenario) -> bool:
    """Whether the faults leave the healthy network's paths no say."""
    return scenario.routes_anew and bool(scenario.dead.links or scenario.dead.nodes)


def _without_table(scenario: Scenario, a: int, b: int, *, routed: bool) -> PlannedPath | None:
    """The path, or None if only the table can tell."""
    topology, faults = scenario.topology, scenario.dead

    def intact(path: Iterable[int]) -> bool:
        return not any(faults.cuts(*link) for link in pairwise(path))

    if routed and scenario.routing_name == "balanced-links":  # it takes a shortest path
        only = only_shortest_path(topology, a, b)
        if only and intact(only):
            return PlannedPath([Step(node, 0, "0") for node in only], None)
    function, large = scenario.routing_function, topology.nodes > MAX_TABLE_NODES
    if function.mode == "random" or function.first_tags(np.array([a]), np.array([b])).size > 1:
        return None
    try:
        states = walk(function, scenario.routing_name, a, b) if routed else []
    except NetworkError:
        if large or not function.has_drawn:
            raise
        return None
    if not intact(node for node, _ in states):
        return PlannedPath(_rerouted(scenario, function, a, b), None) if large else None
    if not large and (function.has_drawn or (faults and function.mode == "hashed")):
        return None
    steps = [Step(node, tag, function.tag_name(tag)) for node, tag in states]
    return PlannedPath(steps, FIRST_CHOICES if function.mode in ADAPTIVE_MODES else None)


def _rerouted(scenario: Scenario, function: RoutingFunction, a: int, b: int) -> list[Step]:
    """The path round the faults in a network that is too large for a table."""
    from hoplab.topo.forwarding.least_delay import least_delay_ports
    from hoplab.topo.forwarding.reroute import REROUTE_TAG_NAME

    topology, faults = scenario.topology, scenario.dead
    if function.delays is None:
        path = surviving_path(topology, a, b, faults)
    else:
        (ports,) = least_delay_ports(faults.adjacency(topology), function.delays, np.array([b]))
        path = [a] if ports[a] >= 0 else []
        while path and path[-1] != b:
            path.append(int(topology.adjacency[path[-1], ports[path[-1]]]))
    return [Step(node, function.tags, REROUTE_TAG_NAME) for node in path]
