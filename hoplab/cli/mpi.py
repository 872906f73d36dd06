"""The `mpirun` command."""

import os
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from hoplab.cli import options

app = typer.Typer()

_TAKE_A_VALUE = ("-n", "-np", "--ranks", "--host")


class _ProgramLast(TyperCommand):
    """Everything from PROGRAM on is the program's, even a word that looks like our options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        plain = [
            index
            for index, (before, word) in enumerate(zip(["", *args], args, strict=False))
            if not word.startswith("-") and before not in _TAKE_A_VALUE
        ]
        if len(plain) > 1 and "--" not in args[: plain[1]]:
            args = [*args[: plain[1]], "--", *args[plain[1] :]]
        return super().parse_args(ctx, args)


@app.command(cls=_ProgramLast)
def mpirun(
    lab: options.LabName,
    program: Annotated[list[str], Argument(metavar="PROGRAM [ARGS]...")],
    ranks: Annotated[
        int | None,
        Option("-n", "-np", "--ranks", metavar="K", help="Ranks. Default: one in every live host."),
    ] = None,
    host: Annotated[
        list[str] | None,
        Option("--host", metavar="N", help="The host of the next rank. Repeatable."),
    ] = None,
) -> None:
    """Run an Open MPI program in a lab, with one rank per host."""
    from hoplab.api.mpi import mpi_command
    from hoplab.emu.supervisor.client import Client

    arguments = mpi_command(Client(lab), program, ranks, host or None)
    os.execv(arguments[0], arguments)
