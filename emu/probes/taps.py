"""Watches probes arrive at the switches, so that paths are observed and not assumed."""

import socket
import struct
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from hoplab.emu.control.guard import arrivals
from hoplab.emu.linux.buffers import RECEIVE_BUFFER
from hoplab.emu.linux.frames import keep_arp, keep_only, packet_socket, prepare_receiver
from hoplab.emu.linux.namespaces import close_all
from hoplab.emu.linux.receiving import Receiver
from hoplab.emu.live import LiveLab
from hoplab.emu.probes.format import LEADER, PROBE, PROBE_FIELDS

_VLAN = 0x8100
_PAYLOAD = 14 + 20 + 8  # after the Ethernet, IPv4 and UDP headers
_ARP = struct.Struct("!20xH6x4s6x4s")  # the operation, and the sender's and the target's address
_SNAP = 96
_MAX_HELD = 2 * RECEIVE_BUFFER // 512  # frames in a tap; a loop may bring more for ever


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
        self._receiver = Receiver(_SNAP)
        indexes = lab.wiring.indexes
        self._ends = {indexes[name]: end for name, end in arrivals(lab.addressing).items()}
        for namespace in lab.switches.namespaces:
            with namespace.entered():
                tap = packet_socket()
            self._sockets.append(tap)
            prepare_receiver(tap)
            if port is None:
                keep_arp(tap, _SNAP)
            else:
                keep_only(tap, socket.IPPROTO_UDP, port, _SNAP)
            for _ in self._receiver.read([tap.fileno()], _MAX_HELD):  # what came before the filter
                pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        close_all(self._sockets)

    def drain(self) -> Iterator[HopRecord]:
        """The probes that have been seen since the last call."""
        for seen in self._receiver.read(map(socket.socket.fileno, self._sockets), _MAX_HELD):
            kind, tag = seen.data[:, 12:16].view(">u2").astype(int).T
            inner = np.where(kind == _VLAN, tag & 0xFFF, -1)
            start = _PAYLOAD + 4 * (inner >= 0)
            payloads = np.take_along_axis(seen.data, start[:, None] + np.arange(PROBE.size), axis=1)
            probes = payloads.view(PROBE_FIELDS)[:, 0]
            # An older probe is a straggler of an earlier job.
            ours = (seen.length >= start + PROBE.size) & (probes["sent_ns"] >= self._since)
            ours &= probes["sequence"] != LEADER
            columns = seen.interface, seen.time_ns, probes["sequence"], seen.vlan, inner
            rows = np.column_stack(columns)[ours].tolist()
            for interface, time_ns, sequence, outer_id, inner_id in rows:
                if end := self._ends.get(interface):
                    yield HopRecord(time_ns, end[1], sequence, _vlans(outer_id, inner_id), end[0])

    def drain_arp(self) -> Iterator[tuple[int, int, HopRecord]]:
        """ARP between hosts: the sender, the target, and a record with the operation's number."""
        hosts = {socket.inet_aton(host.ip): n for n, host in enumerate(self._addressing.hosts)}
        for seen in self._receiver.read(map(socket.socket.fileno, self._sockets), _MAX_HELD):
            rows = np.column_stack((seen.interface, seen.time_ns)).tolist()
            for frame, (interface, time_ns) in zip(seen.data, rows, strict=True):
                operation, sender, target = _ARP.unpack_from(frame)
                if sender in hosts and target in hosts and (end := self._ends.get(interface)):
                    record = HopRecord(time_ns, end[1], operation, (), end[0])
                    yield hosts[sender], hosts[target], record


@lru_cache(4096)
def _vlans(*ids: int) -> tuple[int, ...]:
    return tuple(each for each in ids if each >= 0)
