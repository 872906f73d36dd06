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
from hoplab.sim.wormhole.cycle import run_cycles
from hoplab.sim.wormhole.deadlock import waiting_cycle
from hoplab.sim.wormhole.delay_lines import under_way
from hoplab.sim.wormhole.flit_links import TICKS, FlitLinks
from hoplab.sim.wormhole.scripts import Script, with_script
from hoplab.sim.wormhole.state import Scripts, empty_state
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

MAX_CYCLE = 10**13  # its ticks fit in 63 bits


def require_in_reach(until: int) -> None:
    """Refuse a cycle that ticks cannot count."""
    if until > MAX_CYCLE:
        raise InputError(f"the run would last over {MAX_CYCLE:,} cycles: send less")


class Wormhole(Engine):
    """`scripts` gives the script that an offer to EVERYONE stands for, by its source."""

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
        state, scripts = self.state, self.state.scripts
        if self.scripts is not None:
            for index in np.flatnonzero(offers["destination"] == EVERYONE):
                script = self.scripts(int(offers["source"][index]))
                scripts, offers["script"][index] = with_script(scripts, script)
        running = scripts.slots[scripts.slots["used"]]
        if running["in_turns"].any():
            state.ports["turns"] = state.ports["lanes"] * self.router.vcs
        worms = running["worms"]
        # A script that runs alone gets its spare packets once, and has them until it ends.
        alone = running["packets"][~worms].sum() if len(offers) else 0
        copies = int(running["missing"][worms].sum())  # each takes one worm at most
        self.state = state._replace(
            pool=with_offers(state.pool, offers, spare=copies + int(alone)),
            scripts=scripts,
            starts=with_room(state.starts, int(running["batches"][~worms].sum())),
            copies=with_room(state.copies, copies),
        )

    def _run_towards(self, until: int) -> bool:
        require_in_reach(until)
        return run_cycles(self.state, until)

    def _collect(self) -> Records:
        arrived = collect(self.state.pool)
        slots = arrived["script"]
        self.state.scripts.slots["used"][slots[slots != NONE]] = False
        return arrived

    def carried(self) -> Ints:
        ports, carried = (
            self.state.ports[: self.state.constants.first_sink],
            np.zeros(self.links.count, np.int64),
        )
        waiting = (ports["free"] - self.now * TICKS).clip(0, ports["queue"]) // ports["period"]
        np.add.at(carried, ports["link"], ports["carried"] - waiting)
        carried[self.links.down] += self.state.hosts["copied"]
        return carried

    def account(self) -> FlitAccount:
        state = self.state
        queued = int(state.injectors["left"].sum())
        waiting = state.hosts["first"]
        while len(waiting := waiting[waiting != NONE]):
            queued += int((self.router.packet_flits - state.pool.packets["short"][waiting]).sum())
            waiting = state.pool.packets["next"][waiting]
        moving = len(under_way(state.flits)) + state.outputs.counts["length"][0]
        return FlitAccount(
            created=int(state.counts["created"][0]),
            delivered=int(state.ports["carried"][state.constants.first_ejection :].sum()),
            in_network=int(state.channels["flits"].sum() + moving),
            queued=queued,
        )

    def deadlock(self) -> tuple[WaitingChannel, ...]:
        cycle = waiting_cycle(self.state, self.router.buffer)
        if not cycle:
            return ()
        link = self.state.channels["port"][cycle]
        vc = cycle - self.state.ports["channel"][link]
        packets = self.state.pool.packets[self.state.channels["packet"][cycle]]
        return waiting_channels(self.links, link, vc, packets)


def waiting_channels(
    links: FlitLinks, link: Ints, vc: Ints, packets: Records
) -> tuple[WaitingChannel, ...]:
    """The channels `vc` of the links `link`, with these packets at their fronts."""
    ends = links.tail[link], links.head[link]
    rows = np.column_stack([*ends, vc, packets["source"], packets["destination"]])
    return tuple(WaitingChannel((a, b), *rest) for a, b, *rest in rows.tolist())


def run_alone(table: ForwardingTable, links: FlitLinks, script: Script) -> tuple[Scripts, int]:
    """Run a script in an otherwise idle network. Returns it as it ends, and its last cycle."""
    engine = Wormhole(table, links, lambda _: script)
    offers = new_packets(1, destination=EVERYONE)
    while not len(ended := engine.advance(offers, min(2 * engine.now + 1000, MAX_CYCLE + 1))):
        engine.require_no_deadlock()
        offers = offers[:0]
    engine.checked_account()
    return engine.state.scripts, int(ended["time"][0])
