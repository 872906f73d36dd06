"""Room for packets that wait to be read."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from hoplab.emu.linux import syscalls
from hoplab.emu.linux.frames import enlarge_buffer


def enlarge_port_buffers(pid: int) -> None:
    """Enlarge the buffers of a userspace switch's ports, for which Open vSwitch has no setting.

    By default one holds three of TCP's 64 KB frames, and TCP spends its time on repeats. Where
    the kernel keeps us from a child's sockets they stay so: slower, but not wrong.
    """
    with suppress(OSError), open(os.pidfd_open(pid), "rb", buffering=0) as process:
        for entry in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(entry).startswith("socket:"):
                    copy = syscalls.copy_descriptor(process.fileno(), int(entry.name))
                    with socket.socket(fileno=copy) as port:
                        if port.family == socket.AF_PACKET:
                            enlarge_buffer(port)
