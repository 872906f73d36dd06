"""Packet sockets: what the kernel keeps out of a frame, and the filters that it can run."""

import ctypes
import socket
import struct
from collections.abc import Sequence
from ipaddress import IPv4Address
from itertools import chain

from hoplab.emu.linux.buffers import enlarge_receive_buffer

ETH_P_ALL = 3
SOL_PACKET = 263
PACKET_STATISTICS, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING = 6, 8, 23
ANCILLARY_BYTES = 128
SO_TIMESTAMPNS = 35
VLAN_VALID = 0x10  # in the status of PACKET_AUXDATA

_SO_ATTACH_FILTER = 26
_TIMESTAMP, _TIMESPEC = (socket.SOL_SOCKET, SO_TIMESTAMPNS), struct.Struct("ll")
_AUXDATA = struct.Struct("I12xHH")  # status, the outer VLAN tag and its EtherType

Ancillary = list[tuple[int, int, bytes]]
Instruction = tuple[int, int, int, int]  # operation, jump if true, jump if false, operand


def packet_socket(every_interface: bool = True) -> socket.socket:
    """Hears the frames that arrive in this namespace; or none, until it is bound to a device."""
    protocol = socket.htons(ETH_P_ALL) if every_interface else 0
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, protocol)
    tap.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    tap.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    return tap


def prepare_receiver(receiver: socket.socket) -> None:
    """Make a socket non-blocking, with kernel timestamps and a large buffer."""
    receiver.setblocking(False)
    receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    enlarge_receive_buffer(receiver)


def kernel_time(ancillary: Ancillary) -> int:
    """When the kernel received a packet, in nanoseconds since 1970."""
    stamp = next(d for level, kind, d in ancillary if (level, kind) == _TIMESTAMP)
    seconds, nanoseconds = _TIMESPEC.unpack(stamp)
    return int(seconds * 1_000_000_000 + nanoseconds)


def as_on_the_wire(frame: bytes, ancillary: Ancillary) -> bytes:
    """The frame with its outer VLAN tag put back, if the kernel took one out."""
    for level, kind, data in ancillary:
        if kind == PACKET_AUXDATA and level == SOL_PACKET:
            status, tag, ether_type = _AUXDATA.unpack(data)
            if status & VLAN_VALID:
                return frame[:12] + struct.pack("!HH", ether_type, tag) + frame[12:]
    return frame


def statistics(tap: socket.socket) -> tuple[int, int]:
    """Since the last call: the frames that passed the filter, and how many found no room."""
    passed, dropped = struct.unpack("II", tap.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))
    return passed, dropped


def keep_only(
    tap: socket.socket, protocol: int, port: int, snap: int, addresses: Sequence[str] = ()
) -> None:
    """Filter for UDP, or TCP with data, to `port`, with or without a VLAN tag left in the frame.

    If there are `addresses`, the destination must be one of them.
    """
    index_32, skip = 0x40, 0x05
    load_16, load_x, equals, index_16, index_8, give = 0x28, 0x01, 0x15, 0x48, 0x50, 0x06
    shift_right, mask, store, recall_x, subtract_x, above = 0x74, 0x54, 0x02, 0x61, 0x1C, 0x25
    has_data = [
        (index_8, 0, 0, 14 + 20 + 12),
        (shift_right, 0, 0, 2),
        (mask, 0, 0, 0x3C),
        (store, 0, 0, 0),  # the length of the TCP header
        (index_16, 0, 0, 14 + 2),
        (recall_x, 0, 0, 0),
        (subtract_x, 0, 0, 0),
        (above, 0, 1, 20),
    ]
    if protocol != socket.IPPROTO_TCP:
        has_data = []
    past_tag = [(load_x, 0, 0, 0), (load_16, 0, 0, 12), (equals, 0, 1, 0x8100), (load_x, 0, 0, 4)]
    keep, drop = (give, 0, 0, snap), (give, 0, 0, 0)
    verdict = [keep]
    if addresses:
        tests = [[(equals, 0, 1, int(IPv4Address(address))), keep] for address in addresses]
        verdict = [*past_tag, (index_32, 0, 0, 14 + 16), *chain.from_iterable(tests), drop]
    program = [
        *past_tag,
        (index_16, 0, 0, 12),
        (equals, 0, 5 + len(has_data), 0x0800),
        (index_8, 0, 0, 14 + 9),
        (equals, 0, 3 + len(has_data), protocol),
        (index_16, 0, 0, 14 + 20 + 2),
        (equals, 0, 1 + len(has_data), port),
        *has_data,
        (skip, 0, 0, 1),
        drop,
        *verdict,
    ]
    _attach(tap, program)


def keep_arp(tap: socket.socket, snap: int) -> None:
    """Filter for ARP."""
    load_16, equals, give = 0x28, 0x15, 0x06
    _attach(tap, [(load_16, 0, 0, 12), (equals, 0, 1, 0x0806), (give, 0, 0, snap), (give, 0, 0, 0)])


def keep_sample(tap: socket.socket, unicast: float, multicast: float, salt: int, snap: int) -> None:
    """Filter for those shares of the frames, by a hash: a frame is kept at every hop or at none.

    The hash takes an IPv4 packet's id, addresses and ports, or an ARP packet's addresses.
    """
    load, load_32, load_8, add_x, times, to_x, from_x = 0x00, 0x20, 0x30, 0x0C, 0x24, 0x07, 0x87
    has_bits, above, give = 0x45, 0x25, 0x06
    program = [(load, 0, 0, salt)]
    for offset in 16, 26, 30, 34, 38:
        program += [(to_x, 0, 0, 0), (load_32, 0, 0, offset), (add_x, 0, 0, 0)]
        program.append((times, 0, 0, 0x9E3779B1))
    program += [(to_x, 0, 0, 0), (load_8, 0, 0, 0), (has_bits, 4, 0, 1)]
    for share in unicast, multicast:
        program += [(from_x, 0, 0, 0), (above, 1, 0, int(share * 0xFFFFFFFF))]
        program += [(give, 0, 0, snap), (give, 0, 0, 0)]
    _attach(tap, program)


def _attach(tap: socket.socket, program: Sequence[Instruction]) -> None:
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    tap.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, header)
