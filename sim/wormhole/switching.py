"""Runs the wormhole kernel."""

from collections.abc import Callable
from threading import Event

import numpy as np

from hoplab.sim.arrays import NONE, Records
from hoplab.sim.engine import Engine
from hoplab.sim.next_hops import directed_links
from hoplab.sim.options import RouterParameters
from hoplab.sim.packets import EVERYONE, collect, new_packets, with_offers
from hoplab.sim.results import FlitAccount, WaitingChannel
from hoplab.sim.wormhole.broadcasts import Script, with_script
from hoplab.sim.wormhole.cycle import run_cycles
from hoplab.sim.wormhole.deadlock import waiting_cycle
from hoplab.sim.wormhole.state import empty_state
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


class Wormhole(Engine):
    """`scripts` gives the broadcast from a source, where the traffic has broadcasts."""

    def __init__(
        self,
        table: ForwardingTable,
        router: RouterParameters,
        scripts: Callable[[int], Script] | None = None,
        cancelled: Event | None = None,
    ) -> None:
        super().__init__(table, cancelled)
        self.router, self.scripts = router, scripts
        self.state = empty_state(table, router)

    def _offer(self, offers: Records) -> None:
        broadcasts = self.state.broadcasts
        if self.scripts is not None:
            for index in np.flatnonzero(offers["destination"] == EVERYONE):
                script = self.scripts(int(offers["source"][index]))
                broadcasts, offers["broadcast"][index] = with_script(broadcasts, script)
        worms = int(broadcasts.slots["missing"].sum())  # at most one for each copy
        pool = with_offers(self.state.pool, offers, spare=worms)
        self.state = self.state._replace(pool=pool, broadcasts=broadcasts)

    def _run_towards(self, until: int) -> bool:
        return run_cycles(self.state, until)

    def _collect(self) -> Records:
        arrived = collect(self.state.pool)
        slots = arrived["broadcast"]
        self.state.broadcasts.slots["used"][slots[slots != NONE]] = False
        return arrived

    def only_broadcast(self, began: int = 0) -> Records:
        """By node, the `copies` and the first `arrival` of a run's one broadcast."""
        relays: Records = self.state.broadcasts.relays[0].copy()
        relays["arrival"] -= began
        return relays

    def carried(self) -> Ints:
        return self.state.ports["carried"][: self.state.constants.first_injection].copy()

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
            in_network=int(state.channels["flits"].sum() + state.flits.filled.sum()),
            queued=queued,
        )

    def deadlock(self) -> tuple[WaitingChannel, ...]:
        cycle = waiting_cycle(self.state, self.router.buffer)
        if not cycle:
            return ()
        tail, head = directed_links(self.table.topology)
        link, vc = np.divmod(cycle, self.router.vcs)
        packets = self.state.pool.packets[self.state.channels["packet"][cycle]]
        rows = np.column_stack(
            [tail[link], head[link], vc, packets["source"], packets["destination"]]
        )
        return tuple(WaitingChannel((a, b), *rest) for a, b, *rest in rows.tolist())


def lone_broadcast(
    table: ForwardingTable, router: RouterParameters, script: Script, source: int
) -> Records:
    """`Wormhole.only_broadcast` in an otherwise idle network."""
    engine = Wormhole(table, router, lambda _: script)
    offers = new_packets(1, source=source, destination=EVERYONE)
    while not len(engine.advance(offers, 2 * engine.now + 1000)):
        engine.require_no_deadlock()
        offers = offers[:0]
    return engine.only_broadcast()
