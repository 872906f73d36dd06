"""Counts, in the kernel, a run's packets on every link, and the drops that no setting asked for."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from hoplab.emu.linux.frames import ETH_P_ALL, keep_only, packet_socket, statistics
from hoplab.emu.linux.namespaces import Namespace, close_all
from hoplab.emu.linux.netlink import attributes, dump
from hoplab.emu.live import LiveLab
from hoplab.emu.spec import host_interface, link_interface
from hoplab.emu.switches.ovs.daemons import Daemon
from hoplab.topo.topology import Ints

_SO_MEMINFO = 55
_DROPS = struct.Struct("32xI")  # of a socket's memory information
_NETLINK_SOCK_DIAG, _DIAG_BY_FAMILY, _SHOW_MEMINFO, _MEMINFO = 4, 20, 0x10, 6
_DIAG_ANSWER = struct.Struct("4xI8x")  # the socket's inode


class Counters:
    """A packet socket at the end of each link, never read, which counts what its filter passes.

    `links[node, port]` has crossed the link that leaves by that port, and `hosts[node]` has reached
    the node's host.
    """

    def __init__(self, lab: LiveLab, protocol: int, port: int) -> None:
        topology, wiring = lab.topology, lab.wiring
        self.links: Ints = np.zeros(topology.adjacency.shape, np.int64)
        self.hosts: Ints = np.zeros(topology.nodes, np.int64)
        self._filter = protocol, port
        self._taps: list[tuple[socket.socket, Ints, tuple[int, ...]]] = []
        self._places: list[tuple[Namespace, str, Ints, tuple[int, ...]]] = [
            (wiring.switch(far), link_interface(topology, far, node), self.links, (node, out))
            for node in range(topology.nodes)
            for out, far in enumerate(topology.neighbors(node))
        ]
        self._places += [
            (host, host_interface(node), self.hosts, (node,))
            for node, host in enumerate(wiring.hosts)
        ]

    def __enter__(self) -> Self:
        try:
            for namespace, interface, counts, index in self._places:
                with namespace.entered():
                    tap = packet_socket(every_interface=False)
                self._taps.append((tap, counts, index))
                tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)
                keep_only(tap, *self._filter, snap=1)
                tap.bind((interface, ETH_P_ALL))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        close_all(tap for tap, _, _ in self._taps)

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
    return int(_DROPS.unpack(receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _DROPS.size))[0])


def switch_drops(lab: LiveLab) -> dict[int, int]:
    """The packets that userspace switches were too slow to read, by the inode of the socket."""
    found: dict[int, int] = {}
    for daemon in lab.wiring.daemons if lab.spec.datapath == "user" else ():
        # The daemon may be dead. A kernel without packet diagnostics leaves the drops unexplained,
        # which blames the machine unless a queue was full too.
        with suppress(OSError):
            own = _open_files(daemon)
            found |= {i: n for i, n in _packet_sockets(daemon.namespace) if f"socket:[{i}]" in own}
    return found


def _open_files(daemon: Daemon) -> set[str]:
    pid = (daemon.folder / "ovs-vswitchd.pid").read_text().strip()
    names = set()
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            names.add(os.readlink(entry))
    return names


def _packet_sockets(namespace: Namespace) -> Iterator[tuple[int, int]]:
    request = struct.pack("B7xI8x", socket.AF_PACKET, _SHOW_MEMINFO)
    with namespace.entered():
        diagnostics = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)
    with diagnostics:
        for answer in dump(diagnostics, _DIAG_BY_FAMILY, request):
            memory = attributes(answer[_DIAG_ANSWER.size :])[_MEMINFO]
            yield _DIAG_ANSWER.unpack_from(answer)[0], _DROPS.unpack_from(memory)[0]
