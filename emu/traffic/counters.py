"""Counts, in the kernel, a run's packets on every link, and the drops that no setting asked for."""

import socket
from contextlib import ExitStack

import numpy as np

from hoplab.emu.links.shaper import End
from hoplab.emu.linux.frames import ETH_P_ALL, keep_only, packet_socket, statistics
from hoplab.emu.linux.namespaces import close_all
from hoplab.emu.linux.netlink import MEMINFO_DROPS
from hoplab.emu.live import LiveLab
from hoplab.topo.topology import Ints

_SO_MEMINFO = 55


class Counters:
    """A packet socket at the end of each link, never read, which counts what its filter passes.

    `links[node, port]` has crossed the link that leaves by that port, and `hosts[node]` has reached
    the node's host.
    """

    def __init__(self, lab: LiveLab, protocol: int, port: int, stack: ExitStack) -> None:
        topology = lab.topology
        self.links: Ints = np.zeros(topology.adjacency.shape, np.int64)
        self.hosts: Ints = np.zeros(topology.nodes, np.int64)
        self._taps: list[tuple[socket.socket, Ints, tuple[int, ...]]] = []
        stack.callback(lambda: close_all(tap for tap, _, _ in self._taps))

        def count(end: End, counts: Ints, *index: int) -> None:
            with end.namespace.entered():
                tap = packet_socket(every_interface=False)
            self._taps.append((tap, counts, index))
            tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)
            keep_only(tap, protocol, port, snap=1)
            tap.bind((end.interface, ETH_P_ALL))

        for node in range(topology.nodes):
            for out, far in enumerate(topology.neighbors(node)):
                count(lab.wiring.link_end(far, node), self.links, node, out)
        for host in range(topology.endpoints):
            count(lab.wiring.host_ends(host)[0], self.hosts, host)

    def update(self) -> int:
        """Add the packets since the last call, and return their number."""
        fresh = 0
        for tap, counts, index in self._taps:
            passed, _ = statistics(tap)
            counts[index] += passed
            fresh += passed
        return fresh


def socket_drops(receiver: socket.socket) -> int:
    """The packets for which a socket had no room."""
    memory = receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, MEMINFO_DROPS.size)
    return int(MEMINFO_DROPS.unpack(memory)[0])
