"""Runs the cut-through kernel."""

from threading import Event

import numpy as np

from hoplab.sim.arrays import NONE, Records
from hoplab.sim.cut_through.cycle import run_rounds
from hoplab.sim.cut_through.packet_links import PacketLinks
from hoplab.sim.cut_through.state import empty_state, with_spare_events
from hoplab.sim.engine import Engine
from hoplab.sim.packets import collect, with_offers
from hoplab.sim.results import FlitAccount, WaitingChannel
from hoplab.sim.wormhole.deadlock import stuck_cycle
from hoplab.sim.wormhole.flit_links import TICKS
from hoplab.sim.wormhole.switching import require_in_reach, waiting_channels
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints


class CutThrough(Engine):
    """A packet counts as delivered once it has been given its host's link."""

    def __init__(
        self, table: ForwardingTable, links: PacketLinks, cancelled: Event | None = None
    ) -> None:
        super().__init__(cancelled)
        self.links, self.state = links, empty_state(table, links)

    def _offer(self, offers: Records) -> None:
        self.state = self.state._replace(pool=with_offers(self.state.pool, offers))

    def _run_towards(self, until: int) -> bool:
        require_in_reach(until)
        self.state = with_spare_events(self.state)
        return run_rounds(self.state, until)

    def _collect(self) -> Records:
        return collect(self.state.pool)

    def carried(self) -> Ints:
        ports = self.state.ports
        unsent = np.maximum(ports["free"] - self.now * TICKS, 0) // ports["period"]
        carried: Ints = ports["carried"] - unsent
        return carried

    def account(self) -> FlitAccount:
        state = self.state
        buffers, sources = np.split(state.channels["flits"], [state.constants.first_source])
        return FlitAccount(
            created=int(state.counts["created"][0]),
            delivered=int(state.ports["carried"][self.links.down].sum()),
            in_network=int(buffers.sum()),
            queued=int(sources.sum()),
        )

    def deadlock(self) -> tuple[WaitingChannel, ...]:
        """A buffer is full if it lacks room for the largest packet, whatever credits come back."""
        channels, requests, links = self.state.channels, self.state.requests, self.links
        flits = channels["flits"][: self.state.constants.first_source]
        full = np.flatnonzero(flits > links.router.buffer - links.packet_flits)
        asked = requests.reshape(-1, len(channels))[:, full]
        waiter, asked = full[np.nonzero(asked["port"] != NONE)[1]], asked[asked["port"] != NONE]
        request, offset = np.nonzero(
            np.arange(asked["count"].max(initial=0)) < asked["count"][:, None]
        )
        cycle = stuck_cycle(len(channels), waiter[request], asked["channel"][request] + offset)
        link = channels["link"][cycle]
        vc = np.array(cycle, np.int64) - self.state.ports["channel"][link]
        return waiting_channels(links, link, vc, self.state.pool.packets[channels["first"][cycle]])
