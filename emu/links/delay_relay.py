"""The delay relay: a link that is relayed from the start is two veth pairs that meet at it.

Frames cross by the relay process. The carrier crosses here, so that a switch sees the far end go
down as it would on one veth pair.

A running lab's link cannot be cut in two without its switches noticing. There each end gets a
loop instead: a filter sends the frames that are about to leave to the relay, which hands them back.
"""

import errno
import json
import logging
import os
import socket
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hoplab.common.errors import MachineError
from hoplab.emu.links import qdiscs
from hoplab.emu.links.relay_process import COUNTERS, Route
from hoplab.emu.links.settings import UNSHAPED, LinkSettings
from hoplab.emu.links.sizes import LINK_MTU
from hoplab.emu.linux import netlink
from hoplab.emu.linux.interfaces import LINK, NEW_LINK, UP, Plug, add_veth
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.linux.workers import Worker

log = logging.getLogger(__name__)

_LINK_EVENTS, _GET_LINK, _CARRIER = 1, 18, 0x10000
_FIRST_LOOP_INDEX = 1_000_000  # clear of the links' own; equal ones would delay the carrier


class End(NamedTuple):
    """One end of a link."""

    namespace: Namespace
    interface: str


class DelayRelay:
    """Joins each pair of interfaces in `links`, through their peers here, which are the stubs."""

    def __init__(self, namespace: Namespace, links: Iterable[tuple[End, End]], seed: int) -> None:
        self.namespace, self._seed = namespace, seed
        self._cut = {ends: (f"r{n}a", f"r{n}b") for n, ends in enumerate(links)}
        self._stubs = {(a.interface, b.interface): stubs for (a, b), stubs in self._cut.items()}
        self._counters: dict[End, int] = {}
        self._loops: dict[End, str] = {}  # the name of the veth pair that leads here from each
        self._diverted: set[End] = set()
        self._counts, self._log = namespace.folder / "counts", namespace.folder / "relay.log"
        self._counts.write_bytes(bytes(8 * len(COUNTERS)))
        self.worker: Worker | None = None
        self._routes: Mapping[str, Route] = {}
        self._telling = threading.RLock()

    def stubs(self, first: str, second: str) -> tuple[str, ...]:
        """The stubs of a link's two interfaces; none if these are each other's peers."""
        return self._stubs.get((first, second)) or self._stubs.get((second, first), ())[::-1]

    def carry(self, links: Mapping[tuple[End, End], LinkSettings]) -> None:
        """Delay and lose the frames of these links, and no longer those of any other."""
        routes, looped = {}, set()
        for a, b in self._cut.keys() | links.keys():
            settings, stubs = links.get((a, b), UNSHAPED), self._cut.get((a, b))
            for side, end in enumerate((a, b)):
                if stubs:
                    inward, outward = stubs[side], stubs[1 - side]
                else:
                    inward = outward = self._loops.get(end) or self._make_loop(end)
                    looped.add(end)
                counter = self._counters.setdefault(end, len(COUNTERS) + len(self._counters))
                routes[inward] = Route(outward, round(settings.delay * 1e9), settings.loss, counter)
        os.truncate(self._counts, 8 * (len(COUNTERS) + len(self._counters)))
        self._send_routes(routes)
        for end in looped ^ self._diverted:
            line = qdiscs.divert(end.interface, self._loops[end] if end in looped else None)
            qdiscs.run(end.namespace, [line])
            self._diverted ^= {end}

    def keep_running(self) -> None:
        """Start the process again if it has ended."""
        with self._telling:
            if self.worker and self.worker.failure:
                self._send_routes(self._routes)

    def counts(self) -> list[int]:
        """The relay's `COUNTERS`, and then those of its routes."""
        return memoryview(self._counts.read_bytes()).cast("Q").tolist()

    def lost(self) -> dict[End, int]:
        """The frames that the relay has lost or had no room for, by the end that sent them."""
        counts = self.counts()
        return {end: counts[n] for end, n in self._counters.copy().items() if n < len(counts)}

    def _make_loop(self, end: End) -> str:
        number = len(self._loops)
        loop, namespaces = f"relay{number}", (end.namespace, self.namespace)
        near, far = (
            Plug(namespace, loop, _FIRST_LOOP_INDEX + 2 * number + side, LINK_MTU)
            for side, namespace in enumerate(namespaces)
        )
        with netlink.Channel() as channel:
            add_veth(channel, near, far)
        try:
            qdiscs.run(end.namespace, qdiscs.way_back(end.interface, loop))
        except MachineError as error:
            self.namespace.run(["ip", "link", "del", loop])
            raise MachineError(
                f"this kernel cannot add a delay or a loss to a running link ({error}): "
                "try `sudo modprobe sch_netem`, or give the link one when the lab starts"
            ) from None
        for namespace in namespaces:
            with namespace.entered(), suppress(FileNotFoundError):
                Path(f"/proc/sys/net/ipv6/conf/{loop}/disable_ipv6").write_text("1")
            namespace.set_offloading(loop, False)  # the relay passes on finished frames only
            namespace.set_up([loop])
        self._loops[end] = loop
        return loop

    def _send_routes(self, routes: Mapping[str, Route]) -> None:
        with self._telling:
            if not self.worker or self.worker.failure:
                self.worker = Worker("the delay relay", self._start())
            process = self.worker.process
            with suppress(BrokenPipeError):
                print(
                    json.dumps(routes := {**self._routes, **routes}), file=process.stdin, flush=True
                )
            if not (process.stdout and process.stdout.readline()):
                cause = (self._log.read_text().splitlines() or ["it was ended"])[-1]
                raise MachineError(f"the delay relay is not running: {cause}")
            self._routes = routes

    def _start(self) -> subprocess.Popen[str]:
        if self.worker:
            log.info("the delay relay %s: starting it again", self.worker.failure)
        else:
            pairs = list(self._stubs.values())
            self.namespace.set_up(chain.from_iterable(pairs))
            threading.Thread(target=_CarrierMirror(self.namespace, pairs).run, daemon=True).start()
        command = python_command("hoplab.emu.links.relay_process", self._seed, self._counts)
        with self._log.open("w") as errors, self.namespace.entered():
            return subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
            )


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
            if flags[watcher] & UP and carrier != bool(flags[partner] & UP):
                with suppress(OSError):  # a user deleted the interface
                    self._namespace.set_up([partner], carrier)
                return

    def _flags(self, name: str) -> int:
        netlink.ask(self._asking, _GET_LINK, LINK.pack(0, 0, self._index[name], 0, 0))
        return next((flags for _, flags in _link_states(self._asking)), 0)


def _link_states(channel: socket.socket) -> Iterator[tuple[int, int]]:
    """The index and the flags of each interface that the next messages describe."""
    for kind, body in netlink.receive(channel):
        if kind == NEW_LINK:
            yield LINK.unpack_from(body)[2:4]
