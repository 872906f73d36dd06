"""The process that sends probes on schedule. In the supervisor, other threads would delay it."""

import json
import logging
import mmap
import socket
import sys
import time
from contextlib import suppress

from hoplab.emu.probes.format import PROBE

log = logging.getLogger(__name__)

# The schedule is a file of 64-bit columns. This process fills in the last.
COLUMNS = ("due", "source", "destination", "tag", "sent")


def send(
    columns: list[memoryview],
    sockets: list[socket.socket],
    addresses: list[tuple[str, int]],
    size: int,
    stop: int,
) -> None:
    """Reads the start by the monotonic clock, and gives up `stop` nanoseconds after it."""
    *plan, sent = columns
    payload = bytearray(size)
    print("ready", flush=True)
    start = int(input())
    for sequence, (due, source, destination, tag) in enumerate(zip(*plan, strict=True)):
        now = time.monotonic_ns() - start
        if now < due:
            time.sleep((due - now) / 1e9)
        elif now > stop:
            return
        sent[sequence] = stamp = time.time_ns()
        PROBE.pack_into(payload, 0, source, destination, tag, sequence, stamp)
        with suppress(OSError):  # the host's interface is down, so the probe is lost
            sockets[source].sendto(payload, addresses[destination])


def main() -> None:
    """Send a schedule. Arguments: its file, the port, the size and the stop of `send`.

    The first line of standard input has the hosts' descriptors and addresses, as JSON.
    """
    path, *numbers = sys.argv[1:]
    descriptors, addresses = json.loads(input())
    with open(path, "r+b") as file:
        cells = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    count = len(cells) // len(COLUMNS)
    columns = [cells[start : start + count] for start in range(0, len(cells), count)]
    sockets = [socket.socket(fileno=descriptor) for descriptor in descriptors]
    port, size, stop = map(int, numbers)
    log.info("sending %d probes from %d hosts", count, len(sockets))
    send(columns, sockets, [(ip, port) for ip in addresses], size, stop)
