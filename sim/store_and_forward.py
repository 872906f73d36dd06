"""Store-and-forward switching: whole packets in first-come, first-served queues."""

from threading import Event
from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import StagedKernel, stage
from hoplab.sim.arrays import NONE, WORK_PER_CALL, Records, layout, records
from hoplab.sim.directed_links import DirectedLinks
from hoplab.sim.engine import Engine
from hoplab.sim.heap import Heap, empty_heap, next_event_time, pop, push, with_room
from hoplab.sim.next_hops import (
    NextHops,
    arrived,
    begin_route,
    choose_path,
    hop,
    next_hops_of,
    open_choices,
    rival_paths,
)
from hoplab.sim.packets import (
    NEVER,
    Pool,
    collect,
    empty_pool,
    finish,
    next_offer_time,
    release,
    with_offers,
)
from hoplab.sim.results import FlitAccount
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Ints, Topology

LINK = layout(
    service="f8",
    transit="f8",  # from the start of the service to the arrival
    max_wait="f8",  # a packet that would wait longer finds the queue full
    carried="i8",
    dropped="i8",
    extra="f4",
    server="i4",
    head="i4",  # the switch that it leads to, or NONE for a host
)
SERVER = layout(free="f8")  # when it will have sent everything in its queue
COUNTS = layout(now="f8", packet_cycles="f8", created="i8", delivered="i8")


class QueuedLinks(DirectedLinks):
    """Links that each serve a packet in 1 / width time units, and then delay it.

    `server` is what sends one packet at a time: the `link`, the `node` that it leaves, or the
    `half-duplex` link in both directions. A host that is not apart has no link at all.
    """

    max_load = 1000

    def __init__(self, topology: Topology, server: str) -> None:
        super().__init__(topology, sizes={1: 1})
        self.capacity = self.width.copy()
        self.transit = 1 / self.width + self.each(self._propagation)
        self.extra = self.transit.copy()
        self.extra[self.between] -= 1
        if not self.hosts_apart:
            self.capacity[self.up.start :], self.extra[self.up.start :] = np.inf, 0
        self.server = np.arange(self.count)
        if server == "node":
            self.server += topology.nodes
            self.server[self.between], self.server[self.down] = self.tail, topology.switch_of
        elif server == "half-duplex":
            self.server[self.between] = np.minimum(self.server[self.between], self.back)
            self.server[self.down] = self.server[self.up]

    def plain_latency(self, hops: float) -> float:
        return hops

    def _propagation(self, link: LinkProperties) -> float:
        """A delay in cycles includes the one in which a plain link serves the packet."""
        return link.cycles - 1 if link.cycles else link.delay / (self.cycle_time or 1)


class Queues(NamedTuple):
    """A queue is only its server's `free` time, since a packet's departure is known at once.

    `arrivals` has an event for each packet under way: the packet, and the link that it is on.
    `first_up` and `first_down` are the first of the hosts' links, or NONE if hosts are not apart.
    """

    next_hops: NextHops
    pool: Pool
    links: Records
    servers: Records
    arrivals: Heap
    counts: Records
    first_up: int
    first_down: int


class StoreAndForward(Engine):
    """Runs the store-and-forward kernel."""

    def __init__(
        self, table: ForwardingTable, links: QueuedLinks, cancelled: Event | None = None
    ) -> None:
        super().__init__(cancelled)
        service, switch_of = 1 / links.width, table.topology.switch_of
        full_queue = service * links.each(lambda link: link.queue or 0) * (1 + 1e-9)
        self.queues = Queues(
            next_hops=next_hops_of(table),
            pool=empty_pool(),
            links=records(
                links.count,
                LINK,
                service=service,
                transit=links.transit,
                max_wait=np.where(full_queue > 0, full_queue, np.inf),
                extra=links.extra,
                server=links.server,
                head=np.concatenate([links.head, switch_of, np.full_like(switch_of, NONE)]),
            ),
            servers=records(int(links.server.max()) + 1, SERVER),
            arrivals=empty_heap(),
            counts=records(1, COUNTS),
            first_up=links.up.start if links.hosts_apart else NONE,
            first_down=links.down.start if links.hosts_apart else NONE,
        )

    def _offer(self, offers: Records) -> None:
        pool = with_offers(self.queues.pool, offers)
        arrivals = with_room(self.queues.arrivals, len(pool.packets))
        self.queues = self.queues._replace(pool=pool, arrivals=arrivals)

    def _run_towards(self, until: int) -> bool:
        return run_events(self.queues, until)

    def _collect(self) -> Records:
        return collect(self.queues.pool)

    def carried(self) -> Ints:
        return self.queues.links["carried"].copy()

    def dropped(self) -> Ints:
        return self.queues.links["dropped"].copy()

    def account(self) -> FlitAccount:
        counts, heap = self.queues.counts[0], self.queues.arrivals
        events = heap.events[: heap.counts["length"][0]]
        sent = events["time"] <= self.now + self.queues.links["transit"][events["where"]]
        return FlitAccount(
            created=int(counts["created"]),
            delivered=int(counts["delivered"]),
            in_network=int(sent.sum()),
            queued=int((~sent).sum()),
            dropped=int(self.dropped().sum()),
        )

    def packet_cycles(self) -> float:
        return float(self.queues.counts["packet_cycles"][0])


