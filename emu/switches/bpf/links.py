"""The switches' interfaces in the kernel: attaching the pipeline, states and counters."""

import errno
import socket
import struct
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from hoplab.emu.linux import netlink, syscalls
from hoplab.emu.linux.buffers import enlarge_receive_buffer
from hoplab.emu.linux.netlink import CREATE, attribute

_LINK = struct.Struct("B3xiI4x")  # family, index, flags
_NEW_LINK, _GET_LINK, _LINK_EVENTS = 16, 18, 1
_MAC, _NAME, _STATISTICS = 1, 3, 23
_UP, _RUNNING, _CARRIER = 0x1, 0x40, 0x10000

_TC = struct.Struct("4xIIII")  # the interface's index, the handle, the parent, the filter's kind
_NEW_QDISC, _NEW_FILTER, _KIND, _OPTIONS, _INGRESS_BLOCK = 36, 44, 1, 2, 13
_CLSACT, _CLSACT_HANDLE, _OF_A_BLOCK, _BLOCK = 0xFFFFFFF1, 0xFFFF0000, 0xFFFFFFFF, 1
_FIRST_FOR_EVERY_FRAME = 1 << 16 | socket.htons(3)
_PROGRAM, _FLAGS, _DIRECT_ACTION = 6, 8, 1
_NUMBER = struct.Struct("I")
_NO_DESCRIPTOR = 0xFFFFFFFF


def attach(program: int, interfaces: Sequence[int], egress: bool = True) -> None:
    """Run a program on all that enters these interfaces of this thread's namespace.

    They share one filter. It goes with the namespace, and the program with its last filter.
    With `egress`, each can also have filters for what leaves, which divert it to the relay.
    """
    kind = b"clsact\0" if egress else b"ingress\0"
    qdisc = attribute(_KIND, kind) + attribute(_INGRESS_BLOCK, _NUMBER.pack(_BLOCK))
    options = attribute(_PROGRAM, _NUMBER.pack(program))
    options += attribute(_FLAGS, _NUMBER.pack(_DIRECT_ACTION))
    with netlink.Channel() as channel:
        for index in interfaces:
            channel.do(_NEW_QDISC, _TC.pack(index, _CLSACT_HANDLE, _CLSACT, 0) + qdisc, CREATE)
        place = _TC.pack(_OF_A_BLOCK, 0, _BLOCK, _FIRST_FOR_EVERY_FRAME)
        described = attribute(_KIND, b"bpf\0") + attribute(_OPTIONS, options)
        if interfaces:
            channel.do(_NEW_FILTER, place + described, CREATE)


def can_attach() -> bool:
    """Whether the kernel has that qdisc and that filter. It is asked in a namespace of its own."""

    def attach_no_program() -> None:
        syscalls.unshare(syscalls.CLONE_NEWNET)
        attach(_NO_DESCRIPTOR, [socket.if_nametoindex("lo")])

    with ThreadPoolExecutor(1) as thread:
        return not isinstance(thread.submit(attach_no_program).exception(), FileNotFoundError)


class Port(NamedTuple):
    """An interface's state. It is `up` by its own setting, and `live` once frames can leave."""

    name: bytes
    mac: bytes
    up: bool
    live: bool


class Monitor:
    """Follows some interfaces of one namespace, by their indexes. It moves this thread there."""

    def __init__(self, namespace: Path, interfaces: Iterable[int]) -> None:
        self._namespace, self._interfaces = namespace, frozenset(interfaces)
        _enter(namespace)
        self.socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
        enlarge_receive_buffer(self.socket)
        self.socket.bind((0, _LINK_EVENTS))

    def states(self) -> Iterator[tuple[int, Port | None]]:
        """Every interface's index and state. None is that of a deleted one."""
        found = dict(_state(_NEW_LINK, body) for body in _all_links(self._namespace))
        return ((index, found.get(index)) for index in self._interfaces)

    def changes(self) -> Iterator[tuple[int, Port | None]]:
        """The states that have come since the last call."""
        overflowed = False
        while True:
            try:
                events = list(netlink.receive(self.socket))
            except BlockingIOError:
                break
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                overflowed = True
            else:
                states = (_state(kind, body) for kind, body in events if not body[0])  # no bridge's
                yield from (state for state in states if state[0] in self._interfaces)
        if overflowed:
            yield from self.states()


def counts(namespace: Path) -> dict[int, tuple[int, ...]]:
    """By index: the packets, bytes, drops and errors, each as received and then as sent."""
    found = {}
    for body in _all_links(namespace):
        counted = struct.unpack_from(
            "8Q", dict(netlink.attributes(body[_LINK.size :]))[_STATISTICS]
        )
        found[_LINK.unpack_from(body)[1]] = (*counted[:4], *counted[6:], *counted[4:6])
    return found


def _state(kind: int, body: bytes) -> tuple[int, Port | None]:
    _, index, flags = _LINK.unpack_from(body)
    if kind != _NEW_LINK:
        return index, None
    name = mac = b""
    for key, value in netlink.attributes(body[_LINK.size :]):
        if key == _NAME:
            name = value[:-1]
        elif key == _MAC:  # it comes after the name
            mac = value
            break
    return index, Port(name, mac, bool(flags & _UP), not ~flags & (_RUNNING | _CARRIER))


def _all_links(namespace: Path) -> Iterator[bytes]:
    _enter(namespace)
    return netlink.dump(socket.NETLINK_ROUTE, _GET_LINK, bytes(_LINK.size))


def _enter(namespace: Path) -> None:
    with namespace.open("rb", buffering=0) as file:
        syscalls.setns(file.fileno())
