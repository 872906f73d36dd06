"""The probe on the wire, for the loops that cannot afford Scapy. `layer.Probe` is the same."""

import socket
import struct

from hoplab.emu.switches.ovs.buffers import enlarge_buffer

# Each job that sends probes takes one of these UDP ports, so that jobs can overlap.
PROBE_PORTS = range(25400, 25416)

# Source, destination, first tag, sequence number, send time in nanoseconds since 1970.
PROBE = struct.Struct("!HHHIQ")
SEND_TIME = struct.Struct("!Q")
SEND_TIME_OFFSET = PROBE.size - SEND_TIME.size

SO_TIMESTAMPNS = 35
TIMESPEC = struct.Struct("ll")


def prepare_receiver(receiver: socket.socket) -> None:
    """Non-blocking, with kernel timestamps, and with as large a buffer as this user may have."""
    receiver.setblocking(False)
    receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    enlarge_buffer(receiver)


def kernel_time(ancillary: list[tuple[int, int, bytes]]) -> int:
    """When the kernel received a packet, in nanoseconds since 1970."""
    stamp = next(d for level, kind, d in ancillary if (level, kind) == _TIMESTAMP)
    seconds, nanoseconds = TIMESPEC.unpack(stamp)
    return int(seconds * 1_000_000_000 + nanoseconds)


_TIMESTAMP = (socket.SOL_SOCKET, SO_TIMESTAMPNS)
