"""Hot loops, compiled by Numba and cached on disk. Numba loads with the first compilation.

A `Kernel` is one function, which starts interpreted. A `StagedKernel` is built of `stage`s in
several files, and is always compiled.
"""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any, Generic, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
State = TypeVar("State")
Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED_STEPS = 1_000_000  # about as many as run while Numba loads

# Stages allocate nothing, so they can do without Numba's reference counts, which would
# otherwise be updated for every array of the state at every call of a stage.
_STAGED: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_unregistered: list[Callable[..., Any]] = []  # the stages that Numba has not heard of yet
_loading = Lock()


class Kernel(Generic[Arguments, Result]):
    """Decorates a function in Numba's subset of Python. Call it as `kernel.sized(steps)(...)`.

    Loading Numba takes longer than all that is done on a small network, so the function is
    compiled only once there is enough work. It must give the same result either way: it draws
    no random numbers of its own and does no arithmetic in narrow types.

    `parts` are the functions of its own file that it calls. Neither they nor it may then allocate.
    """

    def __init__(self, function: Callable[Arguments, Result], *parts: Callable[..., Any]) -> None:
        self.interpreted = function
        self._parts = parts
        self._compiled: Callable[Arguments, Result] | None = None
        self._steps = 0

    def sized(self, steps: int) -> Callable[Arguments, Result]:
        """The form to use for a job of about `steps` array accesses, over however many calls."""
        self._steps += steps
        return self.interpreted if self._steps <= INTERPRETED_STEPS else self.compiled()

    def compiled(self) -> Callable[Arguments, Result]:
        if self._compiled is None:
            for part in self._parts:
                _register(part)
            self._compiled = _cached(self.interpreted, **(_STAGED if self._parts else {}))
        return self._compiled


def stage(function: Function) -> Function:
    """Mark a part of a `StagedKernel`. Only such kernels and other stages should call it."""
    _unregistered.append(function)
    return function


class StagedKernel(Generic[State]):
    """Decorates a function of a state and a number, which is compiled to run without the GIL.

    The state is a named tuple of arrays, integers and more such tuples. Neither the function nor
    its stages may allocate. So its machine code stands alone, and once that is cached,
    it runs without Numba, whose loading takes a second and 100 MB.
    """

    def __init__(self, function: Callable[[State, int], bool]) -> None:
        self._function = function
        self._layer = Path(str(files(".".join(function.__module__.split(".")[:2]))))
        compiler = map(Path(__file__).with_name, ("kernels.py", "machine_code.py", "blocks.py"))
        paths = [*compiler, *sorted(self._layer.rglob("*.py"))]
        self._sources = _digest(*map(Path.read_bytes, paths))
        self._loaded: dict[object, Callable[[list[int], int], bool]] = {}

    def __call__(self, state: State, number: int) -> bool:
        from hoplab.common.machine_code import load, pack

        words: list[int] = []
        layout = pack(state, words)
        with _loading:
            if layout not in self._loaded:
                self._loaded[layout] = load(self._code(layout))
        return self._loaded[layout](words, number)

    def _code(self, layout: object) -> bytes:
        """The object code: from the first cache that has it, or else compiled, and cached.

        A file begins with a digest of its code and of the sources, so one that is stale, damaged
        or half written is replaced.
        """
        from hoplab.common.machine_code import processor

        variant = _digest(repr((str(self._layer), layout, sys.platform, processor())).encode())
        file_name = f"{self._function.__name__}-{variant.hex()[:16]}.kernel"
        for folder in _cache_folders(self._layer):
            with suppress(OSError):
                stored = (folder / file_name).read_bytes()
                code = stored[len(variant) :]
                if stored.startswith(_digest(self._sources, variant, code)):
                    return code
        from hoplab.common.blocks import object_code

        while _unregistered:
            _register(_unregistered.pop())
        code = object_code(self._function, layout, **_STAGED)
        for folder in _cache_folders(self._layer):
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / file_name).write_bytes(_digest(self._sources, variant, code) + code)
                break
        return code


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def _cache_folders(layer: Path) -> Iterator[Path]:
    """Where Numba would cache: the folder that the user names, or the first that is writable."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(named)
    else:
        yield layer / "__pycache__"
        yield Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "hoplab")
    with suppress(OSError):
        yield Path(private_cache())


def _register(part: Callable[..., Any]) -> None:
    from numba import extending

    cast(Any, extending).register_jitable(forceinline=True, **_STAGED)(part)


def _compile(function: Function, **options: object) -> Function:
    import numba

    return cast(Function, cast(Any, numba).njit(**options)(function))


def _cached(function: Function, **options: object) -> Function:
    """Compile with a cache: where Numba keeps one, else in a private folder, else without."""
    import numba

    config: Any = numba.config
    usual = config.CACHE_DIR
    try:
        for folder in (lambda: usual, private_cache):
            with suppress(RuntimeError, OSError):  # nowhere to write
                config.CACHE_DIR = folder()
                return _compile(function, cache=True, **options)
    finally:
        config.CACHE_DIR = usual
    return _compile(function, **options)


def private_cache() -> str:
    """A temporary folder that only this user can write, since the cache holds code."""
    if sys.platform == "win32":
        raise PermissionError("Windows has no user ids to tell a private folder by")
    folder = Path(tempfile.gettempdir(), f"hoplab-kernels-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PermissionError(folder)
    return str(folder)
