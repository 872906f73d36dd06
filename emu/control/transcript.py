"""The latest lines that a controller has written."""

import logging
import threading
from collections import deque
from typing import IO

log = logging.getLogger(__name__)

MAX_LINES = 20_000  # a lab's files are in memory, and an app may print a line for every packet
LONGEST_LINE = 4096  # bytes; a longer one is broken


class Transcript(logging.Handler):
    """Takes lines from processes' output, and from log records."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[str] = deque(maxlen=MAX_LINES)
        self._written = 0
        self._keeping = threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).splitlines():
            self.add(line)

    def take(self, output: IO[bytes]) -> None:
        """Keep a process's output until it ends. It also goes to the lab's log."""

        def read() -> None:
            with output:
                while data := output.readline(LONGEST_LINE):
                    self.add(line := data.decode(errors="replace").rstrip("\r\n"))
                    log.info("%s", line)

        threading.Thread(target=read, daemon=True).start()

    def read(self) -> tuple[list[str], int]:
        """The lines that are kept, and the count of all that were written."""
        with self._keeping:
            return list(self._lines), self._written

    def add(self, line: str) -> None:
        with self._keeping:
            self._lines.append(line)
            self._written += 1
