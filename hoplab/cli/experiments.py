"""The command that runs an experiment file."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hoplab.cli.main import INTERRUPTED
from hoplab.cli.options import Json, flags
from hoplab.cli.output import emit, note, print_facts
from hoplab.experiments.options import PointCounter, SweepOptions

if TYPE_CHECKING:
    from hoplab.experiments.sweep import Sweep

app = typer.Typer()

LOG_SECONDS = 5
MAX_CAUSES = 5


@app.command()
@flags(SweepOptions)
def sweep(
    file: Annotated[str, Argument(metavar="FILE", help="The experiment, in TOML.")],
    out: Annotated[
        str | None,
        Option("--out", metavar="DIR", help="The results' folder; by default NAME-results."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run an experiment file, to tables, figures and a report. It resumes if repeated."""
    from pathlib import Path

    from hoplab.experiments import sweep as experiments

    folder = f"{Path(file).stem}-results" if out is None else out
    try:
        with progress_bar() as progress:
            result = experiments.sweep(file, folder, progress=progress, **options)
    except KeyboardInterrupt:
        note(f"hoplab: stopped; finished points are kept in {folder}, and the same command resumes")
        raise typer.Exit(INTERRUPTED) from None
    emit(result, as_json, _show, failed=result.failed > 0)


@contextmanager
def progress_bar() -> Iterator[PointCounter]:
    """A bar on a terminal; elsewhere, a line at the start, the end and every few seconds."""
    from rich import progress
    from rich.console import Console

    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    bar = progress.Progress("{task.description}", *columns, console=console, redirect_stdout=False)
    with bar:
        task = bar.add_task("points", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _progress_lines() -> PointCounter:
    last: float | None = None

    def show(done: int, total: int) -> None:
        nonlocal last
        if last is None or done == total or time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            note(f"{done:,}/{total:,} points ({done / total:.0%})")

    return show


def _show(result: "Sweep") -> None:
    from hoplab.report.measurements import FAILED_STATES

    facts: list[tuple[str, object]] = [
        ("points", f"{result.points:,}: {result.computed:,} computed, {result.reused:,} reused")
    ]
    failed = [row for row in result.rows if row["status"] in FAILED_STATES]
    causes = Counter(row["error"] or row["status"] for row in failed)
    if result.failed:
        facts.append(("failed", result.failed))
        facts += [("", f"{count:,}: {cause}") for cause, count in causes.most_common(MAX_CAUSES)]
    if result.invalid:
        facts.append(("invalid", f"{result.invalid:,} in the lab; --retry runs them again"))
    if result.outdated:
        facts.append(("outdated", f"{result.outdated:,} from Hoplab 0.1; --retry runs them again"))
    print_facts([*facts, ("results", result.results), ("report", result.report)])
