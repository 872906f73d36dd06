"""A fixed amount of probes, sent as fast as the links take them, and without filling a queue.

Each link has as many credits as its queue has places. A packet holds one of every link on its
path from when it is sent until it arrives, as in a network with lossless flow control.
"""

import time
from collections import deque

import numpy as np

from hoplab.emu.live import Job
from hoplab.emu.traffic.channels import Channels
from hoplab.emu.traffic.observed import Paths
from hoplab.emu.traffic.packets import Packets
from hoplab.emu.traffic.sender import ProbeWriter
from hoplab.emu.traffic.udp import TICK_SECONDS, Inbox

MAX_CREDITS = 48  # a switch's receive buffer holds about 92 frames for each port
TIMEOUT_SECONDS = 1.0  # beyond the transit time, until a packet counts as lost
LOSSY_TIMEOUT_SECONDS = 0.1


class Credits:
    """The channels that each pair `needs`, and how many credits of each are free."""

    def __init__(self, needs: list[list[int]], channels: Channels) -> None:
        self.needs = needs
        self.free = [min(link.queue or MAX_CREDITS, MAX_CREDITS) for link in channels.settings]
        width = max(map(len, self.needs))
        self.padded = np.array([row + row[:1] * (width - len(row)) for row in self.needs])

    def take(self, pair: int) -> bool:
        free, needs = self.free, self.needs[pair]
        if not all(free[link] for link in needs):
            return False
        for link in needs:
            free[link] -= 1
        return True

    def give_back(self, pair: int) -> None:
        for link in self.needs[pair]:
            self.free[link] += 1


class Exchange:
    """Drives `packets`, which are sorted by pair. Pairs that cross the busiest links go first."""

    def __init__(
        self, job: Job, table: Paths, writer: ProbeWriter, inbox: Inbox, packets: Packets
    ) -> None:
        shaping = job.lab.spec.shaping
        self._writer, self._inbox = writer, inbox
        self._packets = packets
        self._headers = np.column_stack(packets.headers(table))
        timeout = LOSSY_TIMEOUT_SECONDS if shaping.lossy else TIMEOUT_SECONDS
        self._timeout = timeout + shaping.transit_seconds
        pairs, self._next, self._left = np.unique(
            packets.pair, return_index=True, return_counts=True
        )
        channels, needs = Channels(table.topology, shaping), []
        for pair in pairs.tolist():
            job.progress("planning the exchange")
            needs.append(channels.of_pair(table, *divmod(pair, packets.hosts)))
        self._credits = Credits(needs, channels)
        amounts = np.repeat(self._left, list(map(len, needs)))
        crossing = np.bincount(np.concatenate(needs), amounts, len(channels))
        busy = (crossing * channels.packet_seconds(writer.size))[self._credits.padded]
        shuffled = np.random.default_rng(0).random(len(busy))
        self._waiting = np.lexsort((shuffled, -busy.sum(axis=1), -busy.max(axis=1)))
        self._under_way: dict[int, int] = {}
        self._deadlines: deque[tuple[float, int]] = deque()

    def step(self) -> bool:
        free = np.array(self._credits.free) > 0
        for pair in self._waiting[free[self._credits.padded[self._waiting]].all(axis=1)].tolist():
            if self._credits.take(pair):
                self._send(pair)
        self._waiting = self._waiting[self._left[self._waiting] > 0]
        ended = self._inbox.collect(TICK_SECONDS)
        while self._deadlines and self._deadlines[0][0] < time.monotonic():
            ended.append(self._deadlines.popleft()[1])
        for sequence in ended:
            if sequence in self._under_way:
                self._credits.give_back(self._under_way.pop(sequence))
        return bool(len(self._waiting) or self._under_way)

    def _send(self, pair: int) -> None:
        packets, sequence = self._packets, int(self._next[pair])
        self._next[pair] += 1
        self._left[pair] -= 1
        self._under_way[sequence] = pair
        self._deadlines.append((time.monotonic() + self._timeout, sequence))
        packets.sent_ns[sequence] = self._writer.send(sequence, *self._headers[sequence].tolist())
