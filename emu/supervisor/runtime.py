"""The per-user folder where running labs are found by name."""

import fcntl
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hoplab.common.errors import InputError, MachineError

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,39}")
_LONGEST_FOLDER = 60  # a Unix socket's path has 107 bytes, and ours lie below this folder


def runtime_folder() -> Path:
    """A folder that only this user can open: $HOPLAB_RUNTIME_DIR, /run/hoplab or one in /tmp."""
    user = os.geteuid()
    usual = "/run/hoplab" if user == 0 else f"/tmp/hoplab-{user}"
    folder = Path(os.environ.get("HOPLAB_RUNTIME_DIR") or usual).absolute()
    hint = "set HOPLAB_RUNTIME_DIR to a short path of your own"
    if len(os.fsencode(folder)) > _LONGEST_FOLDER:
        raise MachineError(f"the path {folder} is too long for the labs' sockets: {hint}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError as error:
        raise MachineError(f"cannot make the folder {folder}: {error.strerror}; {hint}") from None
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != user or found.st_mode & 0o077:
        raise MachineError(f"{folder} must be a folder that only you can open (mode 700): {hint}")
    return folder


def private_folder() -> Path:
    """An empty folder. Each lab mounts a tmpfs of its own on it, which only that lab sees."""
    folder = runtime_folder() / "private"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def check_name(name: str) -> str:
    """The name, if a lab may have it."""
    if not NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a lab: use up to 40 letters, digits, '_', '-' and '.', "
            "as in 'lab-1'"
        )
    return name


def socket_path(name: str) -> Path:
    return runtime_folder() / f"{check_name(name)}.sock"


def claim(name: str) -> int:
    """Reserve a name. It is free again once every holder of the returned descriptor has ended."""
    with _registry():
        if name in _sweep():
            raise InputError(
                f"a lab called '{name}' exists already: choose another name, "
                f"or end it with `hoplab down {name}`"
            )
        descriptor = os.open(
            socket_path(name).with_suffix(".lock"), os.O_CREAT | os.O_RDONLY, 0o600
        )
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor


def lab_names() -> list[str]:
    """The names of this user's labs, starting or running."""
    with _registry():
        return _sweep()


@contextmanager
def _registry() -> Iterator[None]:
    descriptor = os.open(runtime_folder(), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _sweep() -> list[str]:
    """Remove the files of labs that have ended, and list the others."""
    names = []
    for lock in sorted(runtime_folder().glob("*.lock")):
        with lock.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                names.append(lock.stem)
            else:
                lock.with_suffix(".sock").unlink(missing_ok=True)
                lock.unlink()
    return names
