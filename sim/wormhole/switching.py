"""Runs the wormhole kernel."""

from collections.abc import Callable
from threading import Event

import numpy as np

from hoplab.common.errors import InputError
from hoplab.sim.arrays import NONE, Records
from hoplab.sim.engine import Engine
from hoplab.sim.heap import with_room
from hoplab.sim.packets import EVERYONE, collect, new_packets, with_offers
from hoplab.sim.results import FlitAccount, WaitingChannel
from hoplab.sim.wormhole.broadcasts import Script, with_script
from hoplab.sim.wormhole.cycle import run_cycles
from hoplab.sim.wormhole.deadlock import waiting_cycle
from hoplab.sim.wormhole.delay_lines import under_way
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.sim.wormhole.state import empty_state
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_CYCLE = 10**13  # its ticks fit in 63 bits


class Wormhole(Engine):
    """`scripts` gives the broadcast from a source, where the traffic has broadcasts."""

    def __init__(
        self,
        table: ForwardingTable,
        links: FlitLinks,
        scripts: Callable[[int], Script] | None = None,
        cancelled: Event | None = None,
    ) -> None:
        super().__init__(cancelled)
        self.links, self.router, self.scripts = links, links.router, scripts
        self.state = empty_state(table, links, sinks=scripts is not None)

    def _offer(self, offers: Records) -> None:
        broadcasts = self.state.broadcasts
        if self.scripts is not None:
            for index in np.flatnonzero(offers["destination"] == EVERYONE):
                script = self.scripts(int(offers["source"][index]))
                broadcasts, offers["broadcast"][index] = with_script(broadcasts, script)
        worms = int(broadcasts.slots["missing"].sum())  # at most one for each copy
        pool = with_offers(self.state.pool, offers, spare=worms)
        copies = with_room(self.state.copies, worms)
        self.state = self.state._replace(pool=pool, broadcasts=broadcasts, copies=copies)

    def _run_towards(self, until: int) -> bool:
        if until > MAX_CYCLE:
            raise InputError(f"the run would last over {MAX_CYCLE:,} cycles: send less")
        return run_cycles(self.state, until)

    def _collect(self) -> Records:
        arrived = collect(self.state.pool)
        slots = arrived["broadcast"]
        self.state.broadcasts.slots["used"][slots[slots != NONE]] = False
        return arrived

    def only_broadcast(self, began: int = 0) -> Records:
        """By host, the `copies` and the first `arrival` of a run's one broadcast."""
        relays: Records = self.state.broadcasts.relays[0].copy()
        relays["arrival"] -= began
        return relays

    def carried(self) -> Ints:
        ports, carried = (
            self.state.ports[: self.state.constants.first_sink],
            np.zeros(self.links.count, np.int64),
        )
        np.add.at(carried, ports["link"], ports["carried"])
        carried[self.links.down] += self.state.hosts["copied"]
        return carried

    def account(self) -> FlitAccount:
        state = self.state
        queued = int(state.injectors["left"].sum())
        waiting = state.hosts["first"]
        while len(waiting := waiting[waiting != NONE]):
            queued += len(waiting) * self.router.packet_flits
            waiting = state.pool.packets["next"][waiting]
        return FlitAccount(
            created=int(state.counts["created"][0]),
            delivered=int(state.ports["carried"][state.constants.first_ejection :].sum()),
            in_network=int(state.channels["flits"].sum() + len(under_way(state.flits))),
            queued=queued,
        )

    def deadlock(self) -> tuple[WaitingChannel, ...]:
        cycle = waiting_cycle(self.state, self.router.buffer)
        if not cycle:
            return ()
        tail, head, link = self.links.tail, self.links.head, self.state.channels["port"][cycle]
        vc = cycle - self.state.ports["channel"][link]
        packets = self.state.pool.packets[self.state.channels["packet"][cycle]]
        rows = np.column_stack(
            [tail[link], head[link], vc, packets["source"], packets["destination"]]
        )
        return tuple(WaitingChannel((a, b), *rest) for a, b, *rest in rows.tolist())


def lone_broadcast(
    table: ForwardingTable, links: FlitLinks, script: Script, source: int
) -> Records:
    """`Wormhole.only_broadcast` in an otherwise idle network."""
    engine = Wormhole(table, links, lambda _: script)
    offers = new_packets(1, source=source, destination=EVERYONE)
    while not len(engine.advance(offers, 2 * engine.now + 1000)):
        engine.require_no_deadlock()
        offers = offers[:0]
    return engine.only_broadcast()
