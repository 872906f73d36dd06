"""Code from users' own Python files, named as `my.py:route`."""

import hashlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from types import FunctionType, ModuleType
from typing import Any

from hoplab.common.errors import InputError, unknown
from hoplab.common.text import read_bytes

_NAME = re.compile(r"(.+?\.py)(?::(.*))?", re.DOTALL | re.IGNORECASE)


def split_name(name: str) -> tuple[str, str] | None:
    """The file and the rest of a name such as `my.py:tree,3`; None if it names no Python file."""
    match = _NAME.fullmatch(name)
    return (match[1], match[2] or "") if match else None


def names_function(name: str) -> bool:
    """Whether `name` points into a Python file, as `my.py:route` does."""
    return split_name(name) is not None


def load_function(name: str) -> Callable[..., Any]:
    """The function that `FILE.py:FUNCTION` names. The file runs afresh on each call."""
    file, wanted = split_name(name) or ("my.py", "")
    if not wanted:
        raise InputError(f"'{name}' names no function: write {file}:FUNCTION")
    with loading(file) as (module, run):
        run()
    function: Callable[..., Any] | None = getattr(module, wanted, None)
    if function is None:
        defined = [key for key, value in vars(module).items() if defined_in(module, value)]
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


@contextmanager
def failing(what: str, file: str = "") -> Iterator[None]:
    """Turn an exception from the user's code in `file` into an error that begins with `what`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{what}: {describe_error(error, file)}") from error


def defined_in(module: ModuleType, value: object) -> bool:
    """Whether the value is a function or a class that the module itself defines."""
    return isinstance(value, FunctionType | type) and value.__module__ == module.__name__


@contextmanager
def loading(file: str) -> Iterator[tuple[ModuleType, Callable[[], None]]]:
    """An empty module for the file, and the function that runs the file in it.

    The module has a private name, so a user's `topo.py` or `random.py` neither hides an installed
    module nor is hidden by one.
    """
    source, path = read_bytes(file, "Python file"), os.path.realpath(os.path.expanduser(file))
    module = ModuleType(f"_hoplab_user_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
    arguments, sys.argv = sys.argv, [file]  # a script that parses its flags must not find ours
    try:
        with failing(f"cannot load {file}", file), running(file):
            yield (
                module,
                lambda: exec(compile(source, path, "exec", dont_inherit=True), vars(module)),
            )
    finally:
        sys.argv = arguments
