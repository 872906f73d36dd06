"""Makes `import ryu...` give os-ken, which is Ryu under another name."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

import os_ken.exception
from os_ken.base import app_manager

from hoplab.controller.apps.choice import LEARNING

PACKAGES = "ryu", "os_ken"

_LEARNING = "hoplab.controller.apps.learning"
_REMOVED = "hoplab.controller.apps.removed"
_OURS = {"app.simple_switch_13": _LEARNING} | dict.fromkeys(
    ("app.wsgi", "cmd", "cmd.manager"), _REMOVED
)


def real_name(name: str) -> str:
    """The module that stands for `name`, in an import."""
    package, dot, rest = name.partition(".")
    return _OURS.get(rest, f"os_ken{dot}{rest}") if package in PACKAGES else name


def app_module(name: str) -> str:
    """The module of a controller's name."""
    return _LEARNING if name == LEARNING else real_name(name)


class _Aliases(MetaPathFinder, Loader):
    """Gives the very same module under both names, so that events keep their classes."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        real = real_name(name)
        return ModuleSpec(name, self) if real != name and find_spec(real) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(real_name(module.__name__))


def install() -> None:
    """From now on, Ryu's names can be imported."""
    sys.meta_path.insert(0, _Aliases())
    app_manager.RyuApp = app_manager.OSKenApp
    os_ken.exception.RyuException = os_ken.exception.OSKenException
