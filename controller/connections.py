"""One thread that serves every switch's connection, and hands os-ken the messages.

os-ken's own server takes two threads a switch. Here its `Datapath` objects, parsers and events
stay, and only the reading and writing are done by one epoll loop.
"""

import logging
import select
import socket
import struct
import threading
from contextlib import suppress
from typing import Any

from os_ken.controller import controller, ofp_event
from os_ken.controller.handler import DEAD_DISPATCHER
from os_ken.ofproto import ofproto_parser
from os_ken.ofproto.ofproto_common import OFP_HEADER_PACK_STR, OFP_HEADER_SIZE

log = logging.getLogger(__name__)

READ_BYTES = 1 << 16


class _UnixSocket(socket.socket):
    """Ignores the TCP_NODELAY that os-ken sets on every connection."""

    def setsockopt(self, level: int, *rest: Any) -> None:
        if level != socket.IPPROTO_TCP:
            super().setsockopt(level, *rest)


class Datapath(controller.Datapath):  # type: ignore[misc]
    """A switch's connection. Any thread may send, and never waits; only the loop reads."""

    def __init__(self, accepted: socket.socket, poller: select.epoll) -> None:
        super().__init__(_UnixSocket(fileno=accepted.detach()), ("unix", 0))
        self.send_q = self._send_q_sem = None  # 4 KB that only os-ken's threads use
        self.socket.setblocking(False)
        self._poller = poller
        self._received = b""
        self._unsent = bytearray()
        self._writing = threading.Lock()
        poller.register(self.socket, select.EPOLLIN)

    def send(self, buf: bytes, close_socket: bool = False) -> bool:
        with self._writing:
            if not self.is_active:
                return False
            waiting = bool(self._unsent)
            self._unsent += buf
            if not waiting and not self._write():
                self._poller.modify(self.socket, select.EPOLLIN | select.EPOLLOUT)
            if close_socket:
                self.socket.shutdown(socket.SHUT_RDWR)
        return True

    def attend(self, events: int) -> bool:
        """Write and read what epoll's `events` allow. False if the connection is to end."""
        if events & select.EPOLLOUT:
            with self._writing:
                if self._write():
                    self._poller.modify(self.socket, select.EPOLLIN)
        try:
            return self._read()
        except Exception:  # the other switches must not suffer for it
            log.exception("cannot handle a message of the datapath %#x", self.id or 0)
            return False

    def _write(self) -> bool:
        """Whether all is sent now."""
        with suppress(BlockingIOError, ConnectionError):  # reading finds the connection ended
            del self._unsent[: self.socket.send(self._unsent)]
        return not self._unsent

    def _read(self) -> bool:
        """Handle the messages that have arrived. False if the connection has ended."""
        try:
            arrived = self.socket.recv(READ_BYTES)
        except BlockingIOError:
            return True
        except ConnectionError:
            return False
        data, start = self._received + arrived, 0
        while len(data) - start >= OFP_HEADER_SIZE:
            version, kind, length, xid = struct.unpack_from(OFP_HEADER_PACK_STR, data, start)
            if length < OFP_HEADER_SIZE:
                raise ValueError(f"an OpenFlow message of {length} bytes")
            if start + length > len(data):
                break
            whole = bytearray(data[start : start + length])
            if message := ofproto_parser.msg(self, version, kind, length, xid, whole):
                self._dispatch(ofp_event.ofp_msg_to_ev(message))
            start += length
        self._received = data[start:]
        return bool(arrived)

    def _dispatch(self, event: Any) -> None:
        state = self.state
        self.ofp_brick.send_event_to_observers(event, state)
        for handler in self.ofp_brick.get_handlers(event, state):
            handler(event)

    def close(self) -> None:
        with self._writing:
            self.is_active = False
            self._poller.unregister(self.socket)
            self.socket.close()
        self.set_state(DEAD_DISPATCHER)


def serve(listener: socket.socket) -> None:
    """Greet and serve the switches that connect to `listener`, for ever."""
    poller = select.epoll()
    poller.register(listener, select.EPOLLIN)
    listener.setblocking(False)
    datapaths: dict[int, Datapath] = {}
    while True:
        for descriptor, events in poller.poll():
            if descriptor not in datapaths:
                with suppress(BlockingIOError):
                    new = Datapath(listener.accept()[0], poller)
                    datapaths[new.socket.fileno()] = new
                    new.send_msg(new.ofproto_parser.OFPHello(new))
            elif not datapaths[descriptor].attend(events):
                datapaths.pop(descriptor).close()
