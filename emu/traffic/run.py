"""One run of traffic: makes the load, carries out the script, and collects the raw figures."""

import logging
import math
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.emu.links.shaper import LinkCounts
from hoplab.emu.links.sizes import UDP_HEADERS
from hoplab.emu.linux.meter import Meter
from hoplab.emu.live import Job
from hoplab.emu.probes.sockets import host_sockets
from hoplab.emu.probes.taps import Taps
from hoplab.emu.sizing import require_files
from hoplab.emu.traffic.channels import Channels
from hoplab.emu.traffic.counters import Counters, socket_drops
from hoplab.emu.traffic.credits import Exchange
from hoplab.emu.traffic.demand import (
    DEFAULT_UTILISATION,
    asked_rate,
    exchange_counts,
    flows_a_pair,
    gentle_rate,
)
from hoplab.emu.traffic.observed import Observed
from hoplab.emu.traffic.options import SMALLEST_SIZE, TrafficOptions
from hoplab.emu.traffic.packets import Packets, all_at_once, schedule
from hoplab.emu.traffic.tcp import TcpFlows
from hoplab.emu.traffic.timetable import Timetable
from hoplab.emu.traffic.udp import TICK_SECONDS, Inbox, Stream, probe_writer
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.pattern import Pattern
from hoplab.topo.faults import Faults

log = logging.getLogger(__name__)

LEAD_NS = 20_000_000  # from announcing the start until it
QUIET_SECONDS = 0.5  # beyond the transit time, after which nothing more is expected
TAP_SECONDS = 0.02
# Beside TCP flows, small probes measure latency and outages.
COMPANION_UTILISATION = 0.02
MAX_COMPANION_SECONDS = 1000


