"""The stages of a round: packets request ports, ports grant, and inputs accept.

That is a separable, output-first allocator in which the oldest packet wins. Nothing is polled: a
port looks at its requests only when its alarm says that one of them may have become possible.
"""

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row, index
from hoplab.sim.cut_through.events import ALARM, CREDIT, FRONT, schedule, take
from hoplab.sim.cut_through.hops import has_room, route
from hoplab.sim.cut_through.state import ASLEEP, State
from hoplab.sim.packets import dequeue, enqueue, finish, next_offer_time, release
from hoplab.sim.wormhole.flit_links import TICKS


@stage
def receive_credits(state: State, now: int) -> None:
    """The credits due in this cycle arrive."""
    while True:
        number, flits = take(state.calendar, now, CREDIT)
        if number == NONE:
            return
        channel = state.channels[index(number)]
        port = state.ports[channel.link]
        port.backlog -= flits
        if channel.credits < state.constants.packet_flits and port.first != NONE:
            _wake(state, channel.link, now, now)
        channel.credits += flits


@stage
def create_packets(state: State, now: int) -> None:
    """Queues the packets of this cycle at their sources."""
    while next_offer_time(state.pool) <= now:
        number = release(state.pool)
        packet = state.pool.packets[index(number)]
        flits = state.constants.packet_flits - packet.short
        packet.time = now + state.constants.startup
        state.counts[0].created += flits
        _enter(state, state.constants.first_source + packet.source, number, flits, now)


@stage
def request_ports(state: State, now: int) -> None:
    """The packets that are now at the front of their buffers choose their hops."""
    while True:
        number, _ = take(state.calendar, now, FRONT)
        if number == NONE:
            return
        request = state.requests[index(number)]
        packet = state.pool.packets[index(state.channels[index(number)].first)]
        escape = route(state, number, packet)
        state.ports[index(request.port)].backlog += state.constants.packet_flits - packet.short
        _file(state, number, packet, now)
        if escape:
            _file(state, number + len(state.channels), packet, now)


@stage
def _file(state: State, number: int, packet: Row, now: int) -> None:
    """Puts a request in its place in its port's list."""
    request = state.requests[index(number)]
    request.created = packet.created
    port = state.ports[index(request.port)]
    before, after = NONE, port.first
    while after != NONE and _older(state, after, number):
        before, after = after, state.requests[index(after)].next
    request.next = after
    if before == NONE:
        port.first = number
    else:
        state.requests[index(before)].next = number
    _wake(state, request.port, now, now)


@stage
def _withdraw(state: State, number: int) -> None:
    """The inverse of `_file`."""
    request = state.requests[index(number)]
    port = state.ports[index(request.port)]
    if port.first == number:
        port.first = request.next
    else:
        before = state.requests[index(port.first)]
        while before.next != number:
            before = state.requests[index(before.next)]
        before.next = request.next
    request.port = NONE


@stage
def _older(state: State, one: int, other: int) -> bool:
    mine, theirs = state.requests[index(one)].created, state.requests[index(other)].created
    return bool(mine < theirs or (mine == theirs and one < other))


@stage
def _wake(state: State, link: int, now: int, cycle: int) -> None:
    """Has a port look at its requests in `cycle`, or once it is free."""
    port = state.ports[index(link)]
    cycle = max(cycle, _cycle_of(port.write))
    if cycle < port.alarm:
        port.alarm = cycle
        schedule(state.calendar, now, cycle, ALARM, link, 0)


