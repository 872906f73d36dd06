"""The operations that tap links. The caller fetches the frames, and writes the file itself."""

import secrets
import select
import socket
import threading
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hoplab.common.errors import MachineError
from hoplab.emu.links.shaper import End
from hoplab.emu.linux.frames import (
    ANCILLARY_BYTES,
    ETH_P_ALL,
    as_on_the_wire,
    kernel_time,
    packet_socket,
    prepare_receiver,
    statistics,
)
from hoplab.emu.linux.namespaces import close_all
from hoplab.emu.live import Job, LiveLab
from hoplab.topo.faults import LinkName, NodeName, parse_faults

LONGEST_FRAME = 1 << 17  # unshaped labs carry TCP in bundles of 64 KB
FETCH_SECONDS = 0.1
FETCH_BYTES = 8 << 20
BURST = 512  # from one link, before the others have their turn
FORGOTTEN_SECONDS = 120  # without a fetch, after which the caller has gone

_open: dict[str, "_Taps"] = {}


class Frame(NamedTuple):
    """A frame as it reached the end of a link, in the `direction` of that number."""

    time_ns: int
    direction: int
    data: bytes


class Batch(NamedTuple):
    """Some frames. No later batch has one from before `until_ns`; `dropped` found no room."""

    frames: list[Frame]
    until_ns: int
    dropped: int


def open_capture(
    job: Job, links: Sequence[LinkName], hosts: Sequence[NodeName]
) -> tuple[str, list[str]]:
    """Tap links, or all between switches. Returns a token and the names of the directions."""
    lab = job.lab
    chosen = parse_faults(lab.topology, links, hosts=hosts)
    ends = _ends(lab, sorted(chosen.links) if links or hosts else lab.topology.links, chosen.hosts)
    token = secrets.token_hex(8)
    _open[token] = _Taps(list(ends.values()))
    threading.Thread(target=_close_when_forgotten, args=[job, token], daemon=True).start()
    return token, list(ends)


def fetch(job: Job, token: str) -> Batch:
    """The frames of the next moment."""
    if token not in _open:
        raise MachineError(f"the capture was not read for {FORGOTTEN_SECONDS} s, and has ended")
    return _open[token].fetch()


def close_capture(job: Job, token: str) -> None:
    if taps := _open.pop(token, None):
        taps.close()


def _close_when_forgotten(job: Job, token: str) -> None:
    while (taps := _open.get(token)) and not taps.closed.wait(FORGOTTEN_SECONDS / 10):
        if time.monotonic() - taps.fetched_at > FORGOTTEN_SECONDS:
            close_capture(job, token)


def _ends(lab: LiveLab, links: Iterable[tuple[int, int]], hosts: Iterable[int]) -> dict[str, End]:
    """Where each direction ends, by a name such as `s0>s1`."""
    name, ends = lab.topology.switch_name, {}
    for link in links:
        for near, far in link, link[::-1]:
            ends[f"{name(near)}>{name(far)}"] = lab.wiring.link_end(far, near)
    for number in sorted(hosts):
        host, (at_host, at_switch) = lab.addressing.hosts[number], lab.wiring.host_ends(number)
        ends[f"{host.name}>{name(host.switch)}"] = at_switch
        ends[f"{name(host.switch)}>{host.name}"] = at_host
    return ends


class _Taps:
    def __init__(self, ends: Sequence[End]) -> None:
        self.fetched_at = time.monotonic()
        self.closed = threading.Event()
        self._poller = select.epoll()
        self._taps: dict[int, tuple[int, socket.socket]] = {}
        self._buffer = memoryview(bytearray(LONGEST_FRAME))
        for direction, (namespace, interface) in enumerate(ends):
            with namespace.entered():
                tap = packet_socket(every_interface=False)
            prepare_receiver(tap)
            tap.bind((interface, ETH_P_ALL))
            self._taps[tap.fileno()] = direction, tap
            self._poller.register(tap, select.EPOLLIN)

    def close(self) -> None:
        self.closed.set()
        self._poller.close()
        close_all(tap for _, tap in self._taps.values())

    def fetch(self) -> Batch:
        self.fetched_at = time.monotonic()
        frames: list[Frame] = []
        size = until = 0
        while not until or (
            size < FETCH_BYTES and time.monotonic() < self.fetched_at + FETCH_SECONDS
        ):
            until = time.time_ns()
            for descriptor, _ in self._poller.poll(FETCH_SECONDS / 10, len(self._taps) or 1):
                fresh = self._read(*self._taps[descriptor])
                if len(fresh) == BURST:  # more are waiting
                    until = min(until, fresh[-1].time_ns)
                frames += fresh
                size += sum(len(frame.data) for frame in fresh)
        return Batch(frames, until, sum(statistics(tap)[1] for _, tap in self._taps.values()))

    def _read(self, direction: int, tap: socket.socket) -> list[Frame]:
        frames = []
        for _ in range(BURST):
            try:
                size, ancillary, _, _ = tap.recvmsg_into([self._buffer], ANCILLARY_BYTES)
            except BlockingIOError:
                break
            except OSError:  # the link went down; the tap hears it again when it is back
                continue
            data = as_on_the_wire(bytes(self._buffer[:size]), ancillary)
            frames.append(Frame(kernel_time(ancillary), direction, data))
        return frames
