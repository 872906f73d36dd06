"""Hot loops, compiled by Numba and cached on disk. Numba loads with the first compilation.

A `Kernel` is one function, which starts interpreted. A `staged_kernel` is built of `stage`s in
several files, and is always compiled.
"""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED_STEPS = 1_000_000  # about as many as run while Numba loads

# Stages allocate nothing, so they can do without Numba's reference counts, which would
# otherwise be updated for every array of the state at every call of a stage.
_STAGED: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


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
            from numba import extending

            options = _STAGED if self._parts else {}
            for part in self._parts:
                cast(Any, extending).register_jitable(forceinline=True, **options)(part)
            self._compiled = _cached(self.interpreted, **options)
        return self._compiled


def stage(function: Function) -> Function:
    """Compile a part of a `staged_kernel`. Only such kernels and other stages can call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True, **_STAGED)


def staged_kernel(build: Callable[[str], Function]) -> Function:
    """Compile the function that `build` returns, to run without the GIL.

    Numba's cache notices changes to a kernel's own file and closure, but not to the stages in
    other files. So `build` is given a digest of its layer's sources, for the kernel to close over.
    """
    layer = files(".".join(build.__module__.split(".")[:2]))
    sources = [Path(__file__), *sorted(Path(str(layer)).rglob("*.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    return _cached(build(digest), nogil=True, **_STAGED)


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
    folder = Path(tempfile.gettempdir(), f"hoplab-kernels-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PermissionError(folder)
    return str(folder)
