"""The `pattern` option, which `check`, `draw`, `sim` and `traffic` share."""

import os
from typing import TypeVar

from hoplab.common.options import option
from hoplab.common.values import Kind

Default = TypeVar("Default", bound=str | None)

HELP = (
    "Who sends to whom: uniform, all-to-all, transpose, bit-complement, bit-reverse, shuffle, "
    "neighbor, tornado, permutation, next-group, worst-case[:ROUTING], "
    "hotspot:HOST,SHARE or a file."
)


class _NameOrPath(Kind[str]):
    wanted = "a pattern's name, such as uniform, or the path of a traffic file"

    def convert(self, value: object) -> str | None:
        return os.fsdecode(value) if isinstance(value, str | os.PathLike) else None


def pattern_option(default: Default = None) -> Default:  # type: ignore[assignment]
    """Declare a configuration's field `pattern`."""
    return option(default, _NameOrPath(), HELP, "PATTERN")