@stage
def _start_time(queues: Queues, link: int, now: float) -> float:
    start: float = max(now, queues.servers[queues.links[link].server].free)
    return start


@stage
def _queue(queues: Queues, link: int, now: float) -> float:
    """The wait for a link, in the packets that a plain link would send meanwhile."""
    return _start_time(queues, link, now) - now


@stage
def _send(queues: Queues, index: int, number: int, now: float) -> None:
    """Queues the packet for a link, or drops it if the queue is full."""
    link, start = queues.links[number], _start_time(queues, number, now)
    if start - now > link.max_wait:
        link.dropped += 1
        finish(queues.pool, index, NEVER)
        return
    queues.pool.packets[index].extra += link.extra
    queues.servers[link.server].free = start + link.service
    push(queues.arrivals, start + link.transit, index, number)


@stage
def _next_link(queues: Queues, index: int, node: int, now: float) -> int:
    """The hop whose server will be free first, the link to the destination, or NONE to deliver.

    No packet waits for room here, so it takes an escape hop only if it has no other.
    """
    next_hops, packet = queues.next_hops, queues.pool.packets[index]
    if next_hops.randomised and packet.hops == 0 and begin_route(next_hops, packet, node):
        minimal, near, detour, far = rival_paths(next_hops, packet, node)
        costs = _queue(queues, minimal, now) * near, _queue(queues, detour, now) * far
        choose_path(next_hops, packet, node, *costs)
    if arrived(next_hops, packet, node):
        return NONE if queues.first_down == NONE else queues.first_down + packet.destination
    best_link, best_tag, earliest = NONE, 0, np.inf
    for choice in range(*open_choices(next_hops, packet, node)):
        link, tag = hop(next_hops, packet, node, choice)
        start = np.inf if next_hops.escapes[tag] else _start_time(queues, link, now)
        if start < earliest or best_link == NONE:
            best_link, best_tag, earliest = link, tag, start
    packet.tag = best_tag
    packet.hops += 1
    packet.diverted |= earliest == np.inf
    return best_link


@stage
def _run_event(queues: Queues, until: int) -> bool:
    """Handles the next arrival or creation, if it comes before `until`."""
    counts, arrival = queues.counts[0], next_event_time(queues.arrivals)
    now = min(arrival, next_offer_time(queues.pool), until)
    counts.packet_cycles += queues.arrivals.counts[0].length * (now - counts.now)
    counts.now = now
    if now == until:
        return False
    node, link = NONE, NONE
    if now == arrival:
        index, crossed = pop(queues.arrivals)
        queues.links[crossed].carried += 1
        node = queues.links[crossed].head
    else:
        index = release(queues.pool)
        counts.created += 1
        source = queues.pool.packets[index].source
        if queues.first_up == NONE:
            node = queues.next_hops.switch_of[source]
        else:
            link = queues.first_up + source
    if node != NONE:
        link = _next_link(queues, index, node, now)
    if link == NONE:
        finish(queues.pool, index, now)
        counts.delivered += 1
    else:
        _send(queues, index, link, now)
    return True


@StagedKernel
def run_events(queues: Queues, until: int) -> bool:
    """Handles some of the events before `until`, and tells whether none is left."""
    work = 0
    while work < WORK_PER_CALL and _run_event(queues, until):
        work += 4
    return work < WORK_PER_CALL
