"""Gives a lab's links their settings, and counts what these have dropped."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hoplab.common.errors import MachineError
from hoplab.emu.links import qdiscs, relay
from hoplab.emu.links.middle import Middle
from hoplab.emu.links.settings import LinkSettings, OwnSettings, ShapingView
from hoplab.emu.linux.namespaces import Namespace, in_parallel
from hoplab.emu.spec import LabSpec, link_interface
from hoplab.topo.topology import Link

_SILENCE = "root handle 9: pfifo limit 0"  # drops every packet, while the carrier stays up


class LinkCounts(NamedTuple):
    """Of all traffic since the lab started. The last three are the relay's."""

    queue_drops: int
    random_losses: int
    relayed: int
    late: int
    overflowed: int


class Shaper:
    """Delay and loss are netem's where the kernel has it. Else a `middle` relays the link."""

    def __init__(self, spec: LabSpec, private: Path, switch: Callable[[int], Namespace]) -> None:
        self._topology = spec.topology
        self._shaping = spec.shaping
        self._switch = switch
        self._netem = False
        self.middle: Middle | None = None
        self.relayed: dict[tuple[str, str], LinkSettings] = {}  # by the link's interfaces
        impaired = spec.shaping.impaired
        if impaired or (spec.shaping and spec.datapath == "kernel"):
            namespace = Namespace(private / "relay")
            self._netem = qdiscs.has_netem(namespace)
            if impaired and not self._netem:
                for a, b in impaired:
                    self.relayed[self._end(a, b), self._end(b, a)] = spec.shaping.of(a, b)
                self.middle = Middle(namespace, self.relayed)

    def view(self) -> ShapingView | None:
        shaping = self._shaping
        if not shaping:
            return None
        every = (OwnSettings(a, b, shaping.of(a, b)) for a, b in self._topology.links)
        own = tuple(link for link in every if link.settings != shaping.common)
        impaired_by = "relay" if self.middle else "netem" if shaping.impaired else None
        return ShapingView(shaping.common, own, impaired_by)

    def start(self) -> None:
        """Call this when the interfaces exist and are up."""
        if self.middle:
            self.middle.start(self._shaping.seed)
        if self._shaping:
            in_parallel(self._shape_switch, range(self._topology.nodes))

    def silence(self, link: Link) -> None:
        for node, neighbor in link, link[::-1]:
            self._tc(node, [f"qdisc replace dev {self._end(node, neighbor)} {_SILENCE}"])

    def restore(self, link: Link) -> None:
        """Undo `silence`."""
        for node, neighbor in link, link[::-1]:
            device = self._end(node, neighbor)
            undo = [f"qdisc replace dev {device} {_SILENCE}", f"qdisc del dev {device} root"]
            self._tc(node, undo + self._commands(node, neighbor))

    def counts(self) -> LinkCounts:
        shaped = {node for link in self._shaping.links for node in link}
        drops = in_parallel(qdiscs.drops, map(self._switch, shaped))
        relays = self.middle.counts() if self.middle else [0] * len(relay.COUNTERS)
        return LinkCounts(
            queue_drops=sum(full for full, _ in drops),
            random_losses=sum(lost for _, lost in drops) + relays[relay.LOST],
            relayed=relays[relay.PASSED],
            late=relays[relay.LATE],
            overflowed=relays[relay.OVERFLOWED],
        )

    def _shape_switch(self, node: int) -> None:
        neighbors = self._topology.neighbors(node)
        try:
            self._tc(node, [line for other in neighbors for line in self._commands(node, other)])
        except MachineError as error:
            raise MachineError(
                f"the links of switch {node} cannot be shaped ({error}): "
                "try `sudo modprobe sch_tbf`"
            ) from None

    def _commands(self, node: int, neighbor: int) -> list[str]:
        settings = self._shaping.of(node, neighbor)
        return qdiscs.commands(self._end(node, neighbor), settings, self._netem)

    def _end(self, node: int, neighbor: int) -> str:
        return link_interface(self._topology, node, neighbor)

    def _tc(self, node: int, lines: list[str]) -> None:
        if lines:
            self._switch(node).run(["tc", "-batch", "-"], "\n".join(lines) + "\n")
