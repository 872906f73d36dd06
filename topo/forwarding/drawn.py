"""A randomised routing as an ordinary table, in which each pair has drawn once, by the seed.

A drawn path becomes a chain of tags, as in label switching: for one destination, a switch numbers
the paths that pass it. So there are about as many tags as paths that share a switch, and not one
for each intermediate.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.forwarding.function import MAX_TAG, scrambled
from hoplab.topo.forwarding.table import ForwardingTable, TwoPhase, smallest_type
from hoplab.topo.forwarding.tabulate import require_table_memory
from hoplab.topo.topology import Ints

FIRST_TAG, INTERMEDIATE, FIRST_HOP = range(3)  # what a draw is for
MAX_DRAWN_SWITCHES = 2048  # with hosts: each pair of them has a path of its own
REDRAWS = 16  # of an intermediate that is out of reach


class _Step(NamedTuple):
    """One hop of each `pair` that is still on its drawn path."""

    pair: Ints
    node: Ints
    port: Ints
    new_tag: Ints


def drawn_for_pairs(table: ForwardingTable, seed: int) -> ForwardingTable:
    """The table in which all packets of a pair of switches take the path that the pair drew.

    UGAL sees no queues here, and takes the minimal path as it does in an idle network. A switch
    delivers a packet whatever its tag, so a path ends where it first meets its destination.
    """
    two_phase = table.two_phase
    if two_phase and two_phase.threshold is not None:
        return replace(table, two_phase=None)
    if table.first_tags is not None:
        source, destination = np.ix_(*map(np.arange, table.first_tag.shape))
        count = (table.first_tags >= 0).sum(axis=2).clip(1)
        draw = _draw(seed, source, destination, FIRST_TAG, count)
        first_tag = table.first_tags[source, destination, draw]
        table = replace(table, first_tag=first_tag, first_tags=None)
    if not table.randomised:
        return table
    if (edges := table.topology.edge_switches) > MAX_DRAWN_SWITCHES:
        raise InputError(
            f"here the routing '{table.routing}' draws a path for each pair of switches with "
            f"hosts, of which there may be {MAX_DRAWN_SWITCHES:,}, and {table.topology.name} has "
            f"{edges:,}: choose a smaller network; `check` and `sim` go further"
        )
    source, destination = np.nonzero((table.first_tag >= 0) & ~np.eye(edges, dtype=bool))
    return _labelled(table, source, destination, _steps(table, seed, source, destination))


def _draw(seed: int, source: Ints, destination: Ints, purpose: int, count: Ints | int) -> Ints:
    """A number below `count` for each pair, which no fault elsewhere changes."""
    key = scrambled(source << 40 | destination << 20 | purpose) ^ scrambled(np.array([seed + 1]))
    drawn: Ints = (scrambled(key) >> np.uint64(32)).astype(np.int64) * count >> 32
    return drawn


def _intermediates(two_phase: TwoPhase, seed: int, source: Ints, destination: Ints) -> Ints:
    """Each pair's first draw among all switches that it can use, so that faults move few pairs."""
    low, high = two_phase.span[source].T
    found: Ints = two_phase.intermediates[
        low + _draw(seed, source, destination, INTERMEDIATE, high - low)
    ]
    place = np.full(len(two_phase.span), -1)
    place[two_phase.intermediates] = np.arange(len(two_phase.intermediates))
    waiting = np.arange(len(source))
    for attempt in range(1, REDRAWS + 1):
        ends = source[waiting], destination[waiting]
        drawn = _draw(seed, *ends, attempt << 14 | INTERMEDIATE, len(place))
        usable = (low[waiting] <= place[drawn]) & (place[drawn] < high[waiting])
        found[waiting[usable]], waiting = drawn[usable], waiting[~usable]
    return found


