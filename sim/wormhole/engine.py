"""Runs the wormhole kernel."""

from collections.abc import Callable
from threading import Event

import numpy as np

from hoplab.sim.compiled import NONE, Records
from hoplab.sim.engine import Engine
from hoplab.sim.packets import EVERYONE, collect, new_packets, with_offers
from hoplab.sim.results import FlitAccount, WaitingChannel
from hoplab.sim.routes import directed_links
from hoplab.sim.wormhole.broadcasts import Script, with_script
from hoplab.sim.wormhole.cycle import run_cycles
from hoplab.sim.wormhole.deadlock import waiting_cycle
from hoplab.sim.wormhole.state import Hardware, build_network
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


class Wormhole(Engine):
    """`scripts` gives the broadcast from a source, where the traffic has broadcasts."""

    def __init__(
        self,
        table: ForwardingTable,
        hardware: Hardware,
        scripts: Callable[[int], Script] | None = None,
        cancelled: Event | None = None,
    ) -> None:
        super().__init__(table, cancelled)
        self.hardware = hardware
        self.packet_flits = hardware.packet_flits
        self.scripts = scripts
        self.net = build_network(table, hardware)

    def _offer(self, offers: Records) -> None:
        broadcasts = self.net.broadcasts
        if self.scripts is not None:
            for index in np.flatnonzero(offers["destination"] == EVERYONE):
                script = self.scripts(int(offers["source"][index]))
                broadcasts, offers["broadcast"][index] = with_script(broadcasts, script)
        worms = int(broadcasts.slots["missing"].sum())  # at most one for each copy
        pool = with_offers(self.net.pool, offers, spare=worms)
        self.net = self.net._replace(pool=pool, broadcasts=broadcasts)

    def _run_towards(self, until: int) -> bool:
        return run_cycles(self.net, until)

    def _collect(self) -> Records:
        arrived = collect(self.net.pool)
        slots = arrived["broadcast"]
        self.net.broadcasts.slots["used"][slots[slots != NONE]] = False
        return arrived

    def only_broadcast(self, began: int = 0) -> Records:
        """By node, the `copies` and the first `arrival` of a run's one broadcast."""
        relays: Records = self.net.broadcasts.relays[0].copy()
        relays["arrival"] -= began
        return relays

    def carried(self) -> Ints:
        return self.net.ports["carried"][: self.net.constants.first_injection].copy()

    def account(self) -> FlitAccount:
        net = self.net
        queued = int(net.injectors["left"].sum())
        waiting = net.hosts["first"]
        while len(waiting := waiting[waiting != NONE]):
            queued += len(waiting) * self.packet_flits
            waiting = net.pool.packets["next"][waiting]
        return FlitAccount(
            created=int(net.counts["created"][0]),
            delivered=int(net.ports["carried"][net.constants.first_ejection :].sum()),
            in_network=int(net.channels["flits"].sum() + net.flits.filled.sum()),
            queued=queued,
        )

    def deadlock(self) -> tuple[WaitingChannel, ...]:
        cycle = waiting_cycle(self.net, self.hardware.buffer)
        if not cycle:
            return ()
        tail, head = directed_links(self.table.topology)
        link, vc = np.divmod(cycle, self.hardware.vcs)
        packets = self.net.pool.packets[self.net.channels["packet"][cycle]]
        rows = np.column_stack(
            [tail[link], head[link], vc, packets["source"], packets["destination"]]
        )
        return tuple(WaitingChannel((a, b), *rest) for a, b, *rest in rows.tolist())


def lone_broadcast(
    table: ForwardingTable, hardware: Hardware, script: Script, source: int
) -> Records:
    """`Wormhole.only_broadcast` in an otherwise idle network."""
    engine = Wormhole(table, hardware, lambda _: script)
    offers = new_packets(1, source=source, destination=EVERYONE)
    while not len(engine.advance(offers, 2 * engine.now + 1000)):
        engine.require_no_deadlock()
        offers = offers[:0]
    return engine.only_broadcast()
