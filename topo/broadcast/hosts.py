"""Extends a broadcast between switches to any number of hosts a switch.

The algorithm reaches one host of each switch, its *leader*. Once the leader has made its last
send to another switch, the switch's hosts inform each other, all holders sending in every step.
A host starts as many of those sends at once as its switch has links, within the port limit.
"""

from collections import defaultdict
from collections.abc import Iterator

from hoplab.topo.broadcast.schedule import Schedule, Send
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology


def for_all_hosts(topology: Topology, between: Schedule, source: int, faults: Faults) -> Schedule:
    """The broadcast from the host `source`, given the schedule `between` the switches."""

    def live(switch: int) -> list[int]:
        hosts = (host for host in topology.hosts_of(switch) if host not in faults.hosts)
        return sorted(hosts, key=lambda host: host != source)

    hosts = {between.source: live(between.source)}
    free_from = {between.source: 0}
    steps: defaultdict[int, list[Send]] = defaultdict(list)
    for number, step in enumerate(between.steps):
        for send in step:
            hosts |= {switch: live(switch) for switch in send.deliver}
            leaders = tuple(hosts[switch][0] for switch in send.deliver)
            steps[number].append(Send(send.path, leaders, send.adaptive, hosts[send.path[0]][0]))
            free_from |= dict.fromkeys((send.path[0], *send.deliver), number + 1)
    for switch, first in free_from.items():
        links = max(1, len(topology.neighbors(switch)))
        ports = min(between.ports or links, links)
        for number, local in enumerate(_within(switch, hosts[switch], ports), start=first):
            steps[number] += local
    return Schedule(source, tuple(tuple(steps[n]) for n in range(len(steps))), between.ports)


def _within(switch: int, hosts: list[int], ports: int) -> Iterator[list[Send]]:
    """The steps in which the first of `hosts` informs the rest: a (ports + 1)-nomial tree."""
    holders = 1
    while waiting := hosts[holders : holders * (ports + 1)]:
        yield [Send((switch,), (to,), sender=hosts[n % holders]) for n, to in enumerate(waiting)]
        holders += len(waiting)
