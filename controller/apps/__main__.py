"""The process of users' apps. Its argument is the descriptor of its channel to the lab.

It receives the `Apps`, and sends None once they run, and a line for each error.
"""

import os
import sys


def main() -> None:
    from gevent import monkey

    monkey.patch_all()  # before os-ken takes its names from the standard library

    import logging
    import threading
    from multiprocessing.connection import Connection

    from hoplab.common.logs import LOGGER
    from hoplab.controller.apps import hub, manager, ryu_names

    lab = Connection(int(sys.argv.pop()))
    apps = lab.recv()
    os.chdir(apps.folder)
    sys.path.append(apps.folder)
    sys.dont_write_bytecode = True
    LOGGER.propagate = False
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    hub.install()
    ryu_names.install()
    try:
        manager.start_apps(apps)
    except (Exception, SystemExit) as error:
        lab.send(manager.describe(error))
        os._exit(1)
    lab.send(None)
    logging.root.addHandler(manager.ErrorReporter(lab.send))
    threading.Event().wait()
