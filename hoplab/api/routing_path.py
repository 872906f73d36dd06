"""One pair's planned path, for `route`. A table is built only if the answer depends on it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hoplab.topo.analysis.paths import surviving_path
from hoplab.topo.forwarding.function import RoutingFunction
from hoplab.topo.forwarding.tabulate import MAX_TABLE_NODES
from hoplab.topo.forwarding.walk import walk
from hoplab.topo.scenario import Scenario


class Step(NamedTuple):
    """A switch on a path, and the tag that the packet arrives with."""

    node: int
    tag: int
    tag_name: str


def planned_steps(scenario: Scenario, a: int, b: int, *, routed: bool) -> list[Step]:
    """The path between two edge switches; empty if they are cut off, or are not to be `routed`."""
    faults, large = scenario.dead, scenario.topology.nodes > MAX_TABLE_NODES
    if not scenario.deadlock_free:
        function = scenario.routing_function
        states = walk(function, scenario.routing_name, a, b) if routed else []
        intact = not any(faults.cuts(x, y) for (x, _), (y, _) in pairwise(states))
        if intact and (large or not faults or function.mode != "hashed"):
            return [Step(node, tag, function.tag_name(tag)) for node, tag in states]
        if large:
            return _rerouted(scenario, function, a, b)
    table = scenario.table
    return [Step(node, tag, table.tag_names[tag]) for node, tag in table.walk(a, b) if routed]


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
