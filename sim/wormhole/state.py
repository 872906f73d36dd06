"""The arrays that hold a wormhole network.

A *port* is a wire that carries one flit a cycle. Ports are numbered: the directed links, then
the hosts' injection ports, their ejection ports, and a sink for each link, which absorbs the
worms that end there. Port `p` has the virtual *channels* `p*vcs` to `p*vcs + vcs - 1`. A channel
is the buffer at the port's far end together with the credits at its near end. Flits are only
counted: they keep their order, so a buffer needs no more than the queue of its packets.
"""

from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from hoplab.common.errors import InputError
from hoplab.sim.arrays import NONE, Records, layout, records
from hoplab.sim.next_hops import NextHops, directed_links, links_between, next_hops_of
from hoplab.sim.options import RouterOptions, RouterParameters
from hoplab.sim.packets import Pool, empty_pool
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_CHANNELS = 8_000_000
MAX_WHEEL_ENTRIES = 64_000_000

PORT = layout(
    read="i8",  # the last cycle in which one of its buffers asked for the switch
    written="i8",  # the last cycle in which a flit entered it
    carried="i8",  # flits so far
    node="i4",  # the router at its far end
    exit="i4",  # the ejection port for the packets that end there
)
CHANNEL = layout(
    flits="i4",  # in the buffer
    credits="i4",
    port="i4",
    packet="i4",  # the one at the front, once routed
    left="i4",  # its flits that have not left yet
    out="i4",  # the channel that it holds at the next port
    first="i4",  # the queue of the packets behind it
    last="i4",
    options="i2",  # how many hops it may choose from
    turn="i2",  # where its search for a free channel starts
    held="?",  # a packet is being sent into the buffer
    keeps="?",  # the front packet is a worm that leaves a copy here
)
OPTION = layout(channel="i4", count="i2", tag="i2")  # a hop, as a range of channels
VC_RANGE = layout(start="i4", count="i4")
HOST = layout(first="i4", last="i4")  # the queue of its packets that wait for a port
INJECTOR = layout(
    wake="i8",  # when it leaves the queue of those in start-up; `start` may be a hop later
    start="i8",
    next="i4",
    packet="i4",
    left="i4",
    channel="i4",
    turn="i4",
)
COUNTS = layout(
    now="i8",
    quiet_from="i8",  # no flit or credit is on a wire from this cycle on
    sending="i8",  # these three are the lengths of the lists of the same names
    heads="i8",
    moving="i8",
    created="i8",  # flits
    first="i4",  # the queue of the injectors in start-up, which is in order of `wake`
    last="i4",
)
BROADCAST = layout(message="i4", missing="i4", used="?")
RELAY = layout(  # a node's part in a broadcast
    arrival="i8",  # of its first copy
    copies="i4",
    send="i4",  # its next send
    end="i4",
    unsent="i4",  # the sends of its current step that have not left yet
)
SEND = layout(destination="i4", tag="i4", leg="i4", ends_step="?")
LEG = layout(link="i4", keeps="?")  # a node on a worm's path; the last has the link NONE


# The router's options by name, in a form that Numba takes.
RouterValues = namedtuple("RouterValues", RouterOptions.options())  # type: ignore[misc]


class Constants(NamedTuple):
    """What follows from the router's options, and where each kind of port begins."""

    credit_delay: int
    first_injection: int
    first_ejection: int
    first_sink: int


class Wheel(NamedTuple):
    """The channels that get a flit, or a credit, in cycle `t`: row `t` modulo the rows."""

    channels: Ints
    filled: Ints


class Broadcasts(NamedTuple):
    """The broadcasts under way. Each has a slot, which is the first index of every array."""

    slots: Records
    relays: Records
    sends: Records
    legs: Records


