"""The options of `sweep`."""

import os
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from hoplab.common.options import Configuration, option
from hoplab.common.values import Flag, Kind, PythonOnly, Whole

PointCounter: TypeAlias = Callable[[int, int], None]  # is told the points done, and all points

_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})/?")


class _Address(Kind[str]):
    wanted = "a scheduler's address, as in tcp://10.0.0.1:8786"

    def convert(self, value: object) -> str | None:
        found = _ADDRESS.fullmatch(value) if isinstance(value, str) else None
        return found[0] if found and 0 < int(found[1]) < 2**16 else None


@dataclass(frozen=True, eq=False, repr=False)
class SweepOptions(Configuration):
    """The arguments of `sweep`."""

    file: str | os.PathLike[str]
    out: str | os.PathLike[str]
    _: KW_ONLY
    scheduler: str | None = option(
        None, _Address(), "Run on this Dask cluster, not locally.", "ADDRESS"
    )
    workers: int | None = option(
        None, Whole(1, 1024), "Local workers. Default: one for each processor.", "N"
    )
    retry: bool = option(False, Flag(), "Run the failed, invalid and outdated points again.")
    progress: PointCounter | None = option(
        None, PythonOnly(), "Is told the points done, and their total."
    )

    def check(self) -> None:
        if self.scheduler and self.workers:
            raise self.refusal(
                "scheduler", f"brings its own workers: leave out {self.spell('workers')}"
            )
