"""Divides a switch's chunks among the links that bring each nearer to its target."""

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.collectives.group import Group
from hoplab.topo.topology import Ints
from hoplab.topo.workload.messages import Flags, Floats
from hoplab.topo.workload.transfers import Pieces

UNLIMITED = 1e6  # a link without a rate counts as this many times the fastest that has one
# A switch without a live host spreads each piece over all its nearer links, which also evens out
# the links beyond them, unless the pieces times the links would exceed this.
MAX_SPREAD = 100_000
PATHS_PER_LINK = 32  # bounds the augmenting paths of one switch in one step


def next_hops(
    group: Group, switch: Ints, step: Ints, target: Ints, pieces: Pieces
) -> tuple[Ints, Ints, Pieces]:
    """Split the pieces at `switch` so that, in each step, its busiest link ends soonest.

    For each part this returns the piece that it came from, its next switch, and the part itself.
    """
    turn = switch.astype(np.int64) * (int(step.max()) + 1) + step
    # The links take pieces in rotation, so in this order each target's are spread over them.
    order = (turn * group.topology.nodes + target).argsort(kind="stable")
    first = np.flatnonzero(np.diff(turn[order], prepend=-1, append=-1))
    rates = group.port_rates
    rates = np.minimum(rates, UNLIMITED * rates[np.isfinite(rates)].max(initial=1))
    piece, after, low, high = _balance.sized(20 * len(order) * rates.shape[1])(
        first,
        order,
        switch.astype(np.int32),
        target.astype(np.int32),
        pieces.low.astype(np.int32),
        pieces.high.astype(np.int32),
        group.adjacency,
        group.hops,
        rates,
        (group.ranks_at.lengths == 0) & (len(order) * rates.shape[1] <= MAX_SPREAD),
    ).T
    return piece, after, Pieces(pieces.block[piece], low.astype(np.int16), high.astype(np.int16))


@Kernel
def _balance(
    first: Ints,
    order: Ints,
    switch: Ints,
    target: Ints,
    low: Ints,
    high: Ints,
    adjacency: Ints,
    hops: Ints,
    rates: Floats,
    spreads: Flags,
) -> Ints:
    """A semi-matching, with a row of (piece, next switch, low, high) for each part.

    Pieces go to the emptiest link. Chunks then move along augmenting paths, from the busiest link
    to one that would still end sooner.
    """
    parts, made = np.empty((len(order), 4), np.int32), 0
    for turn in range(len(first) - 1):
        pieces = order[first[turn] : first[turn + 1]]
        here = switch[pieces[0]]
        ports = np.flatnonzero(adjacency[here] >= 0)
        # Ties go to another link at each switch, or all would choose the same plane of a fat tree.
        ports = np.roll(ports, int(here))
        ahead, rate, links = adjacency[here][ports], rates[here][ports], len(ports)
        nearer = np.zeros((len(pieces), links), np.bool_)
        for row, piece in enumerate(pieces):
            for link in range(links):
                nearer[row, link] = hops[target[piece], ahead[link]] < hops[target[piece], here]

        share, load = np.zeros((links, len(pieces)), np.int32), np.zeros(links)
        for row in np.argsort(nearer.sum(axis=1), kind="mergesort"):
            left = int(high[pieces[row]] - low[pieces[row]])
            portion = -(-left // int(nearer[row].sum())) if spreads[here] else left
            while left:
                chunks, best, soonest = min(left, portion), 0, np.inf
                for link in range(links):
                    if nearer[row, link] and (load[link] + chunks) / rate[link] < soonest:
                        best, soonest = link, (load[link] + chunks) / rate[link]
                share[best, row] += chunks
                load[best] += chunks
                left -= chunks

        for _ in range(PATHS_PER_LINK * links):
            busiest, found = int(np.argmax(load / rate)), -1
            longest = load[busiest] / rate[busiest]
            behind, through = np.full(links, -1), np.full(links, -1)
            behind[busiest] = busiest
            queue = [busiest]
            while len(queue) and found < 0:
                link = queue.pop(0)
                for moving in np.flatnonzero(share[link]):
                    for other in range(links):
                        if nearer[moving, other] and behind[other] < 0:
                            behind[other], through[other] = link, moving
                            queue.append(other)
                            if (load[other] + 1) / rate[other] < longest * (1 - 1e-9):
                                found = other
            if found < 0:
                break
            gap = longest - load[found] / rate[found]
            moved, link = max(1, int(gap / (1 / rate[busiest] + 1 / rate[found]))), found
            while link != busiest:
                moved, link = min(moved, int(share[behind[link], through[link]])), behind[link]
            load[busiest] -= moved
            load[found] += moved
            while found != busiest:
                share[found, through[found]] += moved
                share[behind[found], through[found]] -= moved
                found = behind[found]

        for row, piece in enumerate(pieces):
            chunk = low[piece]
            for link in range(links):
                if not share[link, row]:
                    continue
                if made == len(parts):
                    parts = np.concatenate((parts, np.empty((made // 4 + 1, 4), np.int32)))
                parts[made, 0], parts[made, 1], parts[made, 2] = piece, ahead[link], chunk
                chunk += share[link, row]
                parts[made, 3] = chunk
                made += 1
    return parts[:made]
