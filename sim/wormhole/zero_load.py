"""How far slow links and long credit round trips stretch a lone packet, over a whole pattern."""

import numpy as np

from hoplab.sim.next_hops import next_hops_of
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.flit_links import FlitLinks

MAX_EXACT_HOSTS = 320
SAMPLED_PACKETS = 100_000


def mean_tail_lag(links: FlitLinks, traffic: Traffic) -> float:
    """The cycles from a lone packet's head to its tail, on average."""
    least = links.tail_lag(links.round_trip[links.up].min(), links.period[links.up].min())
    most = links.tail_lag(links.round_trip.max(), links.period.max())
    if least == most or (links.topology.plain_links and not links.hosts_apart):
        return float(most)
    return _over_paths(links, traffic)


def _over_paths(links: FlitLinks, traffic: Traffic) -> float:
    """Follows every path of every flow; in a large network, one path of each sampled packet.

    A state is a tag, a switch, the last switch, and the longest round trip and period so far.
    """
    table, rng, exact = traffic.table, np.random.default_rng(0), traffic.hosts <= MAX_EXACT_HOSTS
    if exact:
        source, destination, weight = traffic.pattern.flows()
    else:
        source, rung = traffic.draw(rng, SAMPLED_PACKETS)
        destination, weight = traffic.pattern.destinations(source, rung), np.ones(len(source))
    next_hops, weight = next_hops_of(table), weight / weight.sum()
    at, goal = next_hops.switch_of[source], next_hops.switch_of[destination]
    period = np.maximum(links.period[links.up][source], links.period[links.down][destination])
    states = np.array(
        [table.first_tag[at, goal], at, goal, links.round_trip[links.up][source], period]
    )
    mean = 0.0
    while len(weight):
        arrived = states[1] == states[2]
        mean += float(weight[arrived] @ links.tail_lag(*states[3:, arrived]))
        states, weight = states[:, ~arrived], weight[~arrived]
        offered = table.port[(*states[:3], slice(table.live_choices))] >= 0
        if exact:
            row, choice = np.nonzero(offered)
            states, weight = states[:, row], (weight / offered.sum(axis=1))[row]
        else:
            choice = rng.integers(offered.sum(axis=1))
        tag, at, goal, round_trip, period = states
        link = next_hops.link[at, table.port[tag, at, goal, choice]]
        states = np.array(
            [
                table.next_tag[tag, at, goal, choice],
                links.head[link],
                goal,
                np.maximum(round_trip, links.round_trip[link]),
                np.maximum(period, links.period[link]),
            ]
        )
        if exact and table.live_choices > 1:  # else the branches would multiply
            states, same = np.unique(states, axis=1, return_inverse=True)
            weight = np.bincount(same, weight).astype(np.float64)
    return mean
