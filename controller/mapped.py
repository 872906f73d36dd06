"""Sends a message whose large arrays the receiver maps into its memory, and does not copy.

A table may have gigabytes. It is written once, to files that live in memory only, and the
supervisor and each controller that it starts all map those same files.
"""

import ctypes
import mmap
import os
import pickle
import socket
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

MAPPED_BYTES = 1 << 20  # a smaller array is copied

_received: dict[tuple[int, int], int] = {}  # each mapping's descriptor, by its `_extent`
_mappings: list[mmap.mmap] = []  # kept, so that no other array comes to lie there


def send_mapped(channel: Connection, message: object) -> None:
    """Send to `receive_mapped`, over a Unix socket."""
    large: list[memoryview] = []

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes >= MAPPED_BYTES:
            large.append(buffer.raw())
        return buffer.raw().nbytes < MAPPED_BYTES

    channel.send((pickle.dumps(message, 5, buffer_callback=is_copied), len(large)))
    for data in large:
        if (descriptor := _received.get(_extent(data))) is not None:
            send_descriptor(channel, descriptor)
            continue
        # conda's Python has no os.memfd_create.
        with open(ctypes.CDLL(None).memfd_create(b"hoplab", 1), "wb") as file:
            file.write(data)
            file.flush()
            send_descriptor(channel, file.fileno())


def receive_mapped(channel: Connection) -> Any:
    """The next message. Its large arrays are read-only, and stay as long as the process."""
    body, count = channel.recv()
    mappings = []
    for _ in range(count):
        descriptor = receive_descriptor(channel)
        mappings.append(mapping := mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
        _received[_extent(mapping)] = descriptor
    _mappings.extend(mappings)
    return pickle.loads(body, buffers=mappings)


def send_descriptor(channel: Connection, descriptor: int) -> None:
    """From Python 3.14, `send_handle` waits for an answer, which a report could be mistaken for."""
    with socket.socket(fileno=os.dup(channel.fileno())) as end:
        socket.send_fds(end, [b"\0"], [descriptor])


def receive_descriptor(channel: Connection) -> int:
    """The descriptor that comes next. Child processes do not inherit it."""
    with socket.socket(fileno=os.dup(channel.fileno())) as end:
        _, descriptors, _, _ = socket.recv_fds(end, 1, 1)
    if not descriptors:
        raise EOFError
    os.set_inheritable(descriptors[0], False)
    return descriptors[0]


def _extent(data: memoryview | mmap.mmap) -> tuple[int, int]:
    """The address and the length."""
    return np.frombuffer(data, np.uint8).ctypes.data, len(data)
