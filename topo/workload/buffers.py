"""The hosts' real bytes in a collective, which messages copy and add."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.workload.ragged import Ragged
from hoplab.topo.workload.transfers import EVERY_HOST, Goal, Transfers


class Buffers:
    """Every contribution is random bytes, and sums are taken byte by byte, modulo 256."""

    def __init__(self, transfers: Transfers, goal: Goal, block_size: int, seed: int) -> None:
        self._goal, self._adds, self._size = goal, transfers.adds, block_size
        pieces = transfers.pieces
        self._pieces = np.column_stack([pieces.block, *pieces.spans(block_size, transfers.chunks)])
        messages = len(transfers.step)
        self._carried = Ragged.grouped(np.arange(len(self._pieces)), transfers.carrier, messages)
        self._source = transfers.source
        rng = np.random.default_rng(seed)
        self._held: dict[tuple[int, int], NDArray[np.uint8]] = {}  # by host and block
        self._right = np.zeros((len(goal.owner), block_size), np.uint8)
        for host, block in self._places(goal.owner.tolist()):
            self._held[host, block] = rng.integers(256, size=block_size, dtype=np.uint8)
            self._right[block] += self._held[host, block]

    def _places(self, host_of_block: list[int]) -> Iterator[tuple[int, int]]:
        for block, host in enumerate(host_of_block):
            for each in self._goal.hosts.tolist() if host == EVERY_HOST else [host]:
                yield each, block

    def _block(self, host: int, block: int) -> NDArray[np.uint8]:
        if (host, block) not in self._held:
            self._held[host, block] = np.zeros(self._size, np.uint8)
        return self._held[host, block]

    def _spans(self, message: int, host: int) -> Iterator[NDArray[np.uint8]]:
        for block, low, high in self._pieces[list(self._carried.row(message))].tolist():
            yield self._block(host, block)[low:high]

    def read(self, message: int) -> bytes:
        """What the message carries, from its source's buffer."""
        return b"".join(map(bytes, self._spans(message, int(self._source[message]))))

    def write(self, message: int, host: int, data: bytes) -> None:
        """Store or add in the host's buffer what the message brought."""
        rest = np.frombuffer(data, np.uint8)
        for span in self._spans(message, host):
            span[:] = rest[: len(span)] + (span if self._adds[message] else 0)
            rest = rest[len(span) :]

    def correct(self) -> bool:
        """Whether every host has the right bytes wherever it is to have any."""
        wanted = self._places(self._goal.wanted_by.tolist())
        return all(np.array_equal(self._block(h, block), self._right[block]) for h, block in wanted)
