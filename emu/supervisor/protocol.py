"""What callers and a supervisor tell each other.

Both first send `GREETING` as plain bytes, and go on only if the other's is the same. The caller
then sends a `Call`, and reads progress and log records until `Done` or `Failed`. These are pickled,
which is safe here because only the lab's owner can reach its socket, and the owner may run any
program in the lab anyway.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from hoplab.common.errors import FrontEnd, HoplabError, front_end

VERSION = 2  # raise it with each release: operations travel by their names
GREETING = f"hoplab supervisor protocol {VERSION}".encode()


def greet(channel: Connection, wait: Callable[[Connection], None] = lambda _: None) -> bool:
    """Whether the other end speaks this version. `wait` may raise instead of waiting for it."""
    channel.send_bytes(GREETING)
    wait(channel)
    return channel.recv_bytes() == GREETING


@dataclass(frozen=True)
class Call:
    """Asks for an operation. Its errors spell options as the caller's `terms` do."""

    operation: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)
    terms: FrontEnd = field(default_factory=front_end.get)


@dataclass(frozen=True)
class Working:
    text: str


@dataclass(frozen=True)
class Done:
    result: Any


@dataclass(frozen=True)
class Failed:
    error: HoplabError
