"""The stages of a packet's head in a router: routing, and taking a virtual channel."""

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row, index
from hoplab.sim.next_hops import (
    UGAL,
    arrived,
    begin_route,
    choose_path,
    hop,
    open_choices,
    rival_paths,
    vc_row,
)
from hoplab.sim.packets import enqueue
from hoplab.sim.wormhole.flit_links import TICKS
from hoplab.sim.wormhole.state import State

LAST_RESORT = 1e-12  # scales the room of an escape hop below that of any other


@stage
def _route(state: State, number: int) -> None:
    """Notes the hops that the front packet may take. A script's path uses the first class."""
    channel = state.channels[number]
    packet, port = state.pool.packets[index(channel.packet)], state.ports[channel.port]
    channel.keeper = NONE
    if packet.leg != NONE:
        leg, vcs = state.scripts.legs[packet.script, packet.leg], state.vc_range[0]
        packet.leg += 1
        channel.keeper = leg.keeper
        if leg.link != NONE:
            own = state.scripts.legs[packet.script, packet.leg].vc
            count = vcs.count if own == NONE else 1
            _add_option(state, number, leg.link, 0, max(own, vcs.start), count)
            return
    elif _follow_table(state, number, packet, port.node):
        return
    if packet.script == NONE or not state.scripts.slots[packet.script].worms:
        host = state.hosts[index(packet.destination)]
        last_port = host.exit + (port.side % host.exits if host.exits > 1 else 0)
    else:
        channel.keeper = state.scripts.messages[packet.script, packet.message].arrives
        last_port = state.constants.first_sink + channel.port
    _add_option(state, number, last_port, 0, 0, state.router.vcs)


@stage
def _follow_table(state: State, number: int, packet: Row, node: int) -> bool:
    """Notes the table's hops, unless the packet has arrived.

    Duato's condition assumes that a blocked head can always ask for its escape, which it cannot
    from behind another packet. So where there are escapes, a packet takes any other channel only
    if that is empty or has room for all of it (whole packet forwarding: Ma, Enright Jerger and
    Wang, 2012).
    """
    next_hops = state.next_hops
    if next_hops.randomised and packet.hops == 0 and begin_route(next_hops, packet, node):
        minimal, near, detour, far = rival_paths(next_hops, packet, node)
        costs = _queue(state, minimal) * near, _queue(state, detour) * far
        choose_path(next_hops, packet, node, *costs)
    if arrived(next_hops, packet, node):
        return False
    for choice in range(*open_choices(next_hops, packet, node)):
        link, tag = hop(next_hops, packet, node, choice)
        vcs = state.vc_range[index(vc_row(next_hops, packet, tag))]
        option = _add_option(state, number, link, tag, vcs.start, vcs.count)
        if state.constants.escapes:
            option.escape = next_hops.escapes[tag]
            whole = min(state.channels[number].left, state.router.buffer)
            option.need = 1 if option.escape else whole
    return True


@stage
def _queue(state: State, link: int) -> float:
    """The cycles that a link needs for the flits that ask for it, or whose credits are not back."""
    port = state.ports[link]
    flits = port.asked
    for number in range(port.channel, port.channel + port.lanes * state.router.vcs):
        flits += state.router.buffer - state.channels[number].credits
    queue: float = flits * (port.period / TICKS)
    return queue


@stage
def first_choice(state: State, number: int) -> Row:
    """The port of the first hop that the front packet may take."""
    return state.ports[state.channels[state.options[number, 0].channel].port]


@stage
def _add_option(state: State, number: int, out: int, tag: int, start: int, count: int) -> Row:
    """Offers `count` virtual channels from `start` on, in each lane of the port `out`."""
    channel, port = state.channels[number], state.ports[index(out)]
    option = state.options[number, index(channel.options)]
    option.channel, option.count = port.channel + start * port.lanes, count * port.lanes
    option.tag, option.need, option.escape = tag, 0, False
    channel.options += 1
    return option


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
            if state.next_hops.detours == UGAL:
                first_choice(state, number).asked += channel.left
        choice = _select(state, number)
        if choice == NONE:
            state.heads[index(kept)] = number
            kept += 1
        else:
            _take_channel(state, channel, state.options[number, index(choice)])
            state.moving[index(counts.moving)] = number
            counts.moving += 1
    counts.heads = kept


@stage
def _select(state: State, number: int) -> int:
    """The first hop with a free channel, or the one whose free channels have most credits a lane.

    An escape hop comes last. It is NONE if no channel is free.
    """
    best, most, choices = NONE, 0.0, state.channels[number].options
    for choice in range(choices):
        option = state.options[number, index(choice)]
        credits = 0
        for candidate in range(option.channel, option.channel + option.count):
            if _is_free(state.channels[index(candidate)], option):
                if choices == 1:
                    return 0
                credits += 1 + state.channels[index(candidate)].credits
        if credits > 0:
            room = 1.0
            if state.next_hops.by_credits:
                room = credits / state.ports[state.channels[index(option.channel)].port].lanes
            if option.escape:
                room *= LAST_RESORT
            if room > most:
                best, most = choice, room
    return best


@stage
def _is_free(channel: Row, option: Row) -> bool:
    return bool(not channel.held and channel.credits >= option.need)


@stage
def _take_channel(state: State, channel: Row, option: Row) -> None:
    """Takes the next free channel in rotation. Its buffer may still hold earlier packets."""
    while True:
        channel.turn = channel.turn + 1 if channel.turn + 1 < option.count else 0
        channel.out = option.channel + channel.turn
        out = state.channels[index(channel.out)]
        if _is_free(out, option):
            break
    out.held = True
    packet = state.pool.packets[index(channel.packet)]
    packet.extra += state.ports[out.port].extra
    if out.port < state.constants.first_injection:
        packet.tag = option.tag
        packet.hops += 1
        packet.diverted |= option.escape
        enqueue(state.pool.packets, out, channel.packet)
