"""Functions from users' own Python files, named as `my.py:route`."""

import hashlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from hoplab.common.errors import InputError, unknown

_NAME = re.compile(r"(.+\.py)(?::([^:/]*))?", re.DOTALL)


def names_function(name: str) -> bool:
    """Whether `name` points into a Python file, as `my.py:route` does."""
    return _NAME.fullmatch(name) is not None


def load_function(name: str) -> Callable[..., Any]:
    """The function that `FILE.py:FUNCTION` names. The file runs afresh on each call.

    It is loaded by path under a private module name, so a user's `topo.py` or `random.py`
    neither hides an installed module nor is hidden by one.
    """
    match = _NAME.fullmatch(name)
    if match is None or not match[2]:
        file = match[1] if match else "my.py"
        raise InputError(f"'{name}' names no function: write {file}:FUNCTION")
    file, wanted = match.groups()
    module = _run(Path(os.path.expanduser(file)))
    function: Callable[..., Any] | None = getattr(module, wanted, None)
    if function is None:
        defined = [key for key, value in vars(module).items() if _defined_in(module, value)]
        if not defined:
            raise InputError(f"{file} defines no function: add 'def {wanted}(...)' to it")
        raise InputError(f"{file}: {unknown('function', wanted, defined)}")
    if not callable(function):
        raise InputError(f"{name} is of type {type(function).__name__}: name a function")
    return function


def describe_error(error: BaseException, file: str | os.PathLike[str]) -> str:
    """An exception from a user's `file` in one line, with the line of that file that it left."""
    path = os.path.realpath(os.path.expanduser(file))
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == path]
    where = f" at line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{where}: {error}".removesuffix(": ")


@contextmanager
def running(file: str | os.PathLike[str]) -> Iterator[None]:
    """While a user's code runs: it may import the files beside it, and prints to standard error.

    Its folder comes last on the search path, where it hides nothing.
    """
    folder = os.path.dirname(os.path.realpath(os.path.expanduser(file)))
    sys.path.append(folder)
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.dont_write_bytecode = before
        if sys.path and sys.path[-1] == folder:
            sys.path.pop()


def _defined_in(module: ModuleType, value: object) -> bool:
    return isinstance(value, FunctionType) and value.__module__ == module.__name__


def _run(file: Path) -> ModuleType:
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    path = os.path.realpath(file)
    module = ModuleType(f"_hoplab_user_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
    try:
        with running(file):
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        raise InputError(f"cannot load {file}: {describe_error(error, file)}") from error
    return module
