"""The little of netlink that a lab speaks, where starting `ip` or `ss` would be too slow."""

import socket
import struct
from collections.abc import Iterator

_HEADER = struct.Struct("IHHII")  # length, kind, flags, sequence number, port
_ATTRIBUTE = struct.Struct("HH")  # length, kind
_REQUEST, _DUMP = 0x1, 0x300
_ERROR, _DONE = 2, 3


def ask(channel: socket.socket, kind: int, body: bytes, flags: int = 0) -> None:
    channel.send(_HEADER.pack(_HEADER.size + len(body), kind, _REQUEST | flags, 0, 0) + body)


def receive(channel: socket.socket) -> Iterator[tuple[int, bytes]]:
    """The kind and the body of each message in the next datagram."""
    return _parts(channel.recv(1 << 16), _HEADER)


def dump(channel: socket.socket, kind: int, body: bytes) -> Iterator[bytes]:
    """The bodies of all answers to a request for a list; none if the kernel refuses it."""
    ask(channel, kind, body, _DUMP)
    while True:
        for answer, content in receive(channel):
            if answer in (_ERROR, _DONE):
                return
            yield content


def attributes(data: bytes) -> dict[int, bytes]:
    return dict(_parts(data, _ATTRIBUTE))


def _parts(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start < len(data):
        length, kind, *_ = header.unpack_from(data, start)
        yield kind, data[start + header.size : start + length]
        start += (length + 3) & ~3
