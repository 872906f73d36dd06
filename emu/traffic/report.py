"""The operation `traffic`: what a run's raw figures add up to."""

from contextlib import ExitStack
from itertools import pairwise

import numpy as np

from hoplab.emu.congestion import jain_index
from hoplab.emu.links.sizes import TCP_HEADERS
from hoplab.emu.live import Job
from hoplab.emu.traffic.observed import Observed
from hoplab.emu.traffic.options import TrafficOptions
from hoplab.emu.traffic.outages import judge, judge_observed, periods
from hoplab.emu.traffic.results import (
    EventReport,
    HostLinkTraffic,
    Interval,
    LinkTraffic,
    OneWayTimes,
    SwitchTraffic,
    TrafficReport,
)
from hoplab.emu.traffic.run import TrafficRun
from hoplab.emu.traffic.validity import explain_drops, validity_warnings
from hoplab.topo.analysis.loads import Floats, Loads
from hoplab.topo.analysis.pattern import Pattern

WARM_UP = 0.2  # of a run, in which the queues fill; `accepted` leaves it out
MAX_INTERVALS = 500
INTERVALS = [digit * 10.0**power for power in range(-2, 4) for digit in (1, 2, 5)]


def traffic(job: Job, options: TrafficOptions, pattern: Pattern) -> TrafficReport:
    """Send the traffic, and report on it."""
    with ExitStack() as stack:
        lab, run = job.lab, TrafficRun(job, options, pattern, stack)
    sent = int(run.sent.weight.sum())
    delivered = min(
        sent, run.counters.at_hosts if options.tcp else int(run.packets.delivered.sum())
    )
    completion = float(run.arrivals[:, 0].max()) if options.is_exchange and run.complete else None
    seconds = completion or run.seconds
    events, predicted = _follow_script(run)
    busy = run.channels.packet_seconds(options.size)
    links, host_links, nodes = _loads(run, predicted, busy)
    parts: list[LinkTraffic | HostLinkTraffic | SwitchTraffic] = [*links, *host_links, *nodes]
    as_predicted = all(abs(part.packets - part.predicted) < 0.5 for part in parts)
    at_events = 0 if options.tcp else sum(event.lost + event.unreachable for event in events)
    drops = explain_drops(run, sent - delivered, at_events)
    busiest = float((run.pace * busy).max())
    reasons = tuple(validity_warnings(run, drops, busiest))
    offered, accepted = _offered_and_accepted(run, seconds)
    in_time = run.arrivals[run.arrivals[:, 0] <= seconds, 1].sum()
    tcp_flows = run.tcp.results(None if completion else seconds) if run.tcp else ()
    return TrafficReport(
        network=lab.topology.name,
        routing=lab.routing(),
        path_choice=lab.spec.path_choice,
        controller=lab.spec.controller_name,
        datapath=lab.spec.datapath,
        shaping=lab.wiring.shaper.view(),
        faults=run.table.faults,
        pattern=options.pattern_name,
        protocol="tcp" if options.tcp else "udp",
        size=options.size,
        flows=run.flows,
        seed=options.seed,
        seconds=round(seconds, 4),
        sent=sent,
        delivered=delivered,
        duplicates=run.packets.duplicates,
        loss=1 - delivered / sent if sent else 0.0,
        drops=drops,
        latency_us=OneWayTimes.of(run.packets.latencies_us()),
        mbit_per_s=round(8e-6 * float(in_time) / seconds, 4),
        offered=offered,
        accepted=accepted,
        completion_s=completion and round(completion, 4),
        completion_bound_s=_bound(run, busy) if options.is_exchange else None,
        loads_as_predicted=as_predicted if lab.spec.plan else None,
        links=links,
        host_links=host_links,
        nodes=nodes,
        events=events,
        loops=lab.guard.loops,
        timeline=_timeline(run, seconds),
        congestion=run.tcp.congestion if run.tcp else None,
        fairness=jain_index([flow.mbit_per_s for flow in tcp_flows]),
        tcp_flows=tcp_flows,
        valid=not reasons,
        reasons=reasons,
        resources=run.resources,
        topology=lab.topology,
    )


