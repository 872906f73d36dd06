"""The forwarding table as the kernels read it, and the choices that each packet makes.

A kernel calls `begin_route` at a packet's first switch, and `choose_path` if that asks for it.
Then, at each switch where the packet has not `arrived`, it takes a `hop` among `open_choices`.
"""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Records, Row, index, layout, records
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints, Topology

EXIT = layout(link="i4", node="i4")  # a switch's port: its directed link, and the far end
SWITCH = layout(region="i4", low="i4", high="i4", intermediate="i4")  # the arrays of `TwoPhase`
NO_DETOURS, VALIANT, UGAL = range(3)
A_HOP, FIRST_TAG, INTERMEDIATE = (
    1 << 16,
    1 << 29,
    1 << 30,
)  # keep the keys of a packet's draws apart


class NextHops(NamedTuple):
    """The table's arrays, with its `exits` by node and port, and which tags are `escapes`.

    `hashed` says that a packet draws one of a state's choices. Else it may take any, and prefers
    the one with most room if `by_credits`. `first_tags` is empty unless the table is `randomised`.
    """

    port: Ints
    next_tag: Ints
    first_tags: Ints
    exits: Records
    switches: Records
    switch_of: Ints
    escapes: Ints
    hashed: bool
    by_credits: bool
    randomised: bool
    detours: int
    threshold: int


def directed_links(topology: Topology) -> tuple[Ints, Ints]:
    """The node that each directed link leaves, and the node that it enters."""
    tail, port = np.nonzero(topology.adjacency >= 0)
    return tail, topology.adjacency[tail, port]


def links_between(topology: Topology, tails: Ints, heads: Ints) -> Ints:
    """The places in `directed_links` of the links from `tails` to `heads`."""
    tail, head = directed_links(topology)
    nodes = np.int64(topology.nodes)
    return np.searchsorted(tail * nodes + head, tails * nodes + heads)


def next_hops_of(table: ForwardingTable) -> NextHops:
    """The arrays are shared with the table wherever their layout allows."""
    topology, phases = table.topology, table.two_phase
    first_tags = table.offered_tags
    port = np.require(table.port, requirements=["C", "W"])
    next_tag, first_tags = (
        np.require(part, table.next_tag.dtype, ["C", "W"])
        for part in (table.next_tag, first_tags if table.randomised else first_tags[:0])
    )
    link = (topology.adjacency >= 0).cumsum().reshape(topology.adjacency.shape) - 1
    switches = records(topology.nodes, SWITCH)
    if phases:
        switches["region"] = phases.region
        switches["low"][: len(phases.span)], switches["high"][: len(phases.span)] = phases.span.T
        switches["intermediate"][: len(phases.intermediates)] = phases.intermediates
    return NextHops(
        port=port,
        next_tag=next_tag,
        first_tags=first_tags,
        exits=records(link.shape, EXIT, link=link, node=topology.adjacency),
        switches=switches,
        switch_of=topology.switch_of.astype(np.int32),
        escapes=np.isin(table.vc_class, list(table.escape_classes)).astype(np.int8),
        hashed=table.mode in ("hashed", "random"),
        by_credits=table.mode == "adaptive",
        randomised=table.randomised,
        detours=detours_of(table),
        threshold=(phases and phases.threshold) or 0,
    )


def detours_of(table: ForwardingTable) -> int:
    """Whether packets go by way of an intermediate: never, always, or when queues advise it."""
    if table.two_phase is None:
        return NO_DETOURS
    return VALIANT if table.valiant else UGAL


def most_choices(table: ForwardingTable) -> int:
    """The most hops that a packet waits for at once."""
    return 1 if table.mode in ("hashed", "random") else int(table.port.shape[3])


def vc_classes(table: ForwardingTable) -> int:
    """The fewest virtual channels that the table works with."""
    return max(_classes(table)) + 1


