"""A controller on the machine's loopback, which has each switch flood. It speaks OpenFlow 1.0."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

HELLO, FEATURES_REQUEST, FEATURES_REPLY, FLOW_MOD = 0, 5, 6, 14
MATCH_ALL = struct.pack("!I36x", (1 << 22) - 1)
FLOOD = MATCH_ALL + struct.pack("!QHHHHIHH", 0, 0, 0, 0, 1, 2**32 - 1, 0xFFFF, 0)
FLOOD += struct.pack("!HHHH", 0, 8, 0xFFFB, 0)


def message(kind, body=b""):
    return struct.pack("!BBHI", 1, kind, 8 + len(body), 1) + body


@contextmanager
def flooding_controller(port=0):
    """Gives its port, and the set of the datapath ids that it has greeted."""
    greeted, sockets = set(), []

    def serve(switch):
        with suppress(OSError, struct.error), switch.makefile("rb") as incoming:
            switch.sendall(message(HELLO) + message(FEATURES_REQUEST))
            while True:
                _, kind, length, _ = struct.unpack("!BBHI", incoming.read(8))
                body = incoming.read(length - 8)
                if kind == FEATURES_REPLY:
                    greeted.add(int.from_bytes(body[:8]))
                    switch.sendall(message(FLOW_MOD, FLOOD))

    def accept():
        with suppress(OSError):
            while True:
                sockets.append(switch := listener.accept()[0])
                threading.Thread(target=serve, args=[switch], daemon=True).start()

    sockets.append(listener := socket.create_server(("127.0.0.1", port)))
    threading.Thread(target=accept, daemon=True).start()
    try:
        yield listener.getsockname()[1], greeted
    finally:
        for each in sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
