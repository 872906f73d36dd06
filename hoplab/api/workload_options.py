"""The options of `broadcast`, `collective` and `embed`."""

import os
from collections.abc import Set
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from hoplab.api.lab_options import BuildOptions
from hoplab.common.options import option
from hoplab.common.values import SIZE, Choice, Kind, Number, Time, Whole
from hoplab.topo.scenario import LinkSpeeds, Network, Scenario

if TYPE_CHECKING:
    from hoplab.api.lab import Lab
    from hoplab.topo.loading import Net

SPEEDS = LinkSpeeds.options()
MAX_COUNT = 10**9
TIME = Time(0, 1000, bare=1e-6)
OPERATIONS = ("allreduce", "allgather", "reduce-scatter", "all-to-all")
ALGORITHMS = ("best", "ring", "halving-doubling", "tree")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WorkloadOptions(BuildOptions, Network):
    """A network, and the back end that runs a workload on it."""

    only_in_labs: ClassVar[Set[str]] = {"lab", *BuildOptions.options()} - {"progress", *SPEEDS}

    on: str = option(
        "model", Choice("back end", ("model", "sim", "emu")), "The back end.", "model|sim|emu"
    )
    lab: "Lab | str | None" = option(
        None, Kind(), "On emu: use this running lab and its faults.", "LAB"
    )

    def check(self) -> None:
        super().check()
        for name in self.given():
            if self.on != "emu" and name in self.only_in_labs:
                raise self.needs(name, "emu", "is for real packets")

    def needs(self, name: str, back_end: str, reason: str) -> Exception:
        """The refusal of an option that only `back_end` honours."""
        return self.refusal(name, f"{reason}: add {self.spell('on', back_end)}, or drop it")

    def microseconds(self, name: str) -> float:
        """The time that the option `name` gives."""
        return float(f"{TIME.read(name, getattr(self, name)) * 1e6:.12g}")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BroadcastOptions(WorkloadOptions):
    """The default message and times are the mesh paper's."""

    algorithm: str = option(
        "tree",
        Kind(),
        "On meshes rd, edn, db or ab; on Petersen networks petersen-tree or petersen-paper; "
        "on any network, and round faults, tree.",
        "NAME",
    )
    source: int | str | None = option(
        None, Kind(), "The sender. Default: the first live host.", "HOST"
    )
    ports: int | None = option(
        None, Whole(1, MAX_COUNT), "The most sends that a host starts in a step.", "K"
    )
    flits: int = option(100, Whole(1, MAX_COUNT), "The length of the message.", "L")
    startup: float | str = option(
        1.5, TIME, "A send's start-up latency: microseconds, or 150ns.", "TIME"
    )
    flit_time: float | str = option(
        0.003, TIME, "A flit's time on a link: microseconds, or 3ns.", "TIME"
    )
    load: float = option(0, Number(0), "On sim: background unicasts, in flits/cycle/host.", "LOAD")
    average: int | Literal["all"] | None = option(
        None,
        Whole(1, MAX_COUNT, ["all"]),
        "Add the model's means over all, or K random, sources.",
        "all|K",
    )
    picture: str | os.PathLike[str] | None = option(
        None, Kind(), "Draw the steps: .png, .svg or .pdf.", "FILE", "--picture", "-o"
    )

    def check(self) -> None:
        super().check()
        if self.load and self.on != "sim":
            raise self.needs("load", "sim", "is the simulator's background traffic")
        if self.cycle_time and self.on != "emu":
            flit_time = self.spell("flit_time")
            raise self.refusal("cycle_time", f"is a broadcast's flit time: give {flit_time}")


@dataclass(frozen=True, eq=False, repr=False)
class CollectiveOptions(WorkloadOptions, Scenario):
    operation: str = option(
        "allreduce", Choice("collective", OPERATIONS), "What the hosts do together.", "NAME"
    )
    _: KW_ONLY
    algorithm: str = option(
        "best",
        Choice("collective algorithm", ALGORITHMS),
        "best fits the network; the others follow the routing.",
        "|".join(ALGORITHMS),
    )
    bytes: int | str = option("1MB", SIZE, "The whole buffer of a host, such as 64MB.", "SIZE")
    startup: float | str = option(
        0, TIME, "A message's start-up latency: microseconds, or 150ns. Default: 0.", "TIME"
    )
    flit_bytes: int | None = option(
        None, Whole(1, MAX_COUNT), "On sim: the size of a flit. Default: by the messages.", "N"
    )

    def check(self) -> None:
        super().check()
        if self.flit_bytes and self.on != "sim":
            raise self.needs("flit_bytes", "sim", "is for the simulator")
        if self.deadlock_free:
            raise self.refusal("deadlock_free", "changes nothing, since no buffers fill: drop it")
        if self.slowdown != 1:
            raise self.refusal("slowdown", "would part the lab from the model: give lower rates")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EmbedOptions(WorkloadOptions):
    """An embedding counts hops and paths, so links' settings matter only in a lab."""

    only_in_labs = WorkloadOptions.only_in_labs | SPEEDS.keys()

    guest: "Net" = field(kw_only=False)
    method: str = option(
        "best",
        Choice("embedding method", ("best", "mttos")),
        "best: least dilation, then congestion, then nodes moved. mttos: the paper's.",
        "best|mttos",
    )
    on: str = option(
        "model", Choice("back end", ("model", "emu")), "emu sends real packets.", "model|emu"
    )
    kill: int | str | None = option(
        None, Kind(), "On emu: the host to kill. Default: the first replaceable one.", "HOST"
    )
    picture: str | os.PathLike[str] | None = option(
        None, Kind(), "Draw the result: .png, .svg or .pdf.", "FILE", "--picture", "-o"
    )

    def check(self) -> None:
        super().check()
        if self.kill is not None and self.on != "emu":
            raise self.needs("kill", "emu", "kills a lab's host")
