"""The errors that users see. Each message names the cause and the mend in a line or two."""

from collections.abc import Iterable
from difflib import get_close_matches


class HoplabError(Exception):
    """Base of Hoplab's errors; `exit_code` is what the command line exits with."""

    exit_code = 1


class NetworkError(HoplabError):
    """The network failed the test: a loop, an undelivered pair, a refused rule."""

    exit_code = 1


class InputError(HoplabError, ValueError):
    """An argument or a file is wrong."""

    exit_code = 2


class MachineError(HoplabError):
    """The machine lacks a privilege, a program or memory."""

    exit_code = 3


class HoplabWarning(UserWarning):
    """Something that the user must know of a result, such as what reading a file changed."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = sorted(choices)
    near = get_close_matches(str(name).lower(), known, n=1)
    mend = f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} '{name}': {mend}")
