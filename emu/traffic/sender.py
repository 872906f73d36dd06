"""Sends a run's probes. On schedule, processes of their own do: the supervisor's threads lag."""

import json
import logging
import mmap
import socket
import struct
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network

from hoplab.emu.probes.format import PROBE

log = logging.getLogger(__name__)

# The schedule is a file of 64-bit columns. The senders fill in the last.
COLUMNS = ("due", "source", "destination", "tag", "flow", "sent")
SHORTEST_SLEEP_NS = 100_000  # waking costs as much as a packet, so closer ones leave together

# IPv4 and UDP. The kernel fills in IP's length and checksum, and a source of 0. UDP needs none.
_HEADERS = struct.Struct("!B7xBB2xI4sHHH2x")
_IPV4, _TTL, _IP_HEADER = 0x45, 64, 20
# A userspace switch hashes UDP's addresses but not its ports, so flows differ in their source.
FLOW_SOURCES = IPv4Network("198.19.240.0/20")  # of the range for benchmarks (RFC 2544)
_FIRST_SOURCE = int(FLOW_SOURCES.network_address)


class ProbeWriter:
    """Writes probes to the hosts' raw sockets, from the host's own address in flow 0."""

    def __init__(
        self, sockets: Sequence[socket.socket], addresses: Sequence[str], port: int, size: int
    ) -> None:
        self.sockets, self.addresses, self.port, self.size = sockets, addresses, port, size
        self._packed = [socket.inet_aton(address) for address in addresses]
        self._packet = bytearray(size)

    def send(self, sequence: int, source: int, destination: int, tag: int, flow: int) -> int:
        """Send one probe, and return the time in it."""
        packet, port, address = self._packet, self.port, self._packed[destination]
        ip = _IPV4, _TTL, socket.IPPROTO_UDP, flow and _FIRST_SOURCE + flow, address
        _HEADERS.pack_into(packet, 0, *ip, port, port, self.size - _IP_HEADER)
        stamp = time.time_ns()
        PROBE.pack_into(packet, _HEADERS.size, source, destination, tag, sequence, stamp)
        with suppress(OSError):  # the host's interface is down, so the probe is lost
            self.sockets[source].sendto(packet, (self.addresses[destination], 0))
        return stamp


def send(columns: list[memoryview], writer: ProbeWriter, stop: int, hosts: range) -> None:
    """Send the probes of `hosts`, from a start on standard input until `stop` ns after it."""
    *plan, sent = columns
    print("ready", flush=True)
    start = int(input())
    for sequence, (due, *probe) in enumerate(zip(*plan, strict=True)):
        if probe[0] not in hosts:
            continue
        now = time.monotonic_ns() - start
        if now < due:
            time.sleep(max(due - now, SHORTEST_SLEEP_NS) / 1e9)
        elif now > stop:
            return
        sent[sequence] = writer.send(sequence, *probe)


def main() -> None:
    """Send a share of a schedule: that of every so many hosts.

    Arguments: its file, the port, the size, the stop of `send`, the first host and the step.
    The first line of standard input has the hosts' descriptors and addresses, as JSON.
    """
    path, *numbers = sys.argv[1:]
    descriptors, addresses = json.loads(input())
    with open(path, "r+b") as file:
        cells = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    count = len(cells) // len(COLUMNS)
    columns = [cells[start : start + count] for start in range(0, len(cells), count)]
    sockets = [socket.socket(fileno=descriptor) for descriptor in descriptors]
    port, size, stop, first, step = map(int, numbers)
    hosts = range(first, len(sockets), step)
    log.info("sending the probes of %d hosts", len(hosts))
    send(columns, ProbeWriter(sockets, addresses, port, size), stop, hosts)
