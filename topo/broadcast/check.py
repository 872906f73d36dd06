"""The one checker of schedules. It knows no algorithm."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from hoplab.common.errors import NetworkError
from hoplab.topo.broadcast.mesh import mesh_sides
from hoplab.topo.broadcast.schedule import Schedule, Send, Step
from hoplab.topo.families.grid import Grid
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.topology import Topology, components


def audience(topology: Topology, source: int, faults: Faults = NO_FAULTS) -> set[int]:
    """The live hosts that a path joins to the source, without the source."""
    part = components(faults.adjacency(topology))[topology.switch_of]
    joined = faults.live_hosts(topology) & (part == part[source])
    return set(joined.nonzero()[0].tolist()) - {source}


def check_schedule(topology: Topology, schedule: Schedule, faults: Faults = NO_FAULTS) -> None:
    """Raise NetworkError at the first broken rule.

    Each host of the audience gets exactly one copy and nobody else gets any; senders hold the
    message from an earlier step; paths follow live links; and in a step no host exceeds the port
    limit and no directed channel is used twice.
    """
    for flaw in _flaws(topology, schedule, faults):
        raise NetworkError(f"the broadcast on {topology.name} is wrong: {flaw}")


def _flaws(topology: Topology, schedule: Schedule, faults: Faults) -> Iterator[str]:
    source = schedule.source
    if not (0 <= source < topology.endpoints and faults.live_hosts(topology)[source]):
        yield f"the source {source} is no live host"
    links = [set(row) - {-1} for row in faults.adjacency(topology).tolist()]
    waiting = audience(topology, source, faults)
    holders = {source}
    for number, step in enumerate(schedule.steps, start=1):
        for flaw in _step_flaws(topology, step, holders, links, schedule.ports):
            yield f"in step {number}, {flaw}"
        for host in (host for send in step for host in send.deliver):
            if host in holders:
                yield f"in step {number}, host {host} gets a second copy"
            if host not in waiting:
                yield f"in step {number}, host {host} gets a copy but is dead"
            holders.add(host)
            waiting.discard(host)
    if waiting:
        yield f"{len(waiting)} of the live hosts get no copy, the first being {min(waiting)}"


def _step_flaws(
    topology: Topology, step: Step, holders: set[int], links: list[set[int]], ports: int | None
) -> Iterator[str]:
    channels = set()
    for send in step:
        if not _delivers_along_path(topology, send):
            yield f"{send.deliver} are not hosts along the path {send.path}, up to its end"
        if send.sender not in holders:
            yield f"host {send.sender} sends without holding the message"
        if topology.switch_of[send.sender] != send.path[0]:
            yield f"the path {send.path} does not begin at the switch of host {send.sender}"
        for a, b in pairwise(send.path):
            if b not in links[a]:
                yield f"{a}-{b} is no live link"
            if (a, b) in channels:
                yield f"the channel {a}>{b} is used twice"
            channels.add((a, b))
        if send.adaptive and not _is_west_first_unicast(topology, send):
            yield f"the adaptive send {send.path} is no minimal west-first unicast in a mesh"
    for sender, count in Counter(send.sender for send in step).items():
        if ports is not None and count > ports:
            yield f"host {sender} starts {count} sends, over the port limit of {ports}"


def _delivers_along_path(topology: Topology, send: Send) -> bool:
    if not (send.deliver and all(0 <= host < topology.endpoints for host in send.deliver)):
        return False
    switches, ahead = [topology.switch_of[host] for host in send.deliver], iter(send.path)
    return all(switch in ahead for switch in switches) and switches[-1] == send.path[-1]


def _is_west_first_unicast(topology: Topology, send: Send) -> bool:
    if not (isinstance(topology, Grid) and mesh_sides(topology)) or len(send.deliver) > 1:
        return False
    places = [topology.coordinates(node) for node in send.path]
    distance = sum(abs(a - b) for a, b in zip(places[0], places[-1], strict=True))
    west = [there[0] < here[0] for here, there in pairwise(places)]
    return len(west) == distance and west == sorted(west, reverse=True)
