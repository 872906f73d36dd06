"""The buffers of a userspace switch's sockets, for which Open vSwitch has no setting."""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from hoplab.emu.linux import syscalls
from hoplab.emu.linux.buffers import (
    STOCK_FRAMES,
    enlarge_receive_buffer,
    enlarge_send_buffer,
    send_room,
)


def enlarge_port_buffers(pid: int) -> None:
    """Enlarge the buffers in which a daemon's ports receive.

    By default one holds three of TCP's 64 KB frames, and TCP spends its time on repeats. Where
    the kernel keeps us from a child's sockets they stay so: slower, but not wrong.
    """
    for port in _packet_sockets(pid):
        enlarge_receive_buffer(port)


def enlarge_output_buffer(pid: int) -> bool:
    """Enlarge the buffer of the one socket by which a daemon sends. False if it has none."""
    found = False
    for each in _packet_sockets(pid):
        if not each.getsockname()[0]:  # the ports' own are bound to their interfaces
            enlarge_send_buffer(each)
            found = True
    return found


@cache
def output_room() -> int:
    """How many frames a daemon's queues can hold in all: more, if we may reach its sockets."""
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW):
        return send_room() if any(_packet_sockets(os.getpid())) else STOCK_FRAMES


def _packet_sockets(pid: int) -> Iterator[socket.socket]:
    """A copy of each packet socket of a process, open until the next is asked for."""
    with suppress(OSError), open(syscalls.pidfd_open(pid), "rb", buffering=0) as process:
        for entry in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(entry).startswith("socket:"):
                    copy = syscalls.copy_descriptor(process.fileno(), int(entry.name))
                    with socket.socket(fileno=copy) as each:
                        if each.family == socket.AF_PACKET:
                            yield each
