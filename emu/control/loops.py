"""Finds forwarding loops in the frames that the switches receive.

A frame is in a loop if it has crossed every link of a cycle far more often than hosts have sent
it, and still does a moment later. Heavy traffic, floods along a tree, LLDP and BPDUs never are.
"""

import socket
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from hoplab.common.record import Record
from hoplab.controller.notation import switch_text
from hoplab.topo.topology import Link, Topology

Arc: TypeAlias = tuple[int, int]  # a link in one direction

LAPS = 8  # for each copy that a host sent
UNSEEN_COPIES = 2  # assumed of a frame that no host was seen to send
LASTING_SECONDS = 0.25  # a loop that ends sooner belongs to a change of rules
BACKLOG_SECONDS = 5  # after a storm, the controller may flood its copies both ways along a tree

IPV4, ARP, IPV6, LLDP = b"\x08\x00", b"\x08\x06", b"\x86\xdd", b"\x88\xcc"
_VLANS, _MPLS = (b"\x81\x00", b"\x88\xa8"), b"\x88\x47"
_COMPARED_BYTES = 80
SNAP = 128


@dataclass(frozen=True)
class Loop(Record):
    """A `packet` went round the switches of `cycle`. It is a `storm` if it was a broadcast.

    `blocked` is the link that was taken down to stop it; None if the packet expired by itself.
    """

    cycle: tuple[int, ...]
    packet: str
    storm: bool
    blocked: Link | None

    def text(self, topology: Topology) -> str:
        names = [switch_text(topology, node) for node in (*self.cycle, self.cycle[0])]
        what = f"{self.packet} went round {' > '.join(names)}"
        if not self.blocked:
            return what
        return f"{what}; link {'-'.join(map(topology.shown, self.blocked))} was taken down"


@dataclass(slots=True)
class _Seen:
    since: float
    multicast: bool
    from_hosts: int = 0
    crossed: Counter[Arc] = field(default_factory=Counter)
    suspected: bool = False


