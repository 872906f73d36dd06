"""What a simulation reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from hoplab.common.record import Record
from hoplab.sim.options import RouterParameters
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Link, Topology

Status: TypeAlias = Literal["stable", "saturated", "deadlock"]


@dataclass(frozen=True)
class FlitAccount(Record):
    """Where the flits of a whole run are at its end. The others add up to `created`."""

    created: int
    delivered: int
    in_network: int
    queued: int
    dropped: int = 0


@dataclass(frozen=True)
class WaitingChannel(Record):
    """A full buffer in a deadlock, and the packet at its front."""

    link: Link
    vc: int
    source: int
    destination: int


@dataclass(frozen=True)
class LinkUtilisation(Record):
    """The share of a directed link's rate that was in use, and the flits a cycle that makes."""

    link: Link
    load: float
    flits_per_cycle: float


@dataclass(frozen=True)
class LatencyPercentiles(Record):
    """The median, the tail and the maximum of the measured latencies."""

    median: float
    p90: float
    p99: float
    max: float


@dataclass(frozen=True)
class Point(Record):
    """One run at one load. A `_ci` is half the width of a 95% interval; None is not measured.

    `latency` is over all messages. `hops`, `waiting` (the latency beyond that of an idle network)
    and `network_load` (packets seen per node, ends included) are over the unicasts. So are the
    shares that went by way of an intermediate switch (`non_minimal`) and that took an escape
    channel (`escaped`), which are None under routings that have no such thing.

    `population` is the packets under way, averaged over time, under store-and-forward switching.
    `dropped` counts the measured packets that full queues dropped. `flit_hops` and `cpu_seconds`
    are the work and the time of the whole run, without building the table or the kernel.
    Unless the status is `stable`, the latencies cover only the measured packets that arrived.
    """

    offered: float | None
    accepted: float
    latency: float | None
    latency_ci: float | None
    status: Status
    flit_hops: int
    cpu_seconds: float
    percentiles: LatencyPercentiles | None
    unicast_latency: float | None
    unicast_latency_ci: float | None
    broadcast_latency: float | None
    broadcast_latency_ci: float | None
    hops: float | None
    non_minimal: float | None
    escaped: float | None
    waiting: float | None
    network_load: float
    population: float | None
    packets: int
    broadcasts: int
    dropped: int
    warmup: int
    cycles: int
    flits: FlitAccount
    max_link_load: float
    max_host_link_load: float | None
    link_loads: tuple[LinkUtilisation, ...] | None
    cycle: tuple[WaitingChannel, ...]


@dataclass(frozen=True)
class Saturation(Record):
    """The highest loads that the search found to pass.

    At `load` the latency is within three times that of an idle network; at `throughput` the
    queues do not grow. `deadlock` is the lowest load at which a run of the search deadlocked.
    `runs` are all the search's, from which a plot takes the knee.
    """

    load: float
    throughput: float
    deadlock: float | None
    runs: tuple[Point, ...] = field(default=(), repr=False, compare=False, metadata={"json": False})


@dataclass(frozen=True)
class MessageTimes(Record):
    """The cycles in which a message was free to go, and in which its last flit arrived."""

    id: int | str
    start: int
    finish: int


@dataclass(frozen=True)
class SizeClass(Record):
    """The cycles from start to finish of the messages of some sizes."""

    min_flits: int
    max_flits: int
    messages: int
    median: float
    p90: float
    p99: float
    max: float


@dataclass(frozen=True)
class LoadCurve(Record):
    """A point for each load. `hardware` is None under store-and-forward, which has a `server`.

    `options` are the simulator's options that differ from their defaults. A load of 1 stands for
    `unit_mbit_per_s`, and a cycle for `cycle_time` seconds. `buffer_needed` is the buffer that
    would cover every credit round trip, if the one in use does not.
    """

    network: str
    routing: str
    pattern: str
    switching: str
    hardware: RouterParameters | None
    server: str | None
    broadcast_share: float
    algorithm: str | None
    faults: Faults
    seed: int
    unit_mbit_per_s: float | None
    cycle_time: float | None
    buffer_needed: int | None
    warnings: tuple[str, ...]
    zero_load_latency: float
    throughput_bound: float | None
    saturation: Saturation | None
    points: tuple[Point, ...]
    options: Mapping[str, object] = field(hash=False)
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})

    @property
    def deadlocked(self) -> bool:
        """Whether any run deadlocked, the search's included."""
        in_search = self.saturation is not None and self.saturation.deadlock is not None
        return in_search or any(point.status == "deadlock" for point in self.points)
