"""How commands print: results on standard output, everything else on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import typer

from hoplab.common.errors import HoplabError
from hoplab.common.record import Record
from hoplab.common.wording import readable

Result = TypeVar("Result", bound=Record)


def emit(
    result: Result, as_json: bool, show: Callable[[Result], None], *, failed: bool = False
) -> None:
    """Print a result as JSON or by `show`. Exit with 1 if the network `failed` the test."""
    if as_json:
        print(json.dumps(result.to_json()))
    else:
        show(result)
    if failed:
        raise typer.Exit(1)


@contextmanager
def rescuing(as_json: bool, show: Callable[[Result], None]) -> Iterator[None]:
    """If the block fails only to write a file, print its result before the error ends the run."""
    try:
        yield
    except HoplabError as error:
        if error.result is not None:
            emit(error.result, as_json, show)
        raise


def note(message: str) -> None:
    """Progress or a warning."""
    print(message, file=sys.stderr, flush=True)


def cell(value: object) -> str:
    """A value as tables show it."""
    return "-" if value is None else readable(value)


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    """Named values, one to a line."""
    rows = list(facts)
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"{name:<{width}}  {cell(value)}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table with numbers aligned right. Text is printed as it is, never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        numeric = all(isinstance(row[index], int | float | None) for row in body)
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*map(cell, row))
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def routed_by(routing: str, path_choice: str | None) -> str:
    """A routing's name, and how its paths were chosen if not for each packet."""
    return f"{routing} ({path_choice})" if path_choice else routing
