"""The arrays that hold a cut-through network.

Each directed link has a *port* at its near end, an *input* at its far end, and virtual *channels*,
each a buffer at the input together with its credits at the port. A host is the far end of its link
down, which has one channel: that always has credits, and its buffer is the host's source queue.
So injection is a hop like any other.

A *tick* is a fraction of a cycle. Whatever is free from some tick on can be used in that tick's
cycle, and the use counts from the tick, so that rates need not be whole.
"""

from typing import NamedTuple

import numpy as np

from hoplab.sim.arrays import NONE, Records, layout, records
from hoplab.sim.cut_through.events import Calendar, empty_calendar
from hoplab.sim.cut_through.packet_links import PacketLinks
from hoplab.sim.heap import with_room
from hoplab.sim.next_hops import NextHops, next_hops_of, vc_ranges
from hoplab.sim.packets import Pool, empty_pool
from hoplab.sim.wormhole.flit_links import TICKS
from hoplab.sim.wormhole.state import MAX_CHANNELS, require_room
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

ASLEEP = 1 << 62  # the alarm of a port that waits for a request or a credit
EVENTS_A_PORT = 10  # the most that one round of a cycle adds, beside one for each channel

PORT = layout(
    write="i8",  # the tick from which the crossbar may give it another packet
    free="i8",  # the tick by which its link will have sent all that it was given
    alarm="i8",  # the cycle in which it next looks at its requests
    period="i8",  # its link's ticks for a flit
    cross="i8",  # the crossbar's
    queue="i8",  # the ticks' worth of flits that its output queue holds; 0 without speed-up
    carried="i8",  # flits so far
    backlog="i8",  # the flits that ask for it, and those whose credits have not come back
    first="i4",  # its requests, oldest packet first
    delay="i4",  # the cycles to its input
    extra="i4",  # the part of those that a plain link does not take
    channel="u4",  # its first
    lanes="i4",
)
INPUT = layout(
    read="i8",  # the tick from which it may give the crossbar another packet
    period="u4",  # its ticks at the crossbar for a flit
    channel_period="u4",  # those of one of its channels
    granted="i4",  # the oldest of its requests that a port has granted in this round
    credit_delay="i4",
    node="i4",  # its switch
)
CHANNEL = layout(
    done="i8",  # the tick by which the last packet has left
    flits="i8",  # in the buffer, or on their way to it
    credits="i4",
    link="u4",
    first="i4",  # its packets
    last="i4",
)
REQUEST = layout(  # of a channel's front packet, for a port
    created="f8",  # the packet
    next="i4",
    port="i4",  # NONE while nothing is requested
    input="u4",
    channel="u4",  # the first of the `count` channels that it may take there
    count="u2",
    tag="i2",
    chosen="u4",  # the one that it has been granted
)
COUNTS = layout(now="i8", created="i8")


class Constants(NamedTuple):
    """The router's options, and where each kind of link and channel begins."""

    packet_flits: int  # the largest packet's
    startup: int
    first_up: int
    first_down: int
    first_source: int  # the first host's channel
    escapes: bool
    spare_events: int


class State(NamedTuple):
    """Everything that the kernel reads and writes."""

    constants: Constants
    next_hops: NextHops
    vc_range: Records  # by `vc_row`
    pool: Pool
    calendar: Calendar
    counts: Records
    ports: Records
    inputs: Records
    channels: Records
    requests: Records  # one for each channel; with escape hops, then another for each
    grants: Ints  # scratch space: the requests that were granted in this round


def empty_state(table: ForwardingTable, links: PacketLinks) -> State:
    """An empty network at cycle 0."""
    router, switch_of, up, down = links.router, links.topology.switch_of, links.up, links.down
    channels = links.all_lanes * router.vcs
    queue = np.minimum(channels * float(router.buffer) * links.period, 2.0**59)
    channels[down] = 1
    require_room(table, channels.sum() > MAX_CHANNELS, "fewer virtual channels")
    first, link = channels.cumsum() - channels, np.repeat(np.arange(links.count), channels)
    slowdown = 1 / (router.speedup or 1)
    inputs = records(
        links.count,
        INPUT,
        period=np.ceil(TICKS * slowdown / links.all_lanes),
        channel_period=np.ceil(TICKS * slowdown),
        granted=NONE,
        credit_delay=links.credit_delay,
        node=np.concatenate([links.head, switch_of, switch_of]),
    )
    inputs["period"][down] = inputs["channel_period"][down] = np.minimum(links.period[up], TICKS)
    cross = np.ceil(np.minimum(links.period, TICKS) * slowdown)
    cross[up] = queue[up] = 0
    plain = np.full(links.count, router.hop_delay)
    plain[up] = router.injection_delay
    asking = np.tile(link, 2 if table.escape_classes else 1)
    return State(
        constants=Constants(
            packet_flits=links.packet_flits,
            startup=router.startup,
            first_up=up.start,
            first_down=down.start,
            first_source=int(first[down.start]),
            escapes=bool(table.escape_classes),
            spare_events=len(link) + EVENTS_A_PORT * links.count,
        ),
        next_hops=next_hops_of(table),
        vc_range=vc_ranges(table, router.vcs),
        pool=empty_pool(),
        calendar=empty_calendar(int(links.round_trip.max()), links.count),
        counts=records(1, COUNTS),
        ports=records(
            links.count,
            PORT,
            alarm=ASLEEP,
            period=links.period,
            cross=cross,
            queue=queue if slowdown < 1 else 0,
            first=NONE,
            delay=links.wire_delay,
            extra=links.wire_delay - plain,
            channel=first,
            lanes=links.all_lanes,
        ),
        inputs=inputs,
        channels=records(len(link), CHANNEL, credits=router.buffer, link=link, first=NONE),
        requests=records(len(asking), REQUEST, port=NONE, input=asking),
        grants=np.zeros(links.count, np.int32),
    )


def with_spare_events(state: State) -> State:
    """The state, with room in its calendar for at least another round."""
    later = state.calendar.later
    wanted = int(later.counts["length"][0]) + state.constants.spare_events
    if wanted <= len(later.events):
        return state
    return state._replace(calendar=state.calendar._replace(later=with_room(later, wanted * 3 // 2)))
