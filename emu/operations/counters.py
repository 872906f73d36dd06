"""The operation `counters`: what every link has carried and dropped, cheap enough to poll."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hoplab.common.record import Record
from hoplab.emu.control.loops import Loop
from hoplab.emu.links.settings import ShapingView
from hoplab.emu.links.shaper import End
from hoplab.emu.linux import netlink
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.live import FaultChange, Job, LiveLab
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Ints, Link

_INTERFACES = Path("/proc/thread-self/net/dev")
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


class _Direction(NamedTuple):
    """Its frames are counted in a `column` of the interface `counted`, and wait in `queues`."""

    counted: End
    column: int
    queues: list[End]


def counters(job: Job) -> Counters:
    lab = job.lab
    changes, rerouting = tuple(lab.changes), lab.changing.locked()
    silent = frozenset(lab.silenced)
    seen = _seen_faults(lab)
    rerouting = rerouting or lab.changing.locked() or changes != tuple(lab.changes)
    faults = lab.injected if seen is None else (seen | lab.injected) if rerouting else seen
    shaping, lost = lab.wiring.shaper.view(), lab.wiring.shaper.lost()

    @cache
    def read(namespace: Namespace) -> tuple[dict[str, list[str]], dict[str, int]]:
        with namespace.entered():
            rows = map(str.split, _INTERFACES.read_text().splitlines()[2:])
            drops = netlink.queue_drops() if shaping or silent else {}
        return {row[0].removesuffix(":"): row for row in rows}, drops

    counts = []
    for (namespace, interface), column, queues in _directions(lab):
        row = read(namespace)[0].get(interface)  # a user may have deleted it
        drops = sum(read(end[0])[1].get(end[1], 0) + lost.get(end, 0) for end in queues)
        counts.append((int(row[column + 1]), int(row[column]), drops) if row else (0, 0, drops))
    packets, octets, dropped = np.array(counts).reshape(-1, 2, 3).transpose(2, 0, 1)
    return Counters(
        at_s=time.monotonic(),
        packets=packets,
        bytes=octets,
        drops=dropped,
        faults=faults | Faults(silent),
        silent=silent,
        rerouting=rerouting,
        changes=changes,
        loops=lab.guard.loops,
        shaping=shaping,
    )


def _seen_faults(lab: LiveLab) -> Faults | None:
    """What the controller knows to be dead; None while it restarts."""

    def give_up() -> None:
        raise TimeoutError

    with suppress(TimeoutError):
        return lab.control.converged(check=give_up, allow_error=True).faults
    return None


def _directions(lab: LiveLab) -> Iterator[_Direction]:
    """In the order of `Counters`. A host's namespace is read only if its link is shaped."""
    wiring, stubs = lab.wiring, lab.wiring.shaper.stubs
    for a, b in lab.topology.links:
        at_a, at_b = wiring.link_end(a, b), wiring.link_end(b, a)
        relay = stubs(at_a.interface, at_b.interface)
        yield _Direction(at_b, _RECEIVED, [at_a, *relay[1:]])
        yield _Direction(at_a, _RECEIVED, [at_b, *relay[:1]])
    for host in range(lab.topology.endpoints):
        at_host, at_switch = wiring.host_ends(host)
        relay = stubs(at_host.interface, at_switch.interface)
        shaped = lab.spec.shaping.of_host(host)
        yield _Direction(relay[0] if relay else at_switch, _SENT, [at_switch, *relay[:1]])
        yield _Direction(at_switch, _RECEIVED, [at_host, *relay[1:]] if shaped else [])
