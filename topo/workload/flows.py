"""The model's kernel: it runs from event to event, and shares channels out among the flows.

A *use* is one message's claim on one shared channel. A *tournament* is a binary tree in an array,
whose root is the least of its leaves.
"""

from typing import NamedTuple

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.topology import Ints
from hoplab.topo.workload.messages import Flags, Floats, Timeline, Workload
from hoplab.topo.workload.ragged import Ragged

# Sharing out anew at every event would take hours where very many flows hold each other up. Beyond
# EXACT_FLOWS of them, rates stay as they are for a fraction of a flow's mean duration, which grows
# with their number. Capacity can then lie idle meanwhile, so times come out longer, never shorter.
EXACT_FLOWS = 500
PAUSE_PER_FLOW = 1e-6
MAX_PAUSE = 0.02
ABOUT_EQUAL = 1 + 1e-10


class _Flows(NamedTuple):
    size: Floats
    limit: Floats
    rate: Floats
    left: Floats  # at the time `since`
    since: Floats
    flowing: Flags
    unfixed: Flags  # its rate is being shared out


class _Shared(NamedTuple):
    capacity: Floats
    spare: Floats  # what the unfixed `claims` may divide
    claims: Ints
    first: Ints  # its active uses are `active[first:end]`
    end: Ints
    marked: Flags


class _State(NamedTuple):
    flows: _Flows
    channels: _Shared
    uses: Ragged  # the channels, by message
    user: Ints  # by use: its message
    place: Ints  # by use: where it is in `active`
    active: Ints
    marked: Ints  # the channels whose flows have changed, after their count
    due: Floats  # a tournament of each message's next event: its start, or else its leaving
    shares: Floats  # a tournament of the channels' fair shares
    first_copy: Ints
    latency: Floats
    batches: Ragged
    ready: Floats
    waits: Ints
    waiters: Ragged
    startup: float
    timeline: Timeline


def run_flows(
    workload: Workload, limit: Floats, uses: Ragged, rate: Floats, latency: Floats, startup: float
) -> Timeline:
    """Each message has a `limit` on its rate, each channel a `rate`, and each copy a `latency`."""
    size, most = workload.size.astype(np.float64), np.bincount(uses.items, minlength=len(rate))
    zero, no, first = np.zeros_like(size), np.zeros(len(size), bool), most.cumsum() - most
    state = _State(
        _Flows(size, limit, zero, size.copy(), zero.copy(), no, no.copy()),
        _Shared(rate, rate.copy(), most, first, first.copy(), np.zeros(len(rate), bool)),
        uses,
        user=uses.row_of,
        place=np.zeros_like(uses.items),
        active=np.zeros_like(uses.items),
        marked=np.zeros(len(rate) + 1, np.int64),
        due=np.full(2 << len(limit).bit_length(), np.inf),
        shares=np.full(2 << len(rate).bit_length(), np.inf),
        first_copy=workload.receivers.first,
        latency=latency,
        batches=workload.batches,
        ready=workload.start.copy(),
        waits=workload.waits,
        waiters=workload.waiters,
        startup=float(startup),
        timeline=Timeline.blank(workload),
    )
    _RUN.sized(200 * len(limit) + 300 * len(uses.items))(state)
    return state.timeline


def _run(state: _State) -> None:
    for batch in range(len(state.waits)):
        if state.waits[batch] == 0:
            _release(state, batch)
    now = resume = 0.0
    while state.due[1] < np.inf or state.marked[0]:
        if state.marked[0] and state.due[1] > max(now, resume) * ABOUT_EQUAL:
            now = max(now, resume)
            resume = now + _share_out(state, now)
        else:
            now, message = state.due[1], _least(state.due)
            if state.flows.flowing[message]:
                _end(state, message, now)
            else:
                _begin(state, message, now)


def _release(state: _State, batch: int) -> None:
    for row in range(state.batches.first[batch], state.batches.first[batch + 1]):
        message = state.batches.items[row]
        state.timeline.began[message] = state.ready[batch]
        _enter(state.due, message, state.ready[batch] + state.startup)


def _begin(state: _State, message: int, now: float) -> None:
    flows, first, end = state.flows, state.uses.first[message], state.uses.first[message + 1]
    flows.flowing[message] = True
    alone = now + flows.size[message] / flows.limit[message]
    _enter(state.due, message, alone if first == end else np.inf)
    for use in range(first, end):
        channel = state.uses.items[use]
        state.place[use] = state.channels.end[channel]
        state.active[state.place[use]] = use
        state.channels.end[channel] += 1
        _mark(state, channel)


