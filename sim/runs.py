"""One run at one load: warm-up, batches, drain and verdict."""

import logging
import math
import time
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplab.sim.arrays import Records
from hoplab.sim.next_hops import UGAL
from hoplab.sim.options import BATCHES, MAX_BACKLOG, MAX_CYCLES
from hoplab.sim.packets import EVERYONE, NEVER
from hoplab.sim.results import LinkUtilisation, Point, Status, WaitingChannel
from hoplab.sim.saturation import TOLERATED_LOSS
from hoplab.sim.simulator import Simulator
from hoplab.sim.statistics import Tally
from hoplab.topo.topology import Ints

MIN_BROADCAST_BACKLOG = 256
PACKETS_AT_ONCE = 30_000
MIN_BATCH_CYCLES = 1000
MIN_BATCH_PACKETS = 20
ALWAYS_BUSY = 0.995
FEW_DROPS = 10  # on a link that is seldom used, this many prove nothing
KNEE = 3  # times the zero-load latency

log = logging.getLogger(__name__)


class _Mark(NamedTuple):
    """The engine's running totals at one moment."""

    now: int
    carried: Ints
    dropped: Ints
    packet_cycles: float


class _Run:
    """An engine under load, and the tallies of what it delivers."""

    def __init__(
        self,
        simulator: Simulator,
        load: float | None,
        edges: NDArray[np.float64],
        cancelled: Event | None,
    ) -> None:
        self.simulator, self.load = simulator, load
        self.engine = simulator.engine(cancelled)
        self.began = time.thread_time()
        self.rng = np.random.default_rng(simulator.options.seed)
        self.all = self.unicasts = Tally(edges)
        self.broadcasts = Tally(edges)
        if simulator.traffic.broadcast_share:
            self.unicasts = Tally(edges)
        self.cycle: tuple[WaitingChannel, ...] = ()
        self.max_broadcasts = _max_broadcasts(simulator)

    def step(self, offers: Records, until: int) -> Records:
        arrived = self.engine.advance(offers, until)
        if (dropped := arrived["time"] == NEVER).any():
            self.all.drop(arrived[dropped])
            arrived = arrived[~dropped]
        self.all.add(offers, arrived)
        if self.unicasts is not self.all:
            new, done = offers["destination"] == EVERYONE, arrived["destination"] == EVERYONE
            self.broadcasts.add(offers[new], arrived[done])
            self.unicasts.add(offers[~new], arrived[~done])
        self.cycle = self.engine.deadlock()
        return arrived

    def run_to(self, until: int) -> bool:
        """Offers the load up to `until`. False if a deadlock or the backlog ended the run."""
        load = self.load or 0
        while (now := self.engine.now) < until:
            end = min(until, now + slice_cycles(self.simulator, load))
            self.step(self.simulator.offers(self.rng, load, now, end), end)
            full = self.all.backlog > MAX_BACKLOG or self.broadcasts.backlog > self.max_broadcasts
            if self.cycle or full:
                return False
        return True

    def mark(self) -> _Mark:
        return _Mark(
            self.engine.now,
            self.engine.carried(),
            self.engine.dropped(),
            self.engine.packet_cycles(),
        )

    def queues_grow(self, start: _Mark, end: _Mark) -> bool:
        """Whether the backlog rose beyond chance, or rose at all behind a link that never rests."""
        simulator, load = self.simulator, self.load or 0
        growth = max(self.unicasts.growth(), self.broadcasts.growth())
        link_loads = (end.carried - start.carried) / (end.now - start.now)
        if simulator.detours == UGAL:  # it fills the minimal paths' links, and then takes others
            link_loads[simulator.links.between] = 0
        busiest = simulator.links.busiest(simulator.links.utilisation(link_loads))
        idle_backlog = (
            load / simulator.mean_flits * simulator.traffic.senders * simulator.zero_load_latency
        )
        if growth > 1 and self.all.backlog > 2 * idle_backlog:
            return True
        return growth > 0 and busiest > ALWAYS_BUSY

    def queues_overflow(self, start: _Mark, end: _Mark) -> bool:
        """Whether some link's finite queue dropped more than it does short of saturation."""
        dropped, carried = end.dropped - start.dropped, end.carried - start.carried
        return bool((dropped > np.maximum(TOLERATED_LOSS * (carried + dropped), FEW_DROPS)).any())

    def point(self, status: Status, start: _Mark, end: _Mark) -> Point:
        simulator, unicasts, links = self.simulator, self.unicasts, self.simulator.links
        cycles = max(1, end.now - start.now)
        flits = self.all.flits(links.packet_flits, with_warmup=start.now == 0)
        link_loads = (end.carried - start.carried) / cycles
        population = (end.packet_cycles - start.packet_cycles) / cycles
        shares = link_loads / (links.width * links.ports)
        hops = waiting = None
        if unicasts.mean is not None:
            hops = unicasts.hops / unicasts.count
            waiting = unicasts.mean - simulator.idle_latency(hops, unicasts.extra / unicasts.count)
        ends = zip(links.tail.tolist(), links.head.tolist(), strict=True)
        by_link = map(LinkUtilisation, ends, shares.tolist(), link_loads.tolist())
        steady = status == "stable"
        log.info("load %s: %s by cycle %d", self.load, status, self.engine.now)
        return Point(
            offered=self.load,
            accepted=flits / cycles / simulator.traffic.senders,
            latency=self.all.mean,
            latency_ci=self.all.interval if steady else None,
            status=status,
            flit_hops=int(self.engine.carried()[links.between].sum()),
            percentiles=self.all.percentiles,
            unicast_latency=unicasts.mean,
            unicast_latency_ci=unicasts.interval if steady else None,
            broadcast_latency=self.broadcasts.mean,
            broadcast_latency_ci=self.broadcasts.interval if steady else None,
            hops=hops,
            non_minimal=unicasts.diverted if simulator.table.two_phase else None,
            escaped=unicasts.diverted if simulator.table.escape_classes else None,
            waiting=waiting,
            network_load=(unicasts.hops + unicasts.count) / simulator.table.topology.nodes,
            population=None if math.isnan(population) else population,
            packets=self.all.count,
            broadcasts=self.broadcasts.count,
            dropped=self.all.dropped,
            warmup=start.now,
            cycles=end.now - start.now,
            flits=self.engine.checked_account(),
            max_link_load=float(shares[links.between].max(initial=0)),
            max_host_link_load=float(shares[links.up.start :].max()) if links.hosts_apart else None,
            link_loads=tuple(by_link) if simulator.options.link_loads else None,
            cycle=self.cycle,
            cpu_seconds=time.thread_time() - self.began,
        )


