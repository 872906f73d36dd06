"""The `papers` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hoplab.cli.lab_output import progress_line
from hoplab.cli.options import Json, flags
from hoplab.cli.output import emit, print_table, rescuing
from hoplab.reproduction.options import PapersOptions

if TYPE_CHECKING:
    from hoplab.reproduction.papers import Reproduction

app = typer.Typer()

Out = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The folder for the report and its files.")
]


@app.command()
@flags(PapersOptions)
def papers(out: Out, as_json: Json = False, **options: Any) -> None:
    """Recompute the five papers, and judge each published value."""
    from hoplab.reproduction import papers as api

    with rescuing(as_json, _show), progress_line() as tell:
        result = api.papers(out, progress=tell, **options)
    emit(result, as_json, _show)


def _show(result: "Reproduction") -> None:
    verdicts = [verdict.replace("-", " ") for verdict in result.papers[0].counts]
    print_table(["paper", *verdicts], [[p.name, *p.counts.values()] for p in result.papers])
    if result.report:
        print(f"\nValues, rules and evidence: {result.report}")
