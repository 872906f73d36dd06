"""Frames as pcap, or as pcapng, which also names the link of each. Times are in nanoseconds.

Scapy's writers need its slow import, and give pcapng only microseconds.
"""

import struct
from collections.abc import Sequence

from hoplab.emu.operations.capture import LONGEST_FRAME, Frame

_ETHERNET = 1


class Pcap:
    def header(self, directions: Sequence[str]) -> bytes:
        return struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, LONGEST_FRAME, _ETHERNET)

    def record(self, frame: Frame) -> bytes:
        size = len(frame.data)
        return struct.pack("<IIII", *divmod(frame.time_ns, 10**9), size, size) + frame.data


class PcapNg:
    def header(self, directions: Sequence[str]) -> bytes:
        section = _block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
        start = struct.pack("<HHI", _ETHERNET, 0, LONGEST_FRAME)
        end = _option(9, bytes([9])) + _option(0, b"")  # times count in units of 10^-9 s
        return section + b"".join(
            _block(1, start + _option(2, w.encode()) + end) for w in directions
        )

    def record(self, frame: Frame) -> bytes:
        size = len(frame.data)
        start = struct.pack("<IIIII", frame.direction, *divmod(frame.time_ns, 1 << 32), size, size)
        return _block(6, start + _padded(frame.data))


def _block(kind: int, body: bytes) -> bytes:
    length = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + length + body + length


def _option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + _padded(value)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
