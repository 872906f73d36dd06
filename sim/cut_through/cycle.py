"""The kernel: the rounds of a cycle, and the cycles."""

from hoplab.common.kernels import StagedKernel
from hoplab.sim.arrays import WORK_PER_CALL
from hoplab.sim.cut_through.events import next_cycle
from hoplab.sim.cut_through.routers import (
    accept_grants,
    create_packets,
    grant_requests,
    receive_credits,
    request_ports,
)
from hoplab.sim.cut_through.state import State
from hoplab.sim.packets import next_offer_time


@StagedKernel
def run_rounds(state: State, until: int) -> bool:
    """Runs some of the cycles before `until`, and tells whether it got there.

    A cycle has rounds until no port can grant any more. The calendar's room may end a call early.
    """
    counts, later, work = state.counts[0], state.calendar.later, 0
    room = len(later.events) - state.constants.spare_events
    while counts.now < until and work < WORK_PER_CALL and later.counts[0].length <= room:
        now = counts.now
        receive_credits(state, now)
        create_packets(state, now)
        request_ports(state, now)
        grants = grant_requests(state, now)
        accept_grants(state, grants, now)
        offer = int(min(next_offer_time(state.pool), until))
        counts.now = next_cycle(state.calendar, now, offer)
        work += 4 * (1 + grants)
    return bool(counts.now >= until)
