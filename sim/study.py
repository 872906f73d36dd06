"""A network, its switching and its traffic: all that the runs at different loads share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Event

import numpy as np

from hoplab.sim.compiled import Records
from hoplab.sim.engine import Engine
from hoplab.sim.packets import new_packets
from hoplab.sim.store_and_forward import StoreAndForward
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.broadcasts import Script, write_script
from hoplab.sim.wormhole.engine import Wormhole, lone_broadcast
from hoplab.sim.wormhole.state import Hardware, host_ports
from hoplab.topo.broadcast import build_schedule
from hoplab.topo.forwarding.table import ForwardingTable

MAX_SCRIPTED_SENDS = 1 << 21  # bounds the memory of the schedules that are kept for reuse
PROBED_SOURCES = 8


@dataclass(frozen=True, eq=False)
class Study:
    """Switching is wormhole if there is `hardware`, and else store-and-forward with `server`."""

    traffic: Traffic
    hardware: Hardware | None
    server: str | None = None
    algorithm: str | None = None
    cycles: int | None = None
    warmup: int | None = None
    link_loads: bool = False
    seed: int = 0

    @property
    def table(self) -> ForwardingTable:
        """The routing."""
        return self.traffic.table

    @property
    def packet_flits(self) -> int:
        """A stored and forwarded packet counts as one flit."""
        return self.hardware.packet_flits if self.hardware else 1

    @property
    def max_load(self) -> float:
        """The most that a host can create and inject; queued switching has no such limit."""
        if self.hardware is None:
            return 1000
        return min(host_ports(self.table, self.hardware.ports), self.packet_flits)

    def engine(self, cancelled: Event | None = None) -> Engine:
        """An empty network, with its kernel loaded."""
        engine = (
            Wormhole(self.table, self.hardware, self._scripts, cancelled)
            if self.hardware
            else StoreAndForward(self.table, self.server or "link", cancelled)
        )
        engine.advance(new_packets(0), 0)
        return engine

    def offers(self, rng: np.random.Generator, load: float, start: int, until: int) -> Records:
        """The packets that `load` creates in a span of time."""
        arrivals = self.traffic.bernoulli if self.hardware else self.traffic.poisson
        return arrivals(rng, load / self.packet_flits, start, until)

    def idle_latency(self, hops: float) -> float:
        """A unicast's latency in an idle network."""
        return self.hardware.zero_load_latency(hops) if self.hardware else hops

    @cached_property
    def idle_broadcast_latency(self) -> float:
        """A broadcast's latency in an idle network, simulated from a few sources."""
        if self._scripts is None or self.hardware is None:
            return 0
        sources = np.random.default_rng(0).permutation(np.flatnonzero(self.traffic.weights))
        runs = (
            lone_broadcast(self.table, self.hardware, self._scripts(source), source)
            for source in sources[:PROBED_SOURCES].tolist()
        )
        return float(np.mean([relays["arrival"].max() for relays in runs]))

    @property
    def zero_load_latency(self) -> float:
        """The mean over all messages in an idle network."""
        share, unicast = self.traffic.broadcast_share, self.idle_latency(self.traffic.mean_hops)
        return (1 - share) * unicast + share * self.idle_broadcast_latency

    @cached_property
    def _scripts(self) -> Callable[[int], Script] | None:
        table, algorithm, hardware = self.table, self.algorithm, self.hardware
        if algorithm is None or hardware is None:
            return None

        @lru_cache(maxsize=MAX_SCRIPTED_SENDS // table.topology.nodes)
        def script(source: int) -> Script:
            schedule = build_schedule(
                algorithm, table.topology, source, ports=hardware.ports, faults=table.faults
            )
            return write_script(schedule, table)

        return script
