"""Reads packets in bulk, into arrays: `recvmsg` and its results cost more than a packet's path."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplab.emu.linux import syscalls
from hoplab.emu.linux.frames import VLAN_VALID

CAPACITY = 2048  # packets

_SIZE, _INT = np.uintp, np.intc
_PART = np.dtype([("start", _SIZE), ("length", _SIZE)], align=True)  # struct iovec
_MESSAGE = np.dtype(
    [("name", _SIZE), ("name_length", _INT), ("parts", _PART), ("control", _PART), ("flags", _INT)],
    align=True,
)
_ENTRY = np.dtype([("message", _MESSAGE), ("length", _INT)], align=True)  # struct mmsghdr
_NAME = np.dtype([("family_and_protocol", _INT), ("interface", _INT)])  # how sockaddr_ll begins
_HEADER = np.dtype([("length", _SIZE), ("level", _INT), ("kind", _INT)], align=True)  # cmsghdr
_CONTROL = np.dtype(
    [
        ("of_time", _HEADER),
        ("time", ctypes.c_long, 2),
        ("of_packet", _HEADER),  # and then struct tpacket_auxdata, on a packet socket
        ("status", np.uint32, 4),
        ("vlan", np.uint16, 2),
    ],
    align=True,
)


class Received(NamedTuple):
    """Packets, one to a row. `data` has their first bytes, and then zeros.

    Only packet sockets give the `interface`'s index, and the `vlan` id that the kernel took out
    of a frame, which is -1 if it took none.
    """

    descriptor: NDArray[Any]
    data: NDArray[np.uint8]
    length: NDArray[Any]
    time_ns: NDArray[np.int64]
    interface: NDArray[Any]
    vlan: NDArray[Any]


class Receiver:
    """Reads up to `snap` bytes of each packet, from sockets that `prepare_receiver` has had."""

    def __init__(self, snap: int) -> None:
        self._data = np.zeros((CAPACITY, snap), np.uint8)
        self._names, self._control = np.zeros(CAPACITY, _NAME), np.zeros(CAPACITY, _CONTROL)
        self._parts, self._entries = np.zeros(CAPACITY, _PART), np.zeros(CAPACITY, _ENTRY)
        self._parts["start"], self._parts["length"] = _addresses(self._data), snap
        self._messages = messages = self._entries["message"]
        messages["name"] = _addresses(self._names)
        messages["parts"]["start"], messages["parts"]["length"] = _addresses(self._parts), 1
        messages["control"]["start"] = _addresses(self._control)
        self._reset(CAPACITY)

    def read(self, descriptors: Iterable[int], most: int) -> Iterator[Received]:
        """What waits in these sockets, in some batches: about `most` packets of each at most."""
        first, origins = self._entries.ctypes.data, list[int]()
        for descriptor in descriptors:
            left = most
            while left > 0:
                free = first + len(origins) * _ENTRY.itemsize
                count = syscalls.receive_many(descriptor, free, CAPACITY - len(origins))
                origins += [descriptor] * count
                if len(origins) < CAPACITY:
                    break
                yield self._take(origins)
                origins, left = [], left - count
        if origins:
            yield self._take(origins)

    def _take(self, origins: list[int]) -> Received:
        count = len(origins)
        control, names = self._control[:count], self._names[:count]
        seconds, nanoseconds = control["time"].astype(np.int64).T
        tagged, tags = control["status"][:, 0] & VLAN_VALID, control["vlan"][:, 0].astype(_INT)
        received = Received(
            np.array(origins),
            self._data[:count].copy(),
            self._entries["length"][:count].copy(),
            seconds * 1_000_000_000 + nanoseconds,
            names["interface"].copy(),
            np.where(tagged, tags & 0xFFF, -1),
        )
        self._reset(count)
        return received

    def _reset(self, count: int) -> None:
        self._data[:count] = 0
        self._messages["name_length"][:count] = _NAME.itemsize
        self._messages["control"]["length"][:count] = _CONTROL.itemsize


def _addresses(rows: NDArray[Any]) -> NDArray[Any]:
    return rows.ctypes.data + np.arange(len(rows), dtype=_SIZE) * rows.strides[0]
