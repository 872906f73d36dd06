"""What cut-through switching makes of each link's latency and width."""

from dataclasses import replace

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.sim.options import MAX_FLITS, RouterParameters
from hoplab.sim.wormhole.flit_links import TICKS, FlitLinks
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.topology import Ints, Topology

DEFAULT_PACKETS = 4  # in a virtual channel
MAX_PACKET_CYCLES = 10**11  # on one link; the ticks of a few must fit in 63 bits


class PacketLinks(FlitLinks):
    """Links that carry one whole packet after another, each for `period` ticks a flit.

    A switch moves a packet at a flit a cycle or faster. So a packet that comes over a slower link
    waits at its far end until it can cross without a gap, which is part of the link's `extra`.
    With `fit_buffer`, the router's buffer is replaced by one that covers every credit round trip.
    """

    def __init__(self, topology: Topology, router: RouterParameters, fit_buffer: bool) -> None:
        self._fit_buffer = fit_buffer
        super().__init__(topology, router)

    def tail_lag(self, round_trip: Ints, period: Ints) -> Floats:
        return np.full(np.shape(period), self.mean_flits - 1.0)

    def _control_flow(self, longer: Ints, speed: Floats) -> None:
        largest, speed = self.packet_flits, speed * self.ports
        # A host's ports, side by side, serve as the lanes of one.
        self.period, self.all_lanes = -(-self.period // self.ports), self.lanes * self.ports
        if largest / speed.min() > MAX_PACKET_CYCLES:
            raise InputError(
                f"a packet would take over {MAX_PACKET_CYCLES:,} cycles on the slowest link of "
                f"{self.topology.name}: give smaller packets"
            )
        self.wire_delay = self.flit_delay - self.extra.astype(np.int64) + longer
        self.extra = longer + sum(
            (share * self._lag(flits) for flits, share in self.sizes.items()), 0.0
        )
        # A packet's credits come back together, once its tail has left the buffer.
        there_and_back = self.wire_delay + self.credit_delay - 1
        self.round_trip = there_and_back + self._lag(largest) + largest
        self.round_trip[self.down] = 1  # a host always has room

        packets = np.ceil((self.round_trip * np.minimum(speed, 1)).max() / largest - 1e-9)
        # In a mix, a small packet too needs room for the largest.
        needed = (int(packets) + (len(self.sizes) > 1)) * largest
        if self._fit_buffer:
            buffer = min(max(needed, DEFAULT_PACKETS * largest), MAX_FLITS)
            self.router = replace(self.router, buffer=buffer)
        if self.router.buffer < largest:
            raise InputError(
                f"a buffer of {self.router.buffer:,} flits cannot hold a packet of {largest:,}, as "
                f"cut-through switching needs: give {spell('buffer', largest)} or more",
                option="buffer",
            )
        self.buffer_needed = needed if needed > self.router.buffer else None
        buffers = self.all_lanes * self.router.vcs * self.router.buffer
        self.capacity = np.minimum(speed, buffers / (there_and_back + min(self.sizes)))
        self.capacity[self.down] = speed[self.down]

    def _lag(self, flits: int) -> Ints:
        """The cycles by which each link stretches a packet."""
        lag: Ints = np.maximum((flits * self.period - 1) // TICKS - (flits - 1), 0)
        return lag
