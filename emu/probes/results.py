"""What `probe` and `trace` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hoplab.common.record import Record
from hoplab.emu.control.channel import ControllerError
from hoplab.emu.control.loops import Loop
from hoplab.emu.links.settings import ShapingView
from hoplab.emu.linux.meter import Resources
from hoplab.emu.probes.paths import LostPair, ObservedPath
from hoplab.emu.spec import Datapath
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class Latency(Record):
    """One-way times in microseconds; None if nothing arrived."""

    min: float | None
    median: float | None
    p99: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Latency":
        if not len(values):
            return cls(None, None, None)
        return cls(*np.percentile(values, [0, 50, 99]).round(1).tolist())


@dataclass(frozen=True)
class HopCount(Record):
    """The delivered pairs whose observed paths have `hops` links."""

    hops: int
    pairs: int
    latency_us: Latency


@dataclass(frozen=True)
class Seconds(Record):
    """How long each step took. `up` and `down` are None for a lab that was running."""

    up: float | None
    probe: float
    down: float | None


@dataclass(frozen=True)
class Failover(Record):
    """What a user's controller did about faults that cut the paths of `affected` pairs.

    `outage_ms` ran from the faults until the last of them delivered again, and may be too long by
    `resolution_ms`. Both are None unless all `recovered`.
    """

    affected: int
    recovered: int
    outage_ms: float | None
    resolution_ms: float | None
    rules_changed: int


@dataclass(frozen=True)
class ProbeReport(Record):
    """What probes between pairs of hosts showed.

    `pairs` were probed; `unreachable_pairs` are the live hosts that no path joins.
    `hop_cost_us` is what one more hop adds to the median latency: the emulator's own cost, which
    under Open vSwitch grows with `mean_degree`. Unless `valid`, `reasons` says what to doubt.
    `lost_attempts` are probes that were lost and sent again. `max_stretch` is the most that a
    path's hops exceed the fewest in the surviving network, as a factor.

    `path_choice` says how the paths of a randomised or adaptive routing were chosen.
    Under a user's controller `routing` and `paths_as_planned` are None, and the fields from `paths`
    on say what it did. `setup_us` is the time of each pair's first packet, and `ready_s` how long
    it took until the last of those arrived. After `run` with faults, `before` is the probing of
    the healthy network.
    """

    network: str
    routing: str | None
    path_choice: str | None
    controller: str
    datapath: Datapath
    shaping: ShapingView | None
    faults: Faults
    pairs: int
    delivered: int
    lost: tuple[tuple[int, int], ...]
    lost_attempts: int
    duplicates: int
    unreachable: int
    unreachable_pairs: tuple[tuple[int, int], ...]
    paths_as_planned: int | None
    mean_hops: float | None
    max_stretch: float | None
    latency_us: Latency
    by_hops: tuple[HopCount, ...]
    hop_cost_us: float | None
    mean_degree: float
    valid: bool
    reasons: tuple[str, ...]
    resources: Resources
    seconds: Seconds
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})
    by_pair: tuple[tuple[int, int, float | None], ...] = field(repr=False, metadata={"json": False})
    paths: tuple[ObservedPath, ...] = field(default=(), repr=False)
    last_seen: tuple[LostPair, ...] = ()
    loops: tuple[Loop, ...] = ()
    setup_us: Latency | None = None
    ready_s: float | None = None
    controller_errors: tuple[ControllerError, ...] = ()
    failover: Failover | None = None
    before: "ProbeReport | None" = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        """Whether every pair was delivered, once, with no loop and by the plan if there is one."""
        delivered = self.pairs == self.delivered and self.paths_as_planned in (None, self.pairs)
        earlier = not self.before or self.before.passed
        return delivered and earlier and not self.duplicates and not self.loops


@dataclass(frozen=True)
class Trace(Record):
    """A probe's observed path. Each list has an entry for each switch that it entered.

    `tags` are the tags that it arrived with, and `detoured` says where it was on a detour.
    Under a user's controller there is no plan and there are no tags: `tag_names` has VLAN ids, and
    the last four fields are as in `ProbeReport`.
    """

    source: int
    destination: int
    delivered: bool
    as_planned: bool | None
    path: tuple[int, ...]
    addresses: tuple[str, ...]
    tags: tuple[int | None, ...]
    tag_names: tuple[str | None, ...]
    detoured: tuple[bool, ...]
    times_us: tuple[float, ...]
    latency_us: float | None
    controller: str
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})
    planned_path: tuple[int, ...] | None = None
    planned_tag_names: tuple[str, ...] | None = None
    stretch: float | None = None
    setup_us: float | None = None
    last_seen: LostPair | None = None
    loops: tuple[Loop, ...] = ()
