"""A UDP socket in every host, held by one process."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from hoplab.common.errors import InputError
from hoplab.emu.linux.frames import prepare_receiver
from hoplab.emu.live import LiveLab
from hoplab.emu.probes.format import PROBE_PORTS

_PORT_LOCKS = {port: threading.Lock() for port in PROBE_PORTS}


@dataclass(frozen=True)
class HostSockets:
    """Non-blocking sockets by host, that stamp what they receive, and their addresses."""

    port: int
    of: dict[int, socket.socket]
    addresses: dict[int, tuple[str, int]]


@contextmanager
def host_sockets(lab: LiveLab, hosts: Iterable[int]) -> Iterator[HostSockets]:
    port = next((port for port, lock in _PORT_LOCKS.items() if lock.acquire(False)), None)
    if port is None:
        raise InputError(f"{len(PROBE_PORTS)} commands are sending probes already: wait for one")
    with ExitStack() as stack:
        stack.callback(_PORT_LOCKS[port].release)
        sockets = {}
        for host in hosts:
            with lab.wiring.hosts[host].entered():
                udp = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            prepare_receiver(udp)
            udp.bind(("", port))
            sockets[host] = udp
        addresses = {host: (lab.addressing.hosts[host].ip, port) for host in sockets}
        yield HostSockets(port, sockets, addresses)
