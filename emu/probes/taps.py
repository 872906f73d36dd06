"""Watches probes arrive at the switches, so that paths are observed and not assumed."""

import socket
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

from hoplab.emu.control.guard import arrivals
from hoplab.emu.linux.frames import (
    Ancillary,
    keep_arp,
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
_ARP = struct.Struct("!20xH6x4s6x4s")  # the operation, and the sender's and the target's address
_SNAP = 96


class HopRecord(NamedTuple):
    """A probe entering switch `node` from the switch `previous`, or from a host if that is None.

    `vlans` lists its VLAN ids, outermost first.
    """

    time_ns: int
    node: int
    sequence: int
    vlans: tuple[int, ...]
    previous: int | None


class Taps:
    """A packet socket in each namespace of switches, for the probes to one UDP port, or for ARP."""

    def __init__(self, lab: LiveLab, port: int | None) -> None:
        self._sockets = []
        self._since = time.time_ns()
        self._addressing = lab.addressing
        self._ends = arrivals(lab.addressing)
        for namespace in lab.switches.namespaces:
            with namespace.entered():
                tap = packet_socket()
            prepare_receiver(tap)
            if port is None:
                keep_arp(tap, _SNAP)
            else:
                keep_only(tap, socket.IPPROTO_UDP, port, _SNAP)
            while _receive(tap):  # what came before the filter
                pass
            self._sockets.append(tap)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        close_all(self._sockets)

    def drain(self) -> Iterator[HopRecord]:
        """The probes that have been seen since the last call."""
        for frame, ancillary, previous, node in self._frames():
            inner = frame[12:14] == _VLAN
            payload = _PAYLOAD + 4 * inner
            if len(frame) >= payload + PROBE.size:
                tags = outer_vlan_tag(ancillary)[2:] + frame[14:16] * inner
                vlans = tuple(tag & 0xFFF for (tag,) in struct.iter_unpack("!H", tags))
                *_, sequence, sent = PROBE.unpack_from(frame, payload)
                if sent >= self._since:  # or it is a straggler of an earlier job
                    yield HopRecord(kernel_time(ancillary), node, sequence, vlans, previous)

    def drain_arp(self) -> Iterator[tuple[int, int, HopRecord]]:
        """ARP between hosts: the sender, the target, and a record with the operation's number."""
        hosts = {socket.inet_aton(host.ip): n for n, host in enumerate(self._addressing.hosts)}
        for frame, ancillary, previous, node in self._frames():
            operation, sender, target = _ARP.unpack_from(frame.ljust(_ARP.size, b"\0"))
            if sender in hosts and target in hosts:
                record = HopRecord(kernel_time(ancillary), node, operation, (), previous)
                yield hosts[sender], hosts[target], record

    def _frames(self) -> Iterator[tuple[bytes, Ancillary, int | None, int]]:
        """Only those from before the call, since a loop may bring more for ever."""
        until = time.time_ns()
        for tap in self._sockets:
            while received := _receive(tap):
                frame, ancillary, interface = received
                if interface in self._ends:
                    yield frame, ancillary, *self._ends[interface]
                if kernel_time(ancillary) > until:
                    break


def _receive(tap: socket.socket) -> tuple[bytes, Ancillary, str] | None:
    try:
        frame, ancillary, _, address = tap.recvmsg(_SNAP, 128)
    except BlockingIOError:
        return None
    return frame, ancillary, address[0]
