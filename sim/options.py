"""The simulator's options.

A field of `RouterOptions` reaches the result's `hardware` and `FlitLinks.router` under its own
name. A field of `SimulatorOptions` reaches the result's `options` and `Simulator.options`.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, cast

from hoplab.common.errors import InputError
from hoplab.common.options import Configuration, option
from hoplab.common.record import Record
from hoplab.common.values import Choice, Flag, Kind, Number, Quantity, Whole
from hoplab.topo.analysis.pattern_option import pattern_option
from hoplab.topo.scenario import Scenario

if TYPE_CHECKING:
    from hoplab.topo.routing import Routing

SWITCHING = ("wormhole", "cut-through", "store-and-forward")
SERVERS = ("link", "node", "half-duplex")
BATCHES = 20
MAX_CYCLES = 10**10
MAX_BACKLOG = 1_000_000  # packets; a run ends as saturated before its queues fill the memory
MAX_FLITS = 1_000_000
MAX_STARTUP = 10_000_000
MAX_MIXED_SIZES = 64
LOAD = Number(0)
FLITS = Whole(1, MAX_FLITS)
# The options of traffic that the simulator makes up, and of measuring it.
MADE_UP_TRAFFIC = (
    *("load", "pattern", "self_traffic", "broadcast_share", "packets"),
    *("saturation", "cycles", "warmup", "link_loads", "packet_mix", "each_pair"),
)
EXCLUSIVE = (
    ("packet_mix", "packet_flits"),
    ("packet_mix", "broadcast_share"),
    ("each_pair", "broadcast_share"),
)


class _Loads(Kind[tuple[float, ...]]):
    """One load or several; a text may hold several, as in `0.1,0.2`."""

    flag_type = list[str]

    def read(self, what: str, value: object) -> tuple[float, ...]:
        if isinstance(value, str):
            with suppress(ValueError):
                return self.read(what, [float(part) for part in value.replace(",", " ").split()])
        elif isinstance(value, Iterable):
            return tuple(load for item in value for load in self.read(what, item))
        return (LOAD.read(what, value),)


class _PacketMix(Kind[dict[int, float]]):
    """Packet sizes in flits, each with its share of the packets: `2:70%,16:30%`, or a mapping."""

    share = Quantity({"%": 0.01, "": 1}, 1e-9, 1, "a share above 0, as in 30% or 0.3")

    def read(self, what: str, value: object) -> dict[int, float]:
        if isinstance(value, Mapping):
            value = ",".join(f"{flits}:{share}" for flits, share in value.items())
        parts = [part.split(":") for part in re.split("[,;]", str(value).strip(" ,;"))]
        if len(parts) > MAX_MIXED_SIZES or any(len(part) != 2 for part in parts):
            raise InputError(
                f"{what} is {value!r:.80}: give up to {MAX_MIXED_SIZES} sizes in flits, each with "
                "its share of the packets, as in 2:70%,16:30%"
            )
        mix = {
            FLITS.read(f"a size of {what}", flits): self.share.read(f"a share of {what}", share)
            for flits, share in parts
        }
        if len(mix) < len(parts):
            raise InputError(f"{what} is {value!r:.80}: give each size once")
        if abs((total := sum(mix.values())) - 1) > 0.0101:  # thirds may be written as 33%
            raise InputError(f"the shares of {what} add up to {total:.0%}: make that 100%")
        return {flits: mix[flits] / total for flits in sorted(mix)}

    def accept(self, what: str, value: object) -> str:
        mix = self.read(what, value)
        return ",".join(f"{flits}:{share * 100:.6g}%" for flits, share in mix.items())


PACKET_MIX = _PacketMix()


def _algorithms() -> Collection[str]:
    from hoplab.topo.broadcast import ALGORITHMS

    return ALGORITHMS


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RouterOptions(Configuration):
    """The routers and hosts of wormhole and cut-through switching. The defaults are BookSim's."""

    vcs: int | None = option(
        None, Whole(1, 256), "Virtual channels. Default: 2, or as many as the routing needs.", "N"
    )
    buffer: int | None = option(
        None, FLITS, "Flits in each virtual channel. Default: 8; cut-through 4 packets.", "N"
    )
    packet_flits: int | None = option(
        None, FLITS, "Flits in a packet. Default: 8; with broadcasts 32.", "N"
    )
    packet_mix: str | Mapping[int, float] | None = option(
        None, PACKET_MIX, "Several packet sizes and their shares, such as 2:70%,16:30%.", "MIX"
    )
    speedup: float | None = option(
        None, Number(1, 16), "How much faster than a link the crossbar is. Default: 1.", "X"
    )
    hop_delay: int = option(3, Whole(1, 10_000), "Cycles through a router and a link of 1cy.", "N")
    injection_delay: int = option(2, Whole(0, 10_000), "Cycles from a host to its router.", "N")
    startup: int = option(0, Whole(0, MAX_STARTUP), "Cycles before each send. Default: 0.", "N")
    ports: int | Literal["all"] | None = option(
        None,
        Whole(1, 10**9, ["all"]),
        "Ports of each host. Default: 1; with broadcasts all.",
        "K|all",
    )


