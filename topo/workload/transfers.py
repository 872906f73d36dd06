"""A broadcast or collective as its algorithm plans it: messages in steps, and the data in each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hoplab.topo.topology import Ints
from hoplab.topo.workload.messages import Flags, Workload
from hoplab.topo.workload.ragged import Ragged

EVERY_HOST = -1


class Goal(NamedTuple):
    """What is to be moved. The data are equal *blocks*, which may be cut into equal *chunks*.

    A block starts with its `owner`; if that is EVERY_HOST, each of the `hosts` has a contribution
    to it, and the block is their sum. It must reach the host `wanted_by`, or EVERY_HOST.
    """

    hosts: Ints
    owner: Ints
    wanted_by: Ints


class Pieces(NamedTuple):
    """A piece is the chunks `low` to `high - 1` of a block."""

    block: Ints
    low: Ints
    high: Ints

    @classmethod
    def whole(cls, block: Ints, chunks: int = 1) -> Self:
        return cls(block, np.zeros(len(block), np.int16), np.full(len(block), chunks, np.int16))

    @classmethod
    def joined(cls, parts: Iterable["Pieces"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints | Flags) -> Self:
        return type(self)(*(column[rows] for column in self))

    def spans(self, block_size: int, chunks: int) -> tuple[Ints, Ints]:
        """The bytes of its block at which each piece begins and ends."""
        low, high = (edge.astype(np.int64) * block_size // chunks for edge in self[1:])
        return low, high


@dataclass(frozen=True, eq=False)
class Transfers:
    """Messages in steps, with the fields of a `Workload`. Piece `i` goes in message `carrier[i]`.

    A message that `adds` hands its source's partial sums over, to be added to the receiver's.
    Any other copies finished data. Steps are no barrier: a host starts its messages of a step once
    it has received all that earlier steps send it, and its own earlier messages have left.
    """

    step: Ints
    source: Ints
    receivers: Ragged
    paths: Ragged
    routed: Flags
    adds: Flags
    pieces: Pieces
    carrier: Ints
    chunks: int = 1

    @classmethod
    def of_pieces(
        cls,
        step: Ints,
        source: Ints,
        receiver: Ints,
        pieces: Pieces,
        walks: Ints | None = None,
        chunks: int = 1,
    ) -> Self:
        """The pieces as copies, in one message for each step, pair of hosts and path.

        The rows of `walks` are the paths, padded with -1. Without them the paths are left empty.
        """
        walks = np.zeros((len(step), 0), np.int32) if walks is None else walks
        key = np.zeros(len(step), np.int64)
        for column in step, source, receiver, *walks.T[1:-1]:
            if key.max(initial=0) >> 40:
                key = np.unique(key, return_inverse=True)[1]
            key = key * (int(column.max(initial=0)) + 2) + column + 1
        _, first, carrier = np.unique(key, return_index=True, return_inverse=True)
        receivers, paths = Ragged.padded(receiver[first, None]), Ragged.padded(walks[first])
        no = np.zeros(len(first), bool)
        carrier = carrier.astype(np.int32)
        return cls(step[first], source[first], receivers, paths, no, no, pieces, carrier, chunks)

    @classmethod
    def together(cls, parts: Sequence["Transfers"]) -> Self:
        """The messages of all the parts, each in its own step."""
        offsets = np.cumsum([0, *(len(part.step) for part in parts[:-1])], dtype=np.int32)
        return cls(
            np.concatenate([part.step for part in parts]),
            np.concatenate([part.source for part in parts]),
            Ragged.joined([part.receivers for part in parts]),
            Ragged.joined([part.paths for part in parts]),
            np.concatenate([part.routed for part in parts]),
            np.concatenate([part.adds for part in parts]),
            Pieces.joined(part.pieces for part in parts),
            np.concatenate([p.carrier + at for p, at in zip(parts, offsets, strict=True)]),
            parts[0].chunks,
        )

    @property
    def steps(self) -> int:
        return int(self.step.max(initial=-1)) + 1

    def then(self, other: "Transfers") -> Self:
        """These steps, followed by the other's."""
        return self.together([self, replace(other, step=other.step + self.steps)])

    def as_reduction(self) -> Self:
        """These copies backwards in time: what spread from a host is summed up towards it."""
        return replace(
            self,
            step=self.steps - 1 - self.step,
            source=self.receivers.items,
            receivers=self.receivers._replace(items=self.source.astype(np.int32)),
            paths=self.paths.mirrored(),
            adds=~self.adds,
        )

    def workload(self, block_size: int) -> Workload:
        """The messages for blocks of this many bytes or flits. A host's step is a batch."""
        count = len(self.step)
        low, high = self.pieces.spans(block_size, self.chunks)
        size = np.bincount(self.carrier, high - low, count).astype(np.int64)
        span = self.steps + 1
        turns, batch = np.unique(
            self.source.astype(np.int64) * span + self.step, return_inverse=True
        )
        # An event is awaited by the next batch of the host at which it happens.
        host = np.append(self.receivers.items, self.source).astype(np.int64)
        step = np.append(self.step[self.receivers.row_of], self.step)
        following = np.searchsorted(turns, host * span + step, side="right")
        awaited = np.append(turns // span, -1)[following] == host
        return Workload(
            self.source,
            size,
            self.receivers,
            self.paths,
            self.routed,
            Ragged.grouped(np.arange(count), batch, len(turns)),
            np.zeros(len(turns)),
            Ragged.cut(following[awaited], awaited.astype(np.int64)),
        )
