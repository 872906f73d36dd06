"""A supervisor's replies.

A request is a pickled (operation, arguments, keywords). Pickle is safe here because only the
lab's owner can reach its socket, and the owner may run any program in the lab anyway.
"""

from dataclasses import dataclass
from typing import Any

from hoplab.common.errors import HoplabError


@dataclass(frozen=True)
class Progress:
    text: str


@dataclass(frozen=True)
class Done:
    result: Any


@dataclass(frozen=True)
class Failed:
    error: HoplabError