class LoopFinder:
    """Counts where each frame arrives, for `memory` seconds at least.

    `repeated_at` is when one last crossed a link more often than its host had sent it.
    """

    def __init__(self, memory: float) -> None:
        self.memory = memory
        self.repeated_at = -float("inf")
        self._frames: dict[bytes, _Seen] = {}
        self._repeated: set[bytes] = set()
        self._stopped_at = -float("inf")

    def add(self, frame: bytes, arc: Arc | None, now: float) -> None:
        """A frame came by a link, or from a host."""
        key = _unchanging(frame)
        if not (seen := self._frames.get(key)):
            seen = self._frames[key] = _Seen(now, is_multicast(frame))
        if arc is None:
            seen.from_hosts += 1
        else:
            seen.crossed[arc] += 1
            if seen.suspected or 0 < seen.from_hosts < seen.crossed[arc]:
                self.repeated_at = now
            if seen.crossed[arc] >= LAPS:
                self._repeated.add(key)

    def forget(self, now: float) -> bool:
        """Drop the old frames. Returns whether any of the others is suspected."""
        self._frames = {k: s for k, s in self._frames.items() if now - s.since < self.memory}
        self._repeated &= self._frames.keys()
        return any(seen.suspected for seen in self._frames.values())

    def loops(self, now: float) -> list[Loop]:
        """The loops of one frame, each with a link to block. Together these break them all."""
        repeated, self._repeated = self._repeated, set()
        for key in repeated:
            seen = self._frames[key]
            if not (cycles := self._cycles(seen, now)):
                continue
            if seen.suspected and now - seen.since >= LASTING_SECONDS:
                name, cause = self._broadcast_round(cycles[0]) or (key, seen)
                self._frames.clear()
                self._stopped_at = now
                return [
                    Loop(from_lowest(cycle), _described(name), cause.multicast, _link(cycle))
                    for cycle in cycles
                ]
            since = seen.since if seen.suspected else now
            self._frames[key] = _Seen(since, seen.multicast, suspected=True)
        return []

    def _broadcast_round(self, cycle: list[int]) -> tuple[bytes, _Seen] | None:
        """A broadcast that circles there too. Its storm may have caused the other frame's loop."""
        arcs = [*zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
        for key, seen in self._frames.items():
            laps = min(seen.crossed[arc] for arc in arcs)
            if seen.multicast and (seen.suspected or laps > max(1, seen.from_hosts)):
                return key, seen
        return None

    def _cycles(self, seen: _Seen, now: float) -> list[list[int]]:
        """A storm crosses links both ways, so two switches are a cycle only if no more are."""
        least = LAPS * (seen.from_hosts or UNSEEN_COPIES)
        arcs = {arc for arc, count in seen.crossed.items() if count >= least}
        if any(_long_cycles(arcs)):  # the rest of the storm need not prove itself
            return list(_long_cycles([arc for arc, count in seen.crossed.items() if count > 1]))
        if now - self._stopped_at < BACKLOG_SECONDS or any(_long_cycles(seen.crossed)):
            return []
        return [[a, b] for a, b in sorted(arcs) if a < b and (b, a) in arcs]


def is_multicast(frame: bytes) -> bool:
    return bool(frame[0] & 1)


def from_lowest(cycle: list[int]) -> tuple[int, ...]:
    start = cycle.index(min(cycle))
    return (*cycle[start:], *cycle[:start])


def _link(cycle: list[int]) -> Link:
    return min(cycle[0], cycle[-1]), max(cycle[0], cycle[-1])


def _long_cycles(arcs: Collection[Arc]) -> Iterator[list[int]]:
    """Cycles of three switches or more. Each loses the link from its last switch to its first."""
    onward = defaultdict(set)
    for a, b in arcs:
        onward[a].add(b)
    for last, first in sorted(arcs, reverse=True):
        came_from, queue = {first: first}, deque([first] if first in onward[last] else [])
        while queue and last not in came_from:
            node = queue.popleft()
            for after in sorted(onward[node] - came_from.keys()):
                if (node, after) != (first, last):
                    came_from[after] = node
                    queue.append(after)
        if last in came_from:
            cycle = [last]
            while cycle[-1] != first:
                cycle.append(came_from[cycle[-1]])
            yield cycle[::-1]
            onward[last].discard(first)
            onward[first].discard(last)


def untagged(frame: bytes) -> tuple[bytes, int]:
    """A frame's EtherType behind its VLAN tags and MPLS labels, and where its payload starts."""
    start = 14
    while (kind := frame[start - 2 : start]) in _VLANS:
        start += 4
    if kind != _MPLS:
        return kind, start
    while start + 4 < len(frame) and not frame[start + 2] & 1:
        start += 4
    return IPV4, start + 4


def _unchanging(frame: bytes) -> bytes:
    """The EtherType and the start of the payload, without what a router rewrites."""
    kind, start = untagged(frame)
    body = frame[start : start + _COMPARED_BYTES]
    if kind == IPV4:  # the TTL and the checksum
        return kind + body[:8] + b"\0" + body[9:10] + b"\0\0" + body[12:]
    if kind == IPV6:  # the hop limit
        return kind + body[:7] + b"\0" + body[8:]
    return kind + body + frame[:12]


def _described(key: bytes) -> str:
    kind, body = key[:2], key[2:].ljust(_COMPARED_BYTES, b"\0")
    if kind == ARP:
        sender, target = socket.inet_ntoa(body[14:18]), socket.inet_ntoa(body[24:28])
        what = "request from {} for {}" if body[7] == 1 else "reply from {} to {}"
        return f"an ARP {what.format(sender, target)}"
    if kind == IPV4:
        return f"a packet from {socket.inet_ntoa(body[12:16])} to {socket.inet_ntoa(body[16:20])}"
    if kind == IPV6:
        return f"an IPv6 packet to {socket.inet_ntop(socket.AF_INET6, body[24:40])}"
    return "an LLDP frame" if kind == LLDP else f"a frame of type 0x{kind.hex()}"
