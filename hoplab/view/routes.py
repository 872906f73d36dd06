"""The view's web application."""

import json
import threading
import time
from collections import deque
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hoplab.api.lab import Lab
from hoplab.common.errors import HoplabError, InputError
from hoplab.common.values import Whole
from hoplab.topo.topology import Topology
from hoplab.view.actions import Actions
from hoplab.view.board import Board
from hoplab.view.guard import Guard
from hoplab.view.watcher import Watcher

PAGE = Path(__file__).with_name("page")
MAX_REQUEST_BYTES = 512
MAX_ACTIONS, ACTION_SECONDS = 20, 5


class Routes:
    """Answers a browser. Without `actions` the view is read-only."""

    def __init__(
        self, lab: Lab, topology: Topology, board: Board, watcher: Watcher, actions: Actions | None
    ) -> None:
        self._lab, self._topology, self._board = lab, topology, board
        self._watcher, self._actions = watcher, actions
        self._action_times: deque[float] = deque(maxlen=MAX_ACTIONS)
        self._reading_rules = threading.Lock()
        self._rules_in_second = lru_cache(32)(lambda switch, _: self._read_rules(switch))

    def application(self, token: str) -> Starlette:
        routes = [
            Route("/state", self._state),
            Route("/rules/{number}", self._rules),
            Route("/history/{number}", self._history),
            Route("/action", self._action, methods=["POST"]),
            Mount("/", StaticFiles(directory=PAGE, html=True)),
        ]
        return Starlette(
            routes=[Mount(f"/{token}", routes=routes)],
            middleware=[Middleware(Guard, token)],
            exception_handlers={HoplabError: _refuse},
        )

    async def _state(self, _: Request) -> Response:
        return StreamingResponse(self._board.follow(), media_type="text/event-stream")

    def _rules(self, request: Request) -> Response:
        """A switch is read once a second, however many browsers show it."""
        switch = Whole(0, self._topology.nodes - 1).read("switch", request.path_params["number"])
        with self._reading_rules:
            return JSONResponse(self._rules_in_second(switch, int(time.monotonic())))

    def _read_rules(self, switch: int) -> dict[str, Any]:
        (held,) = self._lab.rules(switches=[switch]).switches
        return {**held.to_json(), "at_s": time.monotonic()}

    async def _history(self, request: Request) -> Response:
        links = len(self._topology.links) + self._topology.endpoints
        link = Whole(0, links - 1).read("link", request.path_params["number"])
        return JSONResponse(self._watcher.rates.history(link))

    async def _action(self, request: Request) -> Response:
        if not self._actions:
            raise HTTPException(403, "this view is read-only")
        times, now = self._action_times, time.monotonic()
        if len(times) == MAX_ACTIONS and now - times[0] < ACTION_SECONDS:
            limit = f"the view takes {MAX_ACTIONS} actions in {ACTION_SECONDS} seconds"
            raise HTTPException(429, f"{limit}: wait a moment")
        times.append(now)
        await run_in_threadpool(self._actions.perform, await _read_object(request))
        return Response(status_code=204)


async def _read_object(request: Request) -> dict[str, Any]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"a request has {MAX_REQUEST_BYTES} bytes at most")
    try:
        return {**json.loads(body)}
    except (ValueError, TypeError):
        raise InputError("a request is one JSON object") from None


def _refuse(_: Request, error: Exception) -> Response:
    text = str(error).encode(errors="replace")
    return PlainTextResponse(text, 400 if isinstance(error, InputError) else 409)
