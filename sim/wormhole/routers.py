"""The stages in the routers: arrival, switch allocation and traversal."""

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row, index
from hoplab.sim.heap import next_event_time, pop, push
from hoplab.sim.next_hops import UGAL
from hoplab.sim.packets import dequeue, discard, finish
from hoplab.sim.wormhole.allocation import first_choice
from hoplab.sim.wormhole.delay_lines import after, is_due, post
from hoplab.sim.wormhole.flit_links import TICKS
from hoplab.sim.wormhole.hosts import happen
from hoplab.sim.wormhole.state import STEPS, State


@stage
def receive_credits(state: State, now: int) -> None:
    """The credits due in this cycle arrive."""
    for line in state.credits.lines:
        place, back, start, end = line.front, line.back, line.start, line.end
        while is_due(state.credits, place, back, now):
            state.channels[state.credits.entries[place].channel].credits += 1
            place = after(place, start, end)
        line.front = place


@stage
def receive_flits(state: State, now: int) -> None:
    """The flits due in this cycle enter their buffers."""
    for line in state.flits.lines:
        place, back, start, end = line.front, line.back, line.start, line.end
        while is_due(state.flits, place, back, now):
            number = state.flits.entries[place].channel
            channel = state.channels[number]
            channel.flits += 1
            if channel.packet == NONE:
                _next_packet(state, number)
            place = after(place, start, end)
        line.front = place


@stage
def _next_packet(state: State, number: int) -> None:
    """A head has reached the front of its buffer."""
    channel, counts = state.channels[number], state.counts[0]
    channel.packet = dequeue(state.pool.packets, channel)
    channel.left = state.router.packet_flits - state.pool.packets[index(channel.packet)].short
    channel.options = 0
    state.heads[index(counts.heads)] = number
    counts.heads += 1


@stage
def send_outputs(state: State, now: int) -> None:
    """The flits in output queues whose turn has come go on their links."""
    while next_event_time(state.outputs) <= now:
        port, channel = pop(state.outputs)
        post(state.flits, state.ports[port].flit_line, now, channel)


@stage
def cross_switches(state: State, now: int, step: int) -> None:
    """A separable, input-first allocation in which the least recently served channel wins.

    Each input port puts forward its first channel that has a flit and a credit, and each output
    port takes the first that asks for it; a wide port does so several times a cycle. The winners
    go to the back of the list. With speed-up a cycle has several such steps, and the winners wait
    for their link in an output queue, as with BookSim's `internal_speedup`.
    """
    counts = state.counts[0]
    waiting, served = 0, 0
    for place in range(counts.moving):
        number = state.moving[place]
        channel = state.channels[number]
        out = state.channels[index(channel.out)]
        source, target = state.ports[channel.port], state.ports[out.port]
        if (
            channel.flits == 0
            or out.credits == 0
            or not _wins_switch(state, source, target, now, step)
        ):
            state.moving[index(waiting)] = number
            waiting += 1
            continue
        post(state.credits, source.credit_line, now, number)
        _move_flit(state, channel, out, target, now)
        if channel.left > 0:
            state.served[index(served)] = number
            served += 1
        else:
            _pass_tail(state, number, channel, out, now)
    for place in range(served):
        state.moving[index(waiting + place)] = state.served[place]
    if waiting < counts.moving:
        counts.retry = now + 1
    counts.moving = waiting + served


@stage
def _wins_switch(state: State, source: Row, target: Row, now: int, step: int) -> bool:
    if source.read >= (step + 1) * source.turns:
        return False
    busy = target.free - target.queue >= (now + 1) * TICKS
    if busy and target.period > TICKS:  # no channel asks for a slow port while that is sending
        state.counts[0].retry = min(state.counts[0].retry, (target.free - target.queue) // TICKS)
        return False
    source.read = max(source.read, step * source.turns) + 1
    if busy:
        return False
    if state.router.steps > STEPS:
        if target.written >= (step + 1) * target.lanes:
            return False
        target.written = max(target.written, step * target.lanes) + 1
    target.free = max(target.free, now * TICKS) + target.period
    return True


@stage
def _move_flit(state: State, channel: Row, out: Row, target: Row, now: int) -> None:
    channel.flits -= 1
    channel.left -= 1
    target.carried += 1
    if out.port < state.constants.first_injection:  # hosts and sinks always have room
        out.credits -= 1
        if state.router.steps > STEPS and _departure(target, now) > now:
            push(state.outputs, _departure(target, now), out.port, channel.out)
        else:
            post(state.flits, target.flit_line, now, channel.out)
    if channel.keeper != NONE:
        _copy_flit(state, channel, now)


@stage
def _departure(port: Row, now: int) -> int:
    """The cycle in which the flit that has just crossed the switch goes on the port's link."""
    cycle: int = (port.free - port.period) // TICKS if port.queue else now
    return cycle


@stage
def _copy_flit(state: State, channel: Row, now: int) -> None:
    """A worm's copy never holds the worm up, but takes its turn on a link that has a rate."""
    slot = state.pool.packets[index(channel.packet)].script
    host = state.hosts[state.scripts.events[slot, channel.keeper].host]
    port, start = state.ports[host.exit], now * TICKS
    if host.rated:
        start = max(port.free, start)
        port.free = start + port.period
        host.copied += 1
    if channel.left == 0:
        due = start // TICKS + port.extra
        if due > now:
            push(state.copies, due, slot, channel.keeper)
        else:
            happen(state, slot, channel.keeper, now + state.router.hop_delay)


@stage
def _pass_tail(state: State, number: int, channel: Row, out: Row, now: int) -> None:
    """Frees the next channel, and ends the packet if that was its last."""
    out.held = False
    if state.next_hops.detours == UGAL:
        flits = state.router.packet_flits - state.pool.packets[index(channel.packet)].short
        first_choice(state, number).asked -= flits
    if out.port >= state.constants.first_sink:
        discard(state.pool, channel.packet)
    elif out.port >= state.constants.first_ejection:
        port = state.ports[out.port]
        arrival = _departure(port, now) + state.router.hop_delay + port.extra
        packet = state.pool.packets[index(channel.packet)]
        if packet.script == NONE:
            finish(state.pool, channel.packet, arrival)
        else:
            message = state.scripts.messages[packet.script, packet.message]
            happen(state, packet.script, message.arrives, arrival)
            discard(state.pool, channel.packet)
    channel.packet, channel.out = NONE, NONE
    if channel.flits > 0:
        _next_packet(state, number)
