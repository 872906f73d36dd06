"""Starts the process of Hoplab's controller. This module is light, so that it can do so early."""

import subprocess
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import TypeAlias

from hoplab.emu.linux.sandbox import python_command

Launched: TypeAlias = tuple[subprocess.Popen[bytes], Connection]

LOG_FILE = "controller.log"

_ahead: list[Launched] = []


def launch_ahead(private: Path) -> None:
    """Have a controller load its modules now. The next `launch` returns it."""
    _ahead.append(launch(private))


def launch(private: Path) -> Launched:
    """A controller, which waits on its channel for the switches' listener and its first message."""
    if _ahead:
        return _ahead.pop()
    ours, theirs = Pipe()
    descriptor = theirs.fileno()
    command = python_command("hoplab.controller.__main__", descriptor)
    with theirs, (private / LOG_FILE).open("ab") as log:
        return subprocess.Popen(command, pass_fds=[descriptor], stdout=log, stderr=log), ours
