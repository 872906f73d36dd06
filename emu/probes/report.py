"""The operations `probe` and `trace`: what the probes' traces add up to."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.emu.links.settings import Shaping
from hoplab.emu.linux.meter import SATURATED, Meter, Resources
from hoplab.emu.live import Job
from hoplab.emu.probes.exchange import TracedProbe, exchange
from hoplab.emu.probes.paths import Survivors
from hoplab.emu.probes.results import HopCount, Latency, ProbeReport, Seconds, Trace
from hoplab.emu.probes.unplanned import Findings, observe
from hoplab.emu.sizing import require_room_for_probes
from hoplab.topo.faults import NodeName
from hoplab.topo.forwarding.table import ForwardingTable

OTHERS_CPU_PERCENT = 25  # of a saturated machine; more than this delays the probes


def probe(
    job: Job, sample: int | None = None, seed: int = 0, wait: float | None = None
) -> ProbeReport:
    """Probe all connected pairs, or a seeded sample of them."""
    lab, start = job.lab, time.monotonic()
    if lab.spec.plan and wait is not None:
        raise InputError(f"{spell('wait')} is for a lab with your own controller: leave it out")
    table = lab.table() if lab.spec.plan else None
    faults = table.faults if table else lab.known_faults()
    network = Survivors(lab.topology, faults)
    require_room_for_probes(lab.topology, min(network.pair_count, sample or network.pair_count))
    # Shuffled, so that neither warming caches nor a passing load favours some hop counts.
    pairs = network.pairs(sample, seed)
    warm = lab.switches.first_packet_is_slow and not lab.spec.shaping.impaired
    meter = Meter()
    if table:
        found = Findings(exchange(job, pairs, warm=warm))
    else:
        found = observe(job, pairs, network, wait)
    resources, probes = meter.read(), found.probes
    delivered = [traced for traced in probes if traced.delivered]
    job.progress("checking the paths")
    at = lab.topology.switch_of.tolist()
    in_order = sorted(delivered, key=lambda each: at[each.destination])
    stretches = [network.stretch(each.source, each.destination, each.path) for each in in_order]
    followed = [each for each, stretch in zip(in_order, stretches, strict=True) if stretch]
    latencies = [us for traced in delivered if (us := traced.latency_us) is not None]
    changed = faults != (lab.faults() if table else lab.known_faults())
    reasons = _warnings(resources, len(delivered) - len(latencies), changed)
    hops = [len(traced.records) - 1 for traced in followed]
    cut_off = network.unreachable_pairs()
    return ProbeReport(
        network=lab.topology.name,
        routing=lab.routing(),
        path_choice=lab.spec.path_choice,
        controller=lab.spec.controller_name,
        datapath=lab.spec.datapath,
        shaping=lab.wiring.shaper.view(),
        faults=faults,
        pairs=len(probes),
        delivered=len(delivered),
        lost=tuple(sorted((j.source, j.destination) for j in probes if not j.delivered)),
        lost_attempts=sum(traced.lost_attempts for traced in probes),
        duplicates=sum(traced.copies - 1 for traced in delivered),
        unreachable=len(cut_off),
        unreachable_pairs=cut_off,
        paths_as_planned=sum(_as_planned(table, each) for each in delivered) if table else None,
        mean_hops=float(np.mean(hops)) if hops else None,
        max_stretch=max(filter(None, stretches), default=None),
        latency_us=Latency.of(latencies),
        by_hops=_by_hops(followed),
        hop_cost_us=_hop_cost(_by_hops(followed, less=lab.spec.shaping)),
        mean_degree=2 * len(lab.topology.links) / lab.topology.nodes,
        valid=not reasons,
        reasons=reasons,
        resources=resources,
        seconds=Seconds(None, round(time.monotonic() - start, 2), None),
        topology=lab.topology,
        by_pair=tuple((each.source, each.destination, each.latency_us) for each in delivered),
        paths=tuple(found.paths),
        last_seen=tuple(found.lost),
        loops=found.loops,
        setup_us=None if table else Latency.of([seen.setup_us for seen in found.paths]),
        ready_s=found.ready_s and round(found.ready_s, 2),
        controller_errors=lab.controller_errors(),
    )


def trace(job: Job, source: NodeName, destination: NodeName) -> Trace:
    """Send one probe, and say where it was seen. A user's controller first gets one to act on."""
    lab, pair = job.lab, job.lab.connected_pair(source, destination)
    if not lab.spec.plan:
        return _unplanned_trace(job, pair)
    table = lab.table()
    (traced,) = exchange(job, [pair])
    names = dict(enumerate(table.tag_names))
    planned = table.walk(*lab.topology.switch_of[list(pair)].tolist())
    return replace(
        _trace_of(job, traced),
        as_planned=traced.delivered and _as_planned(table, traced),
        tags=tuple(traced.tags),
        tag_names=tuple(None if tag is None else names.get(tag, str(tag)) for tag in traced.tags),
        detoured=tuple(len(record.vlans) > 1 for record in traced.records),
        planned_path=tuple(node for node, _ in planned),
        planned_tag_names=tuple(names.get(tag, str(tag)) for _, tag in planned),
    )


def _unplanned_trace(job: Job, pair: tuple[int, int]) -> Trace:
    found = observe(job, [pair], Survivors(job.lab.topology, job.lab.known_faults()))
    result = replace(_trace_of(job, found.probes[0]), loops=found.loops)
    if found.lost:
        return replace(result, last_seen=found.lost[0])
    return replace(result, stretch=found.paths[0].stretch, setup_us=found.paths[0].setup_us)


def _trace_of(job: Job, traced: TracedProbe) -> Trace:
    """What can be said without a plan."""
    seen, topology = traced.records, job.lab.topology
    return Trace(
        source=traced.source,
        destination=traced.destination,
        delivered=traced.delivered,
        as_planned=None,
        path=tuple(traced.path),
        addresses=tuple(map(topology.address, traced.path)),
        tags=(None,) * len(seen),
        tag_names=tuple(", ".join(f"VLAN {id_}" for id_ in each.vlans) or None for each in seen),
        detoured=(False,) * len(seen),
        times_us=tuple((record.time_ns - seen[0].time_ns) / 1000 for record in seen),
        latency_us=traced.latency_us,
        controller=job.lab.spec.controller_name,
        topology=topology,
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
