"""Keeps hosts' ARP entries from filling the kernel's table, which the whole machine shares."""

import fcntl
import socket
import struct
from contextlib import ExitStack, suppress

from hoplab.emu.live import LiveLab
from hoplab.emu.probes.sockets import HostSockets

MAX_LEARNT = 200  # pairs; the table holds 1,024 entries, not counting permanent ones

_SIOCDARP, _SIOCGARP, _SIOCSARP = 0x8953, 0x8954, 0x8955
_COMPLETE, _PERMANENT = 0x2, 0x4
_REQUEST = struct.Struct("H2x4s8x16si16x16s")  # the IP address, the MAC, flags, the device


class Neighbours:
    """Makes entries that ARP has found permanent, until `stack` ends and removes them."""

    def __init__(self, lab: LiveLab, sockets: HostSockets, stack: ExitStack) -> None:
        self._hosts, self._sockets, self._stack = lab.addressing.hosts, sockets, stack

    def keep(self, a: int, b: int) -> None:
        """What the two hosts have learnt of each other."""
        for host, other in (a, b), (b, a):
            udp, device = self._sockets.of[host], self._hosts[host].interface.encode()
            address = socket.AF_INET, socket.inet_aton(self._hosts[other].ip)
            with suppress(OSError):  # it has no such entry
                entry = fcntl.ioctl(udp, _SIOCGARP, _REQUEST.pack(*address, b"", 0, device))
                *_, mac, flags, _ = _REQUEST.unpack(entry)
                if flags == _COMPLETE:
                    entry = _REQUEST.pack(*address, mac, _COMPLETE | _PERMANENT, device)
                    fcntl.ioctl(udp, _SIOCSARP, entry)
                    self._stack.callback(_remove, udp, entry)


def _remove(udp: socket.socket, entry: bytes) -> None:
    with suppress(OSError):  # a fault has removed it
        fcntl.ioctl(udp, _SIOCDARP, entry)
