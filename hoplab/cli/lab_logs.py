"""The command that shows what a lab's controller or a switch has written."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.api.lab_options import LogsOptions
from hoplab.cli.options import Json, LabName, flags
from hoplab.cli.output import emit, note
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.emu.operations.logs import Logs

app = typer.Typer()


@app.command()
@flags(LogsOptions)
def logs(
    lab: LabName,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on until Ctrl-C, or until the lab ends.")
    ] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show the output of a lab's controller, or of a switch."""
    from hoplab.api.lab import Lab

    running = Lab.attach(lab)
    with suppress(KeyboardInterrupt):
        for part in running.follow_logs(**options) if follow else [running.logs(**options)]:
            emit(part, as_json, _show_logs)


def _show_logs(found: "Logs") -> None:
    if found.forgotten:
        note(f"{count_of(found.forgotten, 'earlier line')} no longer kept")
    print("".join(f"{line}\n" for line in found.lines), end="", flush=True)
