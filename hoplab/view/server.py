"""A lab's live view from Python: `with hoplab.View(lab) as view: print(view.url)`."""

import os
import secrets
import socket
import threading
from contextvars import copy_context
from typing import Self

import uvicorn

from hoplab.api.lab import Lab
from hoplab.common.options import configure
from hoplab.view.actions import PAGE_PATTERNS, Actions
from hoplab.view.board import Board
from hoplab.view.options import ViewOptions
from hoplab.view.routes import Routes
from hoplab.view.scene import scene
from hoplab.view.watcher import Watcher

LOOPBACK = "127.0.0.1"
MAX_CONNECTIONS = 256
MAX_HEADER_BYTES = 32_768


class View:
    """Serves the live page of a running lab at `url`, until `close` or the end of a `with` block.

    `lab` is a `Lab` or its name. The server listens on `port` of 127.0.0.1, by default a free
    one. A `read_only` view refuses every action.
    """

    def __init__(self, lab: Lab | str, *, port: int = 0, read_only: bool = False) -> None:
        options = configure(ViewOptions, port=port, read_only=read_only)
        lab = Lab.attach(lab) if isinstance(lab, str) else lab
        status, token = lab.status(), secrets.token_urlsafe(18)
        topology, self._board = status.topology, Board()
        page = {"read_only": options.read_only, "patterns": PAGE_PATTERNS}
        self._board.post(scene=scene(status) | page)
        self._watcher = Watcher(lab, topology, self._board, status.routing is None)
        self._actions = Actions(lab, topology, self._board, self._watcher)
        allowed = None if options.read_only else self._actions
        application = Routes(lab, topology, self._board, self._watcher, allowed).application(token)
        listener = _listen(options)
        self.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        self._server = uvicorn.Server(
            uvicorn.Config(
                application,
                http="h11",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                limit_concurrency=MAX_CONNECTIONS,
                h11_max_incomplete_event_size=MAX_HEADER_BYTES,
                timeout_graceful_shutdown=2,
            )
        )
        work = (self._server.run, [listener]), (self._watcher.run, self._actions.retrace)
        # With the caller's context, messages spell options as the caller writes them.
        self._threads = [
            threading.Thread(target=copy_context().run, args=each, daemon=True) for each in work
        ]
        for thread in self._threads:
            thread.start()

    def __repr__(self) -> str:
        return f"<view at {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def wait(self) -> None:
        """Return when the view is closed, or raise `KeyboardInterrupt` at Ctrl-C."""
        self._threads[0].join()

    def close(self) -> None:
        """Stop serving, and end the traffic that the page started. The lab and its faults stay."""
        self._server.should_exit = True
        self._watcher.stop()
        self._board.close()
        for thread in self._threads:
            thread.join()
        self._actions.stop()


def _listen(options: ViewOptions) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, options.port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        problem = f"is {options.port}, where the view cannot listen ({cause}): choose another"
        raise options.refusal("port", problem) from None