def _end(state: _State, message: int, now: float) -> None:
    _enter(state.due, message, np.inf)
    for use in range(state.uses.first[message], state.uses.first[message + 1]):
        channel = state.uses.items[use]
        state.channels.end[channel] -= 1
        last = state.active[state.channels.end[channel]]
        state.active[state.place[use]], state.place[last] = last, state.place[use]
        _mark(state, channel)
    _happen(state, len(state.latency) + message, now)
    for copy in range(state.first_copy[message], state.first_copy[message + 1]):
        state.timeline.arrived[copy] = now + state.latency[copy]
        _happen(state, copy, now + state.latency[copy])


def _happen(state: _State, event: int, time: float) -> None:
    for row in range(state.waiters.first[event], state.waiters.first[event + 1]):
        batch = state.waiters.items[row]
        state.ready[batch] = max(state.ready[batch], time)
        state.waits[batch] -= 1
        if state.waits[batch] == 0:
            _release(state, batch)


def _mark(state: _State, channel: int) -> None:
    if not state.channels.marked[channel]:
        state.channels.marked[channel] = True
        state.marked[0] += 1
        state.marked[state.marked[0]] = channel


def _unfix(state: _State) -> int:
    """Find the flows that the marked channels affect, however indirectly. Returns their number."""
    channels, count, done = state.channels, 0, 0
    while done < state.marked[0]:
        done += 1
        channel = state.marked[done]
        channels.spare[channel] = channels.capacity[channel]
        channels.claims[channel] = channels.end[channel] - channels.first[channel]
        _enter(state.shares, channel, _fair_share(channels, channel))
        for place in range(channels.first[channel], channels.end[channel]):
            message = state.user[state.active[place]]
            if not state.flows.unfixed[message]:
                state.flows.unfixed[message] = True
                count += 1
                for use in range(state.uses.first[message], state.uses.first[message + 1]):
                    _mark(state, state.uses.items[use])
    for index in range(done):
        channels.marked[state.marked[index + 1]] = False
    state.marked[0] = 0
    return count


def _fair_share(channels: _Shared, channel: int) -> float:
    claims = channels.claims[channel]
    return float(channels.spare[channel] / claims) if claims else np.inf


def _share_out(state: _State, now: float) -> float:
    """Progressive filling: the channel with the least share fixes its flows. Returns the pause."""
    flows, channels, count, durations = state.flows, state.channels, _unfix(state), 0.0
    while state.shares[1] < np.inf:
        channel = _least(state.shares)
        share = _fair_share(channels, channel)
        if share > state.shares[1] * ABOUT_EQUAL:  # it has grown since it was entered
            _enter(state.shares, channel, share)
            continue
        _enter(state.shares, channel, np.inf)
        for place in range(channels.first[channel], channels.end[channel]):
            message = state.user[state.active[place]]
            if flows.unfixed[message]:
                moved = flows.rate[message] * (now - flows.since[message])
                left, rate = max(0.0, flows.left[message] - moved), min(share, flows.limit[message])
                flows.left[message], flows.rate[message], flows.since[message] = left, rate, now
                flows.unfixed[message] = False
                _enter(state.due, message, now + left / rate)
                durations += flows.size[message] / rate
                for use in range(state.uses.first[message], state.uses.first[message + 1]):
                    channels.spare[state.uses.items[use]] -= rate
                    channels.claims[state.uses.items[use]] -= 1
    return min(count * PAUSE_PER_FLOW, MAX_PAUSE) * durations / count if count > EXACT_FLOWS else 0


def _enter(tournament: Floats, leaf: int, value: float) -> None:
    node = len(tournament) // 2 + leaf
    while node and tournament[node] != value:
        tournament[node] = value
        node, value = node // 2, min(value, tournament[node ^ 1])


def _least(tournament: Floats) -> int:
    node, leaves = 1, len(tournament) // 2
    while node < leaves:
        node = 2 * node if tournament[2 * node] == tournament[1] else 2 * node + 1
    return node - leaves


_RUN = Kernel(
    _run, _release, _begin, _end, _happen, _mark, _unfix, _fair_share, _share_out, _enter, _least
)
