"""The forwarding table, as the kernels read it."""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import Row
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints, Topology


class NextHops(NamedTuple):
    """`port` and `next_tag` are the table's; `link[node, port]` numbers the directed links."""

    port: Ints
    next_tag: Ints
    link: Ints
    switch_of: Ints
    hashed: bool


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
    port, next_tag = (
        np.require(part, requirements=["C", "W"]) for part in (table.port, table.next_tag)
    )
    present = table.topology.adjacency >= 0
    link = present.cumsum(dtype=np.int32).reshape(present.shape) - 1
    return NextHops(
        port, next_tag, link, table.topology.switch_of.astype(np.int32), table.mode == "hashed"
    )


@stage
def open_choices(next_hops: NextHops, packet: Row, node: int) -> tuple[int, int]:
    """The range of the table's choices that a packet may take: one by its hash, or else all."""
    goal, count = next_hops.switch_of[packet.destination], 0
    while count < next_hops.port.shape[3]:
        if next_hops.port[packet.tag, node, goal, count] < 0:
            break
        count += 1
    if next_hops.hashed and count > 1:
        choice = _mix(_mix(packet.salt) + node) % count
        return choice, choice + 1
    return 0, count


@stage
def hop(next_hops: NextHops, packet: Row, node: int, choice: int) -> tuple[int, int]:
    """The link and the new tag of one choice."""
    state = packet.tag, node, next_hops.switch_of[packet.destination], choice
    return next_hops.link[node, next_hops.port[state]], next_hops.next_tag[state]


@stage
def _mix(value: int) -> int:
    for _ in range(2):
        value = ((value >> 16) ^ value) * 0x45D9F3B & 0xFFFFFFFF
    return (value >> 16) ^ value
