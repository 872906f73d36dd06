"""One run of traffic: makes the load, carries out the script, and collects the raw figures."""

import math
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.emu.links.shaper import LinkCounts
from hoplab.emu.links.sizes import FRAME_OVERHEAD, UDP_HEADERS
from hoplab.emu.linux.meter import Meter, Resources
from hoplab.emu.live import Job
from hoplab.emu.probes.sockets import host_sockets
from hoplab.emu.probes.taps import Taps
from hoplab.emu.traffic.counters import Counters, socket_drops
from hoplab.emu.traffic.credits import Exchange
from hoplab.emu.traffic.demand import (
    connected_matrix,
    exchange_counts,
    gentle_rate,
    host_rate,
)
from hoplab.emu.traffic.options import SMALLEST_SIZE, TrafficOptions
from hoplab.emu.traffic.packets import Packets, all_at_once, schedule
from hoplab.emu.traffic.tcp import TcpFlows, single_segments
from hoplab.emu.traffic.timetable import Event, Timetable
from hoplab.emu.traffic.udp import TICK_SECONDS, Driver, Inbox, Stream, stream
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints

LEAD_NS = 20_000_000  # from announcing the start until it
QUIET_SECONDS = 0.5  # beyond the transit time, after which nothing more is expected
TAP_SECONDS = 0.02
# Beside TCP flows, small probes measure latency and outages.
COMPANION_UTILISATION = 0.02
MAX_COMPANION_SECONDS = 1000


@dataclass(frozen=True, eq=False)
class RawRun:
    """`matrix` is the pattern, and `sent` the packets of each pair. Times count from `start_ns`.

    `packets` are the probes, which with TCP only accompany the load. `work` is what was to be
    sent; None for greedy flows. `arrivals` has rows of a time and the payload bytes that came.
    """

    table: ForwardingTable
    dead: Faults
    matrix: Floats
    work: Packets | None
    packets: Packets
    start_ns: int
    seconds: float
    sent: Floats
    arrivals: Floats
    complete: bool
    on_links: Ints
    link_pace: Floats  # packets a second, while the hosts were sending
    at_hosts: Ints
    events: list[Event]
    faults_changed: bool
    link_counts: LinkCounts
    buffer_drops: int
    resources: Resources


def measure(job: Job, options: TrafficOptions, matrix: Floats) -> RawRun:
    """Send the traffic of `matrix`, and return the raw figures."""
    with ExitStack() as stack:
        return _TrafficRun(job, options, matrix, stack).measure()


