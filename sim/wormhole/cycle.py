"""The kernel: the stages of a cycle, in order."""

from collections.abc import Callable

from hoplab.common.kernels import stage, staged_kernel
from hoplab.sim.arrays import NONE, WORK_PER_CALL
from hoplab.sim.packets import next_offer_time
from hoplab.sim.wormhole.hosts import create_packets, end_startups, inject_flits
from hoplab.sim.wormhole.routers import (
    allocate_channels,
    cross_switches,
    receive_credits,
    receive_flits,
)
from hoplab.sim.wormhole.state import State


@stage
def _run_cycle(state: State, now: int) -> None:
    receive_credits(state, now)
    create_packets(state, now)
    end_startups(state, now)
    inject_flits(state, now)
    receive_flits(state, now)
    allocate_channels(state)
    cross_switches(state, now)


@stage
def _next_cycle(state: State, now: int, until: int) -> int:
    """Skips the cycles in which nothing can happen."""
    counts = state.counts[0]
    if now < counts.quiet_from or counts.heads > 0 or counts.sending > 0:
        return now + 1
    wake = until if counts.first == NONE else state.injectors[counts.first].wake
    return max(now + 1, int(min(next_offer_time(state.pool), wake, until)))


@staged_kernel
def run_cycles(sources: str) -> Callable[[State, int], bool]:
    """Runs some of the cycles before `until`, and tells whether it got there."""

    def run(state: State, until: int) -> bool:
        _ = sources
        counts = state.counts[0]
        work = 0
        while counts.now < until and work < WORK_PER_CALL:
            _run_cycle(state, counts.now)
            counts.now = _next_cycle(state, counts.now, until)
            work += 1 + counts.sending + counts.heads + counts.moving
        return bool(counts.now >= until)

    return run
