"""The stages at the hosts: creating packets, relaying broadcasts, injecting flits."""

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row
from hoplab.sim.heap import next_event_time, pop
from hoplab.sim.packets import (
    EVERYONE,
    borrow,
    dequeue,
    enqueue,
    finish,
    next_offer_time,
    release,
)
from hoplab.sim.wormhole.delay_lines import post
from hoplab.sim.wormhole.flit_links import TICKS
from hoplab.sim.wormhole.state import State


@stage
def create_packets(state: State, now: int) -> None:
    """Queues the packets of this cycle at their sources, and begins its broadcasts."""
    while next_offer_time(state.pool) <= now:
        index = release(state.pool)
        packet = state.pool.packets[index]
        if packet.destination == EVERYONE:
            state.broadcasts.slots[packet.broadcast].message = index
            keep_copy(state, packet.broadcast, packet.source, now)
        else:
            _submit(state, index, now)


@stage
def receive_copies(state: State, now: int) -> None:
    """The copies that a long or slow link to their host has held back are a plain hop away."""
    while next_event_time(state.copies) <= now:
        slot, host = pop(state.copies)
        keep_copy(state, slot, host, now + state.router.hop_delay)


@stage
def keep_copy(state: State, slot: int, host: int, arrival: int) -> None:
    """A host gets the last flit of a broadcast in cycle `arrival`, and then relays it."""
    broadcast, relay = state.broadcasts.slots[slot], state.broadcasts.relays[slot, host]
    relay.copies += 1
    if relay.copies == 1:
        relay.arrival = arrival
        _start_step(state, slot, host, arrival)
    broadcast.missing -= 1
    if broadcast.missing == 0:
        finish(state.pool, broadcast.message, arrival)


@stage
def _start_step(state: State, slot: int, host: int, cycle: int) -> None:
    """Queues all the sends of the host's next step, if it has one."""
    relay = state.broadcasts.relays[slot, host]
    while relay.send < relay.end:
        send = state.broadcasts.sends[slot, relay.send]
        relay.send += 1
        relay.unsent += 1
        index = borrow(state.pool)
        worm = state.pool.packets[index]
        worm.source, worm.destination, worm.tag = host, send.destination, send.tag
        worm.broadcast, worm.leg, worm.hops, worm.salt = slot, send.leg, 0, index
        _submit(state, index, cycle)
        if send.ends_step:
            break


@stage
def _submit(state: State, index: int, cycle: int) -> None:
    """Gives a packet to an idle port of its source, or else to the source's queue."""
    packet, counts = state.pool.packets[index], state.counts[0]
    host = state.hosts[packet.source]
    packet.time = cycle
    counts.created += state.router.packet_flits
    for number in range(host.injector, host.injector + host.injectors):
        if state.injectors[number].packet == NONE:
            _load(state, number, index, cycle)
            return
    enqueue(state.pool.packets, host, index)


@stage
def _load(state: State, number: int, index: int, cycle: int) -> None:
    """The port is busy with the packet from `cycle` on, first with the start-up delay."""
    injector, counts = state.injectors[number], state.counts[0]
    injector.packet, injector.left, injector.channel = index, state.router.packet_flits, NONE
    injector.start = max(cycle, int(state.pool.packets[index].time)) + state.router.startup
    injector.wake = counts.now + state.router.startup
    enqueue(state.injectors, counts, number)


@stage
def end_startups(state: State, now: int) -> None:
    """The injection ports whose start-up delay is over begin to send."""
    counts = state.counts[0]
    while counts.first != NONE and state.injectors[counts.first].wake <= now:
        state.sending[counts.sending] = dequeue(state.injectors, counts)
        counts.sending += 1


@stage
def inject_flits(state: State, now: int) -> None:
    """Each sending port injects a flit if it is free and has a credit."""
    counts = state.counts[0]
    kept = 0
    for place in range(counts.sending):
        number = state.sending[place]
        injector = state.injectors[number]
        port = state.ports[state.constants.first_injection + number]
        if injector.start <= now and port.free < (now + 1) * TICKS:
            _inject(state, injector, port, now)
        else:
            counts.retry = min(counts.retry, max(injector.start, port.free // TICKS))
        if injector.left > 0:
            state.sending[kept] = number
            kept += 1
        else:
            _end_packet(state, number, now + 1)
    counts.sending = kept


@stage
def _inject(state: State, injector: Row, port: Row, now: int) -> None:
    if injector.channel == NONE:
        _open_channel(state, injector, port)
    if injector.channel != NONE and state.channels[injector.channel].credits > 0:
        state.channels[injector.channel].credits -= 1
        injector.left -= 1
        port.free = max(port.free, now * TICKS) + port.period
        port.carried += 1
        post(state.flits, port.flit_line, now, injector.channel)
        state.counts[0].retry = now + 1


@stage
def _open_channel(state: State, injector: Row, port: Row) -> None:
    """A host takes its channels in rotation, passing over full ones."""
    vcs = state.router.vcs
    for _ in range(vcs):
        channel = port.channel + injector.turn
        injector.turn = injector.turn + 1 if injector.turn + 1 < vcs else 0
        if state.channels[channel].credits > 0:
            injector.channel = channel
            state.pool.packets[injector.packet].extra = port.extra
            enqueue(state.pool.packets, state.channels[channel], injector.packet)
            return


@stage
def _end_packet(state: State, number: int, cycle: int) -> None:
    """After a tail, the port takes the next packet in the queue, which may be a next step."""
    injector = state.injectors[number]
    packet = state.pool.packets[injector.packet]
    if packet.broadcast != NONE:
        relay = state.broadcasts.relays[packet.broadcast, packet.source]
        relay.unsent -= 1
        if relay.unsent == 0:
            _start_step(state, packet.broadcast, packet.source, cycle)
    host = state.hosts[packet.source]
    injector.packet = NONE
    if host.first != NONE:
        _load(state, number, dequeue(state.pool.packets, host), cycle)