def _follow_script(run: TrafficRun) -> tuple[tuple[EventReport, ...], Loads]:
    """The events, and the loads if every packet took the table of its time."""
    plan, packets, channels = run.lab.spec.plan, run.packets, run.channels
    if isinstance(observed := run.table, Observed):
        spans = periods(run.timetable.happened, observed, run.dead, packets, run.start_ns)
        judged = tuple(judge_observed(span, observed, packets, run.start_ns) for span in spans)
        return judged, channels.loads(observed, run.sent)
    assert plan
    events, parts, early = [], [], packets.sent
    for period in periods(run.timetable.happened, plan, run.dead, packets, run.start_ns):
        run.job.progress("judging the events")
        events.append(judge(period, plan.healthy, packets, run.start_ns))
        if not run.options.tcp:  # the times of TCP's segments are unknown
            parts.append(channels.loads(period.after, packets.flows(period.packets)))
            early &= ~period.packets
    first = channels.loads(run.table, packets.flows(early) if parts else run.sent)
    node, link = sum((p.node for p in parts), first.node), sum((p.link for p in parts), first.link)
    return tuple(events), Loads(node, link)


def _loads(
    run: TrafficRun, predicted: Loads, busy: Floats
) -> tuple[tuple[LinkTraffic, ...], tuple[HostLinkTraffic, ...], tuple[SwitchTraffic, ...]]:
    """The traffic of links, hosts' links and switches. A packet takes `busy` of each channel."""
    channels, demand = run.channels, run.demand
    weight = demand.weight * (run.sent.weight.sum() / demand.weight.sum())
    expected = channels.loads(run.table, demand._replace(weight=weight))

    def figures(channel: int) -> tuple[int, float, float, float | None]:
        return (
            int(run.counters.crossed[channel]),
            round(float(predicted.link[channel]), 2),
            round(float(expected.link[channel]), 2),
            round(float(run.pace[channel] * busy[channel]), 4) if busy[channel] else None,
        )

    links = tuple(LinkTraffic(a, b, *figures(n)) for n, (a, b) in enumerate(channels.ends))
    host_links = tuple(
        HostLinkTraffic(host, direction, *figures(own[host]))
        for host in range(channels.topology.endpoints)
        for direction, own in (("up", channels.up), ("down", channels.down))
    )
    rows = np.column_stack((run.counters.passing(), predicted.node, expected.node)).round(2)
    nodes = tuple(SwitchTraffic(n, int(row[0]), *row[1:]) for n, row in enumerate(rows.tolist()))
    return links, host_links, nodes


def _bound(run: TrafficRun, busy: Floats) -> float | None:
    """The time that the busiest link needs for its part of the work."""
    if not run.work or not busy.any():
        return None
    return round(float((run.channels.loads(run.table, run.work.flows()).link * busy).max()), 4)


def _offered_and_accepted(run: TrafficRun, seconds: float) -> tuple[float | None, float | None]:
    """Accepted is offered times the ratio of arrivals to departures, after the warm-up."""
    options, shaping = run.options, run.lab.spec.shaping
    if not shaping.unit_rate:
        return None, None
    per_packet = options.frame_bits / shaping.unit_rate / float(run.demand.weight.sum()) / seconds
    times, amounts = run.arrivals.T
    arrived = amounts / (options.size - TCP_HEADERS) if options.tcp else np.ones(len(times))
    if options.is_exchange or not run.work:
        return None, round(per_packet * float(arrived[times <= seconds].sum()), 4)
    work = run.work
    left = work.due / 1e9 if options.tcp else (work.sent_ns[work.sent] - run.start_ns) / 1e9
    offered = per_packet * np.count_nonzero(left <= seconds)
    begin = min(max(WARM_UP * seconds, shaping.flight_seconds), seconds / 2)
    departures = np.count_nonzero((begin < left) & (left <= seconds))
    arrivals = arrived[(begin < times) & (times <= seconds)].sum()
    ratio = arrivals / departures if departures else arrived.sum() / max(1, len(left))
    return round(float(offered), 4), round(float(offered * min(ratio, 1)), 4)


def _timeline(run: TrafficRun, seconds: float) -> tuple[Interval, ...]:
    width = next(width for width in INTERVALS if seconds / width <= MAX_INTERVALS)
    edges = np.arange(max(1, np.ceil(round(seconds / width, 6))) + 1) * width
    packets = run.packets
    order = np.flatnonzero(packets.sent)
    order = order[np.argsort(packets.sent_ns[order])]
    inner = np.searchsorted(packets.sent_ns[order] - run.start_ns, edges[1:-1] * 1e9).tolist()
    payload = np.histogram(run.arrivals[:, 0], edges, weights=run.arrivals[:, 1])[0]
    intervals = []
    for index, (first, last) in enumerate(pairwise([0, *inner, len(order)])):
        latencies = packets.latencies_us(order[first:last])
        median = round(float(np.median(latencies)), 1) if len(latencies) else None
        mbit = round(8e-6 * float(payload[index]) / width, 3)
        intervals.append(
            Interval(round(index * width, 2), last - first, len(latencies), median, mbit)
        )
    return tuple(intervals)