class _TrafficRun:
    def __init__(self, job: Job, options: TrafficOptions, matrix: Floats, stack: ExitStack) -> None:
        lab = job.lab
        self._job, self._options = job, options
        self._timetable = stack.enter_context(Timetable(job, options.script_lines, options.seed))
        self._table = table = lab.table()
        self._matrix = connected_matrix(options, matrix, table)
        self._work = self._plan_work(matrix)
        self._packets = packets = (
            self._work if self._work and not options.tcp else self._plan_companions()
        )
        self._sockets = sockets = stack.enter_context(host_sockets(lab, range(packets.hosts)))
        self._inbox = Inbox(sockets, packets, stack.enter_context(select.epoll()))
        self._stream: Stream | None = None
        self._flows: TcpFlows | None = None
        self._driver: Driver
        if options.is_exchange and not options.tcp:
            post = sockets, self._inbox
            self._driver = Exchange(
                table, lab.spec.shaping, post, packets, options.size, job.progress
            )
        else:
            size = SMALLEST_SIZE if options.tcp else options.size
            sender = stream(lab, sockets, packets, table.first_tag, size)
            self._driver = self._stream = stack.enter_context(sender)
        if options.tcp:
            stack.enter_context(single_segments(lab))
            self._driver = self._flows = TcpFlows(
                job, stack, sockets.port, options.size, self._work
            )
            self._flows.connect(self._matrix)
        protocol = socket.IPPROTO_TCP if options.tcp else socket.IPPROTO_UDP
        self._counters = stack.enter_context(Counters(lab, protocol, sockets.port))
        self._taps = stack.enter_context(Taps(lab, sockets.port)) if options.script_lines else None
        self._next_tap = 0.0
        self._pool = stack.enter_context(ThreadPoolExecutor(1))

    def _plan_work(self, asked: Floats) -> Packets | None:
        options, matrix = self._options, self._matrix
        if options.is_exchange:
            return all_at_once(exchange_counts(options, matrix))
        if options.tcp and not options.paced:
            if not np.allclose(asked[asked > 0], asked.max()):
                raise InputError(
                    f"TCP flows without a rate take what they can get, so they cannot keep the "
                    f"proportions of '{options.pattern_name}': give {spell('load')}, "
                    f"{spell('host_rate')} or {spell('packets')}"
                )
            return None
        rate = host_rate(options, self._table, self._job.lab.spec.shaping, matrix)
        rounds = options.pattern == "all-to-all"
        seconds, seed = options.duration, options.seed
        return schedule(matrix, rate, seconds, seed, steady=options.steady, rounds=rounds)

    def _plan_companions(self) -> Packets:
        bits, shaping = 8 * (SMALLEST_SIZE + FRAME_OVERHEAD), self._job.lab.spec.shaping
        rate = gentle_rate(self._table, shaping, self._matrix, bits, COMPANION_UTILISATION)
        seconds = self._options.duration
        if math.isinf(seconds):
            seconds = MAX_COMPANION_SECONDS
        rate *= min(1, MAX_COMPANION_SECONDS / seconds)
        return schedule(self._matrix, rate, seconds, self._options.seed, steady=True)

    def measure(self) -> RawRun:
        lab, packets = self._job.lab, self._packets
        dead = self._table.faults | Faults(frozenset(lab.silenced))
        report, silent = lab.control.converged(), bool(lab.silenced)
        link_counts, dropped = lab.wiring.shaper.counts(), lab.switches.drops()
        meter = Meter()
        start_ns, elapsed = self._send()
        link_pace = self._counters.links / elapsed
        resources = self._pool.submit(meter.read)  # slow, and packets are still arriving
        sent = self._flows.stop(packets.hosts) if self._flows else packets.matrix(packets.sent)
        self._await_stragglers(int(sent.sum()))
        self._timetable.finish()
        later = lab.wiring.shaper.counts()
        too_slow = sum(count - dropped.get(port, 0) for port, count in lab.switches.drops().items())
        return RawRun(
            table=self._table,
            dead=dead,
            matrix=self._matrix,
            work=self._work,
            packets=packets,
            start_ns=start_ns,
            seconds=min(elapsed, self._options.duration),
            sent=sent,
            arrivals=self._arrivals(start_ns),
            complete=self._flows.complete if self._flows else bool(packets.delivered.all()),
            on_links=self._counters.links,
            link_pace=link_pace,
            at_hosts=self._counters.hosts,
            events=self._timetable.happened,
            faults_changed=silent
            or bool(lab.silenced or self._options.script_lines)
            or lab.control.converged(allow_error=True).rerouted_at != report.rerouted_at,
            link_counts=LinkCounts(
                *(max(0, b - a) for a, b in zip(link_counts, later, strict=True))
            ),
            buffer_drops=too_slow + sum(map(socket_drops, self._sockets.of.values())),
            resources=resources.result(),
        )

    def _send(self) -> tuple[int, float]:
        """Returns the start in nanoseconds since 1970, and how long the hosts were sending."""
        start = time.monotonic_ns() + LEAD_NS
        start_ns = time.time_ns() + start - time.monotonic_ns()
        self._timetable.start(start)
        if self._flows and self._stream:
            self._stream.start(start)
        self._driver.start(start)
        elapsed = 0.0
        while self._goes_on(self._driver.step(), elapsed):
            elapsed = (time.monotonic_ns() - start) / 1e9
            self._job.progress(f"sending: {elapsed:.0f} s")
            if self._stream:  # an exchange takes delivery itself
                self._inbox.collect()
            self._read_taps()
        self._counters.update()
        elapsed = (time.monotonic_ns() - start) / 1e9
        if self._stream:
            self._stream.stop()
        return start_ns, elapsed

    def _goes_on(self, more: bool, elapsed: float) -> bool:
        in_time = elapsed < self._options.duration
        if self._options.is_exchange:
            return more and in_time
        return in_time or (more and not self._flows)  # the sender may be a little behind

    def _await_stragglers(self, sent: int) -> None:
        """Until all has arrived, or nothing has moved for a while."""
        quiet = QUIET_SECONDS + self._job.lab.spec.shaping.flight_seconds + self._slowest_frame()
        deadline = time.monotonic() + quiet
        limit = deadline + 10 * QUIET_SECONDS + self._job.lab.spec.shaping.transit_seconds
        while time.monotonic() < min(deadline, limit):
            self._job.progress("waiting for the last packets")
            time.sleep(5 * TICK_SECONDS)
            if len(self._inbox.collect()) + self._counters.update():
                deadline = time.monotonic() + quiet
            elif self._counters.hosts.sum() >= sent and not self._packets.lost.any():
                break
            self._read_taps()
        self._next_tap = 0
        self._read_taps()

    def _slowest_frame(self) -> float:
        links = self._job.lab.spec.shaping.links.values()
        return max((link.frame_seconds() for link in links), default=0)

    def _read_taps(self) -> None:
        if self._taps and time.monotonic() >= self._next_tap:
            self._next_tap = time.monotonic() + TAP_SECONDS
            hops = self._packets.hops
            for sighting in self._taps.drain():
                if sighting.vlans and sighting.sequence < len(hops):
                    hops[sighting.sequence] += 1

    def _arrivals(self, start_ns: int) -> Floats:
        if self._flows:
            return np.array(self._flows.arrivals, np.float64).reshape(-1, 2)
        times = (self._packets.arrived_ns[self._packets.delivered] - start_ns) / 1e9
        return np.column_stack((times, np.full(len(times), self._options.size - UDP_HEADERS)))
