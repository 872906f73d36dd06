"""The system calls that Python 3.11 lacks, or conda's Python, which is built for old kernels."""

import ctypes
import errno
import os

CLONE_NEWNS = 0x00020000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

MS_BIND = 0x1000
MS_REC = 0x4000
MS_SLAVE = 0x80000
TCP_NOTSENT_LOWAT = 25
_PR_SET_PDEATHSIG = 1
_SIGKILL = 9
_SYS_PIDFD_OPEN = 434
_SYS_PIDFD_GETFD = 438

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, call: str) -> None:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{call}: {os.strerror(number)}")


def unshare(flags: int) -> None:
    """Move the calling thread to new namespaces."""
    _checked(_libc.unshare(flags), "unshare")


def setns(descriptor: int) -> None:
    """Move the calling thread to the namespace open as `descriptor`."""
    _checked(_libc.setns(descriptor, 0), "setns")


def mount(kind: str, target: str, flags: int = 0, options: str = "") -> None:
    """Mount a virtual file system, bind the file `kind`, or without one change propagation."""
    name, path = kind.encode(), os.fsencode(target)
    result = _libc.mount(name, path, name, ctypes.c_ulong(flags), options.encode())
    _checked(result, f"mount {target}")


def pidfd_open(pid: int) -> int:
    """A descriptor for the process, which becomes readable when that ends."""
    pidfd: int = _libc.syscall(_SYS_PIDFD_OPEN, pid, 0)
    _checked(pidfd, "pidfd_open")
    return pidfd


def copy_descriptor(pidfd: int, descriptor: int) -> int:
    """A duplicate of another process's descriptor."""
    copy: int = _libc.syscall(_SYS_PIDFD_GETFD, pidfd, descriptor, 0)
    _checked(copy, "pidfd_getfd")
    return copy


def receive_many(descriptor: int, entries: int, most: int) -> int:
    """Fill the entries at that address from a non-blocking socket, and return their number."""
    count: int = _libc.recvmmsg(descriptor, ctypes.c_void_p(entries), most, 0, None)
    if count < 0 and ctypes.get_errno() == errno.EAGAIN:
        return 0
    _checked(count, "recvmmsg")
    return count


def die_with_parent() -> None:
    """Have this process killed when its parent ends."""
    _checked(_libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(_SIGKILL)), "prctl")