def measure(
    simulator: Simulator, load: float, cancelled: Event | None = None, cycles: int | None = None
) -> Point:
    """The steady state at `load`. The load stays on until the measured packets have arrived.

    The run is saturated if its queues grow or overflow, if the load is above the throughput bound,
    or if the measured packets have not arrived after as many cycles again. A backlog of
    MAX_BACKLOG packets ends it early, and `accepted` then covers the time that it ran.
    """
    warmup, cycles = _periods(simulator, load, cycles or simulator.options.cycles)
    edges = warmup + np.arange(BATCHES + 1) * cycles // BATCHES
    run = _Run(simulator, load, edges.astype(float), cancelled)
    start = run.mark()
    if going := run.run_to(warmup):
        start = run.mark()
        going = all(run.run_to(int(edge)) for edge in edges)
    end = run.mark()
    going = going and not run.queues_grow(start, end) and not run.queues_overflow(start, end)
    step = settling_cycles(simulator, load) // 4
    deadline = end.now + max(cycles, 16 * step)
    while going and run.all.missing:
        going = run.run_to(run.engine.now + step) and run.engine.now < deadline
    stable = going and load <= simulator.throughput_bound  # a short run may not show an overload
    return run.point("deadlock" if run.cycle else "stable" if stable else "saturated", start, end)


