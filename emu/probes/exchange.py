"""Sends a probe between each of some pairs of hosts, one at a time, and follows it."""

import math
import select
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from hoplab.controller.vlans import vlan_tag
from hoplab.emu.links.settings import LinkSettings, Shaping
from hoplab.emu.linux.frames import kernel_time
from hoplab.emu.live import Job
from hoplab.emu.probes.format import AFTER_SOURCE, AFTER_SOURCE_OFFSET, LEADER, PROBE
from hoplab.emu.probes.sockets import HostSockets, host_sockets
from hoplab.emu.probes.taps import HopRecord, Taps
from hoplab.topo.forwarding.table import ForwardingTable

TIMEOUT_SECONDS = 0.02  # for one probe, before the next is sent all the same
LAST_WAIT_SECONDS = 3.0  # for all that are still under way
BATCH = 128  # probes between readings of the taps, whose buffers may be small
PROBE_FRAME_BYTES = 68
MAX_RECORDS = 5000  # of one packet, which may be in a loop

# On links with a delay or a loss.
SPACING_SECONDS = 0.002  # in place of the timeout: waiting out every delay would take too long
RETRY_WAIT_SECONDS = 0.05
RETRY_ROUNDS = 7
MISS_CHANCE = 0.05  # that a round's probes of one pair are all lost; under 1e-9 for all rounds
MAX_COPIES = 500


@dataclass(slots=True)
class TracedProbe:
    """A probe between two hosts, timed by the kernel from its first switch to its arrival."""

    source: int
    destination: int
    first_tag: int
    records: list[HopRecord] = field(default_factory=list)
    left_ns: int = 0  # when its host was given it
    sent_ns: int = 0  # if its source's own link is shaped, whose time then counts too
    arrived_ns: int = 0
    copies: int = 0
    lost_attempts: int = 0  # earlier probes of the pair, on a path with a configured loss

    @property
    def delivered(self) -> bool:
        return self.copies > 0

    @property
    def path(self) -> list[int]:
        return [record.node for record in self.records]

    @property
    def tags(self) -> list[int | None]:
        """The routing's tag on arrival at each switch. The first is the probe's own header."""
        on_links = (vlan_tag(s.vlans[-1]) if s.vlans else None for s in self.records[1:])
        return [self.first_tag, *on_links][: len(self.records)]

    @property
    def latency_us(self) -> float | None:
        """None if the probe was lost, its departure unseen, or the clock was set back meanwhile."""
        if not self.delivered or not self.records or self.records[0].vlans:
            return None
        elapsed = self.arrived_ns - (self.sent_ns or self.records[0].time_ns)
        return elapsed / 1000 if elapsed >= 0 else None


def exchange(
    job: Job, pairs: Sequence[Sequence[int]], observe: bool = True, warm: bool = False
) -> list[TracedProbe]:
    """Send a probe for each pair. They travel apart, so that none waits for another.

    A pair whose path has a configured loss is probed until one arrives, or chance is ruled out.
    If `warm`, each probe follows a leader that is not measured, and finds the caches filled.
    """
    table, shaping = job.lab.table(), job.lab.spec.shaping
    at = job.lab.topology.switch_of.tolist()
    probes = [TracedProbe(a, b, max(0, int(table.first_tag[at[a], at[b]]))) for a, b in pairs]
    attempts = [[probe] for probe in probes]
    with ExitStack() as stack:
        sockets = stack.enter_context(host_sockets(job.lab, {h for pair in pairs for h in pair}))
        taps = stack.enter_context(Taps(job.lab, sockets.port)) if observe else None
        poller = stack.enter_context(select.epoll())
        sender = Sender(sockets, probes, poller, _built_by_scapy if observe else _packed)
        _send_from(0, job, probes, sender, taps, warm)
        for _ in range(RETRY_ROUNDS if shaping.lossy else 0):
            sender.await_arrival(RETRY_WAIT_SECONDS + shaping.flight_seconds)
            first = len(probes)
            for own in attempts:
                retries = _retries(own, table, shaping)
                own += retries
                probes += retries
            _send_from(first, job, probes, sender, taps)
            if first == len(probes):
                break
        sender.forget_pairs_reached()
        sender.await_arrival(LAST_WAIT_SECONDS + shaping.transit_seconds)
        add_records(taps, probes)
    return [_outcome(own) for own in attempts]


def _send_from(
    first: int,
    job: Job,
    probes: list[TracedProbe],
    sender: "Sender",
    taps: Taps | None,
    warm: bool = False,
) -> None:
    table, shaping = job.lab.table(), job.lab.spec.shaping
    timeout = SPACING_SECONDS if shaping.impaired else TIMEOUT_SECONDS
    for start in range(first, len(probes), BATCH):
        for sequence, probe in enumerate(probes[start : start + BATCH], start):
            job.progress(f"probing: {sequence:,} of {len(probes):,} pairs")
            links = _links_of(probe, table, shaping) if shaping else []
            pause = max((link.frame_seconds(PROBE_FRAME_BYTES) for link in links), default=0)
            link_free = time.monotonic() + pause * (2 if warm else 1)
            if warm:
                sender.lead(probe, timeout)
            if shaping.of_host(probe.source):
                probe.sent_ns = time.time_ns()
            sender.send(sequence)
            sender.await_arrival(timeout, sequence)
            if (early := link_free - time.monotonic()) > 0:
                time.sleep(early)
        add_records(taps, probes)


