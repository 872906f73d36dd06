"""A network, its switching and its traffic: all that the runs at different loads share."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from threading import Event

import numpy as np

from hoplab.common.errors import InputError
from hoplab.sim.arrays import Records
from hoplab.sim.cut_through.packet_links import PacketLinks
from hoplab.sim.cut_through.switching import CutThrough
from hoplab.sim.engine import Engine
from hoplab.sim.next_hops import detours_of, vc_classes
from hoplab.sim.options import SimulateOptions
from hoplab.sim.packets import new_packets
from hoplab.sim.store_and_forward import QueuedLinks, StoreAndForward
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.flit_links import MAX_LANES, FlitLinks
from hoplab.sim.wormhole.scripts import Script, write_script
from hoplab.sim.wormhole.switching import Wormhole, run_alone
from hoplab.sim.wormhole.zero_load import mean_tail_lag
from hoplab.topo.analysis.selection import MAX_ROUNDS, limits_of
from hoplab.topo.broadcast import build_schedule
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.forwarding.tabulate import require_table_size

MAX_SCRIPTED_SENDS = 1 << 21  # bounds the memory of the schedules that are kept for reuse
PROBED_SOURCES = 8


class Simulator:
    """Makes the engines and their packets. `router` is None under store-and-forward switching."""

    def __init__(self, options: SimulateOptions) -> None:
        topology = options.topology
        require_table_size(topology)
        pattern = options.pattern_called(options.pattern, self_traffic=options.self_traffic)
        self.options, self.table = options, options.packet_table
        self.links = simulated_links(options, self.table)
        self.router = self.links.router if isinstance(self.links, FlitLinks) else None
        self.server = None if self.router else options.server or "link"
        self.mean_flits, self.max_load = self.links.mean_flits, self.links.max_load
        self.algorithm = (options.algorithm or "tree") if options.broadcast_share else None
        self.detours = detours_of(self.table)
        self.traffic = Traffic(
            self.table, pattern, options.broadcast_share, self.links.sizes, not options.each_pair
        )
        self.utilisation = self.links.utilisation(self.traffic.link_loads)
        if self.router and self.links.width[self.utilisation.argmax()] > MAX_LANES:
            limit = f"a link carries {MAX_LANES} flits a cycle at most, whatever its rate"
            self.links.warnings.append(limit)

    def engine(self, cancelled: Event | None = None) -> Engine:
        """An empty network, with its kernel loaded."""
        engine: Engine
        if isinstance(self.links, PacketLinks):
            engine = CutThrough(self.table, self.links, cancelled)
        elif isinstance(self.links, FlitLinks):
            engine = Wormhole(self.table, self.links, self._scripts, cancelled)
        else:
            engine = StoreAndForward(self.table, self.links, cancelled)
        engine.advance(new_packets(0), 0)
        return engine

    @cached_property
    def packets(self) -> int:
        """How many packets the options' `packets` come to."""
        packets = self.options.packets or 0
        if self.options.each_pair:
            return int(self.traffic.pattern.flows().in_packets(packets).weight.sum())
        return packets

    @cached_property
    def throughput_bound(self) -> float:
        """The load at which the unicasts fill a link or server; no higher one can be stable.

        Where packets choose their hops, it is a quick bound that holds whatever they choose.
        """
        return self._bound(rounds=0)

    @cached_property
    def proven_bound(self) -> float:
        """As `throughput_bound`, but as tight as that of `check`, which may take seconds."""
        return self._bound(MAX_ROUNDS)

    def _bound(self, rounds: int) -> float:
        traffic, between = self.traffic, self.links.between
        needed, busiest = traffic.link_loads / self.links.capacity, 0.0
        if self.table.adaptive:
            present, no_hosts = self.table.topology.adjacency >= 0, np.zeros(traffic.hosts)
            idle = np.zeros(present.shape)
            idle[present], needed[between] = traffic.link_loads[between], 0
            demand = traffic.pattern.demand()
            limits = limits_of(self.table, demand, idle, (no_hosts, no_hosts), rounds)
            busiest = 1 / (limits.links_only or math.inf)
        busiest = max(busiest, self.links.busiest(needed)) * (1 - traffic.broadcast_share)
        return float(f"{1 / busiest:.6g}") if busiest else math.inf

    def offers(self, rng: np.random.Generator, load: float, start: int, until: int) -> Records:
        """The packets that `load` creates in a span of time."""
        arrivals = self.traffic.bernoulli if self.router else self.traffic.poisson
        return arrivals(rng, load / self.mean_flits, start, until)

    def idle_latency(self, hops: float, extra: float) -> float:
        """The idle latency of unicasts with these mean hops, whose links add `extra` cycles."""
        return self.links.plain_latency(hops) + extra + self._tail_lag

    @cached_property
    def _tail_lag(self) -> float:
        return mean_tail_lag(self.links, self.traffic) if isinstance(self.links, FlitLinks) else 0

    @cached_property
    def idle_unicast_latency(self) -> float:
        """The mean over the pattern in an idle network."""
        extra = float(self.traffic.link_loads @ self.links.extra) / self.traffic.senders
        return self.idle_latency(self.traffic.mean_hops, extra)

    @cached_property
    def idle_broadcast_latency(self) -> float:
        """A broadcast's latency in an idle network, simulated from a few sources."""
        if self._scripts is None or not isinstance(self.links, FlitLinks):
            return 0
        sources = np.random.default_rng(0).permutation(np.flatnonzero(self.traffic.weights))
        scripts = map(self._scripts, sources[:PROBED_SOURCES].tolist())
        return float(np.mean([run_alone(self.table, self.links, each)[1] for each in scripts]))

    @property
    def zero_load_latency(self) -> float:
        """The mean over all messages in an idle network."""
        share, unicast = self.traffic.broadcast_share, self.idle_unicast_latency
        return (1 - share) * unicast + share * self.idle_broadcast_latency

    @cached_property
    def _scripts(self) -> Callable[[int], Script] | None:
        table, algorithm, links = self.table, self.algorithm, self.links
        if algorithm is None or not isinstance(links, FlitLinks):
            return None

        @lru_cache(
            maxsize=MAX_SCRIPTED_SENDS // max(table.topology.nodes, table.topology.endpoints)
        )
        def script(source: int) -> Script:
            schedule = build_schedule(
                algorithm, table.topology, source, ports=links.router.ports, faults=table.faults
            )
            workload = schedule.transfers.workload(links.packet_flits)
            return write_script(workload, table, links, "worms")

        return script


def simulated_links(
    options: SimulateOptions, table: ForwardingTable | None = None
) -> FlitLinks | QueuedLinks:
    """The links as the options' switching models them. What cannot be simulated is refused.

    Without a `table`, that leaves out whether the virtual channels suffice for the routing.
    """
    links: FlitLinks | QueuedLinks
    if options.switching != "store-and-forward":
        classes = vc_classes(table) if table else 1
        router = options.router_parameters(classes)
        if options.switching == "wormhole":
            links = FlitLinks(options.topology, router)
        else:
            links = PacketLinks(options.topology, router, fit_buffer=options.buffer is None)
        if links.router.vcs < classes:
            raise InputError(
                f"the routing '{options.routing_name}' needs {classes} virtual channels on "
                f"{options.topology.name}, one for each of its classes: "
                f"give {options.spell('vcs', classes)} or more",
                option="vcs",
            )
    else:
        links = QueuedLinks(options.topology, options.server or "link")
    if (load := max(options.loads or (), default=0)) > links.max_load:
        raise options.refusal(
            "load",
            f"is {load:g}, more than a host can send: a load of 1 fills a link, "
            f"so give 0 to {links.max_load:g}",
        )
    return links
