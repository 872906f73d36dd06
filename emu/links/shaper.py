"""Gives a lab's links their settings, and counts what these have dropped."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from hoplab.common.errors import MachineError
from hoplab.emu.links import qdiscs, relay_process
from hoplab.emu.links.delay_relay import DelayRelay
from hoplab.emu.links.delay_relay import End as End
from hoplab.emu.links.settings import (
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

Links: TypeAlias = Mapping[tuple[End, End], LinkSettings]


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
        self._topology, self._shaping, self._private = topology, shaping, private
        self._link_end, self._host_ends, self._switch_room = link_end, host_ends, switch_room
        self._installed: dict[End, list[str]] = {}  # the commands that made each end's qdiscs
        self._silenced: set[End] = set()
        self._netem = False
        self.relay: DelayRelay | None = None
        links, to_free = self._plan(shaping)
        self._choose_means(_relayed(links, to_free), cut=True)

    def _plan(self, shaping: Shaping) -> tuple[Links, set[End]]:
        """The shaped links, and the ends whose queues must not be charged to the sending socket.

        A program is blocked by its host's queue, as it is by a real interface's. Netem's delay
        frees it from that, so the relay's does the same.
        """
        links = {self._ends(link): settings for link, settings in shaping.links.items()}
        links |= {self._host_ends(host): settings for host, settings in shaping.hosts.items()}
        rated = {end: each for ends, each in links.items() for end in ends if each.queue}
        held: Counter[Namespace] = Counter()
        for end, settings in rated.items():
            held[end.namespace] += settings.queue or 0
        rooms = dict.fromkeys((self._host_ends(host)[0] for host in shaping.hosts), send_room())
        full = {end for end in rated if held[end.namespace] > rooms.get(end, self._switch_room)}
        return links, full | {end for end in rooms.keys() & rated.keys() if rated[end].impaired}

    def _choose_means(self, relayed: Links, cut: bool = False) -> None:
        """Take netem or a relay when links first need one. Links not yet made can be `cut`."""
        if relayed and not (self._netem or self.relay):
            namespace = Namespace(self._private / "relay")
            self._netem = qdiscs.has_netem(namespace)
            if not self._netem:
                self.relay = DelayRelay(namespace, relayed if cut else (), self._shaping.seed)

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
        self.apply(self._shaping)

    def apply(self, shaping: Shaping) -> None:
        """Give the links these settings. Those that have theirs already are left alone."""
        links, to_free = self._plan(shaping)
        self._choose_means(relayed := _relayed(links, to_free))
        if self.relay:
            self.relay.carry(relayed)
        wanted = {}
        for (a, b), settings in links.items():
            far_stubs = self.stubs(a.interface, b.interface)[::-1]
            for side, end in enumerate((a, b)):
                place = far_stubs[side] if far_stubs and end in to_free else end
                wanted[place] = qdiscs.commands(place.interface, settings, self._netem)
        batches: dict[Namespace, list[str]] = defaultdict(list)
        for end in (wanted.keys() | self._installed.keys()) - self._silenced:
            old, new = self._installed.get(end, []), wanted.get(end, [])
            if old and len(old) != len(new):
                batches[end.namespace] += qdiscs.clear(end.interface)
            if old != new:
                batches[end.namespace] += new
        try:
            in_parallel(lambda batch: qdiscs.run(*batch), batches.items())
        except MachineError as error:
            raise MachineError(
                f"the links cannot be shaped ({error}): try `sudo modprobe sch_tbf`"
            ) from None
        self._shaping, self._installed = shaping, wanted
        log.info("shaped %d links", len(links))

    def silence(self, link: Link) -> None:
        for end in self._ends(link):
            qdiscs.run(end.namespace, qdiscs.silence(end.interface))
            self._silenced.add(end)

    def restore(self, link: Link) -> None:
        """Undo `silence`."""
        for end in self._ends(link):
            qdiscs.run(end.namespace, qdiscs.clear(end.interface) + self._installed.get(end, []))
            self._silenced.discard(end)

    def queueing(self) -> set[Namespace]:
        """The namespaces in which some end has qdiscs."""
        shaped = (end for end, lines in self._installed.items() if lines)
        return {end.namespace for end in (*self._silenced, *shaped)}

    def counts(self) -> LinkCounts:
        drops = in_parallel(qdiscs.drops, self.queueing())
        relays = self.relay.counts() if self.relay else [0] * len(relay_process.COUNTERS)
        return LinkCounts(
            queue_drops=sum(full for full, _ in drops),
            random_losses=sum(lost for _, lost in drops) + relays[relay_process.LOST],
            relayed=relays[relay_process.PASSED],
            late=relays[relay_process.LATE],
            overflowed=relays[relay_process.OVERFLOWED],
        )

    def lost(self) -> dict[End, int]:
        """The frames that the relay has dropped, by the end that sent them."""
        return self.relay.lost() if self.relay else {}

    def _ends(self, link: Link) -> tuple[End, End]:
        return self._link_end(*link), self._link_end(*link[::-1])


def _relayed(links: Links, to_free: set[End]) -> Links:
    """The links that need netem or the relay."""
    return {ends: each for ends, each in links.items() if each.impaired or to_free & {*ends}}
