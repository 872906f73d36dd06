"""The delay relay: a relayed link is two veth pairs that meet in its namespace.

Frames cross by the relay process. The carrier crosses here, so that a switch sees the far end go
down as it would on one veth pair.
"""

import errno
import json
import socket
import struct
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain

from hoplab.common.errors import MachineError
from hoplab.emu.links import relay_process
from hoplab.emu.links.settings import LinkSettings
from hoplab.emu.linux import netlink
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.linux.sandbox import python_command

_LINK_EVENTS, _NEW_LINK, _GET_LINK = 1, 16, 18
_LINK = struct.Struct("BxHiII")  # family, type, index, flags, changed flags
_UP, _CARRIER = 0x1, 0x10000


class DelayRelay:
    """Joins each pair of interfaces in `links`, through their peers here, which are the stubs."""

    def __init__(self, namespace: Namespace, links: Mapping[tuple[str, str], LinkSettings]) -> None:
        self.namespace = namespace
        self._stubs = {ends: (f"r{n}a", f"r{n}b") for n, ends in enumerate(links)}
        self._links = {self._stubs[ends]: settings for ends, settings in links.items()}
        self._counts = namespace.folder / "counts"
        self._process: subprocess.Popen[str] | None = None

    def stubs(self, first: str, second: str) -> tuple[str, ...]:
        """The stubs of a link's two interfaces; none if the link is not relayed."""
        return self._stubs.get((first, second)) or self._stubs.get((second, first), ())[::-1]

    def start(self, seed: int) -> None:
        """Start relaying, once the stubs exist."""
        self.namespace.set_up(chain.from_iterable(self._links))
        self._start_relay(seed)
        mirror = _CarrierMirror(self.namespace, list(self._links))
        threading.Thread(target=mirror.run, daemon=True).start()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def counts(self) -> list[int]:
        """The relay's `COUNTERS`."""
        return memoryview(self._counts.read_bytes()).cast("Q").tolist()

    def _start_relay(self, seed: int) -> None:
        self._counts.write_bytes(bytes(8 * len(relay_process.COUNTERS)))
        routes = {
            inward: (outward, round(settings.delay_ms * 1e6), settings.loss)
            for ends, settings in self._links.items()
            for inward, outward in (ends, ends[::-1])
        }
        command = python_command("hoplab.emu.links.relay_process", seed, self._counts)
        plan, log = self.namespace.folder / "routes.json", self.namespace.folder / "relay.log"
        plan.write_text(json.dumps(routes))
        with plan.open() as given, log.open("w") as errors, self.namespace.entered():
            self._process = subprocess.Popen(
                command, stdin=given, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        if not (self._process.stdout and self._process.stdout.readline()):
            cause = (log.read_text().splitlines() or ["it was ended"])[-1]
            raise MachineError(f"the delay relay did not start: {cause}")


class _CarrierMirror:
    """A stub without carrier takes its partner down, and stays up to see the carrier return."""

    def __init__(self, namespace: Namespace, pairs: list[tuple[str, str]]) -> None:
        self._namespace = namespace
        with namespace.entered():
            self._events = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
            self._asking = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
            self._index = {name: socket.if_nametoindex(name) for pair in pairs for name in pair}
        self._events.bind((0, _LINK_EVENTS))
        self._pair_of = {self._index[name]: pair for pair in pairs for name in pair}

    def run(self) -> None:
        while True:
            try:
                changed = [index for index, _ in _link_states(self._events)]
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                changed = list(self._pair_of)  # events were lost
            for pair in {self._pair_of[index] for index in changed if index in self._pair_of}:
                self._mirror(*pair)

    def _mirror(self, first: str, second: str) -> None:
        """Acts on the present state, since an event may be older than our own last change."""
        flags = {name: self._flags(name) for name in (first, second)}
        for watcher, partner in (first, second), (second, first):
            carrier = bool(flags[watcher] & _CARRIER)
            if flags[watcher] & _UP and carrier != bool(flags[partner] & _UP):
                with suppress(OSError):  # a user deleted the interface
                    self._namespace.set_up([partner], carrier)
                return

    def _flags(self, name: str) -> int:
        netlink.ask(self._asking, _GET_LINK, _LINK.pack(0, 0, self._index[name], 0, 0))
        return next((flags for _, flags in _link_states(self._asking)), 0)


def _link_states(channel: socket.socket) -> Iterator[tuple[int, int]]:
    """The index and the flags of each interface that the next messages describe."""
    for kind, body in netlink.receive(channel):
        if kind == _NEW_LINK:
            yield _LINK.unpack_from(body)[2:4]
