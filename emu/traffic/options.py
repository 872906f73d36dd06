"""The options of `traffic`."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from hoplab.common.errors import InputError
from hoplab.common.options import Configuration, option
from hoplab.common.values import SEED, Flag, Kind, Number, Quantity, Rate, Several, Whole
from hoplab.emu.congestion import congestion_option
from hoplab.emu.links.sizes import FRAME_OVERHEAD, HOST_MTU, UDP_HEADERS
from hoplab.emu.probes.format import PROBE
from hoplab.emu.traffic.script import ScriptLine, parse_script, read_script
from hoplab.emu.traffic.sender import FLOW_SOURCES
from hoplab.topo.analysis.pattern_option import pattern_option

SMALLEST_SIZE = UDP_HEADERS + PROBE.size
SMALLEST_TCP_SIZE = 128
DEFAULT_SECONDS = 5.0
AFTER_SCRIPT_SECONDS = 2.0
MAX_SECONDS = 86_400
MAX_FLOWS_A_PAIR = FLOW_SOURCES.num_addresses
MAX_PACKETS = 5_000_000

_PACKET_RATE = Quantity({"pps": 1, "kpps": 1000, "p/s": 1, "packets/s": 1}, 1e-9, math.inf, "")
_BIT_RATE = Rate(1e-9)


class _HostRate(Kind[str]):
    wanted = "a rate above 0, as in 2mbit or 500pps"

    def convert(self, value: object) -> str | None:
        return str(value) if _PACKET_RATE.convert(value) or _BIT_RATE.convert(value) else None


class _Pairs(Several):
    def read(self, what: str, value: object) -> tuple[Any, ...]:
        return super().read(what, [value] if isinstance(value, str) else value)


class _Script(Kind[Any]):
    wanted = "a file, or a list of lines such as '1s fail link 0 1'"

    def convert(self, value: object) -> object:
        if isinstance(value, str | os.PathLike):
            return value
        return tuple(value) if isinstance(value, Iterable) else None


@dataclass(frozen=True, eq=False, repr=False)
class TrafficOptions(Configuration):
    """Who sends to whom in a lab, how much, and which faults happen meanwhile."""

    pattern: str | os.PathLike[str] | None = pattern_option()
    _: KW_ONLY
    pairs: Iterable[str | Sequence[int | str]] | None = option(
        None, _Pairs(), "Send from host A to host B only.", "A-B", "--pair"
    )
    load: float | None = option(
        None, Number(1e-6, 100), "A host's traffic, as a share of the links' rate.", "SHARE"
    )
    host_rate: str | None = option(
        None, _HostRate(), "A host's traffic. Default: a light load.", "2mbit|500pps"
    )
    seconds: float | None = option(
        None, Number(0.05, MAX_SECONDS), f"How long to send. Default: {DEFAULT_SECONDS:g}.", "S"
    )
    packets: int | None = option(
        None, Whole(1, MAX_PACKETS), "Send N packets a pair at once, and time it.", "N"
    )
    size: int = option(
        HOST_MTU, Whole(SMALLEST_SIZE, HOST_MTU), "The size of an IP packet.", "BYTES"
    )
    tcp: bool = option(False, Flag(), "A TCP flow for each pair, not probes.")
    congestion: str | None = congestion_option()
    flows: int | None = option(
        None,
        Whole(1, MAX_FLOWS_A_PAIR),
        "Spread a pair's probes over N flows, for ecmp to hash.",
        "N",
    )
    steady: bool = option(False, Flag(), "Even spacing, not Poisson.")
    script: str | os.PathLike[str] | Iterable[str] | None = option(
        None, _Script(), "A fault script, with an event on each line.", "FILE"
    )
    seed: int = option(0, SEED, "Seeds the packets' times and pairs, and random faults.", "N")

    def check(self) -> None:
        self._require_one("say how much to send", "load", "host_rate", "packets")
        self._require_one("say who sends to whom", "pairs", "pattern")
        if self.tcp and self.flows not in (None, 1):
            raise self.refusal("flows", f"is for probes: with {self.spell('tcp')} a pair has one")
        if self.congestion and not self.tcp:
            raise self.refusal("congestion", f"is for TCP: add {self.spell('tcp', True)}")
        if self.tcp:
            Whole(SMALLEST_TCP_SIZE, HOST_MTU).read(f"with TCP, {self.spell('size')}", self.size)
        if self.script_lines and self.is_exchange:
            packets = self.spell("packets")
            raise InputError(f"a fault script needs traffic that lasts: give a rate, not {packets}")
        for line in self.script_lines:
            if line.at >= min(self.duration, MAX_SECONDS):
                raise InputError(
                    f"{line.place}: the traffic has ended by {line.at:g} s: "
                    f"raise {self.spell('seconds')}, or give an earlier time"
                )

    def _require_one(self, purpose: str, *names: str) -> None:
        given = [self.spell(name) for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each {purpose}: give one")

    @cached_property
    def script_lines(self) -> tuple[ScriptLine, ...]:
        """The fault script. Its file is read once, by the process that makes the options."""
        if isinstance(self.script, str | os.PathLike):
            return read_script(self.script)
        return parse_script(self.script or ())

    @property
    def pattern_name(self) -> str:
        return "pairs" if self.pairs is not None else os.fspath(self.pattern or "uniform")

    @property
    def frame_bits(self) -> int:
        return 8 * (self.size + FRAME_OVERHEAD)

    @property
    def host_packets_per_s(self) -> float | None:
        """`host_rate` in packets a second."""
        bits = _BIT_RATE.convert(self.host_rate)
        return bits / self.frame_bits if bits else _PACKET_RATE.convert(self.host_rate)

    @property
    def paced(self) -> bool:
        return bool(self.load or self.host_rate)

    @property
    def is_exchange(self) -> bool:
        """Whether a fixed amount is sent as fast as the network takes it."""
        by_default = self.pattern == "all-to-all" and not self.paced and not self.script_lines
        return self.packets is not None or by_default

    @property
    def duration(self) -> float:
        """How long hosts may send."""
        if self.seconds or self.is_exchange:
            return self.seconds or math.inf
        ends = (line.at + AFTER_SCRIPT_SECONDS for line in self.script_lines)
        return max([DEFAULT_SECONDS, *ends])
