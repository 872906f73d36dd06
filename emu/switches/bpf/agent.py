"""The process that speaks OpenFlow for all switches of a lab, in one loop.

Its argument is the descriptor of a connection to the lab, which sends a `Setup` and then `Power`s.
"""

import gc
import select
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from hoplab.emu.switches.bpf.doors import Doors
from hoplab.emu.switches.bpf.links import Monitor, Port
from hoplab.emu.switches.bpf.maps import MapFiles, Maps
from hoplab.emu.switches.bpf.session import Session
from hoplab.emu.switches.bpf.switch import Switch, SwitchSetup

CALL_SECONDS = 0.05  # between a switch's attempts to reach the controller

_READ, _WRITE = select.EPOLLIN, select.EPOLLOUT


class Setup(NamedTuple):
    """The lab's switches, of which those in `stopped` wait for a `Power`."""

    switches: Sequence[SwitchSetup]
    stopped: frozenset[int]
    controllers: Sequence[Path]
    maps: MapFiles


class Power(NamedTuple):
    """Starts or stops a switch. The agent sends it back when that is done."""

    node: int
    on: bool


class _Peer(NamedTuple):
    """The far end of a connection: the `controller` that was called, or None for a caller."""

    socket: socket.socket
    controller: Path | None


class Agent:
    def __init__(self, lab: Connection, setup: Setup) -> None:
        self._lab, self._controllers = lab, setup.controllers
        self._doors = Doors([switch.door for switch in setup.switches], lab.fileno())
        maps = Maps(setup.maps)
        self._switches = [Switch(node, each, maps) for node, each in enumerate(setup.switches)]
        self._ports = {
            interface: (switch, number)
            for switch in self._switches
            for number, interface in switch.setup.interfaces.items()
        }
        self._sessions: dict[Switch, dict[Session, _Peer]] = {each: {} for each in self._switches}
        self._to_call: deque[tuple[Switch, Path]] = deque()
        self._events, self._link_events = select.epoll(), select.epoll()
        self._monitors: dict[int, Monitor] = {}
        self._handlers: dict[int, Callable[[], None]] = {}
        self._watch(lab.fileno(), self._obey)
        self._watch(self._doors.socket.fileno(), self._admit)
        self._watch(self._link_events.fileno(), self._follow_links)
        for namespace, own in groupby(setup.switches, lambda switch: switch.namespace):
            monitor = Monitor(namespace, (index for s in own for index in s.interfaces.values()))
            self._monitors[monitor.socket.fileno()] = monitor
            self._link_events.register(monitor.socket, _READ)
            self._update_ports(monitor.states())
        for switch in self._switches:
            if switch.node not in setup.stopped:
                self._start(switch)

    def run(self) -> None:
        next_call = 0.0
        while True:
            if self._to_call and time.monotonic() >= next_call:
                self._call_controllers()
                next_call = time.monotonic() + CALL_SECONDS
            for descriptor, _ in self._events.poll(CALL_SECONDS if self._to_call else None):
                self._follow_links()  # failover must not wait behind other switches' rules
                if handler := self._handlers.get(descriptor):
                    handler()

    def _watch(self, descriptor: int, handler: Callable[[], None]) -> None:
        self._handlers[descriptor] = handler
        self._events.register(descriptor, _READ)

    def _obey(self) -> None:
        power = self._lab.recv()
        switch = self._switches[power.node]
        if power.on:
            self._start(switch)
        else:
            switch.stop()
            for session in list(self._sessions[switch]):
                self._close(session)
            self._to_call = deque(call for call in self._to_call if call[0] is not switch)
        self._lab.send(power)

    def _start(self, switch: Switch) -> None:
        if not switch.running:
            switch.start()
            self._to_call += ((switch, path) for path in self._controllers)

    def _follow_links(self) -> None:
        for descriptor, _ in self._link_events.poll(0, 64):
            self._update_ports(self._monitors[descriptor].changes())

    def _update_ports(self, states: Iterable[tuple[int, Port | None]]) -> None:
        for interface, port in states:
            switch, number = self._ports[interface]
            if (before := switch.ports.get(number)) != port:
                switch.update_port(number, port)
                for session in list(self._sessions[switch]):
                    session.report_port(number, before, port)
                    self._send(session)

    def _call_controllers(self) -> None:
        """Until a controller's backlog is full."""
        while self._to_call:
            switch, path = self._to_call[0]
            connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
            if connection.connect_ex(str(path)):
                connection.close()
                return
            self._to_call.popleft()
            switch.note(f"connected to {path.name}")
            self._open(switch, _Peer(connection, path))

    def _admit(self) -> None:
        for node, connection in self._doors.accept():
            if self._switches[node].running:
                connection.setblocking(False)
                self._open(self._switches[node], _Peer(connection, None))
            else:
                connection.close()

    def _open(self, switch: Switch, peer: _Peer) -> None:
        session = Session(switch, hears_ports=peer.controller is not None)
        self._sessions[switch][session] = peer
        self._watch(peer.socket.fileno(), partial(self._serve, session))
        self._send(session)

    def _serve(self, session: Session) -> None:
        try:
            data = self._sessions[session.switch][session].socket.recv(1 << 18)
            session.receive(data)
            session.over |= not data
        except BlockingIOError:
            pass
        except ConnectionError:
            session.over = True
        self._send(session)

    def _send(self, session: Session) -> None:
        connection = self._sessions[session.switch][session].socket
        try:
            if session.output:
                del session.output[: connection.send(session.output)]
        except BlockingIOError:
            pass
        except ConnectionError:
            session.over = True
        if session.over:
            self._close(session)
        else:
            self._events.modify(connection, _READ | _WRITE if session.output else _READ)

    def _close(self, session: Session) -> None:
        switch = session.switch
        connection, controller = self._sessions[switch].pop(session)
        del self._handlers[connection.fileno()]
        self._events.unregister(connection)
        connection.close()
        if controller and switch.running:
            switch.note(f"lost the connection to {controller.name}")
            self._to_call.append((switch, controller))


def main() -> None:
    gc.disable()  # it would search millions of rules again and again, and they make no cycles
    lab = Connection(int(sys.argv[1]))
    Agent(lab, lab.recv()).run()
