"""The next hops of paths of least delay, by Dijkstra's algorithm."""

import heapq

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.common.kernels import Kernel
from hoplab.topo.forwarding.function import Delays
from hoplab.topo.topology import Ints, Topology


def link_delays(topology: Topology) -> Delays:
    """`[switch, port]`: the link's delay in whole picoseconds, or in cycles if it has no time.

    Whole numbers add up exactly, so paths of equal delay tie. A link takes one cycle unless told.
    """
    delays = np.zeros(topology.adjacency.shape)
    links = {} if topology.plain_links else {ends: topology.link(*ends) for ends in topology.links}
    in_cycles = any(link.cycles and not link.delay for link in links.values())
    if in_cycles and any(link.delay for link in links.values()):
        raise InputError(
            f"some delays of {topology.name} are times and others cycles, which 'least-delay' "
            f"cannot compare: give a cycle's length, as in {spell('cycle_time', '1ns')}"
        )
    for (a, b), link in links.items():
        delay = link.cycles or 1 if in_cycles else round(link.delay * 1e12)
        delays[a, topology.port(a, b)] = delays[b, topology.port(b, a)] = delay
    return delays


def least_delay_ports(adjacency: Ints, delays: Delays, destinations: Ints) -> Ints:
    """`[i, switch]`: the port towards `destinations[i]`, or -1.

    Ties in delay go to the fewest hops. What ties remain are spread in a fixed, random-looking
    order, so that a fault moves only the paths that it breaks.
    """
    ports = np.full((len(destinations), len(adjacency)), -1, dtype=np.int32)
    search = _search.sized(12 * len(destinations) * adjacency.size)
    search(adjacency.astype(np.int64), delays, destinations.astype(np.int64), ports)
    return ports


@Kernel
def _search(adjacency: Ints, delays: Delays, destinations: Ints, ports: Ints) -> None:
    nodes, degree = adjacency.shape
    for row, destination in enumerate(destinations):
        delay, hops = np.full(nodes, np.inf), np.zeros(nodes, np.int64)
        delay[destination] = 0
        heap = [(delay[destination], hops[destination], destination)]
        while heap:
            far, steps, node = heapq.heappop(heap)
            if (far, steps) > (delay[node], hops[node]):
                continue
            least_rank = 1 << 31
            for port in range(degree):
                there = adjacency[node, port]
                if there < 0:
                    continue
                offer = far + delays[node, port], steps + 1
                if offer < (delay[there], hops[there]):
                    delay[there], hops[there] = offer
                    heapq.heappush(heap, (offer[0], offer[1], there))
                elif (delay[there] + delays[node, port], hops[there] + 1) == (far, steps):
                    rank = (node * 7919 + destination * 104729 + there * 1299709) % 2147483647
                    rank = (rank * rank + 12345) % 2147483647 * 48271 % 2147483647
                    if rank < least_rank:
                        least_rank, ports[row, node] = rank, port
