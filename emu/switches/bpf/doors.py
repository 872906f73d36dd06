"""The sockets at which clients such as `ovs-ofctl` call the switches.

A listener and a controller's connection for each of 10,000 switches are more descriptors than a
process may have. So a child holds the listeners, and hands each caller over.
"""

import os
import select
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn


class Doors:
    """Listens at `paths`. When `socket` can be read, `accept` has a caller."""

    def __init__(self, paths: Sequence[Path], private: int) -> None:
        """The child closes the descriptor `private`, and ends when this process does."""
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        listeners = list(map(_listen, paths))
        if not os.fork():
            self.socket.close()
            os.close(private)
            _hand_over(listeners, theirs)
        for each in theirs, *listeners:
            each.close()

    def accept(self) -> list[tuple[int, socket.socket]]:
        """The index of the path that was called and the connection; none if files have run out."""
        index, descriptors, _, _ = socket.recv_fds(self.socket, 4, 1)
        if not index:
            raise SystemExit("the process that takes the calls of OpenFlow clients has ended")
        return [(int.from_bytes(index), socket.socket(fileno=each)) for each in descriptors]


def _listen(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)  # an earlier agent's
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    return listener


def _hand_over(listeners: Sequence[socket.socket], parent: socket.socket) -> NoReturn:
    indexes = {listener.fileno(): index for index, listener in enumerate(listeners)}
    events = select.epoll()
    for each in parent, *listeners:
        events.register(each, select.EPOLLIN)
    with suppress(ConnectionError):
        while (index := indexes.get(events.poll(maxevents=1)[0][0])) is not None:
            with listeners[index].accept()[0] as caller:
                socket.send_fds(parent, [index.to_bytes(4)], [caller.fileno()])
    os._exit(0)
