"""The stages at the hosts: creating packets, following scripts, injecting flits."""

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row, index
from hoplab.sim.heap import next_event_time, pop, push
from hoplab.sim.next_hops import mix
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

STARTED = -1  # in place of when a packet was created: its message has paid the start-up


@stage
def create_packets(state: State, now: int) -> None:
    """Queues the packets of this cycle at their sources, and begins its scripts and batches."""
    while next_offer_time(state.pool) <= now:
        item = release(state.pool)
        if state.pool.packets[item].destination == EVERYONE:
            _begin_script(state, item, now)
        else:
            _submit(state, item, now)
    while next_event_time(state.starts) <= now:
        slot, batch = pop(state.starts)
        _start_batch(state, slot, batch)


@stage
def receive_copies(state: State, now: int) -> None:
    """The copies that a long or slow link to their host has held back are a plain hop away."""
    while next_event_time(state.copies) <= now:
        slot, event = pop(state.copies)
        happen(state, slot, event, now + state.router.hop_delay)


@stage
def _begin_script(state: State, offer: int, now: int) -> None:
    slot = state.pool.packets[offer].script
    script = state.scripts.slots[slot]
    script.offer = offer
    for number in range(script.batches):
        batch = state.scripts.batches[slot, number]
        batch.ready += now
        if batch.waits == 0:
            _release(state, slot, number)
    if script.missing == 0:
        finish(state.pool, offer, now)


@stage
def happen(state: State, slot: int, number: int, cycle: int) -> None:
    """A packet leaves its source, or a host gets it, in `cycle`. The last makes the event."""
    script, event = state.scripts.slots[slot], state.scripts.events[slot, number]
    event.missing -= 1
    event.time = max(event.time, cycle)
    if event.missing > 0:
        return
    for row in range(event.first, event.end):
        batch = state.scripts.batches[slot, state.scripts.waiters[slot, row]]
        batch.ready = max(batch.ready, event.time)
        batch.waits -= 1
        if batch.waits == 0:
            _release(state, slot, state.scripts.waiters[slot, row])
    if event.host != NONE:
        script.missing -= 1
        if script.missing == 0:
            finish(state.pool, script.offer, event.time)


@stage
def _release(state: State, slot: int, batch: int) -> None:
    """Worms take their ports at once, since they are ready within a hop's delay.

    Messages that take turns pay their start-up together, here, and not at a port one by one.
    """
    if state.scripts.slots[slot].in_turns:
        state.scripts.batches[slot, batch].ready += state.router.startup
    if state.scripts.slots[slot].worms:
        _start_batch(state, slot, batch)
    else:
        push(state.starts, state.scripts.batches[slot, batch].ready, slot, batch)


@stage
def _start_batch(state: State, slot: int, number: int) -> None:
    batch = state.scripts.batches[slot, number]
    for message in range(batch.first, batch.end):
        _submit(state, _cut_packet(state, slot, message), batch.ready)


@stage
def _cut_packet(state: State, slot: int, number: int) -> int:
    """A packet of the message's next flits."""
    message, item = state.scripts.messages[slot, number], borrow(state.pool)
    packet = state.pool.packets[item]
    packet.short = max(0, state.router.packet_flits - message.unsent)
    message.unsent -= state.router.packet_flits - packet.short
    packet.source, packet.destination = (
        message.source,
        state.scripts.events[slot, message.arrives].host,
    )
    packet.script, packet.message, packet.leg = slot, number, message.leg
    packet.tag, packet.salt, packet.hops = message.tag, message.salt, 0
    if state.next_hops.randomised:  # else a message is one flow, whose packets share a hash
        packet.salt = mix(message.salt + message.unsent) >> 1
    packet.created = STARTED if state.scripts.slots[slot].in_turns else 0
    return item


@stage
def _submit(state: State, item: int, cycle: int) -> None:
    """Gives a packet to an idle port of its source, or else to the source's queue."""
    packet, counts = state.pool.packets[item], state.counts[0]
    host = state.hosts[packet.source]
    packet.time = cycle
    counts.created += state.router.packet_flits - packet.short
    for number in range(host.injector, host.injector + host.injectors):
        if state.injectors[number].packet == NONE:
            _load(state, number, item, cycle)
            return
    enqueue(state.pool.packets, host, item)


@stage
def _load(state: State, number: int, item: int, cycle: int) -> None:
    """The port is busy with the packet from `cycle` on, first with the start-up delay.

    A message pays that delay once, so the port of a later packet passes all those in start-up.
    """
    injector, counts, packet = state.injectors[number], state.counts[0], state.pool.packets[item]
    injector.packet, injector.channel = item, NONE
    injector.left = state.router.packet_flits - packet.short
    startup = 0 if packet.created == STARTED else state.router.startup
    injector.start = max(cycle, int(packet.time)) + startup
    injector.wake = counts.now + startup
    if startup < state.router.startup and counts.first != NONE:
        injector.next, counts.first = counts.first, number
    else:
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
        injector = state.injectors[index(number)]
        port = state.ports[index(state.constants.first_injection + number)]
        if injector.start <= now and port.free < (now + 1) * TICKS:
            _inject(state, injector, port, now)
        else:
            counts.retry = min(counts.retry, max(injector.start, port.free // TICKS))
        if injector.left > 0:
            state.sending[index(kept)] = number
            kept += 1
        else:
            _end_packet(state, number, now + 1)
    counts.sending = kept


@stage
def _inject(state: State, injector: Row, port: Row, now: int) -> None:
    if injector.channel == NONE:
        _open_channel(state, injector, port)
    if injector.channel != NONE and state.channels[index(injector.channel)].credits > 0:
        state.channels[index(injector.channel)].credits -= 1
        injector.left -= 1
        port.free = max(port.free, now * TICKS) + port.period
        port.carried += 1
        post(state.flits, port.flit_line, now, injector.channel)
        state.counts[0].retry = now + 1


@stage
def _open_channel(state: State, injector: Row, port: Row) -> None:
    """A host takes its channels in rotation, passing over full ones. A script may name one."""
    vcs, packet = state.router.vcs, state.pool.packets[injector.packet]
    if packet.leg != NONE and state.scripts.legs[packet.script, packet.leg].vc != NONE:
        injector.turn = state.scripts.legs[packet.script, packet.leg].vc
    for _ in range(vcs):
        channel = port.channel + injector.turn
        injector.turn = injector.turn + 1 if injector.turn + 1 < vcs else 0
        if state.channels[channel].credits > 0:
            injector.channel = channel
            packet.extra = port.extra
            enqueue(state.pool.packets, state.channels[channel], injector.packet)
            return


@stage
def _end_packet(state: State, number: int, cycle: int) -> None:
    """After a tail, the port goes on with its message, or takes the next packet in the queue."""
    injector = state.injectors[number]
    packet = state.pool.packets[injector.packet]
    host, slot, following = state.hosts[packet.source], packet.script, NONE
    if slot != NONE:
        message = state.scripts.messages[slot, packet.message]
        happen(state, slot, message.leaves, cycle)
        if message.unsent > 0:
            following = _cut_packet(state, slot, packet.message)
            rest = state.pool.packets[following]
            rest.created, rest.time = STARTED, cycle
            state.counts[0].created += state.router.packet_flits - rest.short
            if state.scripts.slots[slot].in_turns:
                enqueue(state.pool.packets, host, following)
                following = NONE
    if following == NONE and host.first != NONE:
        following = dequeue(state.pool.packets, host)
    injector.packet = NONE
    if following != NONE:
        _load(state, number, following, cycle)
