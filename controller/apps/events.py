"""The apps' queues of events, which hold switches back but never another app.

Ryu's make every sender wait when they are full. An app that asks the discovery for its links then
waits for ever, if the discovery is waiting to tell it of a link. Few switches are enough for that.
"""

from typing import Any

from gevent.event import Event
from gevent.queue import Queue
from os_ken.base.app_manager import OSKenApp
from os_ken.controller.ofp_event import EventOFPMsgBase

MAX_WAITING = 128  # as in Ryu


class _Taken(Event):  # type: ignore[misc]
    """Stands for the semaphore that an app's loop releases when it has taken an event."""

    def release(self) -> None:
        self.set()


def _send_event(app: Any, event: Any, state: Any) -> None:
    while isinstance(event, EventOFPMsgBase) and app.events.qsize() >= MAX_WAITING:
        app._events_sem.clear()
        app._events_sem.wait()
    app.events.put((event, state))


def install() -> None:
    """Give these queues to the apps that are made from now on."""
    make = OSKenApp.__init__

    def make_with_queue(app: Any, *args: Any, **kwargs: Any) -> None:
        make(app, *args, **kwargs)
        app.events, app._events_sem = Queue(), _Taken()

    OSKenApp.__init__, OSKenApp._send_event = make_with_queue, _send_event
