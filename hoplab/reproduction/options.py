"""The options of `papers`."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hoplab.api.lab_options import Progress
from hoplab.common.errors import InputError
from hoplab.common.options import Configuration, option
from hoplab.common.values import Choice, Flag, PythonOnly, Several

PAPER_NAMES = ("mesh-hypercube", "supercube", "products", "broadcast", "petersen")
FULLER = ("broadcast", "mesh-hypercube")  # the papers to which `full` adds


class _Papers(Several):
    def read(self, what: str, value: object) -> tuple[Any, ...]:
        if names := super().read(what, value if isinstance(value, list | tuple | set) else [value]):
            return names
        raise InputError(f"no paper is named: choose from {', '.join(PAPER_NAMES)}")


@dataclass(frozen=True, eq=False, repr=False)
class PapersOptions(Configuration):
    """The arguments of `papers`."""

    out: str | os.PathLike[str]
    _: KW_ONLY
    only: str | Sequence[str] | None = option(
        None, _Papers(Choice("paper", PAPER_NAMES)), f"One of {', '.join(PAPER_NAMES)}.", "PAPER"
    )
    full: bool = option(
        False,
        Flag(),
        "Add the broadcast paper's mixed load (15 CPU minutes) and, as root, the mesh-hypercube "
        "in a lab (5 minutes).",
    )
    progress: Progress | None = option(None, PythonOnly(), "Is told what is being computed.")

    @property
    def names(self) -> list[str]:
        """The chosen papers, in the report's order."""
        return [name for name in PAPER_NAMES if name in (self.only or PAPER_NAMES)]

    def check(self) -> None:
        if self.full and not {*FULLER} & {*self.names}:
            only = " or ".join(self.spell("only", [name]) for name in FULLER)
            raise self.refusal("full", f"adds nothing to these papers: add {only}, or leave it out")
