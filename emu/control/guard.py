"""Guards a lab whose controller is a user's: stops loops, and hears the controller's protocols."""

import logging
import random
import socket
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import count

from hoplab.controller.addressing import Addressing
from hoplab.emu.control.loops import LAPS, LLDP, SNAP, Arc, Loop, LoopFinder, is_multicast
from hoplab.emu.linux.frames import keep_sample, packet_socket
from hoplab.emu.wiring import Wiring
from hoplab.topo.topology import Link

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
FRAMES_A_TICK = 200  # of either kind; beyond this the kernel passes on only a sample
SNAPSHOT_TICKS = 10  # one of these takes all that fits, for a fast loop that the sample misses
SMALLEST_SHARE = 1e-5
MAX_READS = 300  # from one socket in a tick, which is about what its buffer holds
MEMORY_SECONDS = 2.0
HOP_SECONDS = 0.005  # by way of a busy controller
_BRIDGES = bytes.fromhex("0180c2000000")  # where BPDUs go


def arrivals(addressing: Addressing) -> dict[str, tuple[int | None, int]]:
    """For each interface of a switch: the switch that it faces, None for a host, and its own."""
    topology = addressing.topology
    ends: dict[str, tuple[int | None, int]]
    ends = {host.switch_interface: (None, host.switch) for host in addressing.hosts}
    for node, switch in enumerate(addressing.switches):
        for interface, far in zip(switch.link_interfaces, topology.neighbors(node), strict=True):
            ends[interface] = far, node
    return ends


class Guard:
    """Takes down one link of every loop, as a switch's loop protection does, until `repair`.

    `loops` are those that it holds stopped. `discovered` has the time of the first LLDP frame on
    each link, and `spanning_tree` says whether a BPDU was seen. It watches after `start`.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.loops: tuple[Loop, ...] = ()
        self.discovered: dict[Arc, float] = {}
        self.spanning_tree = False
        self.started_at = 0.0
        self._wiring = wiring
        self._lap = wiring.spec.topology.nodes * HOP_SECONDS + wiring.spec.shaping.flight_seconds
        self._finder = LoopFinder(MEMORY_SECONDS + 4 * LAPS * self._lap)
        self._taps: list[socket.socket] = []
        self._changing = threading.Lock()

    def start(self) -> None:
        for namespace in self._wiring.switches.namespaces:
            with namespace.entered():
                self._taps.append(packet_socket())
            self._taps[-1].setblocking(False)
        self.started_at = time.monotonic()
        threading.Thread(target=self._watch, daemon=True).start()

    def await_verdict(self, check: Callable[[], None]) -> None:
        """Return when no frame that was sent so far can still turn out to be in a loop."""
        start, calm = time.monotonic(), 5 * TICK_SECONDS + 2 * self._lap
        limit = start + 3 * self._finder.memory
        while time.monotonic() < min(limit, max(start, self._finder.repeated_at) + calm):
            check()
            time.sleep(TICK_SECONDS / 2)

    def release(self, links: Collection[Link]) -> None:
        """Forget the loops of links that are about to work again."""
        with self._changing:
            self.loops = tuple(loop for loop in self.loops if loop.blocked not in links)

    def _watch(self) -> None:
        finder, ends = self._finder, arrivals(self._wiring.addressing)
        shares, salt, filtered, forgotten_at = [1.0, 1.0], 0, None, time.monotonic()
        for tick in count(1):
            unicast, multicast = shares if tick % SNAPSHOT_TICKS else (1.0, 1.0)
            if filtered != (wanted := (unicast, multicast, salt)):
                for tap in self._taps:
                    keep_sample(tap, *wanted, SNAP)
                filtered = wanted
            time.sleep(TICK_SECONDS)
            counts, now = self._read(ends), time.monotonic()
            for loop in finder.loops(now):
                self._stop(loop)
            if tick % SNAPSHOT_TICKS:
                shares = list(map(_next_share, shares, counts))
            if now > forgotten_at + finder.memory / 2:
                forgotten_at = now
                if not finder.forget(now) and min(shares) < 1:
                    salt = random.getrandbits(32)  # or the sample would always miss some frames

    def _read(self, ends: dict[str, tuple[int | None, int]]) -> list[int]:
        """Returns the numbers of unicast and of multicast frames."""
        counts, now = [0, 0], time.monotonic()
        for tap in self._taps:
            with suppress(BlockingIOError):
                for _ in range(MAX_READS):
                    frame, (interface, *_) = tap.recvfrom(SNAP)
                    counts[is_multicast(frame)] += 1
                    if interface not in ends:
                        continue
                    far, node = ends[interface]
                    arc = None if far is None else (far, node)
                    self._finder.add(frame, arc, now)
                    if arc and frame[12:14] == LLDP:
                        self.discovered.setdefault(arc, now)
                    self.spanning_tree |= frame.startswith(_BRIDGES)
        return counts

    def _stop(self, loop: Loop) -> None:
        with self._changing:
            if loop.blocked and all(loop.blocked != other.blocked for other in self.loops):
                self.loops += (loop,)
        if loop.blocked:
            self._wiring.set_link(loop.blocked, up=False)
        log.info("stopped a loop: %s", loop.text(self._wiring.spec.topology))


def _next_share(share: float, frames: int) -> float:
    if frames > FRAMES_A_TICK:
        return max(SMALLEST_SHARE, share * FRAMES_A_TICK / frames / 2)
    return min(1.0, 2 * share) if frames < FRAMES_A_TICK / 3 else share
