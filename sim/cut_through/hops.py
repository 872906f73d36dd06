"""The stage that picks a packet's hop, once, as it reaches the front of its buffer."""

import numpy as np

from hoplab.common.kernels import stage
from hoplab.sim.arrays import NONE, Row, index
from hoplab.sim.cut_through.state import State
from hoplab.sim.next_hops import (
    arrived,
    begin_route,
    choose_path,
    hop,
    open_choices,
    rival_paths,
    vc_row,
)
from hoplab.sim.wormhole.flit_links import TICKS


@stage
def route(state: State, number: int, packet: Row) -> bool:
    """Fills in the channel's request. True if it has also filled in one for an escape hop."""
    constants, request = state.constants, state.requests[index(number)]
    node, request.tag = state.inputs[request.input].node, packet.tag
    if number >= constants.first_source:
        request.port = constants.first_up + packet.source
        request.channel = state.ports[index(request.port)].channel
        request.count = state.ports[index(request.port + 1)].channel - request.channel
        return False
    next_hops = state.next_hops
    if next_hops.randomised and packet.hops == 0 and begin_route(next_hops, packet, node):
        minimal, near, detour, far = rival_paths(next_hops, packet, node)
        costs = _queue(state, minimal) * near, _queue(state, detour) * far
        choose_path(next_hops, packet, node, *costs)
    if arrived(next_hops, packet, node):
        request.port = constants.first_down + packet.destination
        request.channel, request.count = constants.first_source + packet.destination, 1
        return False
    best, end = open_choices(next_hops, packet, node)
    escape = NONE
    if end - best > 1:
        best, escape = _select(state, request, packet, node, end)
    _ask_for(state, request, packet, node, best)
    if escape != NONE:
        _ask_for(state, state.requests[index(number + len(state.channels))], packet, node, escape)
    return escape != NONE


@stage
def _select(state: State, scratch: Row, packet: Row, node: int, choices: int) -> tuple[int, int]:
    """The best choice, and the best escape hop beside it or NONE.

    A hop that has room is better than one without. Then the shortest queue counts.
    """
    best, escape, least, least_escape = NONE, NONE, (2, np.inf), (2, np.inf)
    for choice in range(choices):
        _ask_for(state, scratch, packet, node, choice)
        wait = _queue(state, scratch.port) if state.next_hops.by_credits else 0.0
        cost = (0 if has_room(state, scratch) else 1, wait)
        if not state.next_hops.escapes[index(scratch.tag)]:
            if cost < least:
                best, least = choice, cost
        elif cost < least_escape:
            escape, least_escape = choice, cost
    return (escape, NONE) if best == NONE else (best, escape)


@stage
def _queue(state: State, link: int) -> float:
    """The cycles that a link needs for its port's backlog."""
    port = state.ports[index(link)]
    cycles: float = port.backlog * (port.period / TICKS)
    return cycles


@stage
def _ask_for(state: State, request: Row, packet: Row, node: int, choice: int) -> None:
    request.port, request.tag = hop(state.next_hops, packet, node, choice)
    port = state.ports[index(request.port)]
    vcs = state.vc_range[index(vc_row(state.next_hops, packet, request.tag))]
    request.channel, request.count = port.channel + vcs.start * port.lanes, vcs.count * port.lanes


@stage
def has_room(state: State, request: Row) -> bool:
    """Chooses the request's channel with the most credits, which must do for the largest packet.

    If room for its own size did, small packets could starve a large one.
    """
    most, chosen = 0, 0
    for number in range(request.channel, request.channel + request.count):
        credits = state.channels[index(number)].credits
        chosen = number if credits > most else chosen
        most = max(most, credits)
    request.chosen = chosen
    return bool(most >= state.constants.packet_flits)
