"""The network namespaces of a lab's nodes."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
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
_LINES_PER_BATCH = 200  # `ip` leaves a descriptor open for each namespace that a line names


class Namespace:
    """A new network namespace, held open by this process. Others find it as `folder/net`."""

    def __init__(self, folder: Path, ipv6: bool = False) -> None:
        self.folder = folder
        self.path = folder / "net"
        with _returning():
            syscalls.unshare(syscalls.CLONE_NEWNET)
            self._descriptor = os.open(_OWN_NAMESPACE, os.O_RDONLY)
            if NO_IPV6.exists():  # or every interface would announce itself; this namespace only
                NO_IPV6.write_text("0" if ipv6 else "1")
        folder.mkdir()
        self.path.symlink_to(f"/proc/{os.getpid()}/fd/{self._descriptor}")

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and processes that this thread creates meanwhile belong to the namespace."""
        with _returning():
            syscalls.setns(self._descriptor)
            yield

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


@contextmanager
def _returning() -> Iterator[None]:
    home = os.open(_OWN_NAMESPACE, os.O_RDONLY)
    try:
        yield
    finally:
        syscalls.setns(home)
        os.close(home)


def ip_batch(lines: Sequence[str]) -> None:
    """Run many `ip` commands in few processes."""
    for start in range(0, len(lines), _LINES_PER_BATCH):
        run(["ip", "-batch", "-"], "\n".join(lines[start : start + _LINES_PER_BATCH]) + "\n")


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 8
) -> list[Result]:
    """For steps that mostly wait for the kernel or for a program."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def close_all(sockets: Iterable[socket.socket]) -> None:
    """Closing a packet socket waits 12 ms for the kernel, so close them together."""
    in_parallel(socket.socket.close, sockets, threads=64)
