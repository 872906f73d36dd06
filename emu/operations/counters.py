"""The operation `counters`: what every link has carried and dropped, cheap enough to poll."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from hoplab.common.record import Record
from hoplab.emu.control.loops import Loop
from hoplab.emu.links.settings import ShapingView
from hoplab.emu.links.shaper import End, Shaper
from hoplab.emu.linux import netlink
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.live import FaultChange, Job, LiveLab
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Link

_INTERFACES = "/proc/thread-self/net/dev"
_RECEIVED, _SENT = 1, 9  # its columns of bytes, each followed by one of packets


@dataclass(frozen=True, eq=False)
class Counters(Record):
    """A lab's links at the time `at_s` of the monotonic clock.

    `packets` and `bytes` have crossed, and `drops` were lost to a full queue, to the link's loss
    or to a silent fault. Each has a row for each link (a, b) of the topology, with the columns
    a to b and b to a, and then a row for each host's link, with the columns down and up.
    `faults` are all that is dead, including the `silent` links. While `rerouting`, a fault or a
    repair is being carried out; `changes` are the latest that were. `loops` are as in `LabStatus`.
    """

    at_s: float
    packets: Ints
    bytes: Ints
    drops: Ints
    faults: Faults
    silent: frozenset[Link]
    rerouting: bool
    changes: tuple[FaultChange, ...]
    loops: tuple[Loop, ...]
    shaping: ShapingView | None


class _Gauges:
    """Where each direction of each link is counted, by its number in the order of `Counters`.

    `crossing[namespace]` has an interface, its column and the direction. `queues` gives the
    direction of each end that sends or relays it.
    """

    def __init__(self, lab: LiveLab) -> None:
        wiring, topology = lab.wiring, lab.topology
        links = [(wiring.link_end(a, b), wiring.link_end(b, a)) for a, b in topology.links]
        links += [wiring.host_ends(host)[::-1] for host in range(topology.endpoints)]
        self.directions = 2 * len(links)
        self.crossing: dict[Namespace, list[tuple[bytes, int, int]]] = defaultdict(list)
        self.queues: dict[End, int] = {}
        for number, ends in enumerate(links):
            stubs = wiring.shaper.stubs(ends[0].interface, ends[1].interface)
            for side, (near, far) in enumerate((ends, ends[::-1])):
                direction, last = 2 * number + side, stubs[1 - side] if stubs else near
                self.queues[near] = self.queues[last] = direction
                to_host = number >= len(topology.links) and not side  # spares its namespace
                counted, column = (last, _SENT) if to_host else (far, _RECEIVED)
                label = f"{counted.interface}:".encode()
                self.crossing[counted.namespace].append((label, column, direction))

    def crossed(self) -> Ints:
        """A row of packets and bytes for each direction."""
        counts = [(0, 0)] * self.directions
        for namespace, interfaces in self.crossing.items():
            with namespace.entered(), open(_INTERFACES, "rb", buffering=0) as file:
                rows = {row[0]: row for row in map(bytes.split, file.readall().splitlines())}
            for label, column, direction in interfaces:
                if row := rows.get(label):  # a user may have deleted it
                    counts[direction] = int(row[column + 1]), int(row[column])
        return np.array(counts)

    def dropped(self, shaper: Shaper) -> Ints:
        """The drops of each direction."""
        drops = Counter(shaper.lost())
        for namespace in shaper.queueing():
            with namespace.entered():
                drops.update({End(namespace, name): n for name, n in netlink.queue_drops().items()})
        counts = np.zeros(self.directions, np.int64)
        for end in drops.keys() & self.queues.keys():
            counts[self.queues[end]] += drops[end]
        return counts


_gauges_of = cache(_Gauges)


def counters(job: Job) -> Counters:
    lab = job.lab
    changes, rerouting = tuple(lab.changes), lab.changing.locked()
    silent = frozenset(lab.silenced)
    seen = _seen_faults(lab)
    rerouting = rerouting or lab.changing.locked() or changes != tuple(lab.changes)
    faults = lab.injected if seen is None else (seen | lab.injected) if rerouting else seen
    gauges = _gauges_of(lab)
    packets, octets = gauges.crossed().T.reshape(2, -1, 2)
    return Counters(
        at_s=time.monotonic(),
        packets=packets,
        bytes=octets,
        drops=gauges.dropped(lab.wiring.shaper).reshape(-1, 2),
        faults=faults | Faults(silent),
        silent=silent,
        rerouting=rerouting,
        changes=changes,
        loops=lab.guard.loops,
        shaping=lab.wiring.shaper.view(),
    )


def _seen_faults(lab: LiveLab) -> Faults | None:
    """What the controller knows to be dead; None while it restarts."""

    def give_up() -> None:
        raise TimeoutError

    with suppress(TimeoutError):
        return lab.control.converged(check=give_up, allow_error=True).faults
    return None
