"""Schedules that fit the topology: every chunk takes a shortest path, and links are balanced.

The allgather is the breadth-first broadcast of Zhao et al., "Efficient Direct-Connect Topologies
for Collective Communications": in step t each switch fetches the blocks from t hops away, each
from a neighbour that has it. We balance whole chunks where they solve a linear program. Switches
without a live host only forward. Where a switch has several, one of them fetches each block, and
hands it to the others in the next step.

An all-to-all takes shortest paths that are balanced in the same way at each switch. Its blocks are
relayed by a host at every switch, or sent direct.
"""

from dataclasses import replace

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.collectives.balance import next_hops
from hoplab.topo.collectives.group import Group
from hoplab.topo.topology import Ints
from hoplab.topo.workload.messages import Flags
from hoplab.topo.workload.transfers import Pieces, Transfers

MAX_CHUNKS = 16_000_000  # of all hosts' buffers together, which the checker follows one by one
MAX_BLOCK_HOPS = 20_000_000
FINENESS = 4  # chunks of a block for each link of a switch


def allgather(group: Group, slices: int = 1) -> Transfers:
    """The blocks are numbered by their ranks.

    With several `slices`, the blocks from each distance come in that many steps, so that a
    switch's hosts hand some to each other while they fetch the next.
    """
    chunks = _chunks(group)
    distance = group.hops[np.ix_(group.sites, group.switch)]
    apart = np.searchsorted(group.sites, group.switch) - np.arange(len(group.sites))[:, None]
    turn = distance.astype(np.int32) * slices + apart % slices
    # The turns in which nothing comes take no step.
    level = np.searchsorted(np.unique(turn), turn).astype(np.int32)
    row, block = (index.astype(np.int32) for index in np.nonzero(level))
    site, step = group.sites[row], level[row, block] - 1
    stops = group.ranks_at.lengths > 0
    piece, walks, pieces = _walk(
        group, site, step, group.switch[block], Pieces.whole(block, chunks), stops
    )
    source, receiver = (_holder(group, at, pieces.block) for at in (walks[:, 0], site[piece]))
    between = Transfers.of_pieces(step[piece], source, receiver, pieces, walks, chunks)

    rank, block = np.indices((group.size, group.size), np.int32).reshape(2, -1)
    source = _holder(group, group.switch[rank], block)
    rank, block, source = (column[source != rank] for column in (rank, block, source))
    step = level[np.searchsorted(group.sites, group.switch[rank]), block]
    return Transfers.together([between, _within(group, step, source, rank, block, chunks)])


def all_to_all(group: Group, relayed: bool) -> Transfers:
    """The block `i * n + j` goes from rank i to rank j: straight, or `relayed` at every site."""
    chunks, ranks = _chunks(group), group.size
    origin, goal = np.indices((ranks, ranks), np.int32).reshape(2, -1)
    block, hops = origin * ranks + goal, group.hops[group.switch[origin], group.switch[goal]]
    require_block_hops(group, int(hops.sum(dtype=np.int64)))
    near = (hops == 0) & (origin != goal)
    step = np.zeros(near.sum(), np.int32)
    parts = [_within(group, step, origin[near], goal[near], block[near], chunks)]
    stops = (group.ranks_at.lengths > 0) & relayed
    holder, pieces = origin[hops > 0], Pieces.whole(block[hops > 0], chunks)
    while len(holder):
        step = np.full(len(holder), len(parts) - 1, np.int32)
        target = group.switch[pieces.block % ranks]
        piece, walks, pieces = _walk(group, group.switch[holder], step, target, pieces, stops)
        source, holder = holder[piece], _holder(group, walks[:, 0], pieces.block % ranks)
        back = Transfers.of_pieces(step[piece], source, holder, pieces, walks, chunks)
        parts.append(replace(back, paths=back.paths.mirrored()))
        onwards = holder != pieces.block % ranks
        holder, pieces = holder[onwards], pieces.take(onwards)
    return Transfers.together(parts)


def require_block_hops(group: Group, hops: int) -> None:
    """Refuse a plan whose paths would fill the memory."""
    if hops > MAX_BLOCK_HOPS:
        raise InputError(
            f"this collective on {group.topology.name} needs paths of {hops:,} hops in all, and "
            f"the limit is {MAX_BLOCK_HOPS:,}: take a smaller network, or halving-doubling"
        )


def _chunks(group: Group) -> int:
    """The chunks of a block: a multiple of the degree if there is room, to split it evenly."""
    degree = max(1, int((group.adjacency[group.sites] >= 0).sum(axis=1).max()))
    room = MAX_CHUNKS // group.size**2
    return min(room // degree, FINENESS) * degree or room


def _holder(group: Group, site: Ints, rank: Ints) -> Ints:
    """The rank at each site that acts for `rank`, which at its own site is itself."""
    first, ranks = group.ranks_at
    deputy = ranks[first[site] + rank % (first[site + 1] - first[site])]
    return np.where(group.switch[rank] == site, rank, deputy)


def _within(
    group: Group, step: Ints, source: Ints, receiver: Ints, block: Ints, chunks: int
) -> Transfers:
    """Whole blocks between hosts of one switch."""
    walks = group.switch[source, None]
    return Transfers.of_pieces(step, source, receiver, Pieces.whole(block, chunks), walks, chunks)


def _walk(
    group: Group, start: Ints, step: Ints, target: Ints, pieces: Pieces, stops: Flags
) -> tuple[Ints, Ints, Pieces]:
    """Take the pieces from `start` towards `target`, until they are there or at one of the `stops`.

    For each part this returns the piece that it came from, its switches from the last back to the
    first, padded with -1, and the part itself.
    """
    piece, walks = np.arange(len(start), dtype=np.int32), start[:, None]
    done = [(piece[:0], walks[:0], pieces.take(piece[:0]))]
    while len(piece):
        part, after, pieces = next_hops(group, walks[:, 0], step[piece], target[piece], pieces)
        piece, walks = piece[part], np.column_stack([after, walks[part]])
        ends = stops[after] | (after == target[piece])
        done.append((piece[ends], walks[ends], pieces.take(ends)))
        piece, walks, pieces = piece[~ends], walks[~ends], pieces.take(~ends)
    whose, ways, parts = zip(*done, strict=True)
    padded = [
        np.pad(way, ((0, 0), (0, len(done) - way.shape[1])), constant_values=-1) for way in ways
    ]
    return np.concatenate(whose), np.concatenate(padded), Pieces.joined(parts)
