"""Work that goes on while the page watches: traffic, ping, iperf and probes."""

import threading
from collections.abc import Callable
from contextvars import copy_context

from hoplab.api.lab import Lab
from hoplab.common.errors import HoplabError, InputError
from hoplab.view.board import Board

STOP_SECONDS = 10


class _Stopped(Exception):
    pass


class Task:
    """Runs one piece of work at a time, and keeps the board's section `name` for it.

    The section has `running`, `stopping`, the lab's `progress`, and whatever the work reports.
    """

    def __init__(self, name: str, lab_name: str, board: Board) -> None:
        self._name, self._lab_name, self._board = name, lab_name, board
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._section: dict[str, object] = {}

    def start(self, title: str, work: Callable[[Lab], None], **section: object) -> None:
        """Begin `work`, whose calls to the lab end when the task is stopped."""
        with self._lock:
            if self._section.get("running"):
                raise InputError(f"{self._section['title']} is running: stop it first")
            self._stop.clear()
            self._section = {}
            self.report(title=title, running=True, **section)
            arguments = self._run, title, work
            self._thread = threading.Thread(target=copy_context().run, args=arguments, daemon=True)
            self._thread.start()

    def report(self, **values: object) -> None:
        with self._lock:
            self._section |= values
            self._board.post(**{self._name: self._section})

    def pause(self, seconds: float) -> None:
        """Wait, within the work; this ends it if the task is stopped."""
        if self._stop.wait(seconds):
            raise _Stopped

    def stop(self) -> None:
        """End the work, which takes the lab up to a second, and wait for that."""
        with self._lock:
            if self._section.get("running"):
                self.report(stopping=True)
            self._stop.set()
        if self._thread:
            self._thread.join(STOP_SECONDS)

    def clear(self) -> None:
        """Stop, and forget what was reported."""
        self.stop()
        with self._lock:
            if not self._section.get("running"):
                self._section = {}
                self.report()

    def _run(self, title: str, work: Callable[[Lab], None]) -> None:
        def progress(text: str) -> None:
            self.pause(0)
            self.report(progress=text)

        try:
            work(Lab.attach(self._lab_name, progress=progress))
        except _Stopped:
            self._board.add_event("note", f"{title} was stopped")
        except HoplabError as error:
            self._board.add_event("refusal", f"{title} failed", str(error))
        finally:
            self.report(running=False, stopping=False, progress=None)