@stage
def _cycle_of(tick: int) -> int:
    return np.int64(np.uint64(tick) // np.uint64(TICKS))  # type: ignore[return-value]


@stage
def grant_requests(state: State, now: int) -> int:
    """Each free port grants the oldest request that has room ahead and whose input is free.

    Returns how many did. Each input notes the oldest of the grants that it gets.
    """
    grants = 0
    while True:
        link, _ = take(state.calendar, now, ALARM)
        if link == NONE:
            return grants
        port = state.ports[index(link)]
        if port.alarm != now:
            continue
        port.alarm = ASLEEP
        number, soonest = port.first, ASLEEP
        if port.write >= (now + 1) * TICKS:
            number, soonest = NONE, now
        while number != NONE:
            request = state.requests[index(number)]
            source = state.inputs[request.input]
            if has_room(state, request) and not _needless(state, number):
                if source.read < (now + 1) * TICKS:
                    break
                soonest = min(soonest, _cycle_of(source.read))
            number = request.next
        if number != NONE:
            if source.granted == NONE or _older(state, number, source.granted):
                source.granted = number
            state.grants[index(grants)] = number
            grants += 1
        else:
            _wake(state, link, now, soonest)


@stage
def _needless(state: State, number: int) -> bool:
    """Whether the request is for an escape hop, while its packet's other hop has room."""
    other = number - len(state.channels)
    return other >= 0 and has_room(state, state.requests[index(other)])


@stage
def accept_grants(state: State, grants: int, now: int) -> None:
    """Each input sends the oldest packet that was granted a port. The other ports try again."""
    for place in range(grants):
        number = state.grants[index(place)]
        request = state.requests[index(number)]
        link, source = request.port, state.inputs[request.input]
        if source.granted == number:
            source.granted = NONE
            channel = number if number < len(state.channels) else number - len(state.channels)
            asked = state.requests[index(channel)].port
            _withdraw(state, channel)
            flits = _send(state, channel, request, link, now)
            if state.constants.escapes:
                state.ports[index(asked)].backlog -= flits
                state.ports[index(link)].backlog += flits
                _update_escapes(state, channel, link, now)
        if state.ports[index(link)].first != NONE:
            _wake(state, link, now, now)


@stage
def _update_escapes(state: State, channel: int, link: int, now: int) -> None:
    """A channel's packet has gone. Those that still wait for its link may now need to escape."""
    channels = len(state.channels)
    if state.requests[index(channel + channels)].port != NONE:
        _withdraw(state, channel + channels)
    number = state.ports[index(link)].first
    while number != NONE:
        if number < channels and state.requests[index(number + channels)].port != NONE:
            _wake(state, state.requests[index(number + channels)].port, now, now)
        number = state.requests[index(number)].next


@stage
def _send(state: State, number: int, request: Row, link: int, now: int) -> int:
    """Moves a channel's front packet through the crossbar and over a link. Returns its flits."""
    constants, port = state.constants, state.ports[index(link)]
    moved = dequeue(state.pool.packets, state.channels[index(number)])
    packet = state.pool.packets[index(moved)]
    flits = constants.packet_flits - packet.short
    _leave(state, number, int(packet.time), flits, now)

    start, ticks = max(port.free, now * TICKS), flits * port.period
    port.free = start + ticks
    port.write = max(max(port.write, now * TICKS) + flits * port.cross, port.free - port.queue)
    port.carried += flits
    # The head counts as there once the tail is near enough to follow it without a gap.
    lag = max(_cycle_of(ticks - 1) - flits + 1, 0)
    head = max(_cycle_of(start), _cycle_of(port.free - 1) - flits + 1) + port.delay
    packet.extra += port.extra + lag
    packet.tag = request.tag
    if constants.escapes and link < constants.first_up:
        packet.diverted |= state.next_hops.escapes[index(request.tag)] != 0
    packet.hops += link < constants.first_up
    if link >= constants.first_down:
        finish(state.pool, moved, head + flits - 1)
    else:
        packet.time = head
        state.channels[request.chosen].credits -= flits
        _enter(state, request.chosen, moved, flits, now)
    return int(flits)


@stage
def _leave(state: State, number: int, head: int, flits: int, now: int) -> None:
    """A packet whose head came in the cycle `head` begins to leave its buffer."""
    channel = state.channels[index(number)]
    source = state.inputs[channel.link]
    source.read = max(source.read, now * TICKS) + flits * source.period
    channel.done = max(channel.done, now * TICKS) + flits * source.channel_period
    channel.flits -= flits
    if number >= state.constants.first_source:
        channel.done += state.constants.startup * TICKS
    else:
        channel.done = max(channel.done, (head + flits - 1) * TICKS + source.channel_period)
        due = _cycle_of(channel.done - 1) + source.credit_delay
        schedule(state.calendar, now, due, CREDIT, number, flits)
    if channel.first != NONE:
        _await_front(state, number, now)


@stage
def _enter(state: State, number: int, packet: int, flits: int, now: int) -> None:
    channel = state.channels[index(number)]
    enqueue(state.pool.packets, channel, packet)
    channel.flits += flits
    if channel.first == packet:
        _await_front(state, number, now)


@stage
def _await_front(state: State, number: int, now: int) -> None:
    """A buffer's first packet is ready once its head is there, and the last one's tail gone."""
    channel = state.channels[index(number)]
    ready = max(int(state.pool.packets[index(channel.first)].time), _cycle_of(channel.done))
    schedule(state.calendar, now, ready, FRONT, number, 0)