class TrafficRun:
    """Sends the traffic of a pattern, and keeps the raw figures. Times count from `start_ns`.

    `demand` is the pattern without the pairs that are cut off. `packets` are the probes, which
    with TCP only accompany the load. `work` is what was to be sent; None for greedy flows. `sent`
    has the packets of each pair, and `arrivals` has rows of a time and the payload bytes that
    came. `stack` ends what the run starts.
    """

    def __init__(
        self, job: Job, options: TrafficOptions, pattern: Pattern, stack: ExitStack
    ) -> None:
        self.job, self.lab, self.options = job, job.lab, options
        lab = job.lab
        # A counter on each channel, and two sockets in each host.
        channels = 2 * (len(lab.topology.links) + lab.topology.endpoints)
        require_files(f"traffic on {lab.topology.name}", channels + 2 * lab.topology.endpoints)
        self.timetable = Timetable(job, options.script_lines, options.seed, stack)
        planned = lab.table() if lab.spec.plan else None
        faults = planned.faults if planned else lab.known_faults()
        self.dead = faults | Faults(frozenset(lab.silenced))
        self.shaping = lab.spec.shaping
        self.channels = Channels(lab.topology, self.shaping)
        self.demand = pattern.surviving(faults, share=not options.is_exchange).flows()
        self.table = table = planned or Observed.of(job, faults, self.demand, stack)
        self.work = self._plan_work(pattern)
        self.packets = packets = (
            self.work if self.work and not options.tcp else self._plan_companions()
        )
        self._sockets = sockets = stack.enter_context(host_sockets(lab, range(packets.hosts)))
        size = SMALLEST_SIZE if options.tcp else options.size
        self.flows = flows_a_pair(options, table, lab.spec.shaping)
        writer = probe_writer(lab, sockets.port, size, self.flows, stack)
        packets.spread(self.flows, options.seed)
        self._inbox = Inbox(sockets, packets, stack)
        self._stream: Stream | None = None
        self.tcp: TcpFlows | None = None
        self._driver: Exchange | Stream | TcpFlows
        if options.is_exchange and not options.tcp:
            self._driver = Exchange(job, table, writer, self._inbox, packets)
        else:
            self._driver = self._stream = Stream(lab, table, writer, packets, stack)
        if options.tcp:
            self._driver = self.tcp = TcpFlows(job, stack, sockets.port, options, self.work)
            self.tcp.connect(self.demand)
        protocol = socket.IPPROTO_TCP if options.tcp else socket.IPPROTO_UDP
        self.counters = Counters(lab, self.channels, protocol, sockets.port, stack)
        self._taps = stack.enter_context(Taps(lab, sockets.port)) if options.script_lines else None
        self._next_tap = 0.0
        self._measure(stack.enter_context(ThreadPoolExecutor(1)))

    def _plan_work(self, pattern: Pattern) -> Packets | None:
        options, hosts = self.options, self.lab.topology.endpoints
        if options.is_exchange:
            return all_at_once(hosts, exchange_counts(options, self.demand))
        if options.tcp and not options.paced:
            if not np.allclose(weights := pattern.flows().weight, weights.max()):
                raise InputError(
                    f"TCP flows without a rate take what they can get, so they cannot keep the "
                    f"proportions of '{options.pattern_name}': give {spell('load')}, "
                    f"{spell('host_rate')} or {spell('packets')}"
                )
            return None
        rate = asked_rate(options, self.lab.spec.shaping) or gentle_rate(
            self.channels, self.table, self.demand, options.size, DEFAULT_UTILISATION
        )
        seconds, rounds = options.duration, options.pattern == "all-to-all"
        return schedule(
            hosts, self.demand, rate, seconds, options.seed, steady=options.steady, rounds=rounds
        )

    def _plan_companions(self) -> Packets:
        hosts, demand = self.lab.topology.endpoints, self.demand
        rate = gentle_rate(self.channels, self.table, demand, SMALLEST_SIZE, COMPANION_UTILISATION)
        seconds = self.options.duration
        if math.isinf(seconds):
            seconds = MAX_COMPANION_SECONDS
        rate *= min(1, MAX_COMPANION_SECONDS / seconds)
        return schedule(hosts, demand, rate, seconds, self.options.seed, steady=True)

    def _measure(self, pool: ThreadPoolExecutor) -> None:
        lab, packets, flows = self.lab, self.packets, self.tcp
        rerouted_at, silent = lab.control.converged().rerouted_at, bool(lab.silenced)
        link_counts, dropped = lab.wiring.shaper.counts(), lab.switches.drops()
        log.info("sending %s between %d pairs", self.options.pattern_name, len(self.demand.weight))
        meter = Meter()
        elapsed = self._send()
        self.seconds = min(elapsed, self.options.duration)
        self.pace = self.counters.crossed / elapsed  # packets a second, while hosts were sending
        resources = pool.submit(meter.read)  # slow, and packets are still arriving
        self.sent = flows.stop() if flows else packets.flows(packets.sent)
        self._await_stragglers(int(self.sent.weight.sum()))
        self.timetable.finish()
        counts = zip(link_counts, lab.wiring.shaper.counts(), strict=True)
        self.link_counts = LinkCounts(*(max(0, after - before) for before, after in counts))
        too_slow = sum(count - dropped.get(port, 0) for port, count in lab.switches.drops().items())
        self.buffer_drops = too_slow + sum(map(socket_drops, self._sockets.of.values()))
        self.arrivals = self._arrivals()
        self.complete = flows.complete if flows else bool(packets.delivered.all())
        self.faults_changed = (
            bool(silent or lab.silenced or self.options.script_lines)
            or lab.control.converged(allow_error=True).rerouted_at != rerouted_at
        )
        self.resources = resources.result()

    def _send(self) -> float:
        """Send the load, and return how long the hosts were sending."""
        start = time.monotonic_ns() + LEAD_NS
        self.start_ns = time.time_ns() + start - time.monotonic_ns()
        self.timetable.start(start)
        for driver in self._stream, self.tcp:
            if driver:
                driver.start(start)
        time.sleep(max(0, start - time.monotonic_ns()) / 1e9)
        elapsed = 0.0
        while self._goes_on(self._driver.step(), elapsed):
            elapsed = (time.monotonic_ns() - start) / 1e9
            self.job.progress(f"sending: {elapsed:.0f} s")
            if self._stream:  # an exchange takes delivery itself
                self._inbox.collect()
            self._read_taps()
        self.counters.update()
        elapsed = (time.monotonic_ns() - start) / 1e9
        if self._stream:
            self._stream.stop()
        return elapsed

    def _goes_on(self, more: bool, elapsed: float) -> bool:
        in_time = elapsed < self.options.duration
        if self.options.is_exchange:
            return more and in_time
        return in_time or (more and not self.tcp)  # the sender may be a little behind

    def _await_stragglers(self, sent: int) -> None:
        """Until all has arrived, or nothing has moved for a while."""
        shaping = self.lab.spec.shaping
        slowest_frame = max((link.frame_seconds() for link in shaping.every), default=0)
        quiet = QUIET_SECONDS + shaping.flight_seconds + slowest_frame
        deadline = time.monotonic() + quiet
        limit = deadline + 10 * QUIET_SECONDS + shaping.transit_seconds
        while time.monotonic() < min(deadline, limit):
            self.job.progress("waiting for the last packets")
            time.sleep(5 * TICK_SECONDS)
            if len(self._inbox.collect()) + self.counters.update():
                deadline = time.monotonic() + quiet
            elif self.counters.at_hosts >= sent and not self.packets.lost.any():
                break
            self._read_taps()
        self._next_tap = 0
        self._read_taps()

    def _read_taps(self) -> None:
        if self._taps and time.monotonic() >= self._next_tap:
            self._next_tap = time.monotonic() + TAP_SECONDS
            hops = self.packets.hops
            for sighting in self._taps.drain():
                if sighting.previous is not None and sighting.sequence < len(hops):
                    hops[sighting.sequence] += 1

    def _arrivals(self) -> Floats:
        if self.tcp:
            return np.array(self.tcp.arrivals, np.float64).reshape(-1, 2)
        times = (self.packets.arrived_ns[self.packets.delivered] - self.start_ns) / 1e9
        return np.column_stack((times, np.full(len(times), self.options.size - UDP_HEADERS)))
