"""Runs a user's Mininet file without letting it start Mininet, and notes where parts are added."""

import inspect
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module
from typing import Any, NoReturn
from unittest.mock import patch

from hoplab.topo.files.draft import require_size
from hoplab.topo.files.mininet_topo import LINE

# `mn` has imported these, so a file that says only `import mininet` can use them.
_MODULES = ("clean", "cli", "link", "log", "net", "node", "nodelib", "topo", "topolib", "util")
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
# What Mininet's nodes and its clean-up run, and what scripts run in their place.
_MININETS_PROGRAMS = re.compile(r"""(?<![\w.-])(mn|mnexec|ovs-\w+|killall|pkill)(?![\w./-])""")

_patching = threading.RLock()
_active: ContextVar["Guard | None"] = ContextVar("guard", default=None)


class _Stop(BaseException):
    """Ends the user's code. Its own `except Exception` does not catch this."""


class Guard:
    """Watches the code of the file at `path`.

    If it was `stopped`, `line` says where, and `settings` are what it gave to `Mininet`.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.stopped = False
        self.line: int | None = None
        self.settings: dict[str, Any] = {}
        self._nodes = self._links = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The block ends quietly where its code would start Mininet or clean up after it."""
        modules = {name: import_module(f"mininet.{name}") for name in _MODULES}
        _watch_programs()
        with _patching, ExitStack() as undo:
            for kind, method, before in (
                (modules["net"].Mininet, "__init__", Guard._start),
                (modules["topo"].MultiGraph, "add_node", Guard._add_node),
                (modules["topo"].MultiGraph, "add_edge", Guard._add_link),
            ):
                undo.enter_context(patch.object(kind, method, _watched(vars(kind)[method], before)))
            undo.callback(_active.reset, _active.set(self))
            stopped_before, self.stopped = self.stopped, False
            try:
                yield
            except (_Stop, Exception, SystemExit):
                if not self.stopped:  # else it is the script's `finally`, which finds no network
                    raise
            self.stopped |= stopped_before

    def stop(self) -> NoReturn:
        if not self.stopped:
            self.stopped, self.line = True, self._line()
        raise _Stop

    def _start(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.settings = dict(zip(["self", "topo"], arguments, strict=False)) | keywords
        self.stop()

    def _add_node(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._nodes += 1
        require_size("the Topo", nodes=self._nodes)
        keywords[LINE] = self._line()

    def _add_link(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._links += 1
        require_size("the Topo", links=self._links)
        keywords[LINE] = self._line()

    def _line(self) -> int | None:
        frame = inspect.currentframe()
        while frame and frame.f_code.co_filename != self.path:
            frame = frame.f_back
        return frame.f_lineno if frame else None


def _watched(method: Callable[..., Any], before: Callable[..., None]) -> Callable[..., Any]:
    """Other threads have no guard, and call the method as it is."""

    @wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if guard := _active.get():
            before(guard, arguments, keywords)
        return method(*arguments, **keywords)

    return call


@cache
def _watch_programs() -> None:
    """An audit hook sees every way to start a program. It stays, since none can be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        is_watched = event in _STARTS_A_PROGRAM and (guard := _active.get())
        if is_watched and guard and _MININETS_PROGRAMS.search(str(arguments[:2])):
            guard.stop()

    sys.addaudithook(hook)
