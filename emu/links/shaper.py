"""Gives a lab's links their settings, and counts what these have dropped."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from hoplab.common.errors import MachineError
from hoplab.emu.links import qdiscs, relay_process
from hoplab.emu.links.delay_relay import DelayRelay
from hoplab.emu.links.settings import (
    UNSHAPED,
    HostSettings,
    LinkSettings,
    OwnSettings,
    Shaping,
    ShapingView,
)
from hoplab.emu.linux.buffers import send_room
from hoplab.emu.linux.namespaces import Namespace, in_parallel
from hoplab.topo.topology import Link, Topology

log = logging.getLogger(__name__)

_SILENCE = "root handle 9: pfifo limit 0"  # drops every packet, while the carrier stays up


class End(NamedTuple):
    """One end of a link."""

    namespace: Namespace
    interface: str


class LinkCounts(NamedTuple):
    """What happened to all traffic since the lab started. The last three are the relay's."""

    queue_drops: int
    random_losses: int
    relayed: int
    late: int
    overflowed: int


class Shaper:
    """Shapes a lab's links. Delay and loss are netem's where the kernel has it, else a relay's.

    `link_end(a, b)` is the end at switch `a` of its link to `b`, and `host_ends(host)` are the
    ends at a host and at its switch.

    A frame in a queue stays charged to the socket that sent it, and a full socket sends on no
    port at all. `switch_room` is how many frames the queues of one namespace of switches may hold
    for that reason. Netem or the relay frees the frames of longer queues from their socket.
    """

    def __init__(
        self,
        topology: Topology,
        shaping: Shaping,
        private: Path,
        link_end: Callable[[int, int], End],
        host_ends: Callable[[int], tuple[End, End]],
        switch_room: int,
    ) -> None:
        self._topology, self._shaping, self._link_end = topology, shaping, link_end
        links = {self._ends(link): settings for link, settings in shaping.links.items()}
        links |= {host_ends(host): settings for host, settings in shaping.hosts.items()}
        self._settings = {end: settings for ends, settings in links.items() for end in ends}
        self._netem = False
        self.relay: DelayRelay | None = None
        to_free = self._ends_to_free({host_ends(host)[0] for host in shaping.hosts}, switch_room)
        if to_free or shaping.impaired:
            namespace = Namespace(private / "relay")
            self._netem = qdiscs.has_netem(namespace)
            if not self._netem:
                self._relay(namespace, links, to_free)

    def _ends_to_free(self, at_hosts: set[End], switch_room: int) -> set[End]:
        """The ends whose queues must not be charged to the socket that sends there.

        A program is blocked by its host's queue, as it is by a real interface's. Netem's delay
        frees it from that, so the relay's does the same.
        """
        rated = {end: settings for end, settings in self._settings.items() if settings.queue}
        held: Counter[Namespace] = Counter()
        for end, settings in rated.items():
            held[end.namespace] += settings.queue or 0
        rooms = dict.fromkeys(at_hosts, send_room())
        full = {end for end in rated if held[end.namespace] > rooms.get(end, switch_room)}
        return full | {end for end in at_hosts & rated.keys() if rated[end].impaired}

    def _relay(
        self, namespace: Namespace, links: Mapping[tuple[End, End], LinkSettings], to_free: set[End]
    ) -> None:
        """Relay the links that need it. The queue of an end `to_free` moves behind the relay."""
        relayed = {ends: each for ends, each in links.items() if each.impaired or to_free & {*ends}}
        names = {(a.interface, b.interface): settings for (a, b), settings in relayed.items()}
        self.relay = DelayRelay(namespace, names)
        for a, b in relayed:
            for end, far_stub in zip((b, a), self.stubs(a.interface, b.interface), strict=True):
                if end in to_free:
                    self._settings[far_stub] = self._settings.pop(end)

    def stubs(self, first: str, second: str) -> list[End]:
        """The relay's peers of a link's two interfaces; none if these are each other's peers."""
        if not self.relay:
            return []
        return [End(self.relay.namespace, stub) for stub in self.relay.stubs(first, second)]

    def view(self) -> ShapingView | None:
        shaping = self._shaping
        if not shaping:
            return None
        every = (OwnSettings(a, b, shaping.of(a, b)) for a, b in self._topology.links)
        own = tuple(link for link in every if link.settings != shaping.common)
        hosts = tuple(
            HostSettings(host, self._topology.host(host).switch, settings)
            for host, settings in shaping.hosts.items()
        )
        impaired_by = "relay" if self.relay else "netem" if shaping.impaired else None
        unit = shaping.unit_rate and shaping.unit_rate / 1e6
        return ShapingView(shaping.common, own, hosts, impaired_by, unit, shaping.slowdown)

    def start(self) -> None:
        """Start shaping, once the interfaces exist and are up."""
        if self.relay:
            self.relay.start(self._shaping.seed)
        batches: dict[Namespace, list[str]] = defaultdict(list)
        for end in self._settings:
            batches[end.namespace] += self._commands(end)
        try:
            in_parallel(lambda batch: qdiscs.run(*batch), batches.items())
        except MachineError as error:
            raise MachineError(
                f"the links cannot be shaped ({error}): try `sudo modprobe sch_tbf`"
            ) from None
        log.info("shaped %d links", len(self._settings) // 2)

    def silence(self, link: Link) -> None:
        for end in self._ends(link):
            qdiscs.run(end.namespace, [f"qdisc replace dev {end.interface} {_SILENCE}"])

    def restore(self, link: Link) -> None:
        """Undo `silence`."""
        for end in self._ends(link):
            device = end.interface
            undo = [f"qdisc replace dev {device} {_SILENCE}", f"qdisc del dev {device} root"]
            qdiscs.run(end.namespace, undo + self._commands(end))

    def counts(self) -> LinkCounts:
        with_qdiscs = {end.namespace for end in self._settings if self._commands(end)}
        drops = in_parallel(qdiscs.drops, with_qdiscs)
        relays = self.relay.counts() if self.relay else [0] * len(relay_process.COUNTERS)
        return LinkCounts(
            queue_drops=sum(full for full, _ in drops),
            random_losses=sum(lost for _, lost in drops) + relays[relay_process.LOST],
            relayed=relays[relay_process.PASSED],
            late=relays[relay_process.LATE],
            overflowed=relays[relay_process.OVERFLOWED],
        )

    def _ends(self, link: Link) -> tuple[End, End]:
        return self._link_end(*link), self._link_end(*link[::-1])

    def _commands(self, end: End) -> list[str]:
        return qdiscs.commands(end.interface, self._settings.get(end, UNSHAPED), self._netem)
