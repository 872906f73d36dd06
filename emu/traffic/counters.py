"""Counts, in the kernel, a run's packets on every link, and the drops that no setting asked for."""

import socket
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from hoplab.emu.links.shaper import End
from hoplab.emu.linux.frames import ETH_P_ALL, keep_only, packet_socket, statistics
from hoplab.emu.linux.namespaces import close_all
from hoplab.emu.linux.netlink import MEMINFO_DROPS
from hoplab.emu.live import LiveLab
from hoplab.emu.traffic.channels import Channels
from hoplab.topo.topology import Ints

_SO_MEMINFO = 55


class Counters:
    """A packet socket at the far end of each channel, which counts what its filter passes.

    `crossed[channel]` has crossed that channel.
    """

    def __init__(
        self, lab: LiveLab, channels: Channels, protocol: int, port: int, stack: ExitStack
    ) -> None:
        self._channels, self._filter = channels, (protocol, port)
        self._taps: list[socket.socket] = []
        stack.callback(close_all, self._taps)
        topology, wiring = lab.topology, lab.wiring
        for near, far in channels.ends:
            self._count(wiring.link_end(far, near))
        at_hosts, at_switches = zip(*map(wiring.host_ends, range(topology.endpoints)), strict=True)
        for end in *at_switches, *at_hosts:
            self._count(end)
        # What comes by a link for a switch's hosts is what reaches its only host, unless that
        # host's link may drop. Otherwise it takes a second socket at each of the switch's links.
        self._ending_at: list[tuple[int, int]] = []  # a switch, and a socket that counts for it
        for switch in range(topology.edge_switches):
            hosts = topology.hosts_of(switch)
            if len(hosts) == 1 and not channels.settings[channels.down[hosts[0]]]:
                self._ending_at.append((switch, channels.down[hosts[0]]))
                continue
            addresses = [lab.addressing.hosts[host].ip for host in hosts]
            for neighbor in topology.neighbors(switch):
                self._ending_at.append((switch, len(self._taps)))
                self._count(wiring.link_end(switch, neighbor), addresses)
        self._counts: Ints = np.zeros(len(self._taps), np.int64)
        self.crossed = self._counts[: len(channels)]

    def _count(self, end: End, addresses: Sequence[str] = ()) -> None:
        with end.namespace.entered():
            tap = packet_socket(every_interface=False)
        self._taps.append(tap)
        tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)  # it is never read
        keep_only(tap, *self._filter, snap=1, addresses=addresses)
        tap.bind((end.interface, ETH_P_ALL))

    def update(self) -> int:
        """Add the packets since the last call, and return their number."""
        fresh = [statistics(tap)[0] for tap in self._taps]
        self._counts += fresh
        return sum(fresh)

    @property
    def at_hosts(self) -> int:
        """The packets that have reached a host."""
        return int(self.crossed[self._channels.down].sum())

    @property
    def between_switches(self) -> Ints:
        """The part of `crossed` for the channels between switches."""
        return self.crossed[: len(self._channels.ends)]

    def passing(self) -> Ints:
        """For each switch, the packets that came by a link and were not for its own hosts."""
        passing = np.zeros(self._channels.topology.nodes, np.int64)
        for channel, (_, far) in enumerate(self._channels.ends):
            passing[far] += self._counts[channel]
        for switch, tap in self._ending_at:
            passing[switch] -= self._counts[tap]
        return passing


def socket_drops(receiver: socket.socket) -> int:
    """The packets for which a socket had no room."""
    memory = receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, MEMINFO_DROPS.size)
    return int(MEMINFO_DROPS.unpack(memory)[0])
