"""The controller's process. Its arguments are two descriptors: the switches' and the lab's."""

import os
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from hoplab.controller.app import serve_switches
from hoplab.controller.reconciler import Reconciler


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    lab = Connection(int(sys.argv[2]))
    reconciler = Reconciler(lab.recv(), lab.send)

    def take_requests() -> None:
        while True:
            reconciler.wake(lab.recv())

    threading.Thread(target=_vital, args=[take_requests]).start()
    threading.Thread(target=_vital, args=[lambda: serve_switches(listener, reconciler)]).start()
    _vital(reconciler.run)


def _vital(work: Callable[[], None]) -> None:
    """A controller with a dead thread must not linger: the lab starts a new one."""
    try:
        work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)
