"""Gives a lab's links their settings, and counts what these have dropped."""

import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hoplab.common.errors import MachineError
from hoplab.emu.links import qdiscs, relay_process
from hoplab.emu.links.delay_relay import DelayRelay
from hoplab.emu.links.settings import LinkSettings, OwnSettings, Shaping, ShapingView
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

    `link_end(a, b)` is the end at switch `a` of its link to `b`. `in_kernel` says that the kernel
    forwards, so that a packet stays charged to its host's socket.
    """

    def __init__(
        self,
        topology: Topology,
        shaping: Shaping,
        private: Path,
        link_end: Callable[[int, int], End],
        in_kernel: bool,
    ) -> None:
        self._topology, self._shaping, self._link_end = topology, shaping, link_end
        links = {self._ends(link): settings for link, settings in shaping.links.items()}
        self._settings = {end: settings for ends, settings in links.items() for end in ends}
        self._netem = False
        self.relay: DelayRelay | None = None
        if shaping.impaired or (shaping and in_kernel):
            namespace = Namespace(private / "relay")
            self._netem = qdiscs.has_netem(namespace)
            if shaping.impaired and not self._netem:
                relayed = {
                    (a.interface, b.interface): s for (a, b), s in links.items() if s.impaired
                }
                self.relay = DelayRelay(namespace, relayed)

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
        impaired_by = "relay" if self.relay else "netem" if shaping.impaired else None
        return ShapingView(shaping.common, own, impaired_by)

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
        drops = in_parallel(qdiscs.drops, {end.namespace for end in self._settings})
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
        return qdiscs.commands(end.interface, self._settings.get(end, LinkSettings()), self._netem)
