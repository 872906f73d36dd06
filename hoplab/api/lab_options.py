"""The options of labs, and of what is asked of a running one."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from hoplab.common.errors import InputError
from hoplab.common.options import Configuration, option
from hoplab.common.values import SEED, Choice, Flag, Kind, Number, PythonOnly, Several, Whole
from hoplab.emu.congestion import congestion_option
from hoplab.topo.scenario import LinkOptions, Network, Scenario

if TYPE_CHECKING:
    from hoplab.controller.apps.choice import Apps, Remote

Progress: TypeAlias = Callable[[str], None]

DATAPATHS = ("auto", "bpf", "kernel", "user")
MAX_SECONDS = 86_400
MAX_COUNT = 10**12 - 1


class _Names(Several):
    """A list of switches, hosts or links, or just one."""

    def read(self, what: str, value: object) -> tuple[Any, ...]:
        return super().read(what, [value] if isinstance(value, str | int) else value)


class _Controllers(Several):
    """The names of some apps or of one controller."""

    def read(self, what: str, value: object) -> tuple[str, ...]:
        names = super().read(what, [value] if isinstance(value, str | os.PathLike) else value)
        if not all(isinstance(name, str | os.PathLike) and name for name in names):
            raise InputError(f"{what} is {value!r:.80}: give the names of files or modules")
        return tuple(map(os.fspath, names))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BuildOptions(LinkOptions):
    """How a lab is built, whatever its network and routing."""

    datapath: str = option(
        "auto",
        Choice("datapath", DATAPATHS),
        "What forwards: eBPF, or Open vSwitch in the kernel or in userspace.",
        "|".join(DATAPATHS),
    )
    slowdown: float = option(1, Number(1, 1e12), "Divide rates and multiply delays by K.", "K")
    bfd: bool = option(False, Flag(), "Run BFD on every link, to find silent faults.")
    progress: Progress | None = option(None, PythonOnly(), "Is told about long steps.")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LabOptions(BuildOptions, Scenario):
    """All that makes a lab."""

    name: str | None = option(None, PythonOnly(), "The lab's name. Default: a random one.")
    controller: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = option(
        (),
        _Controllers(),
        "A Ryu or os-ken app, as a file or a module; learning; or remote:[HOST:]PORT.",
        "APP",
    )
    ipv6: bool = option(False, Flag(), "Give the hosts IPv6 too, under your own controller.")

    @property
    def controllers(self) -> tuple[str, ...]:
        return _Controllers().read("", self.controller)

    @cached_property
    def own_controller(self) -> "Apps | Remote | None":
        """The user's controller; None if Hoplab's installs the routing."""
        from hoplab.controller.apps.choice import choose_controller

        return choose_controller(self.controllers)

    @property
    def needing_open_vswitch(self) -> tuple[str, str] | None:
        """An option that the `bpf` datapath cannot serve, and what its switches lack for it."""
        if self.own_controller:
            return "controller", "send no packets to a controller"
        return ("bfd", "run no BFD") if self.bfd else None

    def check(self) -> None:
        if self.datapath == "bpf" and self.needing_open_vswitch:
            name, lack = self.needing_open_vswitch
            cause = f"the switches of {self.spell('datapath', 'bpf')} {lack}"
            raise self.refusal(name, f"needs Open vSwitch, since {cause}: leave one of them out")
        if not self.own_controller:
            if self.ipv6:
                hint = f"give {self.spell('controller')} too"
                raise self.refusal(
                    "ipv6", f"needs your own controller: Hoplab's routes IPv4; {hint}"
                )
            return
        for name in self.given(Scenario).keys() - Network.options().keys():
            cause = f"{self.own_controller} chooses the paths: leave one of them out"
            raise self.refusal(
                name, f"means nothing with {self.spell('controller')}, since {cause}"
            )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Seeded(Configuration):
    seed: int = option(0, SEED, "Seeds all randomness.", "N")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProbeOptions(Seeded):
    pairs: int | None = option(None, Whole(1, MAX_COUNT), "Probe a seeded sample of K pairs.", "K")
    wait: float | None = option(
        None,
        Number(0, 3600),
        "The time that your controller gets after the start or a fault. Default: 5 to 60.",
        "S",
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunOptions(ProbeOptions, LabOptions):
    report: str | os.PathLike[str] | None = option(
        None, Kind(), "Write the results as an HTML page, with the predictions.", "FILE"
    )

    def check(self) -> None:
        super().check()
        if self.wait is not None and not self.own_controller:
            raise self.refusal("wait", f"is for your own {self.spell('controller')}: leave it out")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LogsOptions(Configuration):
    switch: int | str | None = option(None, Kind(), "This switch's log instead.", "N")
    lines: int | None = option(
        None, Whole(0, MAX_COUNT), "Only the last N lines.", "N", "--lines", "-n"
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FailOptions(Seeded):
    silent: bool = option(False, Flag(), "The link keeps its carrier but loses every packet.")


@dataclass(frozen=True, eq=False, repr=False)
class _Pair(Configuration):
    source: int | str
    destination: int | str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PingOptions(_Pair):
    count: int = option(5, Whole(1, MAX_COUNT), "Echo requests to send.", "N", "--count", "-c")
    interval: float = option(
        0.2, Number(0.002, 3600), "Seconds between them.", "S", "--interval", "-i"
    )
    size: int = option(56, Whole(16, 65507), "Data bytes; 1472 fills a frame.", "N", "--size", "-s")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class IperfOptions(_Pair):
    seconds: float = option(3, Number(1, MAX_SECONDS), "How long to send.", "S", "--seconds", "-t")
    udp_mbit: float | None = option(
        None, Number(0.001, 1e6), "Send UDP at this many Mbit/s, not TCP.", "RATE"
    )
    flows: int = option(1, Whole(1, 128), "Parallel TCP flows.", "N", "--flows", "-P")
    congestion: str | None = congestion_option()

    def check(self) -> None:
        for name in self.given().keys() & {"flows", "congestion"} if self.udp_mbit else ():
            raise self.refusal(name, f"is for TCP: leave it out, or {self.spell('udp_mbit')}")
        if self.seconds != int(self.seconds):
            raise self.refusal("seconds", f"is {self.seconds}: give whole seconds")


@dataclass(frozen=True, eq=False, repr=False)
class CaptureOptions(Configuration):
    path: str | os.PathLike[str]
    _: KW_ONLY
    links: Sequence[str | Sequence[int | str]] = option(
        (), _Names(), "A link. Default: all between switches.", "A-B", "--link"
    )
    hosts: Sequence[int | str] = option((), _Names(), "A host's own link.", "N", "--host")
    seconds: float | None = option(None, Number(0.001, MAX_SECONDS), "Stop after S seconds.", "S")
    count: int | None = option(None, Whole(1, MAX_COUNT), "Stop after N frames.", "N")

    def check(self) -> None:
        if os.fspath(self.path) == "-":
            raise InputError("a capture goes to a file: give a name, which may be a named pipe")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RulesOptions(Configuration):
    switches: Sequence[int | str] = option((), _Names(), "Only this switch.", "N", "--switch")
    raw: bool = option(False, Flag(), "Give the rules as ovs-ofctl prints them.")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PlannedRulesOptions(RulesOptions, Scenario):
    """The rules of a scenario, without a lab."""
