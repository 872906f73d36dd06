"""Watches probes arrive at the switches, so that paths are observed and not assumed."""

import socket
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

from hoplab.emu.linux.frames import (
    keep_only,
    kernel_time,
    outer_vlan_tag,
    packet_socket,
    prepare_receiver,
)
from hoplab.emu.linux.namespaces import close_all
from hoplab.emu.live import LiveLab
from hoplab.emu.probes.format import PROBE

_VLAN = b"\x81\x00"
_PAYLOAD = 14 + 20 + 8  # after the Ethernet, IPv4 and UDP headers
_SNAP = 96


class HopRecord(NamedTuple):
    """A probe entering switch `node`. `vlans` lists its VLAN ids, outermost first."""

    time_ns: int
    node: int
    sequence: int
    vlans: tuple[int, ...]


class Taps:
    """A packet socket in each namespace of switches, for the probes to one UDP port."""

    def __init__(self, lab: LiveLab, port: int) -> None:
        self._sockets = []
        self._since = time.time_ns()
        self._node_of = {
            interface: node
            for node in range(lab.topology.nodes)
            for interface in lab.addressing.interfaces(node).values()
        }
        for namespace in lab.switches.namespaces:
            with namespace.entered():
                tap = packet_socket()
            prepare_receiver(tap)
            keep_only(tap, socket.IPPROTO_UDP, port, _SNAP)
            while _receive(tap):  # what came before the filter
                pass
            self._sockets.append(tap)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        close_all(self._sockets)

    def drain(self) -> Iterator[HopRecord]:
        """What has been seen since the last call."""
        for tap in self._sockets:
            while received := _receive(tap):
                frame, ancillary, interface = received
                inner = frame[12:14] == _VLAN
                payload = _PAYLOAD + 4 * inner
                if interface in self._node_of and len(frame) >= payload + PROBE.size:
                    tags = outer_vlan_tag(ancillary)[2:] + frame[14:16] * inner
                    vlans = tuple(tag & 0xFFF for (tag,) in struct.iter_unpack("!H", tags))
                    *_, sequence, sent = PROBE.unpack_from(frame, payload)
                    if sent >= self._since:  # or it is a straggler of an earlier job
                        node = self._node_of[interface]
                        yield HopRecord(kernel_time(ancillary), node, sequence, vlans)


def _receive(tap: socket.socket) -> tuple[bytes, list[tuple[int, int, bytes]], str] | None:
    try:
        frame, ancillary, _, address = tap.recvmsg(_SNAP, 128)
    except BlockingIOError:
        return None
    return frame, ancillary, address[0]