def _steps(table: ForwardingTable, seed: int, source: Ints, destination: Ints) -> list[_Step]:
    """The hops of all pairs' drawn paths: the first phase, or the whole path if there is none."""
    goal, region = destination, np.arange(table.topology.nodes)
    if table.two_phase:
        goal = _intermediates(table.two_phase, seed, source, destination)
        region = table.two_phase.region
    pair, node, tag = np.arange(len(source)), source, table.first_tag[source, goal]
    steps: list[_Step] = []
    while (going := (region[node] != region[goal[pair]]) & (node != destination[pair])).any():
        pair, node, tag = pair[going], node[going], tag[going]
        state = tag, node, goal[pair]
        count = (table.port[state][:, : table.live_choices] >= 0).sum(axis=1)
        choice = _draw(seed, source[pair], destination[pair], FIRST_HOP + len(steps), count)
        port, tag = table.port[(*state, choice)], table.next_tag[(*state, choice)]
        steps.append(_Step(pair, node, port, tag))
        node = table.topology.adjacency[node, port].astype(np.int64)
    return steps


def _labelled(
    table: ForwardingTable, source: Ints, destination: Ints, steps: list[_Step]
) -> ForwardingTable:
    """The table with the paths of `steps`, after which a packet goes on by the table's own tags.

    Those come first. Each class has two kinds of further tag: one that is given on the last hop
    of a drawn path, and the numbered ones.
    """
    two_phase, (own, nodes, edges, choices) = table.two_phase, table.port.shape
    class_of = np.array(two_phase.vc_class if two_phase else table.vc_class)
    classes = int(class_of.max()) + 1
    passed = np.zeros(classes * nodes * edges, dtype=np.int32)
    # A path's tag at a switch is in the class of the link that led there.
    arrival = np.zeros(len(source), dtype=np.int64)
    labels = []
    for step in steps:
        place = (arrival[step.pair] * nodes + step.node) * edges + destination[step.pair]
        labels.append(own + (1 + _numbered(place, passed)) * classes + arrival[step.pair])
        arrival[step.pair] = class_of[step.new_tag]
    tags = max([own + classes, *(int(label.max()) + 1 for label in labels)])
    if tags > MAX_TAG:
        raise InputError(
            f"a path for each pair by the routing '{table.routing}' would need {tags:,} tags on "
            f"{table.topology.name}, and there are {MAX_TAG:,}: choose a smaller network"
        )
    choices = choices if two_phase else 1
    require_table_memory(table.topology, table.routing, tags, choices)
    port = np.full((tags, nodes, edges, choices), -1, dtype=table.port.dtype)
    next_tag = np.zeros(port.shape, dtype=smallest_type(tags))
    onward = own + arrival
    if two_phase:
        port[:own], next_tag[:own] = table.port, table.next_tag
    ends = np.full(len(source), -1)
    for step, label in zip(steps[::-1], labels[::-1], strict=True):
        entry = label, step.node, destination[step.pair], 0
        port[entry], next_tag[entry] = step.port, onward[step.pair]
        onward[step.pair] = label
        last = ends[step.pair] < 0
        ends[step.pair[last]] = table.topology.adjacency[step.node[last], step.port[last]]
    moved = ends >= 0
    turns = moved & (ends != destination)
    turn = ends[turns], destination[turns]
    entries, second = (own + arrival[turns], *turn), (table.first_tag[turn], *turn)
    if two_phase:
        port[entries], next_tag[entries] = table.port[second], table.next_tag[second]
    first_tag = table.first_tag.astype(next_tag.dtype)
    first_tag[source[moved], destination[moved]] = onward[moved]
    further = [divmod(tag, classes) for tag in range(tags - own)]
    names = [
        (f"drawn{number}" if number else "last") + (f"/vc{each}" if classes > 1 else "")
        for number, each in further
    ]
    return replace(
        table,
        mode=table.mode if two_phase else "single",
        port=port,
        next_tag=next_tag,
        first_tag=first_tag,
        vc_class=(*table.vc_class, *(each for _, each in further)),
        tag_names=(*table.tag_names, *names),
        two_phase=None,
    )


def _numbered(place: Ints, passed: Ints) -> Ints:
    """How many came to each one's place before it. `passed` keeps the counts."""
    order = np.argsort(place, kind="stable")
    ordered, before = place[order], np.empty_like(place)
    before[order] = np.arange(len(place)) - np.searchsorted(ordered, ordered) + passed[ordered]
    passed[ordered] = before[order] + 1  # the last of a place wins
    return before
