"""The state that all browsers share."""

import asyncio
import json
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from itertools import count

MAX_EVENTS = 100
HEARTBEAT_SECONDS = 1.0


class Board:
    """Named sections, each held as JSON. Any thread may post, and browsers follow the changes."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._sections: dict[str, str] = {}
        self._followers: set[Callable[[], object]] = set()
        self._events: deque[dict[str, object]] = deque(maxlen=MAX_EVENTS)
        self._numbers = count(1)
        self._closed = False

    def post(self, **sections: object) -> None:
        """Replace these sections."""
        texts = {name: json.dumps(each, separators=(",", ":")) for name, each in sections.items()}
        with self._lock:
            self._sections = self._sections | texts
            for wake in self._followers:
                wake()

    def add_event(self, kind: str, title: str, *details: str) -> None:
        """Add to the section `events`. `kind` is fail, repair, note or refusal."""
        with self._lock:
            event = {"kind": kind, "title": title, "details": details, "at": time.time()}
            self._events.append({"number": next(self._numbers), **event})
            self.post(events=list(self._events))

    def close(self) -> None:
        """End every `follow`."""
        self._closed = True
        self.post()

    async def follow(self) -> AsyncIterator[str]:
        """Server-sent events: all sections, and then those that change. A slow reader skips."""
        changed, loop = asyncio.Event(), asyncio.get_running_loop()

        def wake() -> None:
            loop.call_soon_threadsafe(changed.set)

        with self._lock:
            self._followers.add(wake)
        try:
            sent: dict[str, str] = {}
            while not self._closed:
                changed.clear()
                sections = self._sections
                news = (f'"{n}":{text}' for n, text in sections.items() if sent.get(n) != text)
                yield f"data: {{{','.join(news)}}}\n\n"
                sent = sections
                heartbeat = loop.call_later(HEARTBEAT_SECONDS, changed.set)
                await changed.wait()
                heartbeat.cancel()
        finally:
            with self._lock:
                self._followers.remove(wake)
