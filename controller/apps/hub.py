"""Ryu's `hub`, on gevent.

Ryu's threads take turns: one runs until it waits. Apps count on that, and start a thread before
they have made its data, or share it without a lock. They also kill threads and time waits out.
os-ken's own threads give none of this.
"""

import logging
import socket
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gevent
import gevent.event
from os_ken.lib import hub

log = logging.getLogger("ryu.lib.hub")


class Thread(gevent.Greenlet):  # type: ignore[misc]
    """What `spawn` returns, with eventlet's methods."""

    def wait(self) -> Any:
        return self.get()

    def cancel(self) -> None:
        """Kill the thread, unless it has begun."""
        if not self.gr_frame:
            self.kill()


class Timeout(gevent.Timeout):  # type: ignore[misc]
    """Runs from its creation, as eventlet's does. stplib uses it without `with`."""

    def __init__(self, seconds: float | None = None, exception: object = None) -> None:
        super().__init__(seconds, exception)
        self.start()


def spawn_after(
    seconds: float, work: Callable[..., Any], *args: Any, raise_error: bool = False, **kwargs: Any
) -> Thread:
    def run() -> Any:
        try:
            return work(*args, **kwargs)
        except Exception as error:
            if raise_error:
                raise
            log_end(error)
            return None

    thread = Thread(run)
    thread.start_later(seconds) if seconds else thread.start()
    return thread


def log_end(error: BaseException | None) -> None:
    log.error("a thread has ended with an error", exc_info=error)


def joinall(threads: Iterable[Thread]) -> None:
    gevent.joinall(list(threads))


def install() -> None:
    """Replace os-ken's threads. The standard library must be patched by gevent already."""
    vars(hub).update(
        spawn=partial(spawn_after, 0),
        spawn_after=spawn_after,
        joinall=joinall,
        kill=Thread.kill,
        getcurrent=gevent.getcurrent,
        Event=gevent.event.Event,
        Timeout=Timeout,
        TaskExit=gevent.GreenletExit,
        listen=partial(hub.listen, backlog=socket.SOMAXCONN),  # all switches call at once
        patch=lambda **_: None,
    )
