"""`export`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from hoplab.api.export_options import ExportOptions
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import emit
from hoplab.common.wording import count_of

if TYPE_CHECKING:
    from hoplab.api.exporting import Export

app = typer.Typer()


@app.command()
@flags(ExportOptions)
def export(
    net: Net,
    out: Annotated[str, Option("-o", "--out", metavar="FILE", help="The graph file to write.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write a network as a graph file or a SimGrid platform."""
    from hoplab.api import exporting as api

    emit(api.export(net, out, **options), as_json, _show_export)


def _show_export(result: "Export") -> None:
    counts = (result.nodes, "switch"), (result.endpoints, "host"), (result.links, "link")
    size = ", ".join(count_of(*count) for count in counts)
    print(f"Wrote {result.network} ({size}) to {result.file} as {result.format}")
