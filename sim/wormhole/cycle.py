"""The kernel: the stages of a cycle, in order."""

from hoplab.common.kernels import StagedKernel, stage
from hoplab.sim.arrays import NONE, WORK_PER_CALL
from hoplab.sim.heap import next_event_time
from hoplab.sim.packets import next_offer_time
from hoplab.sim.wormhole.allocation import allocate_channels
from hoplab.sim.wormhole.delay_lines import next_due
from hoplab.sim.wormhole.hosts import create_packets, end_startups, inject_flits, receive_copies
from hoplab.sim.wormhole.routers import (
    cross_switches,
    receive_credits,
    receive_flits,
    send_outputs,
)
from hoplab.sim.wormhole.state import STEPS, State


@stage
def _next_cycle(state: State, now: int) -> int:
    """Skips the cycles in which nothing can happen."""
    counts = state.counts[0]
    if counts.retry <= now + 1:
        return now + 1
    soonest = next_due(state.flits, now, next_due(state.credits, now, counts.retry))
    if counts.first != NONE:
        soonest = min(soonest, state.injectors[counts.first].wake)
    timed = min(
        next_offer_time(state.pool), next_event_time(state.starts), next_event_time(state.copies)
    )
    return max(now + 1, int(min(timed, next_event_time(state.outputs), soonest)))


@StagedKernel
def run_cycles(state: State, until: int) -> bool:
    """Runs some of the cycles before `until`, and tells whether it got there."""
    counts = state.counts[0]
    work = 0
    while counts.now < until and work < WORK_PER_CALL:
        now, counts.retry = counts.now, until
        receive_credits(state, now)
        create_packets(state, now)
        end_startups(state, now)
        inject_flits(state, now)
        receive_flits(state, now)
        send_outputs(state, now)
        steps = state.router.steps
        for step in range(now * steps // STEPS, (now + 1) * steps // STEPS):
            allocate_channels(state)
            cross_switches(state, now, step)
        receive_copies(state, now)
        counts.now = _next_cycle(state, now)
        work += len(state.flits.lines) + counts.sending + counts.heads + counts.moving
    return bool(counts.now >= until)
