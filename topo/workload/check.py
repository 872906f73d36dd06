"""The one checker of broadcasts and collectives. It knows no algorithm, and follows every chunk.

A partial sum leaves the host that sends it, so each contribution is in one place at a time. A sum
that has gathered as many contributions as there are hosts therefore holds each exactly once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Topology
from hoplab.topo.workload.channels import hop_channels, stops_of
from hoplab.topo.workload.messages import Flags
from hoplab.topo.workload.ragged import Ragged
from hoplab.topo.workload.transfers import EVERY_HOST, Goal, Transfers

FLAWS = (
    "in step {step}, host {host} sends {data} without holding it",
    "in step {step}, host {host} gets a second copy of {data}",
    "in step {step}, host {host} gets {data} but takes no part",
    "in step {step}, host {host} gets an addition to {data}, which it has passed on",
    "host {host} ends without {data}",
)
UNHELD, TWICE, OUTSIDER, LATE, MISSING = range(len(FLAWS))


class _State(NamedTuple):
    """The transfers with their pieces by block, and each host's row for one block."""

    pieces: Ragged
    carrier: Ints
    low: Ints
    high: Ints
    step: Ints
    source: Ints
    receivers: Ragged
    adds: Flags
    goal: Goal
    member: Flags
    held: Ints  # by host and chunk: the contributions in it
    since: Ints  # the step that last changed it
    about: Ints  # by host: the block


def flaws(topology: Topology, faults: Faults, transfers: Transfers, goal: Goal) -> Iterator[str]:
    """What keeps the transfers from reaching the goal. Only the first flaw is to be taken."""
    yield from _path_flaws(topology, transfers, faults)
    yield from _data_flaws(transfers, goal)


def _path_flaws(topology: Topology, transfers: Transfers, faults: Faults) -> Iterator[str]:
    """The paths that do not lead over live links from their source, past their receivers."""
    source, paths, receivers = transfers.source, transfers.paths, transfers.receivers
    for message in np.flatnonzero((paths.lengths == 0) | (receivers.lengths == 0)):
        yield f"host {source[message]} sends without a path or a receiver"
    live = faults.adjacency(topology)[topology.adjacency >= 0] >= 0
    channel, tail = hop_channels(topology, paths)
    for at in tail[~np.append(live, False)[channel]]:
        yield f"{paths.items[at]}-{paths.items[at + 1]} is no live link"
    for message in np.flatnonzero(paths.items[paths.first[:-1]] != topology.switch_of[source]):
        yield f"the path {paths.row(int(message))} does not begin at host {source[message]}"
    stops = stops_of(topology, paths, receivers)
    for message in receivers.row_of[np.diff(stops, prepend=-1) <= 0]:
        yield f"{receivers.row(message)} are not hosts along the path {paths.row(message)}"


def _data_flaws(transfers: Transfers, goal: Goal) -> Iterator[str]:
    """The first chunk that goes wrong, if one does.

    A host sends only what it held before the step. It gets finished data once at most, and no
    addition to a sum that it has passed on. In the end each block is wherever it is wanted.
    """
    pieces, step = transfers.pieces, transfers.step.astype(np.int64)
    order = np.argsort(pieces.block * np.int64(transfers.steps) + step[transfers.carrier])
    by_block = Ragged.cut(order, np.bincount(pieces.block, minlength=len(goal.owner)))
    named = goal.hosts, transfers.source, transfers.receivers.items
    member = np.zeros(max(hosts.max(initial=0) for hosts in named) + 1, bool)
    member[goal.hosts] = True
    shape = len(member), transfers.chunks
    state = _State(
        by_block,
        transfers.carrier,
        pieces.low.astype(np.int32),
        pieces.high.astype(np.int32),
        step,
        transfers.source.astype(np.int32),
        transfers.receivers,
        transfers.adds,
        Goal(*(column.astype(np.int32) for column in goal)),
        member,
        held=np.zeros(shape, np.int32),
        since=np.zeros(shape, np.int32),
        about=np.full(len(member), -1),
    )
    work = 20 * (len(order) + len(transfers.receivers.items)) * transfers.chunks
    flaw, at, host, block, chunk = _FOLLOW.sized(work)(state)
    if flaw >= 0:
        data = "the message" if len(goal.owner) == 1 else f"chunk {chunk} of block {block}"
        yield FLAWS[flaw].format(step=at + 1, host=host, data=data)


def _follow(state: _State) -> tuple[int, int, int, int, int]:
    """The first flaw with its step, host, block and chunk. A flaw of -1 is none."""
    goal, held, since = state.goal, state.held, state.since
    for block in range(len(goal.owner)):
        whole = len(goal.hosts) if goal.owner[block] == EVERY_HOST else 1
        for row in range(state.pieces.first[block], state.pieces.first[block + 1]):
            piece = state.pieces.items[row]
            message = state.carrier[piece]
            step, sender, adds = state.step[message], state.source[message], state.adds[message]
            _look_at(state, sender, block)
            for copy in range(state.receivers.first[message], state.receivers.first[message + 1]):
                host = state.receivers.items[copy]
                _look_at(state, host, block)
                for chunk in range(state.low[piece], state.high[piece]):
                    sent = held[sender, chunk]
                    if sent < (1 if adds else whole) or since[sender, chunk] >= step:
                        return UNHELD, step, int(sender), block, int(chunk)
                    if not state.member[host]:
                        return OUTSIDER, step, int(host), block, int(chunk)
                    if held[host, chunk] == whole:
                        return TWICE, step, int(host), block, int(chunk)
                    if adds:
                        held[sender, chunk] = 0
                        if held[host, chunk] == 0:
                            return LATE, step, int(host), block, int(chunk)
                        sent += held[host, chunk]
                    held[host, chunk], since[host, chunk] = sent, step
        everywhere = goal.wanted_by[block] == EVERY_HOST
        for host in goal.hosts if everywhere else goal.wanted_by[block : block + 1]:
            _look_at(state, host, block)
            for chunk in range(held.shape[1]):
                if held[host, chunk] != whole:
                    return MISSING, 0, int(host), block, chunk
    return -1, 0, 0, 0, 0


def _look_at(state: _State, host: int, block: int) -> None:
    """Make the host's row that of `block`, as it is at the start, unless it is already."""
    if state.about[host] != block:
        state.about[host], owner = block, state.goal.owner[block]
        contributes = state.member[host] if owner == EVERY_HOST else owner == host
        for chunk in range(state.held.shape[1]):
            state.held[host, chunk] = contributes
            state.since[host, chunk] = -1


_FOLLOW = Kernel(_follow, _look_at)