def vc_ranges(table: ForwardingTable, vcs: int) -> Records:
    """The `start` and `count` of the virtual channels for each `vc_row`.

    An escape class has one. The others share the rest evenly, and the lower get the remainder.
    """
    counts = np.ones(vc_classes(table), dtype=np.int64)
    others = np.setdiff1d(np.arange(len(counts)), list(table.escape_classes))
    if len(others) == 0:
        others = np.arange(len(counts))
    rest = vcs - len(counts) + len(others)
    counts[others] = np.diff(-(-np.arange(len(others) + 1) * rest // len(others)))
    of_row = np.array(_classes(table))
    start = (counts.cumsum() - counts)[of_row]
    return records(len(of_row), layout(start="i4", count="i4"), start=start, count=counts[of_row])


def _classes(table: ForwardingTable) -> tuple[int, ...]:
    return table.vc_class + (table.two_phase.vc_class if table.two_phase else ())


@stage
def begin_route(next_hops: NextHops, packet: Row, node: int) -> bool:
    """Draws the packet's first tag and its intermediate. True if `choose_path` must follow.

    Only a `randomised` table needs it. A packet for another host of the switch stays there. One
    for its own host takes Valiant's two phases, so that all permutations load the links alike.
    """
    goal, here = next_hops.switch_of[packet.destination], next_hops.switches[node]
    if goal == node and (next_hops.detours != VALIANT or packet.source != packet.destination):
        return False
    if next_hops.detours != NO_DETOURS:
        via = next_hops.switches[here.low + _draw(packet, INTERMEDIATE, here.high - here.low)]
        stays = next_hops.detours == UGAL and _same_region(next_hops, node, goal)
        if not stays and not _same_region(next_hops, node, via.intermediate):
            goal = packet.via = via.intermediate
            packet.diverted = True
    count = 1
    while count < next_hops.first_tags.shape[2] and next_hops.first_tags[node, goal, count] >= 0:
        count += 1
    packet.tag = next_hops.first_tags[node, goal, _draw(packet, FIRST_TAG, count)]
    return bool(next_hops.detours == UGAL and packet.via != NONE)


@stage
def rival_paths(next_hops: NextHops, packet: Row, node: int) -> tuple[int, int, int, int]:
    """For UGAL: the first link and the hops of the minimal path, and those of the detour."""
    last, minimal, near, detour, far = next_hops.switch_of[packet.destination], 0, 0, 0, 0
    for direct in (True, False):
        at, goal, link, hops = node, last if direct else packet.via, NONE, 0
        tag, in_first_phase = next_hops.first_tags[at, goal, 0], not direct
        while in_first_phase or at != last:
            choice, _ = _choices(next_hops, packet, tag, at, goal, hops)
            way = next_hops.exits[at, next_hops.port[tag, at, goal, choice]]
            link = way.link if hops == 0 else link
            tag, at, hops = next_hops.next_tag[tag, at, goal, choice], way.node, hops + 1
            if in_first_phase and _same_region(next_hops, at, goal):
                tag, goal, in_first_phase = next_hops.first_tags[at, last, 0], last, False
        minimal, near, detour, far = detour, far, link, hops
    return minimal, near, detour, far


@stage
def choose_path(next_hops: NextHops, packet: Row, node: int, minimal: float, detour: float) -> None:
    """UGAL's decision, given each of the `rival_paths`' queue, in flits, times its hops."""
    if minimal <= detour + next_hops.threshold:
        packet.diverted = False
        _head_for_destination(next_hops, packet, node)


@stage
def arrived(next_hops: NextHops, packet: Row, node: int) -> bool:
    """Whether the packet leaves the network at this switch. It also ends a first phase."""
    if packet.via != NONE:
        if not _same_region(next_hops, node, packet.via):
            return False
        _head_for_destination(next_hops, packet, node)
    return bool(node == next_hops.switch_of[index(packet.destination)])


@stage
def open_choices(next_hops: NextHops, packet: Row, node: int) -> tuple[int, int]:
    """The range of the table's choices that a packet may take: one by its draw, or else all."""
    goal = _goal(next_hops, packet)
    return _choices(next_hops, packet, packet.tag, node, goal, packet.hops)


@stage
def hop(next_hops: NextHops, packet: Row, node: int, choice: int) -> tuple[int, int]:
    """The link and the new tag of one choice."""
    state = index(packet.tag), index(node), index(_goal(next_hops, packet)), index(choice)
    way = next_hops.exits[index(node), index(next_hops.port[state])]
    return way.link, next_hops.next_tag[state]


@stage
def vc_row(next_hops: NextHops, packet: Row, tag: int) -> int:
    """The row of `vc_ranges` for a hop of this packet with this new tag."""
    return tag if packet.via == NONE else tag + len(next_hops.escapes)


@stage
def _goal(next_hops: NextHops, packet: Row) -> int:
    last = next_hops.switch_of[index(packet.destination)]
    goal: int = last if packet.via == NONE else packet.via
    return goal


@stage
def _same_region(next_hops: NextHops, node: int, other: int) -> bool:
    return bool(next_hops.switches[node].region == next_hops.switches[other].region)


@stage
def _head_for_destination(next_hops: NextHops, packet: Row, node: int) -> None:
    packet.via = NONE
    packet.tag = next_hops.first_tags[node, next_hops.switch_of[packet.destination], 0]


@stage
def _choices(
    next_hops: NextHops, packet: Row, tag: int, node: int, goal: int, hops: int
) -> tuple[int, int]:
    """A packet of a randomised table draws anew if it comes to a switch again."""
    count = 1
    while count < next_hops.port.shape[3] and next_hops.port[tag, node, goal, count] >= 0:
        count += 1
    if next_hops.hashed and count > 1:
        choice = _draw(packet, node + (hops * A_HOP if next_hops.randomised else 0), count)
        return choice, choice + 1
    return 0, count


@stage
def _draw(packet: Row, key: int, count: int) -> int:
    """A number below `count`, which is the same whenever this packet draws it with this key."""
    return mix(mix(packet.salt) + key) % count


@stage
def mix(value: int) -> int:
    """A random-looking number of 32 bits."""
    for _ in range(2):
        value = ((value >> 16) ^ value) * 0x45D9F3B & 0xFFFFFFFF
    return (value >> 16) ^ value
