"""The options of `info`, `compare` and `draw`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from hoplab.common.errors import InputError
from hoplab.common.options import option
from hoplab.common.values import Choice, Flag, Kind, Several
from hoplab.topo.analysis.pattern_option import pattern_option
from hoplab.topo.scenario import FaultOptions, LinkOptions, Network, Scenario

if TYPE_CHECKING:
    from hoplab.topo.loading import Net


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InfoOptions(Network, LinkOptions):
    list_nodes: bool = option(
        False, Flag(), "List each switch with its neighbours and hosts.", None, "--nodes"
    )


@dataclass(frozen=True, eq=False, repr=False)
class CompareOptions(LinkOptions, FaultOptions):
    nets: "Iterable[Net]"

    def networks(self) -> list[InfoOptions]:
        """Each network, with these options."""
        nets = self.nets
        if isinstance(nets, str) or not isinstance(nets, Iterable) or hasattr(nets, "edges"):
            raise InputError("give a list of networks to compare, as in ['mh:4,16', 'hypercube:6']")
        networks = [InfoOptions(net, **self.given()) for net in nets]
        if not networks:
            raise InputError("give at least one network to compare")
        return networks


@dataclass(frozen=True, eq=False, repr=False)
class DrawOptions(Scenario):
    file: str | os.PathLike[str]
    _: KW_ONLY
    routes: Iterable[str | Sequence[int | str]] = option(
        (), Several(), "Draw the path between two hosts.", "A-B", "--route"
    )
    disjoint: bool = option(False, Flag(), "Draw each pair's node-disjoint paths.")
    loads: bool = option(False, Flag(), "Colour links and switches by load.")
    pattern: str | None = pattern_option()
    labels: str = option(
        "auto",
        Choice("kind of labels", ("auto", "id", "address", "none")),
        "What to write at the switches.",
        "auto|id|address|none",
    )
    title: str | None = option(None, Kind(), "A title.", "TEXT")

    @property
    def shows_loads(self) -> bool:
        return self.loads or self.pattern is not None

    def check(self) -> None:
        super().check()
        routes = self.spell("routes", ["A-B"])
        if self.disjoint and not self.routes:
            raise self.refusal("disjoint", f"needs a pair: add {routes}")
        if self.routing and not (self.routes or self.shows_loads):
            loads = self.spell("loads", True)
            raise self.refusal("routing", f"has nothing to route: add {routes}, or {loads}")
