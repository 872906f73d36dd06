"""What wormhole switching makes of each link's latency and width."""

import numpy as np

from hoplab.common.errors import spell
from hoplab.sim.directed_links import DirectedLinks
from hoplab.sim.options import RouterParameters
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.topology import Ints, Topology

TICKS = 720_720  # to a cycle; 1 to 16 divide it, so that the usual widths are exact
MAX_LANES = 64


class FlitLinks(DirectedLinks):
    """Links that carry flits under credit flow control.

    A link starts a flit every `period` ticks. One that is wider than 1 has several `lanes`, each
    with virtual channels of its own, since a packet moves by one flit a cycle at most. A host's
    link stands for several `ports` side by side, each with that period and those lanes.
    """

    def __init__(self, topology: Topology, router: RouterParameters) -> None:
        super().__init__(topology, router.sizes)
        self.router = router
        self.rated = self.each(lambda link: link.rate or 0)[self.up] > 0
        cables = np.ceil(self.width - 1e-9)
        self.ports[self.down] = np.where(self.rated, 1, self._host_ports())
        self.ports[self.up] = self.ports[self.down] * cables[self.up]
        # More lanes than all hosts have ports would stay empty.
        self.lanes = cables.clip(1, min(MAX_LANES, self.ports[self.up].sum())).astype(np.int64)
        self.lanes[self.up] = 1
        speed = np.minimum(self.width, self.lanes)
        self.period = np.ceil(TICKS / speed - 1e-6).astype(np.int64)

        longer = self.each(lambda link: link.timed(self.cycle_time or 1).cycles or 1) - 1
        self.extra = longer + (self.period - 1) // TICKS  # a slow link takes long over each flit
        self.flit_delay = self.extra.astype(np.int64) + router.hop_delay
        self.flit_delay[self.up] += router.injection_delay - router.hop_delay
        # A credit goes back over the wire, but through no allocator.
        self.credit_delay = longer.astype(np.int64) + max(1, router.hop_delay - 1)
        self._control_flow(longer.astype(np.int64), speed)
        self.server = np.arange(self.count)
        self.max_load = min(float((self.ports * speed)[self.up].max()), self.mean_flits)
        self._add_warnings()

    def _control_flow(self, longer: Ints, speed: Floats) -> None:
        """Works out what credits allow on links that are `longer` cycles than a plain one."""
        self.round_trip = self.flit_delay + self.credit_delay
        self.round_trip[self.down] = 1  # a host always has room
        window = self.lanes * self.router.vcs * self.router.buffer / self.round_trip
        self.capacity = np.where(longer > 0, np.minimum(speed, window), speed) * self.ports
        self.buffer_needed = self._buffer_needed()

    def plain_latency(self, hops: float) -> float:
        router = self.router
        return router.startup + router.injection_delay + router.hop_delay * (hops + 1)

    def tail_lag(self, round_trip: Ints, period: Ints) -> Floats:
        """The mean cycles from a lone packet's head to its tail, by the maxima along its path.

        The flits follow each other at the period, or else a buffer of them each round trip.
        """
        ticks = np.maximum(period, float(TICKS))
        lag: Floats = np.zeros_like(ticks)
        for flits, share in self.sizes.items():
            windows, rest = divmod(flits - 1, self.router.buffer)
            paced = (flits - 1) * ticks // TICKS
            lag += share * np.maximum(paced, windows * round_trip + rest * ticks // TICKS)
        return lag

    def _host_ports(self) -> int:
        """An all-port host has as many ports as the best-connected edge switch has links."""
        links = (self.topology.adjacency[: self.topology.edge_switches] >= 0).sum(axis=1)
        most = max(1, int(links.max()))
        return min(self.router.ports or most, most)

    def _buffer_needed(self) -> int | None:
        """The flits that a channel sends in a credit's round trip, if its buffer holds fewer."""
        needed = int(np.ceil(self.round_trip * TICKS / np.maximum(self.period, TICKS)).max())
        return needed if needed > self.router.buffer else None

    def _add_warnings(self) -> None:
        name, router = self.topology.name, self.router
        if self.buffer_needed:
            self.warnings.append(
                f"buffers of {router.buffer:,} are too small for the credit round trip of some "
                f"links, which will idle while packets wait: "
                f"{spell('buffer', self.buffer_needed)} would do"
            )
        if self.each(lambda link: link.queue or 0).any():
            self.warnings.append(
                f"links of {name} have a finite queue, which credit flow control does not model, "
                f"since it drops nothing: {spell('switching', 'store-and-forward')} does"
            )
        if self.rated.any() and (router.ports or 1) > 1:
            self.warnings.append(
                f"a host whose link has a rate has one port, whatever {spell('ports')} says"
            )
