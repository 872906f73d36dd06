"""The errors that users see. Each message names the cause and gives a hint, in a line or two."""

import errno
import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

FrontEnd: TypeAlias = Literal["python", "command", "file"]

# The options that an experiment file calls by another name.
FILE_KEYS = {"routing": "routers", "pattern": "patterns", "load": "loads", "seed": "seeds"} | {
    f"fail_{parts}": f"faults.{parts}" for parts in ("links", "nodes", "hosts")
}

front_end: ContextVar[FrontEnd] = ContextVar("front_end", default="python")
_collector: ContextVar[Callable[[str], None] | None] = ContextVar("collector", default=None)


class HoplabError(Exception):
    """Base of Hoplab's errors; `exit_code` is what the command line exits with.

    `result` is what had been measured, if only writing its file failed.
    """

    exit_code = 1
    result: Any = None


class NetworkError(HoplabError):
    """The network failed the test: a loop, an undelivered pair, a refused rule."""

    exit_code = 1


class InputError(HoplabError, ValueError):
    """An argument or a file is wrong. `option` is the keyword at fault, if one is."""

    exit_code = 2

    def __init__(self, *arguments: object, option: str | None = None) -> None:
        super().__init__(*arguments)
        self.option = option


class UnknownOption(InputError, TypeError):
    """A misspelt keyword, for which Python itself would raise `TypeError`."""


class MachineError(HoplabError):
    """The machine lacks a privilege, a program or memory."""

    exit_code = 3


class Cancelled(Exception):
    """The caller of a lab's job has gone."""


class HoplabWarning(UserWarning):
    """Something that the user must know of a result, such as what reading a file changed."""


def warn(message: str) -> None:
    """Issue a `HoplabWarning`, or hand it to the block that is collecting them."""
    if collect := _collector.get():
        collect(message)
    else:
        warnings.warn(message, HoplabWarning, stacklevel=3)


@contextmanager
def collecting_warnings(*, issue: bool = False) -> Iterator[list[str]]:
    """List this thread's warnings, each once; with `issue` they reach the user as well.

    `warnings.catch_warnings` would mix those of a worker's threads.
    """
    collected: list[str] = []
    outside = copy_context()

    def collect(message: str) -> None:
        if message not in collected:
            collected.append(message)
            if issue:
                outside.run(warn, message)

    token = _collector.set(collect)
    try:
        yield collected
    finally:
        _collector.reset(token)


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = sorted(choices)
    near = get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} '{name}': {hint}")


@contextmanager
def speaking(terms: FrontEnd) -> Iterator[None]:
    """Within this block, messages spell options as the users of that front end write them."""
    token = front_end.set(terms)
    try:
        yield
    finally:
        front_end.reset(token)


def spell(keyword: str, value: object = None, *, flag: str | None = None) -> str:
    """An option, with its value if one is given, as the user would write it.

    `spell("vcs", 3)` is `vcs=3` in Python, `--vcs 3` on the command line and `vcs = 3` in an
    experiment file. `flag` is needed where the flag is not the keyword with dashes.
    """
    if front_end.get() == "command":
        flag = flag or f"--{keyword.replace('_', '-')}"
        values = value if isinstance(value, list) else [value]
        return " ".join(
            flag if each is None or each is True else f"{flag} {each}" for each in values
        )
    if front_end.get() == "file":
        keyword = FILE_KEYS.get(keyword, keyword)
    if value is None:
        return f"`{keyword}`"
    if front_end.get() == "file":
        return f"{keyword} = {json.dumps(value, ensure_ascii=False)}"
    return f"{keyword}={value!r}"
