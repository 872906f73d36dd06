"""What `traffic` returns."""

from dataclasses import dataclass, field

import numpy as np

from hoplab.common.record import Record
from hoplab.emu.control.loops import Loop
from hoplab.emu.links.settings import ShapingView
from hoplab.emu.linux.meter import Resources
from hoplab.emu.spec import Datapath
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology


@dataclass(frozen=True)
class OneWayTimes(Record):
    """One-way times in microseconds; None if nothing arrived."""

    min: float | None = None
    median: float | None = None
    p90: float | None = None
    p99: float | None = None
    max: float | None = None
    mean: float | None = None

    @classmethod
    def of(cls, values: Floats) -> "OneWayTimes":
        if not len(values):
            return cls()
        figures = np.append(np.percentile(values, [0, 50, 90, 99, 100]), values.mean())
        return cls(*figures.round(1).tolist())


@dataclass(frozen=True)
class Drops(Record):
    """The lost packets by cause: a full queue, a link's configured loss, a fault, the machine.

    Under a user's controller, those that nothing else explains are put down to its `rules`.
    """

    queues: int
    links: int
    faults: int
    machine: int
    rules: int = 0


@dataclass(frozen=True)
class LinkTraffic(Record):
    """The `packets` that crossed from `a` to `b`, and the share of the link's rate that they took.

    `predicted` routes the packets that were really sent by the table; `expected` routes as many
    by the pattern's proportions.
    """

    a: int
    b: int
    packets: int
    predicted: float
    expected: float
    utilisation: float | None


@dataclass(frozen=True)
class HostLinkTraffic(Record):
    """The same for a host's own link. Its `direction` is up from the host, or down to it."""

    host: int
    direction: str
    packets: int
    predicted: float
    expected: float
    utilisation: float | None


@dataclass(frozen=True)
class SwitchTraffic(Record):
    """The same for the packets that came to a switch by a link and were not for its hosts."""

    id: int
    packets: int
    predicted: float
    expected: float


@dataclass(frozen=True)
class EventReport(Record):
    """An event of the fault script. Its figures are of the packets until the next event.

    `affected` packets belong to pairs whose path it changed. `lost` packets of connected pairs
    went missing before the new rules held; `unreachable` ones had no path. `outage_ms` is exact to
    about `resolution_ms`. Stretch is observed hops over the healthy path's: the mean once rerouted,
    and the most, which includes detours. They are None if no packet was affected.

    Under a user's controller the outage is the worst pair's, and was still going on unless all
    pairs `recovered`. Stretch is over the shortest healthy path, and counts a flood's copies.
    """

    at_s: float
    command: str
    changed: Faults
    reroute_ms: float | None
    affected: int
    lost: int
    unreachable: int
    outage_ms: float | None
    resolution_ms: float | None
    stretch: float | None
    max_stretch: float | None
    recovered: bool | None = None


@dataclass(frozen=True)
class Interval(Record):
    """The probes sent from `at_s` until the next interval, with their median latency.

    `mbit_per_s` is the payload that arrived in that time.
    """

    at_s: float
    sent: int
    delivered: int
    latency_us: float | None
    mbit_per_s: float


@dataclass(frozen=True)
class TcpFlow(Record):
    """The payload that one pair's flow delivered. `rtt_ms` is TCP's last estimate."""

    source: int
    destination: int
    mbit_per_s: float
    retransmits: int
    rtt_ms: float


@dataclass(frozen=True)
class TrafficReport(Record):
    """`sent` and `delivered` count probes, or TCP's data segments; `mbit_per_s` is their payload.

    `offered` and `accepted` are a host's traffic as a share of the lab's unit rate, as in the
    simulator; None if no link has a rate. An exchange has a `completion_s` if all of it
    arrived, and its busiest link needs `completion_bound_s`. `faults` are those at the start.
    Each pair's packets were spread over `flows` flows. With TCP, `congestion` is the congestion
    control, and `fairness` is Jain's index of the throughputs of the `tcp_flows`.
    If `valid` is false, `reasons` says how the machine was the bottleneck.
    `path_choice` says how the paths of a randomised or adaptive routing were chosen.
    Under a user's controller `routing` and `loads_as_predicted` are None, and predictions follow
    the paths that probes took just before.
    """

    network: str
    routing: str | None
    path_choice: str | None
    controller: str
    datapath: Datapath
    shaping: ShapingView | None
    faults: Faults
    pattern: str
    protocol: str
    size: int
    flows: int
    seed: int
    seconds: float
    sent: int
    delivered: int
    duplicates: int
    loss: float
    drops: Drops
    latency_us: OneWayTimes
    mbit_per_s: float
    offered: float | None
    accepted: float | None
    completion_s: float | None
    completion_bound_s: float | None
    loads_as_predicted: bool | None
    links: tuple[LinkTraffic, ...]
    host_links: tuple[HostLinkTraffic, ...]
    nodes: tuple[SwitchTraffic, ...]
    events: tuple[EventReport, ...]
    loops: tuple[Loop, ...]
    timeline: tuple[Interval, ...]
    congestion: str | None
    fairness: float | None
    tcp_flows: tuple[TcpFlow, ...]
    valid: bool
    reasons: tuple[str, ...]
    resources: Resources
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})
