"""The process that delays and loses frames where the kernel has no netem.

One socket hears every relayed link. A frame is due when the kernel's timestamp says so, however
late it is read, so that the relay's own work is hidden in the delay.
"""

import json
import logging
import mmap
import os
import random
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from heapq import heappop, heappush
from pathlib import Path
from typing import NamedTuple

from hoplab.emu.linux.buffers import enlarge_send_buffer
from hoplab.emu.linux.frames import (
    ANCILLARY_BYTES,
    as_on_the_wire,
    kernel_time,
    packet_socket,
    prepare_receiver,
    statistics,
)

log = logging.getLogger(__name__)

# The counters, in a file that the supervisor reads. Those of the routes follow.
PASSED, LOST, LATE, OVERFLOWED = COUNTERS = range(4)

LATE_NS = 1_000_000  # beyond the delay, or a tenth of the delay if that is more
MAX_HELD = 100_000
BATCH = 16


class Route(NamedTuple):
    """What becomes of the frames from one stub. The `counter` of that number counts its drops."""

    outward: str
    delay_ns: int
    loss: float
    counter: int


class Forwarder:
    """Passes frames on, by the routes that it reads."""

    def __init__(self, seed: int, counts: Path) -> None:
        self._routes: dict[str, tuple[tuple[str, int], int, float, int]] = {}
        self._random = random.Random(seed).random
        self._held: list[tuple[int, int, bytes, tuple[str, int], int]] = []
        self._order = 0
        self._socket = packet_socket()
        prepare_receiver(self._socket)
        self._senders = deque([_sender()])
        self._counts_file = counts

    def run(self) -> None:
        held = self._held
        heard = {sys.stdin.fileno(): self._read_routes, self._socket.fileno(): self._take}
        while True:
            wait = max(0, held[0][0] - time.monotonic_ns()) / 1e9 if held else None
            for ready in select.select(heard, [], [], wait)[0]:  # poll() would round to 1 ms
                heard[ready]()
            self._release()

    def _read_routes(self) -> None:
        """A line of JSON gives each stub's `Route`."""
        for name, (out, delay, loss, counter) in json.loads(sys.stdin.readline()).items():
            self._routes[name] = (out, 0), delay, loss, counter
        with self._counts_file.open("r+b") as file:  # it grows with the routes
            self._counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
        log.info("relaying from %d interfaces", len(self._routes))
        print("ready", flush=True)

    def _take(self) -> None:
        for _ in range(BATCH):
            try:
                frame, ancillary, _, address = self._socket.recvmsg(2048, ANCILLARY_BYTES)
            except BlockingIOError:
                return
            route, delay, loss, dropped = self._routes[address[0]]
            if loss and self._random() < loss:
                self._counts[LOST] += 1
                self._counts[dropped] += 1
            elif len(self._held) >= MAX_HELD:
                self._counts[OVERFLOWED] += 1
                self._counts[dropped] += 1
            else:
                age = min(max(time.time_ns() - kernel_time(ancillary), 0), 1_000_000_000)
                due = time.monotonic_ns() - age + delay
                self._order += 1
                whole = as_on_the_wire(frame, ancillary)
                heappush(self._held, (due, self._order, whole, route, max(LATE_NS, delay // 10)))
        self._counts[OVERFLOWED] += statistics(self._socket)[1]

    def _release(self) -> None:
        held = self._held
        while held and held[0][0] <= (now := time.monotonic_ns()):
            due, _, frame, route, tolerance = heappop(held)
            with suppress(OSError):  # the link is down, or its queue is full
                self._send(frame, route)
            self._counts[PASSED] += 1
            self._counts[LATE] += now - due > tolerance

    def _send(self, frame: bytes, route: tuple[str, int]) -> None:
        """Send by the latest socket, else the oldest, else a new one: queues here may fill them."""
        for _ in range(2):
            with suppress(BlockingIOError):
                self._senders[-1].sendto(frame, route)
                return
            self._senders.rotate(-1)
        self._senders.append(_sender())
        self._senders[-1].sendto(frame, route)


def _sender() -> socket.socket:
    sender = packet_socket(every_interface=False)
    sender.setblocking(False)
    enlarge_send_buffer(sender)
    return sender


def keep_time() -> None:
    """Have this process woken punctually, as far as its user may ask."""
    with suppress(OSError):
        Path("/proc/self/timerslack_ns").write_text("1")
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def main() -> None:
    """Relay the routes on standard input. Arguments: the seed and the counters' file."""
    forwarder = Forwarder(int(sys.argv[1]), Path(sys.argv[2]))
    keep_time()
    forwarder.run()