@dataclass(frozen=True, kw_only=True)
class RouterParameters(RouterOptions, Record):
    """The router options with their defaults filled in. `ports` is None for all-port hosts.

    With a `packet_mix`, `packet_flits` is its largest size.
    """

    vcs: int = 2
    buffer: int = 8
    packet_flits: int = 8
    ports: int | None = 1

    @property
    def sizes(self) -> dict[int, float]:
        """The share of the packets that has each size."""
        return PACKET_MIX.read("", self.packet_mix) if self.packet_mix else {self.packet_flits: 1}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WormholeOnly(RouterOptions):
    """The options that store-and-forward switching refuses."""

    broadcast_share: float = option(
        0.0, Number(0, 1), "The share of messages that go to all, such as 0.1.", "SHARE"
    )
    algorithm: str | None = option(
        None,
        Choice("broadcast algorithm", _algorithms),
        "Of broadcasts: rd, edn, db, ab, petersen-tree or tree (default).",
        "NAME",
    )
    trace: str | os.PathLike[str] | None = option(
        None, Kind(), "Replay a table of id,source,destination,flits,start,after.", "FILE"
    )


def foreign_options(switching: object) -> list[str]:
    """The options that mean nothing to a kind of switching."""
    if switching == "store-and-forward":
        return [*WormholeOnly.options()]
    scripted = ["broadcast_share", "algorithm", "trace"] if switching == "cut-through" else []
    return ["server", *scripted]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SimulatorOptions(WormholeOnly):
    """The options that belong to no network or load: the keys of an experiment's [simulator]."""

    switching: str = option(
        "wormhole",
        Choice("switching", SWITCHING),
        "wormhole, cut-through or store-and-forward.",
        "KIND",
    )
    server: str | None = option(
        None,
        Choice("server", SERVERS),
        "Store-and-forward queues: link (default), node, half-duplex.",
        "KIND",
    )
    self_traffic: bool = option(False, Flag(), "Hosts also send to themselves, as in BookSim.")
    saturation: bool = option(False, Flag(), "Search for the saturation load and throughput.")
    cycles: int | None = option(
        None, Whole(BATCHES, MAX_CYCLES), "Cycles to measure. Default: 20,000 or more.", "N"
    )
    warmup: int | None = option(
        None, Whole(0, MAX_CYCLES), "Cycles before those. Default: one batch.", "N"
    )
    packets: int | None = option(
        None,
        Whole(1, MAX_BACKLOG),
        "Send just N packets in all, between random pairs: at time 0, or as a stream at a load.",
        "N",
    )
    each_pair: bool = option(
        False, Flag(), "Those N packets are each pair's, as in the lab: exactly the pattern."
    )

    def check(self) -> None:
        super().check()
        for name in (name for name in foreign_options(self.switching) if name in self.given()):
            if name == "server":
                raise self.refusal(name, f"needs {self.spell('switching', 'store-and-forward')}")
            raise self.refusal(
                name,
                f"belongs to wormhole switching: {self.switching} sends whole packets; "
                "leave it out",
            )
        if self.algorithm and not self.broadcast_share:
            share = self.spell("broadcast_share", 0.1)
            raise self.refusal("algorithm", f"needs broadcasts: add a share, as in {share}")
        if self.each_pair and not self.packets:
            raise self.refusal("each_pair", f"needs a count: add {self.spell('packets', 1)}")
        for name, other in EXCLUSIVE:
            if getattr(self, name) and getattr(self, other):
                raise self.refusal(name, f"does not go with {self.spell(other)}: give only one")
        for name in self.given() if self.trace is not None else ():
            if name in MADE_UP_TRAFFIC:
                raise self.refusal(name, f"means nothing to {self.spell('trace')}: leave it out")
        steady = [name for name in ("cycles", "warmup", "saturation") if name in self.given()]
        if self.packets and steady:
            raise self.refusal(
                "packets",
                f"runs until they have all arrived: leave out {self.spell(steady[0])}, "
                "which is for a steady load",
            )

    def router_parameters(self, vc_classes: int = 1) -> RouterParameters:
        """The routers for a routing with this many classes of virtual channel.

        With broadcasts the defaults are long messages and all-port hosts.
        """
        values: dict[str, Any] = {"vcs": max(2, vc_classes)}
        if self.broadcast_share:
            values |= {"packet_flits": 32, "ports": None}
        values |= self.given(RouterOptions)
        if self.packet_mix:
            values["packet_flits"] = max(PACKET_MIX.read("", self.packet_mix))
        if self.ports == "all":
            values["ports"] = None
        return RouterParameters(**values)


@dataclass(frozen=True, eq=False, repr=False)
class SimulateOptions(SimulatorOptions, Scenario):
    """The arguments of `simulate`."""

    load: float | Iterable[float] | None = option(
        None,
        _Loads(),
        "Loads such as 0.1,0.2, in flits/cycle/host: 1 fills the fastest host's link. "
        "Default: a curve up to saturation.",
        "LOADS",
    )
    _: KW_ONLY
    pattern: str = pattern_option("uniform")
    link_loads: bool = option(False, Flag(), "List every link's load.")

    @property
    def loads(self) -> tuple[float, ...] | None:
        """`load`, which has been read into a tuple if it was given."""
        return cast("tuple[float, ...] | None", self.load)

    def check(self) -> None:
        super().check()
        if self.loads == () and not self.saturation:
            raise self.refusal("load", "is empty: give loads such as 0.1,0.2, or leave it out")

    def chosen_routing(self) -> "Routing":
        """The broadcast `ab` adapts by the table, so its default routing is `west-first`."""
        adaptive = self.algorithm == "ab" and not self.routing
        return "west-first" if adaptive else super().chosen_routing()