class State(NamedTuple):
    """Everything that the kernel reads and writes."""

    router: Any  # RouterValues
    constants: Constants
    next_hops: NextHops
    vc_range: Records  # by tag
    pool: Pool
    broadcasts: Broadcasts
    counts: Records
    ports: Records
    channels: Records
    options: Records  # by channel and choice
    hosts: Records
    injectors: Records
    flits: Wheel
    credits: Wheel
    sending: Ints  # the injectors that are past their start-up
    heads: Ints  # the channels whose front packet needs a next channel, longest waiting first
    moving: Ints  # the channels whose front packet has one, least recently served first
    served: Ints  # scratch space for reordering `moving`


def vc_classes(table: ForwardingTable) -> int:
    """The fewest virtual channels that the table works with."""
    return max(table.vc_class) + 1


def empty_state(table: ForwardingTable, router: RouterParameters) -> State:
    """An empty network at cycle 0."""
    hosts = table.topology.endpoints
    links, per_host = 2 * len(table.topology.links), host_ports(table, router.ports)
    firsts = links, links + hosts * per_host, links + 2 * hosts * per_host
    constants = Constants(router.credit_delay, *firsts)
    ports = _ports(table, constants, per_host)
    buffers = constants.first_ejection * router.vcs
    rows = 1 << max(router.hop_delay, router.injection_delay).bit_length()
    crowded = len(ports) * router.vcs > MAX_CHANNELS
    if crowded or rows * constants.first_ejection > MAX_WHEEL_ENTRIES:
        hint = "fewer virtual channels or ports" if crowded else "shorter delays"
        raise InputError(f"{table.topology.name} would not fit in memory like this: give {hint}")
    port = np.arange(len(ports) * router.vcs) // router.vcs
    flits, credits = (
        Wheel(np.zeros((rows, constants.first_ejection), np.int32), np.zeros(rows, np.int32))
        for _ in range(2)
    )
    return State(
        router=RouterValues(**router.to_json() | {"ports": per_host}),
        constants=constants,
        next_hops=next_hops_of(table),
        vc_range=_vc_ranges(table, router.vcs),
        pool=empty_pool(),
        broadcasts=Broadcasts(
            records(0, BROADCAST), *(records((0, 0), kind) for kind in (RELAY, SEND, LEG))
        ),
        counts=records(1, COUNTS, first=NONE),
        ports=ports,
        channels=records(
            len(port), CHANNEL, port=port, credits=router.buffer, packet=NONE, out=NONE, first=NONE
        ),
        options=records((buffers, table.port.shape[3] if table.mode != "hashed" else 1), OPTION),
        hosts=records(hosts, HOST, first=NONE),
        injectors=records(hosts * per_host, INJECTOR, packet=NONE, channel=NONE),
        flits=flits,
        credits=credits,
        sending=np.zeros(hosts * per_host, np.int32),
        heads=np.zeros(buffers, np.int32),
        moving=np.zeros(buffers, np.int32),
        served=np.zeros(buffers, np.int32),
    )


def host_ports(table: ForwardingTable, ports: int | None) -> int:
    """An all-port host has as many ports as the best-connected host's switch has links."""
    links = (table.topology.adjacency[: table.topology.endpoints] >= 0).sum(axis=1)
    most = max(1, int(links.max()))
    return min(ports or most, most)


def _ports(table: ForwardingTable, constants: Constants, per_host: int) -> Records:
    """The inputs of a router share its host's ejection ports in rotation."""
    ports = records(constants.first_sink + constants.first_injection, PORT, read=NONE, written=NONE)
    injectors = np.arange(table.topology.endpoints * per_host)
    tail, head = directed_links(table.topology)
    node = np.concatenate([head, injectors // per_host])
    side = np.concatenate([links_between(table.topology, head, tail), injectors]) % per_host
    ports["node"][: len(node)] = node
    ports["exit"][: len(node)] = constants.first_ejection + node * per_host + side
    return ports


def _vc_ranges(table: ForwardingTable, vcs: int) -> Records:
    """The channels are divided evenly among the classes; the lower classes get the remainder."""
    classes = vc_classes(table)
    bounds = -(-np.arange(classes + 1) * vcs // classes)
    of_tag = np.array(table.vc_class)
    return records(table.tags, VC_RANGE, start=bounds[of_tag], count=np.diff(bounds)[of_tag])
