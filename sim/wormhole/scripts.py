"""Turns a workload into a *script*: the arrays by which the kernel starts its messages."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hoplab.sim.arrays import NONE, Records, records
from hoplab.sim.wormhole.flit_links import FlitLinks
from hoplab.sim.wormhole.state import BATCH, EVENT, LEG, MESSAGE, SLOT, Scripts
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints
from hoplab.topo.workload.channels import hop_channels, stops_of
from hoplab.topo.workload.messages import Timeline, Workload
from hoplab.topo.workload.ragged import Ragged

# How hosts send. A worm is one packet, whose copies never wait for a host. Other messages are cut
# into packets: a port sends one message after another, or lets the messages take turns. Those
# also have a virtual output queue at each switch, so that none waits behind one for another link,
# and all the queues of an input may send at once.
Sending: TypeAlias = Literal["worms", "in order", "in turns"]


class Script(NamedTuple):
    """The rows that a workload fills in `Scripts`."""

    slot: Records
    batches: Records
    messages: Records
    events: Records
    waiters: Ints
    legs: Records


def write_script(
    workload: Workload, table: ForwardingTable, links: FlitLinks, sending: Sending, seed: int = 0
) -> Script:
    """The sizes are in flits, and the starts in cycles from the script's own."""
    topology, receivers, routed = table.topology, workload.receivers, workload.routed
    count, copies, order = len(workload.size), len(receivers.items), workload.batches.items
    packets = -(-workload.size // links.packet_flits)
    tag = np.zeros(count, np.int32)
    ends = topology.switch_of[workload.source[routed]], topology.switch_of[receivers.lasts[routed]]
    tag[routed] = table.first_tag[ends]
    messages = records(
        count,
        MESSAGE,
        unsent=workload.size,
        source=workload.source,
        tag=tag,
        salt=np.random.default_rng(seed).integers(1 << 31, size=count) if routed.any() else 0,
        leg=np.where(routed, NONE, workload.paths.first[:-1]),
        arrives=receivers.first[1:] - 1,
        leaves=copies + np.arange(count),
    )
    first_message, first_waiter = workload.batches.first, workload.waiters.first
    buffered = links.router.buffer * links.router.vcs * int((links.ports * links.lanes).sum())
    return Script(
        records(
            1,
            SLOT,
            missing=copies,
            packets=min(packets.sum(), count + buffered),
            batches=len(workload.start),
            used=True,
            worms=sending == "worms",
            in_turns=sending == "in turns",
        ),
        records(
            len(workload.start),
            BATCH,
            ready=workload.start,
            waits=workload.waits,
            first=first_message[:-1],
            end=first_message[1:],
        ),
        messages[order],
        records(
            copies + count,
            EVENT,
            time=NONE,
            missing=np.append(packets[receivers.row_of], packets),
            host=np.append(receivers.items, np.full(count, NONE)),
            first=first_waiter[:-1],
            end=first_waiter[1:],
        ),
        workload.waiters.items,
        _legs(workload, links, queued=sending == "in turns"),
    )


def _legs(workload: Workload, links: FlitLinks, queued: bool) -> Records:
    """A message's last copy is made where it ends, so only the others need a leg's `keeper`."""
    paths, receivers = workload.paths, workload.receivers
    legs = records(len(paths.items), LEG, link=NONE, keeper=NONE, vc=NONE)
    link, at = hop_channels(links.topology, paths)
    legs["link"][at] = link
    if len(early := np.flatnonzero(np.diff(receivers.row_of, append=NONE) == 0)):
        legs["keeper"][stops_of(links.topology, paths, receivers)[early]] = early
    if queued:
        legs["vc"] = _queues(workload, links, legs["link"])
    return legs


def _queues(workload: Workload, links: FlitLinks, link: Ints) -> Ints:
    """For each leg, the virtual channel of the switch's output that it takes.

    Where there are several for each output, sources get different ones, so that a link is shared
    among the messages rather than among the inputs.
    """
    paths, switch_of = workload.paths, links.topology.switch_of
    degree = np.bincount(links.tail, minlength=links.topology.nodes)
    hosts = Ragged.grouped(np.arange(len(switch_of)), switch_of, len(degree))
    seat = hosts.items.argsort() - hosts.first[switch_of]
    output = link - (degree.cumsum() - degree)[paths.items]
    output[paths.first[1:] - 1] = degree[paths.lasts] + seat[workload.receivers.lasts]
    each = max(1, links.router.vcs // int((degree + hosts.lengths).max()))
    queues: Ints = (output * each + workload.source[paths.row_of] % each) % links.router.vcs
    return queues


def with_script(scripts: Scripts, script: Script) -> tuple[Scripts, int]:
    """The scripts with `script` in an unused slot, and that slot."""
    unused = np.flatnonzero(~scripts.slots["used"])
    slots = len(scripts.slots)
    slot = int(unused[0]) if len(unused) else slots
    if slot == slots:
        slots = 2 * slots + 1
    tables = [
        _at_least(all_, slots, len(own)) for all_, own in zip(scripts[1:], script[1:], strict=True)
    ]
    scripts = Scripts(_at_least(scripts.slots, slots), *tables)
    scripts.slots[slot] = script.slot[0]
    for table, rows in zip(tables, script[1:], strict=True):
        table[slot, : len(rows)] = rows
    return scripts, slot


def timeline_of(scripts: Scripts, workload: Workload, began: int = 0) -> Timeline:
    """The times of a run's one script, in cycles from `began`, once it has ended."""
    timeline, batches = Timeline.blank(workload), workload.batches
    timeline.began[batches.items] = scripts.batches["ready"][0, batches.row_of] - began
    timeline.arrived[:] = scripts.events["time"][0, : len(timeline.arrived)] - began
    return timeline


def _at_least(array: Records, *shape: int) -> Records:
    more = [(0, max(0, wanted - size)) for size, wanted in zip(array.shape, shape, strict=True)]
    return np.pad(array, more) if np.any(more) else array
