"""Store-and-forward switching: unbounded first-come, first-served queues, a time unit a hop."""

from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage, staged_kernel
from hoplab.sim.arrays import NONE, WORK_PER_CALL, Records, Row, layout, records
from hoplab.sim.engine import Engine
from hoplab.sim.next_hops import (
    NextHops,
    directed_links,
    hop,
    links_between,
    next_hops_of,
    open_choices,
)
from hoplab.sim.packets import (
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
from hoplab.topo.topology import Ints

LINK = layout(carried="i8", server="i4", head="i4")
SERVER = layout(free="f8")  # when it will have sent everything in its queue
ARRIVAL = layout(time="f8", order="i8", packet="i4", link="i4")
COUNTS = layout(
    now="f8", packet_cycles="f8", arrivals="i8", order="i8", created="i8", delivered="i8"
)


class Queues(NamedTuple):
    """A queue is only its server's `free` time: service takes 1, so departures are known at once.

    `arrivals` is a binary heap, with an entry for each packet under way.
    """

    next_hops: NextHops
    pool: Pool
    links: Records
    servers: Records
    arrivals: Records
    counts: Records


class StoreAndForward(Engine):
    """`server` is what sends one packet at a time: `node`, `link` or `half-duplex` link."""

    def __init__(self, table: ForwardingTable, server: str, cancelled: Event | None = None) -> None:
        super().__init__(table, cancelled)
        tail, head = directed_links(table.topology)
        link = np.arange(len(tail))
        back = links_between(table.topology, head, tail)
        servers = {"node": tail, "link": link, "half-duplex": np.minimum(link, back)}[server]
        self.queues = Queues(
            next_hops=next_hops_of(table),
            pool=empty_pool(),
            links=records(len(link), LINK, server=servers, head=head),
            servers=records(max(len(link), table.topology.nodes), SERVER),
            arrivals=records(0, ARRIVAL),
            counts=records(1, COUNTS),
        )

    def _offer(self, offers: Records) -> None:
        pool = with_offers(self.queues.pool, offers)
        arrivals = self.queues.arrivals
        if len(arrivals) < len(pool.packets):
            arrivals = np.resize(arrivals, len(pool.packets))
        self.queues = self.queues._replace(pool=pool, arrivals=arrivals)

    def _run_towards(self, until: int) -> bool:
        return run_events(self.queues, until)

    def _collect(self) -> Records:
        return collect(self.queues.pool)

    def carried(self) -> Ints:
        return self.queues.links["carried"].copy()

    def account(self) -> FlitAccount:
        counts = self.queues.counts[0]
        sending = self.queues.arrivals["time"][: counts["arrivals"]] <= self.now + 1
        return FlitAccount(
            created=int(counts["created"]),
            delivered=int(counts["delivered"]),
            in_network=int(sending.sum()),
            queued=int((~sending).sum()),
        )

    def busiest(self, carried: Ints) -> int:
        return int(np.bincount(self.queues.links["server"], carried).max(initial=0))

    def packet_cycles(self) -> float:
        return float(self.queues.counts["packet_cycles"][0])


@stage
def _earlier(time: float, order: int, other: Row) -> bool:
    return bool(time < other.time or (time == other.time and order < other.order))


@stage
def _push(queues: Queues, time: float, packet: int, link: int) -> None:
    heap, counts = queues.arrivals, queues.counts[0]
    place = counts.arrivals
    counts.arrivals += 1
    counts.order += 1
    while place > 0 and _earlier(time, counts.order, heap[(place - 1) >> 1]):
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    entry = heap[place]
    entry.time, entry.order, entry.packet, entry.link = time, counts.order, packet, link


@stage
def _pop(queues: Queues) -> tuple[int, int]:
    heap, counts = queues.arrivals, queues.counts[0]
    packet, link = heap[0].packet, heap[0].link
    counts.arrivals -= 1
    last, place, child = heap[counts.arrivals], 0, 1
    while child < counts.arrivals:
        right = heap[child + 1]
        if child + 1 < counts.arrivals and _earlier(right.time, right.order, heap[child]):
            child += 1
        if _earlier(last.time, last.order, heap[child]):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = last
    return packet, link


@stage
def _forward(queues: Queues, index: int, node: int, now: float) -> None:
    """Delivers the packet, or queues it for the hop whose server will be free first."""
    packet = queues.pool.packets[index]
    if node == packet.destination:
        finish(queues.pool, index, now)
        queues.counts[0].delivered += 1
        return
    best_link, best_tag, start = NONE, 0, np.inf
    for choice in range(*open_choices(queues.next_hops, packet, node)):
        link, tag = hop(queues.next_hops, packet, node, choice)
        free = max(now, queues.servers[queues.links[link].server].free)
        if free < start:
            best_link, best_tag, start = link, tag, free
    packet.tag = best_tag
    packet.hops += 1
    queues.servers[queues.links[best_link].server].free = start + 1
    _push(queues, start + 1, index, best_link)


@stage
def _run_event(queues: Queues, until: int) -> bool:
    """Handles the next arrival or creation, if it comes before `until`."""
    counts = queues.counts[0]
    arrival = queues.arrivals[0].time if counts.arrivals > 0 else np.inf
    now = min(arrival, next_offer_time(queues.pool), until)
    counts.packet_cycles += counts.arrivals * (now - counts.now)
    counts.now = now
    if now == until:
        return False
    if now == arrival:
        index, link = _pop(queues)
        queues.links[link].carried += 1
        node = queues.links[link].head
    else:
        index = release(queues.pool)
        counts.created += 1
        node = queues.pool.packets[index].source
    _forward(queues, index, node, now)
    return True


@staged_kernel
def run_events(sources: str) -> Callable[[Queues, int], bool]:
    """Handles some of the events before `until`, and tells whether none is left."""

    def run(queues: Queues, until: int) -> bool:
        _ = sources
        work = 0
        while work < WORK_PER_CALL and _run_event(queues, until):
            work += 4
        return work < WORK_PER_CALL

    return run
