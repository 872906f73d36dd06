"""The `papers` command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hoplab.cli.options import Json, flags
from hoplab.cli.output import emit, note, print_table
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

    with _progress() as tell:
        result = api.papers(out, progress=tell, **options)
    emit(result, as_json, _show)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A status line on a terminal; elsewhere, a line as each stage begins."""
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True, markup=False).status("starting") as status:
            yield status.update
        return
    begun: set[str] = set()

    def tell(text: str) -> None:
        if (stage := text.partition(":")[0]) not in begun:
            begun.add(stage)
            note(text)

    yield tell


def _show(result: "Reproduction") -> None:
    verdicts = [verdict.replace("-", " ") for verdict in result.papers[0].counts]
    print_table(["paper", *verdicts], [[p.name, *p.counts.values()] for p in result.papers])
    print(f"\nValues, rules and evidence: {result.report}")
