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
    """Follows every path of every flow, or else one path of each sampled packet.

    A state is a tag, a switch, the switch that it heads for, the last switch, and the longest
    round trip and period so far. In an idle network UGAL takes the minimal path.
    """
    table, rng = traffic.table, np.random.default_rng(0)
    phases = table.valiant
    exact = traffic.hosts <= MAX_EXACT_HOSTS and not phases and table.first_tags is None
    if exact:
        source, destination, weight = traffic.pattern.flows()
    else:
        source, rung = traffic.draw(rng, SAMPLED_PACKETS)
        destination, weight = traffic.pattern.destinations(source, rung), np.ones(len(source))
    next_hops, weight = next_hops_of(table), weight / weight.sum()
    at, last = next_hops.switch_of[source], next_hops.switch_of[destination]
    period = np.maximum(links.period[links.up][source], links.period[links.down][destination])
    goal, tag = last, table.first_tag[at, last]
    if phases:
        via = phases.intermediates[rng.integers(*phases.span[at].T)]
        goal = np.where((at == last) & (source != destination), last, via)
        tag = table.first_tag[at, goal]
    elif table.first_tags is not None:
        tags = table.first_tags[at, last]
        tag = tags[np.arange(len(at)), rng.integers((tags >= 0).sum(axis=1).clip(1))]
    states = np.array([tag, at, goal, last, links.round_trip[links.up][source], period])
    mean = 0.0
    while len(weight):
        tag, at, goal, last = states[:4]
        if phases:
            turns = (goal != last) & (phases.region[at] == phases.region[goal])
            tag[turns], goal[turns] = table.first_tag[at[turns], last[turns]], last[turns]
        arrived = at == goal
        mean += float(weight[arrived] @ links.tail_lag(*states[4:, arrived]))
        states, weight = states[:, ~arrived], weight[~arrived]
        offered = table.port[(*states[:3], slice(table.live_choices))] >= 0
        if exact:
            row, choice = np.nonzero(offered)
            states, weight = states[:, row], (weight / offered.sum(axis=1))[row]
        else:
            choice = rng.integers(offered.sum(axis=1))
        tag, at, goal, last, round_trip, period = states
        link = next_hops.exits["link"][at, table.port[tag, at, goal, choice]]
        states = np.array(
            [
                table.next_tag[tag, at, goal, choice],
                links.head[link],
                goal,
                last,
                np.maximum(round_trip, links.round_trip[link]),
                np.maximum(period, links.period[link]),
            ]
        )
        if exact and table.live_choices > 1:  # else the branches would multiply
            states, same = np.unique(states, axis=1, return_inverse=True)
            weight = np.bincount(same, weight).astype(np.float64)
    return mean
