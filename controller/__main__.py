"""The controller's process. Its argument is the descriptor of its channel to the lab."""

import os
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from hoplab.controller.app import serve_switches
from hoplab.controller.mapped import receive_descriptor, receive_mapped
from hoplab.controller.messages import Start
from hoplab.controller.reconciler import Reconciler
from hoplab.controller.watcher import Watcher


def main() -> None:
    lab = Connection(int(sys.argv[1]))
    listener = socket.socket(fileno=receive_descriptor(lab))
    start = receive_mapped(lab)
    watcher = (Reconciler if isinstance(start, Start) else Watcher)(start, lab.send)

    def take_requests() -> None:
        while True:
            watcher.wake(lab.recv())

    threading.Thread(target=_vital, args=[take_requests]).start()
    threading.Thread(target=_vital, args=[lambda: serve_switches(listener, watcher)]).start()
    _vital(watcher.run)


def _vital(work: Callable[[], None]) -> None:
    """A controller with a dead thread must not linger: the lab starts a new one."""
    try:
        work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)
