"""The arrays that hold a wormhole network.

A *port* is a wire. Ports are numbered: the directed links between switches, the hosts' injection
ports, their ejection ports, and, where there are scripts, a sink for each link and injection
port, which absorbs the worms that end there. A port has `vcs` virtual *channels* for each of its
lanes. A channel is the buffer at the port's far end together with the credits at its near end.
Flits are only counted: they keep their order, so a buffer needs only the queue of its packets.
"""

import math
from typing import NamedTuple

import numpy as np

from hoplab.common.errors import InputError
from hoplab.sim.arrays import NONE, Records, layout, records
from hoplab.sim.heap import Heap, empty_heap
from hoplab.sim.next_hops import NextHops, most_choices, next_hops_of, vc_ranges
from hoplab.sim.packets import Pool, empty_pool
from hoplab.sim.wormhole.delay_lines import DelayLines, delay_lines
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_CHANNELS = 8_000_000
MAX_FLITS_ON_WIRES = 64_000_000
STEPS = 1000  # the speed-up is kept in thousandths

PORT = layout(  # what a flit needs of its output, and then of its input, lies together
    free="i8",  # the tick from which another flit may enter it
    period="i8",
    queue="i8",  # the ticks' worth of flits that its output queue holds; 0 without speed-up
    carried="i8",  # flits so far
    flit_line="u4",
    extra="i4",  # the cycles that it adds to a plain link's
    channel="i4",  # its first
    lanes="i4",
    read="i8",  # its buffers' next turn at the switch; step t has `turns`, from t * turns
    turns="i4",
    credit_line="u4",
    node="i4",  # the router at its far end
    side="i4",  # picks the ejection port for the packets that end there
    link="i4",  # the directed link that it is a part of
    written="i8",  # as `read`, for its output queue, which has a turn for each lane
    asked="i8",  # under UGAL, the flits of the packets at the fronts of buffers that it will carry
)
CHANNEL = layout(
    flits="i4",  # in the buffer
    credits="i4",
    port="u4",
    packet="i4",  # the one at the front, once routed
    left="i4",  # its flits that have not left yet
    out="i4",  # the channel that it holds at the next port
    first="i4",  # the queue of the packets behind it
    last="i4",
    keeper="i4",  # the event of the copy that the front packet, a worm, leaves here; or NONE
    options="i2",  # how many hops it may choose from
    turn="i2",  # where its search for a free channel starts
    held="?",  # a packet is being sent into the buffer
)
# A hop, as a range of channels. One of them is free if it is not held, and has `need` credits.
OPTION = layout(channel="i4", count="i2", tag="i2", need="i4", escape="?")
HOST = layout(
    copied="i8",  # the flits of broadcasts that have taken their turn on its link
    first="i4",  # the queue of its packets that wait for a port
    last="i4",
    injector="i4",  # the first of its `injectors`
    injectors="i4",
    exit="i4",  # the first of its `exits`, which are its ejection ports
    exits="i4",
    rated="?",  # its link has a rate
)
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
    retry="i8",  # the next cycle in which a flit may move, if nothing new arrives
    sending="i8",  # these three are the lengths of the lists of the same names
    heads="i8",
    moving="i8",
    created="i8",  # flits
    first="i4",  # the queue of the injectors in start-up, which is in order of `wake`
    last="i4",
)
SLOT = layout(
    offer="i4",  # the packet that stands for the script
    missing="i4",  # copies that have not arrived
    packets="i8",  # the most that it has under way
    batches="i4",
    used="?",
    worms="?",
    in_turns="?",
)
# The batches, messages and events of a `Workload`. `first` and `end` bound a batch's messages and
# an event's waiters.
BATCH = layout(ready="i8", waits="i4", first="i4", end="i4")
MESSAGE = layout(
    unsent="i8",  # flits that are in no packet yet
    source="i4",
    tag="i4",
    salt="i4",
    leg="i4",
    arrives="i4",  # the event of its last copy
    leaves="i4",
)
EVENT = layout(time="i8", missing="i4", host="i4", first="i4", end="i4")  # `missing` packets
LEG = layout(  # a switch on a message's path
    link="i4",  # onwards; NONE at the last
    keeper="i4",
    vc="i4",  # the virtual channel by which to enter it; NONE for any
)


class RouterValues(NamedTuple):
    """The router's options that the kernel reads. A switch makes `steps` steps in STEPS cycles."""

    vcs: int
    buffer: int
    packet_flits: int
    hop_delay: int
    startup: int
    steps: int


class Constants(NamedTuple):
    """Where each kind of port begins, and whether the routing has escape channels."""

    first_injection: int
    first_ejection: int
    first_sink: int
    escapes: bool


class Scripts(NamedTuple):
    """The workloads under way. Each has a slot, which is the first index of every array."""

    slots: Records
    batches: Records
    messages: Records
    events: Records
    waiters: Ints
    legs: Records


