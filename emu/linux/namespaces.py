"""The network namespaces of a lab's nodes."""

import ctypes
import fcntl
import os
import socket
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypeVar

from hoplab.emu.linux import syscalls
from hoplab.emu.linux.programs import run

Item = TypeVar("Item")
Result = TypeVar("Result")

NO_IPV6 = Path("/proc/sys/net/ipv6/conf/default/disable_ipv6")

_OWN_NAMESPACE = "/proc/thread-self/ns/net"
_SIOCGIFFLAGS, _SIOCSIFFLAGS, _IFF_UP = 0x8913, 0x8914, 1
_SIOCETHTOOL, _SET_TX_CHECKSUM = 0x8946, 0x17
# Each namespace leaves an entry in /proc/sys/net that every later lookup in that mount must pass.
_NAMESPACES_A_PROC = 128

_made = count()
_keeper = ThreadPoolExecutor(1, initializer=syscalls.unshare, initargs=(syscalls.CLONE_NEWNS,))


class Namespace:
    """A new network namespace, which lasts as long as this process. It is found at `folder/net`.

    A mount holds it, since descriptors would run out. Only one thread sees those mounts, or every
    program that is started in a node would have to copy them all.
    """

    def __init__(self, folder: Path, ipv6: bool = False) -> None:
        self.folder = folder
        self.path = folder / "net"
        self._mount = _keeper.submit(_make_namespace, folder, ipv6).result()
        self.path.symlink_to(self._mount)

    @contextmanager
    def opened(self) -> Iterator[int]:
        """A descriptor of the namespace."""
        descriptor = os.open(self._mount, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and processes that this thread creates meanwhile belong to the namespace."""
        home = os.open(_OWN_NAMESPACE, os.O_RDONLY)
        try:
            with self.opened() as descriptor:
                syscalls.setns(descriptor)
            yield
        finally:
            syscalls.setns(home)
            os.close(home)

    def run(self, command: Sequence[str], text: str = "") -> str:
        """As the function `run`, inside."""
        with self.entered():
            return run(command, text)

    def set_up(self, interfaces: Iterable[str], up: bool = True) -> None:
        """What `ip link set ... up` or `down` does, without the cost of a process."""
        with self.entered(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
            for interface in interfaces:
                request = struct.pack("16s24x", interface.encode())
                (flags,) = struct.unpack_from("H", fcntl.ioctl(handle, _SIOCGIFFLAGS, request), 16)
                flags = flags | _IFF_UP if up else flags & ~_IFF_UP
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", request[:16], flags))

    def set_offloading(self, interface: str, on: bool) -> None:
        """`ethtool -K ... tx`. When off, frames leave with their checksums, and within the MTU."""
        setting = ctypes.create_string_buffer(struct.pack("II", _SET_TX_CHECKSUM, on))
        request = struct.pack("16sP16x", interface.encode(), ctypes.addressof(setting))
        with self.entered(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
            fcntl.ioctl(handle, _SIOCETHTOOL, request)


def _make_namespace(folder: Path, ipv6: bool) -> str:
    """Runs in the keeper. Returns the path by which other threads and processes see its mount."""
    if not next(_made) % _NAMESPACES_A_PROC:
        syscalls.mount("proc", "/proc")
    syscalls.unshare(syscalls.CLONE_NEWNET)
    if NO_IPV6.exists():  # or every interface would announce itself; this namespace only
        NO_IPV6.write_text("0" if ipv6 else "1")
    folder.mkdir()
    (point := folder / "mount").touch()
    syscalls.mount(_OWN_NAMESPACE, str(point), syscalls.MS_BIND)
    return f"/proc/{os.getpid()}/task/{threading.get_native_id()}/root{point}"


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 8
) -> list[Result]:
    """For steps that mostly wait for the kernel or for a program."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def close_all(sockets: Iterable[socket.socket]) -> None:
    """Closing a packet socket waits 12 ms for the kernel, so close them together."""
    in_parallel(socket.socket.close, sockets, threads=64)
