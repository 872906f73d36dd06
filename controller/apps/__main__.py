"""The process of users' apps. Its argument is the descriptor of its channel to the lab.

It receives a `Launch`, answers `Launched`, and then sends a line for each exception.
"""

import os
import sys
from contextlib import suppress


def main() -> None:
    from gevent import monkey

    monkey.patch_all()  # before os-ken takes its names from the standard library

    import logging
    import threading
    from multiprocessing.connection import Connection

    from hoplab.common.errors import collecting_warnings, speaking
    from hoplab.common.logs import LOGGER
    from hoplab.controller.apps import events, failures, hub, manager, ryu_names
    from hoplab.controller.apps.messages import Launch, Launched

    lab = Connection(int(sys.argv.pop()))
    launch: Launch = lab.recv()
    with suppress(OSError):  # a folder that only the user may enter
        os.chdir(launch.apps.folder)
    sys.dont_write_bytecode = True
    LOGGER.propagate = False
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.root.addHandler(failures.Reporter(lab.send))
    threading.excepthook = lambda end: hub.log_end(end.exc_value)
    hub.install()
    events.install()
    ryu_names.install()
    with speaking(launch.terms), collecting_warnings() as warnings:
        try:
            manager.start_apps(launch.apps, launch.ports)
        except (Exception, SystemExit) as error:
            lab.send(Launched(failures.describe(error)))
            os._exit(1)
    lab.send(Launched(None, tuple(warnings)))
    threading.Event().wait()
