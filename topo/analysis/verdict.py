"""Everything that one pass over a table's state graphs proves."""

from dataclasses import dataclass

import numpy as np

from hoplab.topo.analysis.delivery import Failure, find_failure
from hoplab.topo.analysis.dependencies import Cycle, Dependencies
from hoplab.topo.analysis.loads import Floats, LoadCounter, Loads
from hoplab.topo.analysis.pattern import Pattern
from hoplab.topo.analysis.phases import Phases
from hoplab.topo.analysis.selection import MAX_ROUNDS, limits_of
from hoplab.topo.analysis.state_graph import state_graphs
from hoplab.topo.analysis.throughput import Throughput
from hoplab.topo.distances import distances
from hoplab.topo.forwarding.function import RUNS_AWAY
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints, components


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a table does with the ordered pairs of live hosts.

    `pairs` counts those that are connected, and `unreachable` the others. Between edge switches,
    `hops[destination, source]` is the longest path over all choices, or 0 if one may fail, and
    `distance[destination, node]` the fewest surviving hops, or -1. `loads` are those of `demand`,
    the surviving pattern's; without a pattern they count pairs. `no_escape` is a (switch,
    destination) at which a routing with escape channels offers none.
    """

    pairs: int
    delivered: int
    unreachable: int
    hops: Ints
    distance: Ints
    failure: Failure | None
    loop_free: bool
    cycle: Cycle | None
    no_escape: tuple[int, int] | None
    virtual_channels: int
    demand: Floats | None
    loads: Loads
    throughput: Throughput

    def stretch(self, distance: Ints) -> float | None:
        """The greatest ratio of a delivered pair's hops to `distance`."""
        shortest = distance[:, : len(self.hops)]
        longer = self.hops > shortest
        longer &= self.hops > 0
        worst = (self.hops[longer] / shortest[longer]).max(initial=1)
        return float(worst) if self.delivered else None


def verify(
    table: ForwardingTable, pattern: Pattern | None = None, rounds: int = MAX_ROUNDS
) -> Verdict:
    """Follow every choice of every pair, and count the loads of what is left of `pattern`.

    More `rounds` narrow the bounds on an adaptive routing's throughput.
    """
    topology, faults = table.topology, table.faults
    pattern = pattern and pattern.surviving(faults, required=False)
    demand = pattern.demand() if pattern else None
    counter, dependencies = LoadCounter(table, demand), Dependencies(table)
    hops, hosts = np.zeros(table.first_tag.shape, dtype=np.int32), faults.live_counts(topology)
    failure, loop_free = None, RUNS_AWAY not in table.mistakes.values()
    for graph in state_graphs(table):
        counter.add(graph)
        dependencies.add(graph)
        hops[graph.destination] = graph.longest()
        failure = failure or find_failure(table, graph)
        loop_free &= not graph.loops
    adjacency, loads = faults.adjacency(topology), counter.loads()
    peers = peer_counts(adjacency, hosts)
    delivered = pairs = int(hosts @ peers[: len(hosts)])
    if failure:
        delivered = int(hosts @ [hosts @ (row > 0) for row in hops] + hosts @ (hosts - 1))
        limits = Throughput()
    elif pattern and demand is not None:
        limits = limits_of(table, demand, loads.link, (pattern.sent, pattern.received), rounds)
    else:  # uniform traffic: a host shares its load among its peers
        sent = 1.0 * faults.live_hosts(topology) * (peers[topology.switch_of] > 0)
        load, each = loads.link / np.maximum(peers, 1)[:, None], hosts / peers[: len(hosts)].clip(1)
        uniform = np.outer(each, hosts) if table.adaptive else np.empty(0)
        limits = limits_of(table, uniform, load, (sent, sent), rounds)
    if two_phase := table.two_phase:
        longest, region = Phases(table, two_phase).longest(hops), two_phase.region[: len(hops)]
        hops = np.where(region[:, None] == region, hops, longest) if table.adaptive else longest
    return Verdict(
        pairs=pairs,
        delivered=delivered,
        unreachable=int(hosts.sum() * (hosts.sum() - 1)) - pairs,
        hops=hops,
        distance=distances(adjacency, np.arange(topology.edge_switches)),
        failure=failure,
        loop_free=loop_free,
        cycle=dependencies.cycle(),
        no_escape=dependencies.escape.missing if dependencies.escape else None,
        virtual_channels=dependencies.classes,
        demand=demand,
        loads=loads,
        throughput=limits,
    )


def peer_counts(adjacency: Ints, hosts: Ints) -> Ints:
    """For each switch, how many others a host on it can reach, given each edge switch's hosts."""
    part = components(adjacency)
    peers: Ints = np.bincount(part[: len(hosts)], hosts, len(part)).astype(np.int64)[part] - 1
    return peers


def all_paths(table: ForwardingTable) -> dict[tuple[int, int], tuple[int, ...]]:
    """Each delivered pair of hosts, in order, with the switches on its path of first choices."""
    topology, nodes = table.topology, table.topology.nodes
    ids = list(range(nodes))  # so that all paths share their integers
    paths_to = []
    for graph in state_graphs(table):
        onward: dict[int, tuple[int, ...]] = {}
        states = graph.order[graph.hops[graph.order] > 0]
        for state, after in zip(states.tolist(), graph.after[states, 0].tolist(), strict=True):
            onward[state] = (ids[state % nodes], *onward.get(after, [graph.destination]))
        paths_to.append([onward.get(state) for state in graph.start.tolist()])
        paths_to[-1][graph.destination] = (graph.destination,)
    live = np.flatnonzero(table.faults.live_hosts(topology))
    hosts = list(zip(live.tolist(), topology.switch_of[live].tolist(), strict=True))
    return {
        (source, destination): path
        for source, start in hosts
        for destination, end in hosts
        if source != destination and (path := paths_to[end][start])
    }
