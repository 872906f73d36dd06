"""Loads users' apps and starts them, as `ryu-manager --observe-links` would."""

import inspect
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from os_ken import cfg
from os_ken.base import app_manager
from os_ken.base.app_manager import AppManager, OSKenApp
from os_ken.topology.switches import Switches

from hoplab.common.errors import InputError, spell, warn
from hoplab.common.text import read_bytes
from hoplab.controller.apps.choice import LEARNING, OPENFLOW_PORT, REMOTE, Apps, is_file
from hoplab.controller.apps.ryu_names import app_module, real_name

MISSED_DISCOVERIES = 6  # Ryu's count of LLDP frames that a link may lose

_HANDSHAKE = "os_ken.controller.ofp_handler"


class _Manager(AppManager):  # type: ignore[misc]
    applications_cls: dict[str, type]

    def load_apps(self, names: list[str]) -> None:
        """Each app runs once, though it is both given and needed by another."""
        super().load_apps(names)
        classes = {app: name for name, app in self.applications_cls.items()}
        contexts = self.contexts_cls.values()
        self.applications_cls = {name: app for app, name in classes.items() if app not in contexts}

    def load_app(self, name: str) -> type | None:
        return next(iter(_apps_in(import_module(real_name(name)))), None)


def start_apps(apps: Apps, ports: int) -> None:
    """Start the apps' threads, for a network with so many `ports`. They listen on loopback."""
    for option, value in (
        ("observe_links", True),
        ("ofp_listen_host", "127.0.0.1"),
        ("ofp_tcp_listen_port", OPENFLOW_PORT),
    ):
        cfg.CONF.set_override(option, value)
    # os-ken drops a link that it has not seen for a fixed time, even if its turn has not come.
    discovery = ports * Switches.LLDP_SEND_GUARD
    Switches.LINK_TIMEOUT = max(Switches.LINK_TIMEOUT, MISSED_DISCOVERIES * discovery)
    paths = {name: _path(name) for name in apps.names if is_file(name)}
    sys.path += [*map(os.path.dirname, paths.values()), apps.folder]  # last, to hide nothing
    # os-ken's own looks for the importing app on the stack, where Ryu's names hide it.
    required: list[str] = []
    app_manager.require_app = lambda name, api_style=False: required.append(name)
    given = {name: _load(name, paths.get(name)) for name in apps.names}
    _require_different_names(given)
    manager = AppManager._instance = _Manager()
    manager.load_apps([*(app.__module__ for app in given.values()), *required, _HANDSHAKE])
    manager.instantiate_apps(**manager.create_contexts())


def _path(file: str) -> str:
    return os.path.realpath(os.path.expanduser(file))


def _load(name: str, path: str | None) -> type:
    module = _import_file(path) if path else _import_module(name)
    if not (apps := _apps_in(module)):
        raise InputError(f"{name} defines no app: write a subclass of app_manager.RyuApp in it")
    if len(apps) > 1:
        warn(f"{name} defines {len(apps)} apps: as in Ryu, only {apps[0].__name__} runs")
    return apps[0]


def _require_different_names(apps: dict[str, type]) -> None:
    """Events find an app by the name of its class."""
    first: dict[str, str] = {}
    for name, app in apps.items():
        if apps[other := first.setdefault(app.__name__, name)] is not app:
            raise InputError(f"{other} and {name} both call their app {app.__name__}: rename one")


def _import_module(name: str) -> ModuleType:
    module = app_module(name)
    if not find_spec(module.partition(".")[0]):
        raise InputError(
            f"{spell('controller', name)} names no file and no module: give an app's file, "
            f"{LEARNING}, or {REMOTE}:PORT for a controller that runs already"
        )
    return import_module(module)


def _import_file(path: str) -> ModuleType:
    """The module has its file's name, by which other apps import it, unless that is taken."""
    name = os.path.splitext(os.path.basename(path))[0]
    if getattr(sys.modules.get(name), "__file__", None) == path:
        return sys.modules[name]
    if name in sys.modules or not name.isidentifier() or not _is_found_at(name, path):
        name = f"app_{len(sys.modules)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    exec(compile(read_bytes(path, "Python file"), path, "exec", dont_inherit=True), vars(module))
    return module


def _is_found_at(name: str, path: str) -> bool:
    return getattr(find_spec(name), "origin", None) == path


def _apps_in(module: ModuleType) -> list[type]:
    """The apps that a module itself defines, by the alphabet."""
    return [
        each
        for _, each in inspect.getmembers(module, inspect.isclass)
        if issubclass(each, OSKenApp) and each.__module__ == module.__name__
    ]
