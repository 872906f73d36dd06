"""The operations `probe` and `trace`: what the probes' traces add up to."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hoplab.common.record import Record
from hoplab.emu.links.settings import Shaping, ShapingView
from hoplab.emu.linux.meter import SATURATED, Meter, Resources
from hoplab.emu.live import Job
from hoplab.emu.probes.exchange import TracedProbe, exchange
from hoplab.emu.spec import Datapath
from hoplab.topo.faults import Faults, NodeName
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology

OTHERS_CPU_PERCENT = 25  # of a saturated machine; more than this delays the probes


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
class ProbeReport(Record):
    """What probes between pairs of hosts showed.

    `pairs` were probed; `unreachable_pairs` are the live hosts that no path joins.
    `hop_cost_us` is what one more hop adds to the median latency: the emulator's own cost, which
    grows with `mean_degree`. If `valid` is false, `reasons` says why not to trust the latencies.
    `lost_attempts` are probes that were lost on a path with a configured loss, and sent again.
    """

    network: str
    routing: str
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
    paths_as_planned: int
    mean_hops: float | None
    latency_us: Latency
    by_hops: tuple[HopCount, ...]
    hop_cost_us: float | None
    mean_degree: float
    valid: bool
    reasons: tuple[str, ...]
    resources: Resources
    seconds: Seconds
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})

    @property
    def passed(self) -> bool:
        """Whether every pair was delivered, once, on a path that the table allows."""
        return self.pairs == self.delivered == self.paths_as_planned and not self.duplicates


@dataclass(frozen=True)
class Trace(Record):
    """A probe's observed path. Each list has an entry for each switch that it entered.

    `tags` are the tags that it arrived with, and `detoured` says where it was on a detour.
    """

    source: int
    destination: int
    delivered: bool
    as_planned: bool
    path: tuple[int, ...]
    addresses: tuple[str, ...]
    tags: tuple[int | None, ...]
    tag_names: tuple[str | None, ...]
    detoured: tuple[bool, ...]
    times_us: tuple[float, ...]
    latency_us: float | None
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})


def probe(job: Job, sample: int | None = None, seed: int = 0) -> ProbeReport:
    """Probe all connected pairs, or a seeded sample of them."""
    lab, start = job.lab, time.monotonic()
    table = lab.table()
    # Shuffled, so that neither warming caches nor a passing load favours some hop counts.
    pairs = np.random.default_rng(seed).permutation(table.pairs())[:sample]
    if lab.switches.first_packet_is_slow and not lab.spec.shaping.impaired:
        exchange(job, pairs.tolist(), observe=False)
    meter = Meter()
    probes = exchange(job, pairs.tolist())
    resources = meter.read()
    delivered = [traced for traced in probes if traced.delivered]
    by_hops = _by_hops(delivered)
    latencies = [us for traced in delivered if (us := traced.latency_us) is not None]
    reasons = _warnings(resources, len(delivered) - len(latencies), lab.faults() != table.faults)
    hops = [len(traced.records) - 1 for traced in delivered]
    cut_off = table.unreachable_pairs()
    return ProbeReport(
        network=lab.topology.name,
        routing=table.routing,
        datapath=lab.spec.datapath,
        shaping=lab.wiring.shaper.view(),
        faults=table.faults,
        pairs=len(probes),
        delivered=len(delivered),
        lost=tuple(sorted((j.source, j.destination) for j in probes if not j.delivered)),
        lost_attempts=sum(traced.lost_attempts for traced in probes),
        duplicates=sum(traced.copies - 1 for traced in delivered),
        unreachable=len(cut_off),
        unreachable_pairs=cut_off,
        paths_as_planned=sum(_as_planned(table, traced) for traced in delivered),
        mean_hops=float(np.mean(hops)) if hops else None,
        latency_us=Latency.of(latencies),
        by_hops=by_hops,
        hop_cost_us=_hop_cost(_by_hops(delivered, less=lab.spec.shaping)),
        mean_degree=2 * len(lab.topology.links) / lab.topology.nodes,
        valid=not reasons,
        reasons=reasons,
        resources=resources,
        seconds=Seconds(None, round(time.monotonic() - start, 2), None),
        topology=lab.topology,
    )


def trace(job: Job, source: NodeName, destination: NodeName) -> Trace:
    """Send one probe, and say where it was seen."""
    table = job.lab.table()
    (traced,) = exchange(job, [job.lab.connected_pair(source, destination)])
    seen, names = traced.records, dict(enumerate(table.tag_names))
    return Trace(
        source=traced.source,
        destination=traced.destination,
        delivered=traced.delivered,
        as_planned=traced.delivered and _as_planned(table, traced),
        path=tuple(traced.path),
        addresses=tuple(map(table.topology.address, traced.path)),
        tags=tuple(traced.tags),
        tag_names=tuple(None if tag is None else names.get(tag, str(tag)) for tag in traced.tags),
        detoured=tuple(len(record.vlans) > 1 for record in seen),
        times_us=tuple((record.time_ns - seen[0].time_ns) / 1000 for record in seen),
        latency_us=traced.latency_us,
        topology=table.topology,
    )


def _as_planned(table: ForwardingTable, traced: TracedProbe) -> bool:
    path, tags = traced.path, [tag for tag in traced.tags if tag is not None]
    ends = path[:1] + path[-1:] == [
        table.topology.host(host).switch for host in (traced.source, traced.destination)
    ]
    return ends and len(tags) == len(path) and table.allows(path, tags)


def _by_hops(delivered: list[TracedProbe], less: Shaping | None = None) -> tuple[HopCount, ...]:
    """The latencies by hop count, `less` the configured delays if they are given."""
    latencies = defaultdict(list)
    for traced in delivered:
        if (latency := traced.latency_us) is not None:
            if less:
                links = less.between(traced.source, traced.path, traced.destination)
                latency -= 1000 * sum(link.delay_ms for link in links)
            latencies[len(traced.records) - 1].append(latency)
    return tuple(
        HopCount(hops, len(values), Latency.of(values))
        for hops, values in sorted(latencies.items())
    )


def _hop_cost(by_hops: Sequence[HopCount]) -> float | None:
    """The slope of the median latency over the hop count, weighted by pairs."""
    if len(by_hops) < 2:
        return None
    points = np.array([(row.hops, row.latency_us.median, row.pairs) for row in by_hops], float)
    hops, medians, pairs = points.T
    return round(float(np.polyfit(hops, medians, 1, w=np.sqrt(pairs))[0]), 1)


def _warnings(resources: Resources, untimed: int, faults_changed: bool) -> tuple[str, ...]:
    reasons = []
    others = resources.machine_cpu_percent - resources.lab_cpu_percent
    if resources.machine_cpu_percent >= 100 * SATURATED and others > OTHERS_CPU_PERCENT:
        reasons.append(f"the CPU was saturated, and other programs took {others:.0f}% of it")
    if untimed:
        reasons.append(f"{untimed:,} delivered probes have no usable timestamps")
    if faults_changed:
        reasons.append("the faults changed while the probes travelled")
    return tuple(reasons)
