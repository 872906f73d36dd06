"""Finds deadlocks exactly, even while the rest of the network still moves."""

import numpy as np

from hoplab.sim.arrays import NONE
from hoplab.sim.wormhole.state import State
from hoplab.topo.topology import Ints


def waiting_cycle(state: State, buffer: int) -> list[int]:
    """The `stuck_cycle` of a wormhole network.

    A head that needs room for its whole packet also waits for a buffer that is only partly full.
    """
    room = buffer - state.channels["flits"]
    most_needed = min(buffer, state.router.packet_flits) if state.constants.escapes else 1
    waiter, awaited, need = _waits(state, np.flatnonzero(room < most_needed))
    leaves = np.zeros(len(room), np.bool_)
    leaves[waiter[room[awaited] >= need]] = True
    blocked = ~leaves[waiter]
    return stuck_cycle(len(state.channels), waiter[blocked], awaited[blocked])


def stuck_cycle(channels: int, waiter: Ints, awaited: Ints) -> list[int]:
    """Channels that each wait for the next for ever, and the last for the first; or none.

    Each `waiter` is full, and its front packet could go on to the `awaited` beside it.
    A set of full buffers is stuck if every channel that their front packets could go on to is in
    the set. The largest such set is what remains after dropping those that have a way out.
    """
    stuck = np.zeros(channels, np.bool_)
    stuck[waiter] = True
    while not (blocked := stuck[awaited]).all():
        stuck[waiter[~blocked]] = False
        remaining = stuck[waiter]
        waiter, awaited = waiter[remaining], awaited[remaining]
    if not len(waiter):
        return []
    import networkx as nx

    awaits = dict(zip(waiter.tolist(), awaited.tolist(), strict=True))
    return [channel for channel, _ in nx.find_cycle(nx.DiGraph(list(awaits.items())), min(awaits))]


def _waits(state: State, full: Ints) -> tuple[Ints, Ints, Ints]:
    """Each channel of `full`, each that its front packet could go on to, and the room it needs."""
    out = state.channels["out"][full]
    holding, heads = full[out != NONE], full[out == NONE]
    head, choice = np.nonzero(
        np.arange(state.options.shape[1]) < state.channels["options"][heads, None]
    )
    options = state.options[heads[head], choice]
    option, offset = np.nonzero(
        np.arange(options["count"].max(initial=0)) < options["count"][:, None]
    )
    return (
        np.concatenate([holding, heads[head[option]]]),
        np.concatenate([out[out != NONE], options["channel"][option] + offset]),
        np.concatenate([np.ones_like(holding), options["need"][option].clip(1)]),
    )
