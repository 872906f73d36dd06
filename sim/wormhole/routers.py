"""The stages in the routers: routing, channel allocation, switch allocation and traversal."""

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row
from hoplab.sim.next_hops import hop, open_choices
from hoplab.sim.packets import dequeue, discard, enqueue, finish
from hoplab.sim.wormhole.hosts import keep_copy, post
from hoplab.sim.wormhole.state import State


@stage
def receive_credits(state: State, now: int) -> None:
    """The credits due in this cycle arrive."""
    row = now & (len(state.credits.filled) - 1)
    for place in range(state.credits.filled[row]):
        state.channels[state.credits.channels[row, place]].credits += 1
    state.credits.filled[row] = 0


@stage
def receive_flits(state: State, now: int) -> None:
    """The flits due in this cycle enter their buffers."""
    row = now & (len(state.flits.filled) - 1)
    for place in range(state.flits.filled[row]):
        number = state.flits.channels[row, place]
        channel = state.channels[number]
        channel.flits += 1
        if channel.packet == NONE:
            _next_packet(state, number)
    state.flits.filled[row] = 0


@stage
def _next_packet(state: State, number: int) -> None:
    """A head has reached the front of its buffer."""
    channel, counts = state.channels[number], state.counts[0]
    channel.packet = dequeue(state.pool.packets, channel)
    channel.left, channel.options = state.router.packet_flits, 0
    state.heads[counts.heads] = number
    counts.heads += 1


@stage
def _route(state: State, number: int) -> None:
    """Notes the hops that the front packet may take."""
    channel = state.channels[number]
    packet, port = state.pool.packets[channel.packet], state.ports[channel.port]
    is_worm = packet.broadcast != NONE
    if packet.leg != NONE:
        leg = state.broadcasts.legs[packet.broadcast, packet.leg]
        packet.leg += 1
        channel.keeps = leg.keeps
        if leg.link != NONE:
            _add_option(
                state, number, leg.link, 0, state.vc_range[0].start, state.vc_range[0].count
            )
            return
    elif port.node != packet.destination:
        channel.keeps = False
        for choice in range(*open_choices(state.next_hops, packet, port.node)):
            link, tag = hop(state.next_hops, packet, port.node, choice)
            _add_option(
                state, number, link, tag, state.vc_range[tag].start, state.vc_range[tag].count
            )
        return
    channel.keeps = is_worm
    way_out = state.constants.first_sink + channel.port if is_worm else port.exit
    _add_option(state, number, way_out, 0, 0, state.router.vcs)


@stage
def _add_option(state: State, number: int, port: int, tag: int, start: int, count: int) -> None:
    channel = state.channels[number]
    option = state.options[number, channel.options]
    option.channel, option.count, option.tag = port * state.router.vcs + start, count, tag
    channel.options += 1


@stage
def allocate_channels(state: State) -> None:
    """Heads take free channels at their next ports, first come, first served."""
    counts = state.counts[0]
    kept = 0
    for place in range(counts.heads):
        number = state.heads[place]
        channel = state.channels[number]
        if channel.options == 0:
            _route(state, number)
        choice = _roomiest_option(state, number)
        if choice == NONE:
            state.heads[kept] = number
            kept += 1
        else:
            _take_channel(state, channel, state.options[number, choice])
            state.moving[counts.moving] = number
            counts.moving += 1
    counts.heads = kept


@stage
def _roomiest_option(state: State, number: int) -> int:
    """The hop whose free channels have the most credits; NONE if every channel is held."""
    best, most = NONE, 0
    for choice in range(state.channels[number].options):
        option = state.options[number, choice]
        room = 0
        for candidate in range(option.channel, option.channel + option.count):
            room += 0 if state.channels[candidate].held else 1 + state.channels[candidate].credits
        if room > most:
            best, most = choice, room
    return best


@stage
def _take_channel(state: State, channel: Row, option: Row) -> None:
    """Takes the next free channel in rotation. Its buffer may still hold earlier packets."""
    while True:
        channel.turn = channel.turn + 1 if channel.turn + 1 < option.count else 0
        channel.out = option.channel + channel.turn
        out = state.channels[channel.out]
        if not out.held:
            break
    out.held = True
    if out.port < state.constants.first_injection:
        packet = state.pool.packets[channel.packet]
        packet.tag = option.tag
        packet.hops += 1
        enqueue(state.pool.packets, out, channel.packet)


@stage
def cross_switches(state: State, now: int) -> None:
    """A separable, input-first allocation in which the least recently served channel wins.

    Each input port puts forward its first channel that has a flit and a credit, and each output
    port takes the first that asks for it. The winners go to the back of the list.
    """
    counts = state.counts[0]
    waiting, served = 0, 0
    for place in range(counts.moving):
        number = state.moving[place]
        channel = state.channels[number]
        out = state.channels[channel.out]
        if not _wins_switch(state, channel, out, now):
            state.moving[waiting] = number
            waiting += 1
            continue
        _move_flit(state, number, channel, out, now)
        if channel.left > 0:
            state.served[served] = number
            served += 1
        else:
            _pass_tail(state, number, channel, out, now + state.router.hop_delay)
    for place in range(served):
        state.moving[waiting + place] = state.served[place]
    if counts.moving > 0:
        counts.quiet_from = now + len(state.flits.filled)
    counts.moving = waiting + served


@stage
def _wins_switch(state: State, channel: Row, out: Row, now: int) -> bool:
    source, target = state.ports[channel.port], state.ports[out.port]
    if channel.flits == 0 or out.credits == 0 or source.read == now:
        return False
    source.read = now
    if target.written == now:
        return False
    target.written = now
    return True


@stage
def _move_flit(state: State, number: int, channel: Row, out: Row, now: int) -> None:
    channel.flits -= 1
    channel.left -= 1
    post(state.credits, now + state.constants.credit_delay, number)
    state.ports[out.port].carried += 1
    if out.port < state.constants.first_injection:  # hosts and sinks always have room
        out.credits -= 1
        post(state.flits, now + state.router.hop_delay, channel.out)


@stage
def _pass_tail(state: State, number: int, channel: Row, out: Row, arrival: int) -> None:
    """Frees the next channel, and delivers the packet or its copy if this node wants it."""
    out.held = False
    if channel.keeps:
        slot = state.pool.packets[channel.packet].broadcast
        keep_copy(state, slot, state.ports[channel.port].node, arrival)
    if out.port >= state.constants.first_sink:
        discard(state.pool, channel.packet)
    elif out.port >= state.constants.first_ejection:
        finish(state.pool, channel.packet, arrival)
    channel.packet, channel.out = NONE, NONE
    if channel.flits > 0:
        _next_packet(state, number)
