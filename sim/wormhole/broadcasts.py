"""Turns schedules into the arrays that the kernel relays broadcasts by."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from hoplab.sim.arrays import NONE, Records, records
from hoplab.sim.next_hops import links_between
from hoplab.sim.wormhole.state import LEG, RELAY, SEND, Broadcasts
from hoplab.topo.broadcast.schedule import Schedule, Send
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology


class Script(NamedTuple):
    """One schedule. `sends` are sorted by sender and step; `copies` includes the source's own."""

    relays: Records
    sends: Records
    legs: Records
    copies: int


def write_script(schedule: Schedule, table: ForwardingTable) -> Script:
    """Adaptive sends follow the table; the others follow their own paths."""
    topology = table.topology
    turns = [(send.sender, n, send) for n, step in enumerate(schedule.steps) for send in step]
    turns.sort(key=lambda turn: turn[0])
    sends = [send for _, _, send in turns]
    sender, step = (np.array([turn[i] for turn in turns], dtype=np.int32) for i in (0, 1))
    destination = np.array([send.deliver[-1] for send in sends], dtype=np.int32)
    length = np.array([len(send.path) for send in sends], dtype=np.int32)
    adaptive = np.array([send.adaptive for send in sends], dtype=bool)
    tag = np.zeros_like(sender)
    ends = topology.switch_of[sender[adaptive]], topology.switch_of[destination[adaptive]]
    tag[adaptive] = table.first_tag[ends]
    bounds = np.searchsorted(sender, np.arange(topology.endpoints + 1))
    return Script(
        relays=records(topology.endpoints, RELAY, send=bounds[:-1], end=bounds[1:]),
        sends=records(
            len(sends),
            SEND,
            destination=destination,
            tag=tag,
            leg=np.where(adaptive, NONE, length.cumsum() - length),
            ends_step=np.diff(step, append=NONE) != 0,
        ),
        legs=_legs(sends, topology),
        copies=1 + sum(len(send.deliver) for send in sends),
    )


def _legs(sends: list[Send], topology: Topology) -> Records:
    node = np.fromiter(chain.from_iterable(send.path for send in sends), np.int64)
    kept = np.fromiter(chain.from_iterable(send.deliver for send in sends), np.int64)
    base = np.arange(len(sends)) * topology.nodes
    on_path = np.repeat(base, [len(send.path) for send in sends])
    wanted = np.repeat(base, [len(send.deliver) for send in sends])
    link = links_between(topology, node, np.roll(node, -1))
    link[np.diff(on_path, append=NONE) != 0] = NONE
    visits, keeper = on_path + node, np.full(len(node), NONE)
    order = np.argsort(visits, kind="stable")
    keeper[order[np.searchsorted(visits[order], wanted + topology.switch_of[kept])]] = kept
    return records(len(node), LEG, link=link, keeper=keeper)


def with_script(broadcasts: Broadcasts, script: Script) -> tuple[Broadcasts, int]:
    """The broadcasts with `script` in an unused slot, and that slot."""
    unused = np.flatnonzero(~broadcasts.slots["used"])
    slots = len(broadcasts.slots)
    slot = int(unused[0]) if len(unused) else slots
    if slot == slots:
        slots = 2 * slots + 1
    broadcasts = Broadcasts(
        _at_least(broadcasts.slots, slots),
        _at_least(broadcasts.relays, slots, len(script.relays)),
        _at_least(broadcasts.sends, slots, len(script.sends)),
        _at_least(broadcasts.legs, slots, len(script.legs)),
    )
    broadcasts.slots[slot] = (NONE, script.copies, True)
    broadcasts.relays[slot] = script.relays
    broadcasts.sends[slot, : len(script.sends)] = script.sends
    broadcasts.legs[slot, : len(script.legs)] = script.legs
    return broadcasts, slot


def _at_least(array: Records, *shape: int) -> Records:
    more = [(0, max(0, wanted - size)) for size, wanted in zip(array.shape, shape, strict=True)]
    return np.pad(array, more) if np.any(more) else array
