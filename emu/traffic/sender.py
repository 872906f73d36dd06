"""The process that sends probes on schedule. In the supervisor, other threads would delay it."""

import json
import mmap
import socket
import sys
import time
from contextlib import suppress

from hoplab.emu.probes.format import PROBE

# The schedule is a file of 64-bit columns. This process fills in the last.
COLUMNS = ("due", "source", "destination", "tag", "sent")


def send(
    columns: list[memoryview], sockets: dict[str, socket.socket], port: int, size: int, stop: int
) -> None:
    """Reads the start by the monotonic clock, and gives up `stop` nanoseconds after it."""
    *plan, sent = columns
    addresses = [(ip, port) for ip in sockets]
    senders = list(sockets.values())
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
            senders[source].sendto(payload, addresses[destination])


def main() -> None:
    """Arguments: the schedule, the hosts' descriptors as JSON, then those of `send`."""
    path, descriptors, *numbers = sys.argv[1:]
    with open(path, "r+b") as file:
        cells = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    count = len(cells) // len(COLUMNS)
    columns = [cells[start : start + count] for start in range(0, len(cells), count)]
    sockets = {ip: socket.socket(fileno=fd) for ip, fd in json.loads(descriptors).items()}
    port, size, stop = map(int, numbers)
    send(columns, sockets, port, size, stop)
