"""`info`, `compare` and `draw`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hoplab.api.network_options import CompareOptions, DrawOptions, InfoOptions
from hoplab.cli.metrics_output import show_comparison, show_info
from hoplab.cli.options import Json, Net, flags
from hoplab.cli.output import emit

if TYPE_CHECKING:
    from hoplab.api.networks import Picture

app = typer.Typer()


@app.command()
@flags(InfoOptions)
def info(net: Net, as_json: Json = False, **options: Any) -> None:
    """Give size, distances, connectivity, bisection, links and cost."""
    from hoplab.api import networks as api

    emit(api.info(net, **options), as_json, show_info)


@app.command()
@flags(CompareOptions)
def compare(
    nets: Annotated[list[str], Argument(metavar="NET...", help="The networks.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Tabulate the metrics of several networks side by side."""
    from hoplab.api import networks as api

    emit(api.compare(nets, **options), as_json, show_comparison)


@app.command()
@flags(DrawOptions)
def draw(
    net: Net,
    out: Annotated[
        str, Option("-o", "--out", metavar="FILE", help="The picture: .svg, .png or .pdf.")
    ],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Draw a network, with routes, faults or loads on top."""
    from hoplab.api import networks as api

    emit(api.draw(net, out, **options), as_json, _show_picture)


def _show_picture(result: "Picture") -> None:
    print(f"Drew {result.network} in {result.file}")
