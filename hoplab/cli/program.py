"""The `hoplab` program."""

import errno
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from hoplab import __version__
from hoplab.cli.commands import Commands
from hoplab.cli.output import note
from hoplab.common.errors import (
    DISK_FULL,
    HoplabError,
    HoplabWarning,
    InputError,
    MachineError,
    speaking,
)

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hoplab {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Log what is done to standard error.")
    ] = False,
) -> None:
    """Define an interconnection network once: prove it, simulate it, run packets through it."""
    if verbose:
        from logging import StreamHandler

        from hoplab.common.logs import logging_to

        context.with_resource(logging_to(StreamHandler()))


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Print each of Hoplab's own warnings once, as a plain line."""
    seen: set[str] = set()
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, HoplabWarning):
            show_other(message, category, *where, **more)
        elif str(message) not in seen:
            seen.add(str(message))
            note(f"hoplab: warning: {message}")

    with warnings.catch_warnings(action="always", category=HoplabWarning):
        warnings.showwarning = show
        yield


@contextmanager
def _flushed() -> Iterator[None]:
    """Write the buffered output at the end, while a failure can still be reported."""
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit tries again
            if error.errno != errno.EPIPE:  # a reader such as `head` may leave when it likes
                raise


def run() -> None:
    """Run a command, turning errors into a line and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels that the locale cannot write
    try:
        with speaking("command"), _warnings_as_lines(), _flushed():
            app(prog_name="hoplab")
    except HoplabError as error:
        note(f"hoplab: {error}")
        sys.exit(error.exit_code)
    except MemoryError:
        note("hoplab: the machine is out of memory: choose a smaller network or less work")
        sys.exit(MachineError.exit_code)
    except OSError as error:
        if error.errno in (*DISK_FULL, errno.ENOMEM):
            note(f"hoplab: {error.strerror}")
            sys.exit(MachineError.exit_code)
        if error.filename is None:
            raise
        note(f"hoplab: {os.fsdecode(error.filename)}: {error.strerror}")
        sys.exit(InputError.exit_code)
