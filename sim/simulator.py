"""A network, its switching and its traffic: all that the runs at different loads share."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from threading import Event

import numpy as np

from hoplab.common.errors import InputError
from hoplab.sim.arrays import Records
from hoplab.sim.engine import Engine
from hoplab.sim.options import RouterParameters, SimulateOptions
from hoplab.sim.packets import new_packets
from hoplab.sim.store_and_forward import StoreAndForward
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.broadcasts import Script, write_script
from hoplab.sim.wormhole.state import host_ports, vc_classes
from hoplab.sim.wormhole.switching import Wormhole, lone_broadcast
from hoplab.topo.analysis.patterns import traffic_pattern
from hoplab.topo.broadcast import build_schedule
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.forwarding.tabulate import require_table_size

MAX_SCRIPTED_SENDS = 1 << 21  # bounds the memory of the schedules that are kept for reuse
PROBED_SOURCES = 8


class Simulator:
    """Switching is wormhole if there is a `router`, and else store-and-forward with `server`."""

    def __init__(self, options: SimulateOptions) -> None:
        require_table_size(options.topology)
        pattern = traffic_pattern(
            options.pattern, options.topology, seed=options.seed, self_traffic=options.self_traffic
        )
        self.options, self.table = options, options.table
        wormhole = options.switching == "wormhole"
        self.router = router_for(options, self.table) if wormhole else None
        self.server = None if wormhole else options.server or "link"
        self.algorithm = (options.algorithm or "tree") if options.broadcast_share else None
        self.traffic = Traffic(self.table, pattern, options.broadcast_share)
        if (load := max(options.loads or (), default=0)) > self.max_load:
            raise options.refusal(
                "load",
                f"is {load:g}, more than a host can send: a load of 1 fills a link, "
                f"so give 0 to {self.max_load:g}",
            )

    @property
    def packet_flits(self) -> int:
        """The flits of a packet. One that is stored and forwarded counts as one flit."""
        return self.router.packet_flits if self.router else 1

    @property
    def max_load(self) -> float:
        """The most that a host can create and inject; queued switching has no such limit."""
        if self.router is None:
            return 1000
        return min(host_ports(self.table, self.router.ports), self.packet_flits)

    def engine(self, cancelled: Event | None = None) -> Engine:
        """An empty network, with its kernel loaded."""
        engine = (
            Wormhole(self.table, self.router, self._scripts, cancelled)
            if self.router
            else StoreAndForward(self.table, self.server or "link", cancelled)
        )
        engine.advance(new_packets(0), 0)
        return engine

    def offers(self, rng: np.random.Generator, load: float, start: int, until: int) -> Records:
        """The packets that `load` creates in a span of time."""
        arrivals = self.traffic.bernoulli if self.router else self.traffic.poisson
        return arrivals(rng, load / self.packet_flits, start, until)

    def idle_latency(self, hops: float) -> float:
        """A unicast's latency in an idle network."""
        return self.router.zero_load_latency(hops) if self.router else hops

    @cached_property
    def idle_broadcast_latency(self) -> float:
        """A broadcast's latency in an idle network, simulated from a few sources."""
        if self._scripts is None or self.router is None:
            return 0
        sources = np.random.default_rng(0).permutation(np.flatnonzero(self.traffic.weights))
        runs = (
            lone_broadcast(self.table, self.router, self._scripts(source), source)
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
        table, algorithm, router = self.table, self.algorithm, self.router
        if algorithm is None or router is None:
            return None

        @lru_cache(maxsize=MAX_SCRIPTED_SENDS // table.topology.nodes)
        def script(source: int) -> Script:
            schedule = build_schedule(
                algorithm, table.topology, source, ports=router.ports, faults=table.faults
            )
            return write_script(schedule, table)

        return script


def router_for(options: SimulateOptions, table: ForwardingTable) -> RouterParameters:
    """The options' routers, which must have a virtual channel for each class of the table."""
    classes = vc_classes(table)
    router = options.router_parameters(classes)
    if router.vcs < classes:
        raise InputError(
            f"the routing '{table.routing}' needs {classes} virtual channels on "
            f"{table.topology.name}, one for each of its classes: "
            f"give {options.spell('vcs', classes)} or more",
            option="vcs",
        )
    return router
