"""The textbook algorithms, which know the hosts only by rank: ring, halving-doubling and tree.

An allgather moves the blocks 0..n-1, each from the rank of its number. An all-to-all moves the
block `i * n + j` from rank i to rank j.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from hoplab.topo.topology import Ints

Moves: TypeAlias = Iterator[tuple[Ints, Ints, Ints]]  # for each step: sources, receivers, blocks


def ring_allgather(ranks: int, direction: int = 1) -> Moves:
    """Each rank passes on to the next what it got in the step before."""
    rank = np.arange(ranks, dtype=np.int32)
    for step in range(ranks - 1):
        yield rank, (rank + direction) % ranks, (rank - step * direction) % ranks


def ring_all_to_all(ranks: int) -> Moves:
    """In step k each rank sends straight to the k-th after it."""
    rank = np.arange(ranks, dtype=np.int32)
    for shift in range(1, ranks):
        yield rank, (rank + shift) % ranks, rank * ranks + (rank + shift) % ranks


def _ahead(rank: Ints, offset: Ints | int, ranks: int) -> Ints:
    """With a power of two, partners exchange. Other numbers shift, as in Bruck's algorithm."""
    return rank ^ offset if ranks.bit_count() == 1 else (rank + offset) % ranks


def _gaps(ranks: int) -> list[int]:
    return [1 << bit for bit in range((ranks - 1).bit_length())]


def doubling_allgather(ranks: int) -> Moves:
    """Recursive doubling: the holders of each block double in every step."""
    for gap in _gaps(ranks):
        block, offset = np.indices((ranks, min(gap, ranks - gap)), np.int32).reshape(2, -1)
        yield _ahead(block, offset, ranks), _ahead(block, offset + gap, ranks), block


def doubling_all_to_all(ranks: int) -> Moves:
    """In step k a block moves if bit k of its distance is set."""
    origin, offset = np.indices((ranks, ranks), np.int32).reshape(2, -1)
    block = origin * ranks + _ahead(origin, offset, ranks)
    for gap in _gaps(ranks):
        moves = offset & gap > 0
        start, done = origin[moves], offset[moves] & (gap - 1)
        yield _ahead(start, done, ranks), _ahead(start, done + gap, ranks), block[moves]


def _through_tree(origin: Ints, target: Ints, block: Ints, ranks: int) -> Moves:
    """Up a binomial tree until the target is below, and down to it. Rank 0 is the root."""
    for gap in _gaps(ranks):
        up = (origin & gap > 0) & (origin ^ target >= gap)
        yield origin[up] & -gap, origin[up] & -2 * gap, block[up]
    for gap in reversed(_gaps(ranks)):
        down = (target & gap > 0) & (origin ^ target >= gap)
        yield target[down] & -2 * gap, target[down] & -gap, block[down]


def tree_all_to_all(ranks: int) -> Moves:
    origin, target = np.indices((ranks, ranks), np.int32).reshape(2, -1)
    return _through_tree(origin, target, origin * ranks + target, ranks)


def tree_allgather(ranks: int) -> Moves:
    """A gather to rank 0, and then a broadcast of what each subtree lacks."""
    block = np.arange(ranks, dtype=np.int32)
    for gap in _gaps(ranks):
        up = block[block & gap > 0]
        yield up & -gap, up & -2 * gap, up
    for source, receiver, blocks in tree_broadcast(ranks):
        lacks = blocks ^ receiver >= receiver - source
        yield source[lacks], receiver[lacks], blocks[lacks]


def tree_broadcast(ranks: int) -> Moves:
    """All the blocks, from rank 0 down a binomial tree."""
    for gap in reversed(_gaps(ranks)):
        receiver = np.arange(gap, ranks, 2 * gap, dtype=np.int32)
        blocks = np.tile(np.arange(ranks, dtype=np.int32), len(receiver))
        yield (receiver - gap).repeat(ranks), receiver.repeat(ranks), blocks


def all_at_once(ranks: int) -> Moves:
    """The all-to-all in one step."""
    sources, receivers, blocks = map(np.concatenate, zip(*ring_all_to_all(ranks), strict=True))
    yield sources, receivers, blocks


Algorithm: TypeAlias = Callable[[int], Moves]

# Backwards in time this ring runs in the usual direction.
_turned_ring = partial(ring_allgather, direction=-1)

# For each operation: the copies that, run backwards, sum the blocks; and those that follow.
BASELINES: dict[str, dict[str, tuple[Algorithm | None, Algorithm | None]]] = {
    "ring": {
        "allgather": (None, ring_allgather),
        "reduce-scatter": (_turned_ring, None),
        "allreduce": (_turned_ring, ring_allgather),
        "all-to-all": (None, ring_all_to_all),
    },
    "halving-doubling": {
        "allgather": (None, doubling_allgather),
        "reduce-scatter": (doubling_allgather, None),
        "allreduce": (doubling_allgather, doubling_allgather),
        "all-to-all": (None, doubling_all_to_all),
    },
    "tree": {
        "allgather": (None, tree_allgather),
        "reduce-scatter": (tree_allgather, None),
        "allreduce": (tree_broadcast, tree_broadcast),
        "all-to-all": (None, tree_all_to_all),
    },
    "all-at-once": {"all-to-all": (None, all_at_once)},
}
