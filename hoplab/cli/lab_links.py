"""The command `shape`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from hoplab.api.shape_options import ShapeOptions
from hoplab.cli.lab_output import attached, link_facts
from hoplab.cli.options import Json, LabName, flags
from hoplab.cli.output import emit, print_facts

if TYPE_CHECKING:
    from hoplab.emu.operations.inspection import LabStatus

app = typer.Typer()


@app.command()
@flags(ShapeOptions)
def shape(
    lab: LabName,
    first: Annotated[
        str | None,
        Argument(metavar="[A]", help="A link's end, a host or a class. Default: all links."),
    ] = None,
    second: Annotated[str | None, Argument(metavar="[B]", help="The link's other end.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Change the rate, delay, loss or queue of a running lab's links."""
    with attached(lab) as running:
        status = running.shape((first, second) if first and second else first, **options)
    emit(status, as_json, _show)


def _show(status: "LabStatus") -> None:
    print_facts([*link_facts(status.shaping, status.topology)] or [("links", "unshaped")])