def measure_packets(
    simulator: Simulator, load: float | None, cancelled: Event | None = None
) -> Point:
    """The options' `packets` in an empty network: all at time 0, or as a stream at `load`."""
    run = _Run(simulator, load, np.array([0, np.inf]), cancelled)
    start, engine, last = run.mark(), run.engine, 0.0
    unsent = simulator.packets
    exact = simulator.options.each_pair
    deck = simulator.traffic.each_pair(run.rng, simulator.options.packets or 0) if exact else None
    while (unsent or run.all.backlog) and not run.cycle:
        if load is None or not unsent:
            until = engine.now + settling_cycles(simulator, load or 0) + engine.now // 8
            offers = simulator.traffic.at_once(run.rng, unsent)
        else:
            until = engine.now + slice_cycles(simulator, load)
            offers = simulator.offers(run.rng, load, engine.now, until)[:unsent]
        if deck is not None:  # the random offers give only the times
            times, offers, deck = offers["created"], deck[: len(offers)], deck[len(offers) :]
            offers["created"] = times
        unsent -= len(offers)
        last = run.step(offers, until)["time"].max(initial=last)
    end = run.mark()._replace(now=math.ceil(last))
    return run.point("deadlock" if run.cycle else "stable", start, end)


def _periods(simulator: Simulator, load: float, cycles: int | None) -> tuple[int, int]:
    """The warm-up and the measured cycles: the user's, or else enough for each batch to count.

    A batch then covers `settling_cycles`, and MIN_BATCH_PACKETS messages of the rarer kind.
    """
    settling, warmup = settling_cycles(simulator, load), simulator.options.warmup
    if cycles is None:
        rate = load / simulator.mean_flits * simulator.traffic.senders
        wanted = min(MIN_BATCH_PACKETS / (simulator.traffic.broadcast_share or 1), PACKETS_AT_ONCE)
        cycles = BATCHES * max(settling, _cycles_for(wanted, rate) if rate else 0)
    return max(settling, cycles // BATCHES) if warmup is None else warmup, cycles


def slice_cycles(simulator: Simulator, load: float) -> int:
    """How far to run at a time, so that the packets made in advance take little memory."""
    traffic = simulator.traffic
    sends = 1 + traffic.broadcast_share * traffic.hosts / 4
    return _cycles_for(PACKETS_AT_ONCE, load / simulator.mean_flits * traffic.hosts * sends)


def _cycles_for(packets: float, rate: float) -> int:
    most = MAX_CYCLES // BATCHES
    return most if rate * most <= packets else math.ceil(packets / rate)


def settling_cycles(simulator: Simulator, load: float) -> int:
    """The cycles that an empty network needs to fill.

    A slow bottleneck gets the time for as many flits as a plain link, unless the load overruns it
    or the rest of the network sends very many packets meanwhile.
    """
    links, traffic = simulator.links, simulator.traffic
    bottleneck = simulator.utilisation.argmax()
    flits_a_cycle = max(links.capacity[bottleneck], load * traffic.link_loads[bottleneck])
    filling = min(MIN_BATCH_CYCLES / flits_a_cycle, slice_cycles(simulator, load))
    longest = links.extra[traffic.link_loads > 0].max()
    latencies = 5 * simulator.idle_unicast_latency, 2 * simulator.idle_broadcast_latency
    return math.ceil(min(max(MIN_BATCH_CYCLES, filling, 2 * longest, *latencies), MAX_CYCLES))


def _max_broadcasts(simulator: Simulator) -> float:
    """A backlog that means saturation: a host's port takes in one copy per message time."""
    if simulator.router is None:
        return 0
    topology = simulator.table.topology
    rate = simulator.max_load / (simulator.router.startup + simulator.mean_flits)
    plausible = max(MIN_BROADCAST_BACKLOG, KNEE * rate * simulator.idle_broadcast_latency)
    return min(plausible, 2 * MAX_BACKLOG / max(topology.nodes, topology.endpoints))
