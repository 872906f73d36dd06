"""The rules of a broadcast, beyond those of all workloads."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from hoplab.common.errors import NetworkError
from hoplab.topo.broadcast.mesh import mesh_sides
from hoplab.topo.broadcast.schedule import Schedule, Send
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.topology import Ints, Topology, components
from hoplab.topo.workload.check import flaws
from hoplab.topo.workload.transfers import EVERY_HOST, Goal


def audience(topology: Topology, source: int, faults: Faults = NO_FAULTS) -> Ints:
    """The live hosts that a path joins to the source, the source among them."""
    part = components(faults.adjacency(topology))[topology.switch_of]
    return np.flatnonzero(faults.live_hosts(topology) & (part == part[source]))


def check_schedule(topology: Topology, schedule: Schedule, faults: Faults = NO_FAULTS) -> None:
    """Raise NetworkError at the first broken rule.

    Each host of the audience gets exactly one copy and nobody else gets any; senders hold the
    message from an earlier step; paths follow live links; and in a step no host exceeds the port
    limit and no directed channel is used twice.
    """
    source = schedule.source
    goal = Goal(audience(topology, source, faults), np.array([source]), np.array([EVERY_HOST]))
    dead = [f"the source {source} is no live host"] if faults.kills(topology, source) else []
    general = flaws(topology, faults, schedule.transfers, goal)
    for flaw in chain(dead, _step_flaws(topology, schedule), general):
        raise NetworkError(f"the broadcast on {topology.name} is wrong: {flaw}")


def _step_flaws(topology: Topology, schedule: Schedule) -> Iterator[str]:
    for number, step in enumerate(schedule.steps, start=1):
        where, ports = f"in step {number},", schedule.ports
        hops = Counter(hop for send in step for hop in pairwise(send.path))
        for a, b in (hop for hop, count in hops.items() if count > 1):
            yield f"{where} the channel {a}>{b} is used twice"
        for sender, count in Counter(send.sender for send in step).items():
            if ports is not None and count > ports:
                yield f"{where} host {sender} starts {count} sends, over the port limit of {ports}"
        for send in step:
            if send.adaptive and not _is_west_first_unicast(topology, send):
                yield f"{where} the adaptive send {send.path} is no minimal west-first unicast"


def _is_west_first_unicast(topology: Topology, send: Send) -> bool:
    if not (isinstance(topology, Grid) and mesh_sides(topology)) or len(send.deliver) > 1:
        return False
    places = [topology.coordinates(node) for node in send.path]
    distance = sum(abs(a - b) for a, b in zip(places[0], places[-1], strict=True))
    west = [there[0] < here[0] for here, there in pairwise(places)]
    return len(west) == distance and west == sorted(west, reverse=True)
