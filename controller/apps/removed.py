"""The names of `ryu.app.wsgi` and `ryu.cmd`, which os-ken has removed.

Many apps import them and never use them. Those run; one that does use them is told why it cannot.
"""

import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

Method = TypeVar("Method")

__path__: list[str] = []  # `ryu.cmd` is a package,
manager = sys.modules[__name__]  # and this is its module


class Removed(Exception):
    """An app has used what only Ryu itself has."""


class ControllerBase:
    """The base of a REST API's handlers, which only a `WSGIApplication` would make."""


class WSGIApplication:
    """Ryu's web server."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise Removed("the web server ryu.app.wsgi")


Request = Response = WebSocketRPCClient = WebSocketRPCServer = WSGIApplication
WebSocketDisconnectedError = Removed


def route(*args: Any, **kwargs: Any) -> Callable[[Method], Method]:
    """Marks a method for the web server."""
    return lambda method: method


websocket = rpc_public = route


def main(*args: Any, **kwargs: Any) -> NoReturn:
    """What `ryu-manager` runs."""
    raise Removed("ryu.cmd.manager")
