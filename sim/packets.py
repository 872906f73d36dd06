"""The packets under way. Python adds and collects them between calls of a kernel."""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Records, Row, index, layout, records
from hoplab.topo.topology import Ints

EVERYONE = -1  # the destination of a broadcast, or of any offer that stands for a whole script
NEVER = np.inf  # when a dropped packet arrives

PACKET = layout(  # what every hop reads comes last, to share a cache line
    created="f8",
    time="f8",  # when it may start, while queued; when it arrived, once finished
    source="i4",  # a host, as is the destination
    salt="i4",  # random; picks among hashed hops
    message="i4",  # its row in its script
    destination="i4",
    tag="i2",
    hops="u2",  # links between switches
    extra="f4",  # the cycles that its links add to plain ones
    next="i4",  # the packet behind it in a queue
    script="i4",  # the slot of the script that it belongs to, or NONE
    leg="i4",  # its place on its message's path, or NONE if it follows the table
    short="i4",  # the flits that it lacks of a full packet
    via="i4",  # the intermediate switch that it is heading for, or NONE
    diverted="?",  # it has had an intermediate, or has taken an escape channel
)
BYTES = np.dtype((np.void, PACKET.itemsize))  # copied whole, and not field by field
STOCK = layout(free="i8", finished="i8", released="i8")


class Pool(NamedTuple):
    """`offers` are the packets still to be created, in order of time, from `stock.released` on."""

    packets: Records
    free: Ints
    offers: Ints
    finished: Ints
    stock: Records


def new_packets(count: int, **values: object) -> Records:
    """Packets that follow the table."""
    return records(count, PACKET, next=NONE, script=NONE, leg=NONE, via=NONE, **values)


def empty_pool() -> Pool:
    """A pool with no room yet."""
    nothing = np.zeros(0, dtype=np.int32)
    return Pool(new_packets(0), nothing, nothing, nothing, records(1, STOCK))


def with_offers(pool: Pool, offers: Records, spare: int = 0) -> Pool:
    """The pool holding `offers` in place of the released ones, with room for `spare` more."""
    lacking = len(offers) + spare - int(pool.stock["free"][0])
    if lacking > 0:
        pool = _grown(pool, max(lacking, len(pool.packets) // 2))
    pool.stock["free"] -= len(offers)
    pool.stock["released"] = 0
    # In order, the packets that are under way together lie together in the processor's cache.
    ids = np.sort(pool.free[pool.stock["free"][0] :][: len(offers)])
    pool.packets.view(BYTES)[ids] = offers.view(BYTES)
    return pool._replace(offers=ids)


def collect(pool: Pool) -> Records:
    """Removes the finished packets from the pool and returns them."""
    ids = pool.finished[: pool.stock["finished"][0]]
    pool.stock["finished"] = 0
    _give_back(pool, ids)
    return pool.packets.view(BYTES).take(ids).view(PACKET)


def _grown(pool: Pool, more: int) -> Pool:
    size = len(pool.packets)
    pool = pool._replace(
        packets=np.concatenate([pool.packets, new_packets(more)]),
        free=np.pad(pool.free, (0, more)),
        finished=np.pad(pool.finished, (0, more)),
    )
    _give_back(pool, np.arange(size, size + more))
    return pool


def _give_back(pool: Pool, ids: Ints) -> None:
    pool.free[pool.stock["free"][0] :][: len(ids)] = ids
    pool.stock["free"] += len(ids)


@stage
def next_offer_time(pool: Pool) -> float:
    """When the next packet is created."""
    released = pool.stock[0].released
    return pool.packets[pool.offers[released]].created if released < len(pool.offers) else np.inf


@stage
def release(pool: Pool) -> int:
    """The next packet to be created."""
    stock = pool.stock[0]
    stock.released += 1
    packet: int = pool.offers[stock.released - 1]
    return packet


@stage
def finish(pool: Pool, packet: int, time: float) -> None:
    """Leaves a packet for `collect`."""
    stock = pool.stock[0]
    pool.packets[packet].time = time
    pool.finished[stock.finished] = packet
    stock.finished += 1


@stage
def borrow(pool: Pool) -> int:
    """A spare packet, which the kernel itself fills in and later discards."""
    stock = pool.stock[0]
    stock.free -= 1
    packet: int = pool.free[stock.free]
    return packet


@stage
def discard(pool: Pool, packet: int) -> None:
    """The inverse of `borrow`."""
    stock = pool.stock[0]
    pool.free[stock.free] = packet
    stock.free += 1


@stage
def enqueue(items: Records, queue: Row, item: int) -> None:
    """Appends to a queue: any record with `first` and `last`, of items that have `next`."""
    items[index(item)].next = NONE
    if queue.first == NONE:
        queue.first = item
    else:
        items[index(queue.last)].next = item
    queue.last = item


@stage
def dequeue(items: Records, queue: Row) -> int:
    """Removes the first item of a queue that is not empty."""
    item: int = queue.first
    queue.first = items[index(item)].next
    return item
