"""Which controller a lab has, from the names that users give."""

import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from hoplab.common.errors import InputError, spell
from hoplab.common.values import Whole

PLANNED = "hoplab"  # Hoplab's own controller, which installs the routing's table
LEARNING = "learning"
REMOTE = "remote"
OPENFLOW_PORT = 6653
MAX_APPS = 32

_MODULE = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_ADDRESS = re.compile(r"(?:(?:\[(?P<six>[^]]+)\]|(?P<host>[^:]+)):)?(?P<port>[^:]*)")


@dataclass(frozen=True)
class Apps:
    """Files and modules that run together, in the user's `folder`."""

    names: tuple[str, ...]
    folder: str

    def __str__(self) -> str:
        return ", ".join(self.names)


@dataclass(frozen=True)
class Remote:
    """A controller that listens outside the lab."""

    name: str
    ip: str
    port: int

    def __str__(self) -> str:
        return self.name


def is_file(name: str) -> bool:
    """Whether a controller's name is that of a file, and not of a module or an address."""
    return not _is_remote(name) and (name.lower().endswith(".py") or not _MODULE.fullmatch(name))


def choose_controller(names: Sequence[str]) -> Apps | Remote | None:
    """The controller of these names; None for Hoplab's own."""
    for name in names:
        if len(names) > 1 and (name == PLANNED or _is_remote(name)):
            raise InputError(f"{spell('controller', name)} runs alone: give no other controller")
    if not names or names[0] == PLANNED:
        return None
    if _is_remote(names[0]):
        return _remote(names[0])
    if len(names) > MAX_APPS:
        raise InputError(f"{len(names)} apps are given: give {MAX_APPS} at most")
    return Apps(tuple(dict.fromkeys(names)), os.getcwd())


def without_plan(what: str, controller: object) -> InputError:
    """The error for `what`, which means nothing under a user's controller."""
    return InputError(
        f"{what} needs Hoplab's own controller, but here {controller} chooses the paths: "
        f"use a lab without {spell('controller')}"
    )


def _is_remote(name: str) -> bool:
    return re.match(rf"{REMOTE}($|[:,])", name) is not None


def _remote(name: str) -> Remote:
    found = _ADDRESS.fullmatch(name[len(REMOTE) + 1 :] or str(OPENFLOW_PORT))
    if not found or "," in name or not found["port"].isdecimal():
        raise InputError(
            f"'{name}' is no address: write {REMOTE}:PORT or {REMOTE}:HOST:PORT, "
            f"as in {REMOTE}:{OPENFLOW_PORT}"
        )
    port = Whole(1, 65535).read(f"the port of {name}", found["port"])
    host = found["six"] or found["host"] or "127.0.0.1"
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"the host '{host}' of {name} is unknown: give its IP address") from None
    # IPv4 first: most controllers listen on nothing else, though `localhost` has both.
    return Remote(name, str(min(addresses, key=lambda each: each[0])[4][0]), port)
