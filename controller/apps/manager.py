"""Loads users' apps and starts them, as `ryu-manager --observe-links` would."""

import inspect
import logging
import os
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from os_ken import cfg
from os_ken.base.app_manager import AppManager, OSKenApp

from hoplab.common.text import read_bytes
from hoplab.controller.apps import ryu_names
from hoplab.controller.apps.choice import LEARNING, OPENFLOW_PORT, Apps, is_file

_HANDSHAKE = "os_ken.controller.ofp_handler"


class _Manager(AppManager):  # type: ignore[misc]
    def load_app(self, name: str) -> type | None:
        """The first app that a module defines, by the alphabet."""
        module = _import_file(name) if is_file(name) else import_module(ryu_names.real_name(name))
        apps = [
            each
            for _, each in inspect.getmembers(module, inspect.isclass)
            if issubclass(each, OSKenApp) and each.__module__ == module.__name__
        ]
        return apps[0] if apps else None


class ErrorReporter(logging.Handler):
    """Passes on each exception that is logged, as os-ken does those of event handlers."""

    def __init__(self, report: Callable[[str], None]) -> None:
        super().__init__(logging.ERROR)
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self._report(describe(record.exc_info[1]))


def start_apps(apps: Apps) -> None:
    """Returns with the apps' threads started. They listen on the lab's own loopback."""
    import_module("os_ken.topology.switches")  # declares --observe-links
    port = str(OPENFLOW_PORT)
    flags = ["--observe-links", "--ofp-listen-host", "127.0.0.1", "--ofp-tcp-listen-port", port]
    cfg.CONF(flags, project="ryu", default_config_files=[], default_config_dirs=[])
    manager = AppManager._instance = _Manager()
    names = [
        ryu_names.LEARNING_MODULE if n == LEARNING else ryu_names.real_name(n) for n in apps.names
    ]
    manager.load_apps([*names, _HANDSHAKE])
    manager.instantiate_apps(**manager.create_contexts())


def describe(error: BaseException) -> str:
    """An exception in one line, with the last line of the user's own code that it passed."""
    return f"{type(error).__name__}: {error}"


def _import_file(file: str) -> ModuleType:
    path = os.path.realpath(os.path.expanduser(file))
    module = ModuleType(os.path.splitext(os.path.basename(path))[0])
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.append(os.path.dirname(path))
    exec(compile(read_bytes(file, "Python file"), path, "exec", dont_inherit=True), vars(module))
    return module
