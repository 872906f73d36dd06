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

LEARNING_MODULE = "hoplab.controller.apps.learning"
_OURS = dict.fromkeys(("ryu.app.simple_switch_13", "os_ken.app.simple_switch_13"), LEARNING_MODULE)


def real_name(name: str) -> str:
    """The module that stands for `name`."""
    package, dot, rest = name.partition(".")
    return _OURS.get(name, f"os_ken{dot}{rest}" if package == "ryu" else name)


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
    sys.meta_path.insert(0, _Aliases())
    app_manager.RyuApp = app_manager.OSKenApp
    os_ken.exception.RyuException = os_ken.exception.OSKenException
