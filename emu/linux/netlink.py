"""The little of netlink that a lab speaks, where starting `ip` or `ss` would be too slow.

pyroute2 0.9 takes 0.5 ms to ask for a link's state, where this takes 0.01 ms, and that time adds
to the outage of every relayed link. It also has no diagnostics of packet sockets.
"""

import os
import socket
import struct
from collections.abc import Iterator
from typing import Self

CREATE, REPLACE = 0x600, 0x500  # flags: make a new thing; make it or overwrite it

_HEADER = struct.Struct("IHHII")  # length, kind, flags, sequence number, port
_ATTRIBUTE = struct.Struct("HH")  # length, kind
_REQUEST, _ACKNOWLEDGE, _DUMP = 0x1, 0x4, 0x300
_ERROR, _DONE = 2, 3

_GENERIC, _FAMILIES, _GET_FAMILY, _FAMILY_NAME = 16, 0x10, 3, 2
_SOCK_DIAG, _DIAG_BY_FAMILY, _SHOW_MEMINFO, _MEMINFO = 4, 20, 0x10, 6
_DIAG_ANSWER = struct.Struct("4xI8x")  # the socket's inode
MEMINFO_DROPS = struct.Struct("32xI")  # of a socket's memory information
_GET_QDISC, _ROOT, _STATISTICS = 38, 0xFFFFFFFF, 3
_QDISC = struct.Struct("4xiII4x")  # the interface's index, the handle and the parent
_QDISC_DROPS = struct.Struct("12xI")


def ask(channel: socket.socket, kind: int, body: bytes, flags: int = 0) -> None:
    """Send one request."""
    channel.send(_HEADER.pack(_HEADER.size + len(body), kind, _REQUEST | flags, 0, 0) + body)


def receive(channel: socket.socket) -> Iterator[tuple[int, bytes]]:
    """The kind and the body of each message in the next datagram."""
    return _parts(channel.recv(1 << 16), _HEADER)


def attribute(kind: int, data: bytes) -> bytes:
    """One attribute of a request. Its data may be attributes in turn."""
    return _ATTRIBUTE.pack(_ATTRIBUTE.size + len(data), kind) + data + bytes(-len(data) % 4)


def attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The kind and the data of each attribute in an answer."""
    return _parts(data, _ATTRIBUTE)


class Channel:
    """Changes the network of the namespace in which it was made, from any thread."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._socket.close()

    def do(self, kind: int, body: bytes, flags: int = 0) -> None:
        """Carry out one request, or raise the kernel's error."""
        ask(self._socket, kind, body, _ACKNOWLEDGE | flags)
        if number := -struct.unpack_from("i", self._socket.recv(256), _HEADER.size)[0]:
            raise OSError(number, os.strerror(number))


def has_family(name: str) -> bool:
    """Whether generic netlink has this family. Asking loads its module, if there is one."""
    named = attribute(_FAMILY_NAME, name.encode() + b"\0")
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _GENERIC) as channel:
            ask(channel, _FAMILIES, struct.pack("BB2x", _GET_FAMILY, 1) + named)
            return next(receive(channel))[0] == _FAMILIES
    except OSError:
        return False


def packet_socket_drops() -> dict[int, int]:
    """The frames that this namespace's packet sockets had no room for, by the socket's inode."""
    drops: dict[int, int] = {}
    request = struct.pack("B7xI8x", socket.AF_PACKET, _SHOW_MEMINFO)
    for body in dump(_SOCK_DIAG, _DIAG_BY_FAMILY, request):
        memory = dict(attributes(body[_DIAG_ANSWER.size :]))[_MEMINFO]
        drops[_DIAG_ANSWER.unpack_from(body)[0]] = MEMINFO_DROPS.unpack_from(memory)[0]
    return drops


def queue_drops() -> dict[str, int]:
    """What the queueing disciplines of this namespace have dropped, by interface, if anything."""
    drops = {}
    for body in dump(socket.NETLINK_ROUTE, _GET_QDISC, bytes(_QDISC.size)):
        index, handle, parent = _QDISC.unpack_from(body)
        if handle and parent == _ROOT:  # a root counts its children's drops too
            statistics = dict(attributes(body[_QDISC.size :]))[_STATISTICS]
            if count := _QDISC_DROPS.unpack_from(statistics)[0]:
                drops[socket.if_indextoname(index)] = count
    return drops


def dump(protocol: int, kind: int, request: bytes) -> Iterator[bytes]:
    """The body of each answer to a request for all things of a kind."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol) as channel:
        ask(channel, kind, request, _DUMP)
        while True:
            for answer, body in receive(channel):
                if answer in (_ERROR, _DONE):
                    return
                yield body


def _parts(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start < len(data):
        length, kind, *_ = header.unpack_from(data, start)
        yield kind, data[start + header.size : start + length]
        start += (length + 3) & ~3