class State(NamedTuple):
    """Everything that the kernel reads and writes."""

    router: RouterValues
    constants: Constants
    next_hops: NextHops
    vc_range: Records  # by `vc_row`
    pool: Pool
    scripts: Scripts
    starts: Heap  # the batches that wait only for their time: the script's slot, and the batch
    copies: Heap  # those on a host's link that is not plain: the script's slot, and the event
    outputs: Heap  # the flits in output queues: the port, and the channel that they go to
    counts: Records
    ports: Records
    channels: Records
    options: Records  # by channel and choice
    hosts: Records
    injectors: Records
    flits: DelayLines
    credits: DelayLines
    sending: Ints  # the injectors that are past their start-up
    heads: Ints  # the channels whose front packet needs a next channel, longest waiting first
    moving: Ints  # the channels whose front packet has one, least recently served first
    served: Ints  # scratch space for reordering `moving`


def empty_state(table: ForwardingTable, links: FlitLinks, *, sinks: bool) -> State:
    """An empty network at cycle 0."""
    router, hosts = links.router, _hosts(links)
    first_injection = links.up.start
    constants = Constants(
        first_injection, int(hosts["exit"][0]), int(links.ports.sum()), bool(table.escape_classes)
    )
    ports = _ports(links, constants, sinks)
    senders = ports[: constants.first_ejection]  # those that lead into buffers
    channels = ports["lanes"].astype(np.int64) * router.vcs
    require_room(table, channels.sum() > MAX_CHANNELS, "fewer virtual channels or ports")
    ports["channel"] = channels.cumsum() - channels
    buffers = int(ports["channel"][constants.first_ejection])
    flits, senders["flit_line"] = _wires(table, links, senders, links.flit_delay)
    credits, senders["credit_line"] = _wires(table, links, senders, links.credit_delay)
    port = np.repeat(np.arange(len(ports)), channels)
    injectors = len(senders) - first_injection
    steps, queued = round((router.speedup or 1) * STEPS), 0
    if steps > STEPS:  # an output queue is as large as the buffers that it sends to
        ports["queue"] = np.minimum(channels * float(router.buffer) * ports["period"], 2.0**60)
        queued = int(channels[:first_injection].sum()) * router.buffer
        require_room(table, queued > MAX_FLITS_ON_WIRES, "smaller buffers, or no speed-up")
    return State(
        router=RouterValues(
            router.vcs, router.buffer, router.packet_flits, router.hop_delay, router.startup, steps
        ),
        constants=constants,
        next_hops=next_hops_of(table),
        vc_range=vc_ranges(table, router.vcs),
        pool=empty_pool(),
        scripts=Scripts(
            records(0, SLOT),
            *(np.zeros((0, 0), kind) for kind in (BATCH, MESSAGE, EVENT, np.int32, LEG)),
        ),
        starts=empty_heap(),
        copies=empty_heap(),
        outputs=empty_heap(queued),
        counts=records(1, COUNTS, first=NONE),
        ports=ports,
        channels=records(
            len(port), CHANNEL, port=port, credits=router.buffer, packet=NONE, out=NONE, first=NONE
        ),
        options=records((buffers, most_choices(table)), OPTION),
        hosts=hosts,
        injectors=records(injectors, INJECTOR, packet=NONE, channel=NONE),
        flits=flits,
        credits=credits,
        sending=np.zeros(injectors, np.int32),
        heads=np.zeros(buffers, np.uint32),
        moving=np.zeros(buffers, np.uint32),
        served=np.zeros(buffers, np.uint32),
    )


def _hosts(links: FlitLinks) -> Records:
    first_port = links.ports.cumsum() - links.ports
    return records(
        links.topology.endpoints,
        HOST,
        first=NONE,
        injector=first_port[links.up] - links.up.start,
        injectors=links.ports[links.up],
        exit=first_port[links.down],
        exits=links.ports[links.down],
        rated=links.rated,
    )


def _ports(links: FlitLinks, constants: Constants, sinks: bool) -> Records:
    """The inputs of a router share a host's ejection ports in rotation."""
    link = np.repeat(np.arange(links.count), links.ports)
    switch_of = links.topology.switch_of
    ports = records(
        len(link),
        PORT,
        link=link,
        period=links.period[link],
        lanes=links.lanes[link],
        turns=links.lanes[link],
        extra=links.extra[link],
        node=np.concatenate([links.head, switch_of, switch_of])[link],
        side=np.concatenate([links.back, np.arange(len(link) - constants.first_injection)]),
    )
    lanes = ports["lanes"][: constants.first_ejection if sinks else 0]
    return np.concatenate([ports, records(len(lanes), PORT, lanes=lanes)])


def _wires(
    table: ForwardingTable, links: FlitLinks, ports: Records, delays: Ints
) -> tuple[DelayLines, Ints]:
    """A lane holds a flit or credit for each cycle of its delay, and no more than its buffers."""
    delays = delays[ports["link"]]
    a_cycle = math.ceil(links.router.speedup or 1)
    room = ports["lanes"] * np.minimum(
        (delays + 1) * a_cycle, links.router.vcs * links.router.buffer
    )
    require_room(table, room.sum() > MAX_FLITS_ON_WIRES, "shorter delays or smaller buffers")
    return delay_lines(delays, room)


def require_room(table: ForwardingTable, too_large: bool, hint: str) -> None:
    """Refuse a network whose state would be `too_large`."""
    if too_large:
        raise InputError(f"{table.topology.name} would not fit in memory like this: give {hint}")