def _links_of(probe: TracedProbe, table: ForwardingTable, shaping: Shaping) -> list[LinkSettings]:
    """The links that a probe will cross. A hashed table has many paths, so assume the worst."""
    path = table.path(*table.topology.switch_of[[probe.source, probe.destination]].tolist())
    links = shaping.between(probe.source, path, probe.destination)
    if table.mode == "hashed":
        links[1:-1] = [shaping.worst_link] * (len(path) - 1)
    return links


def _retries(
    attempts: list[TracedProbe], table: ForwardingTable, shaping: Shaping
) -> list[TracedProbe]:
    """Enough probes for one round; none if one has arrived, or its path has no set loss."""
    if any(probe.delivered for probe in attempts):
        return []
    source, destination = attempts[0].source, attempts[0].destination
    chance = math.prod(1 - link.loss for link in _links_of(attempts[0], table, shaping))
    if chance == 1:
        return []
    copies = min(MAX_COPIES, math.log(MISS_CHANCE) / math.log1p(-max(chance, 1e-9)))
    return [
        TracedProbe(source, destination, attempts[0].first_tag) for _ in range(math.ceil(copies))
    ]


def _outcome(attempts: list[TracedProbe]) -> TracedProbe:
    """The first attempt that arrived, or else the last."""
    index = next((i for i, j in enumerate(attempts) if j.delivered), len(attempts) - 1)
    attempts[index].lost_attempts = index
    attempts[index].records.sort(key=lambda record: record.time_ns)
    return attempts[index]


def _built_by_scapy(source: int) -> bytes:
    from hoplab.emu.probes.layer import Probe

    return bytes(Probe(source=source))


def _packed(source: int) -> bytes:
    """The same bytes, for a lab that is only starting: Scapy takes 0.2 s to load."""
    return PROBE.pack(source, 0, 0, 0, 0)


def add_records(taps: Taps | None, probes: list[TracedProbe]) -> None:
    """Give each probe what the taps have seen of it."""
    for record in taps.drain() if taps else ():
        if record.sequence < len(probes) and len(probes[record.sequence].records) < MAX_RECORDS:
            probes[record.sequence].records.append(record)


class Sender:
    """Sends probes and takes delivery of them.

    Each host's probe is built once, and the other fields are filled in as it is sent: Scapy takes
    far longer to build a packet than the kernel to forward it.
    """

    def __init__(
        self,
        sockets: HostSockets,
        probes: list[TracedProbe],
        poller: select.epoll,
        build: Callable[[int], bytes] = _built_by_scapy,
    ) -> None:
        self._payloads = {host: bytearray(build(host)) for host in sockets.of}
        self._sockets = sockets
        self._probes = probes
        self._poller = poller
        self._under_way: set[int] = set()
        self._since = time.time_ns()
        self._host_of = {udp.fileno(): host for host, udp in sockets.of.items()}
        for descriptor in self._host_of:
            poller.register(descriptor, select.EPOLLIN)

    def send(self, sequence: int) -> None:
        self._send(self._probes[sequence], sequence)

    def lead(self, probe: TracedProbe, seconds: float) -> None:
        """Send a leader along the probe's path, and wait for it."""
        self._send(probe, LEADER)
        self.await_arrival(seconds, LEADER)
        self._under_way.discard(LEADER)

    def _send(self, probe: TracedProbe, sequence: int) -> None:
        payload, probe.left_ns = self._payloads[probe.source], time.time_ns()
        fields = probe.destination, probe.first_tag, sequence, probe.left_ns
        AFTER_SOURCE.pack_into(payload, AFTER_SOURCE_OFFSET, *fields)
        with suppress(OSError):  # the host's interface is down, so the probe is lost
            self._sockets.of[probe.source].sendto(
                payload, self._sockets.addresses[probe.destination]
            )
            self._under_way.add(sequence)

    def forget_pairs_reached(self) -> None:
        """Stop waiting for the probes of pairs that another probe has joined."""
        reached = {(j.source, j.destination) for j in self._probes if j.delivered}
        for sequence in list(self._under_way):
            probe = self._probes[sequence]
            if (probe.source, probe.destination) in reached:
                self._under_way.remove(sequence)

    def await_arrival(self, seconds: float, sequence: int | None = None) -> None:
        """Wait for one probe, or else for all, but no longer than `seconds`."""
        deadline = time.monotonic() + seconds
        while self._under_way if sequence is None else sequence in self._under_way:
            if (left := deadline - time.monotonic()) <= 0:
                return
            for descriptor, _ in self._poller.poll(left, 64):
                self._receive(self._host_of[descriptor])

    def _receive(self, host: int) -> None:
        try:
            payload, ancillary, _, _ = self._sockets.of[host].recvmsg(PROBE.size, 64)
        except BlockingIOError:  # the kernel discarded it for a bad checksum
            return
        if len(payload) < PROBE.size:
            return
        source, _, _, sequence, sent = PROBE.unpack(payload)
        if sequence == LEADER:
            self._under_way.discard(LEADER)
        elif sequence < len(self._probes) and sent >= self._since:
            probe = self._probes[sequence]
            if (probe.source, probe.destination) == (source, host):
                probe.copies += 1
                probe.arrived_ns = probe.arrived_ns or kernel_time(ancillary)
                self._under_way.discard(sequence)
