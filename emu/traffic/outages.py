"""What each event of a fault script did to the packets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hoplab.emu.probes.paths import Survivors
from hoplab.emu.traffic.channels import host_walk
from hoplab.emu.traffic.observed import Observed, Paths
from hoplab.emu.traffic.packets import Mask, Packets
from hoplab.emu.traffic.results import EventReport
from hoplab.emu.traffic.timetable import Event
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.routing.plan import Plan

SLACK_SECONDS = 0.01  # a switch follows an old rule for a moment after it has confirmed the new


@dataclass(frozen=True, eq=False)
class Period:
    """From one event to the next. `packets` were sent in it, or were under way when it began."""

    event: Event
    before: Paths
    after: Paths
    packets: Mask


def periods(
    events: Sequence[Event], plan: Plan | Observed, dead: Faults, packets: Packets, start_ns: int
) -> Iterator[Period]:
    """`dead` is what was dead at the start. The tables follow the script, not the controller."""
    sent_at = (packets.sent_ns - start_ns) / 1e9
    margin = _time_under_way(packets)
    edges = [*(event.began - margin for event in events), np.inf]
    table = plan.table(dead if events else NO_FAULTS)
    for event, first, last in zip(events, edges, edges[1:], strict=False):
        parts = event.parts or NO_FAULTS
        dead = dead | parts if event.failing else dead - parts
        before, table = table, plan.table(dead)
        yield Period(event, before, table, packets.sent & (first <= sent_at) & (sent_at < last))


def judge(period: Period, healthy: ForwardingTable, packets: Packets, start_ns: int) -> EventReport:
    """The outage is the time that belongs to the lost packets in the stream of rerouted pairs."""
    event, own = period.event, np.flatnonzero(period.packets)
    sent_at, lost = (packets.sent_ns[own] - start_ns) / 1e9, packets.lost[own]
    pairs, pair_of = np.unique(packets.pair[own], return_inverse=True)
    facts = [_pair_facts(period, healthy, *divmod(pair, packets.hosts)) for pair in pairs.tolist()]
    joined, moved, healthy_hops = np.array(facts, np.int64).reshape(-1, 3)[pair_of].T
    connected, affected = joined > 0, moved > 0
    calm = np.inf if event.rerouted is None else max(event.rerouted, event.done) + SLACK_SECONDS
    victims = lost & connected & (sent_at < calm)
    gaps = np.diff(sent_at[affected])
    stretch = packets.hops[own] / np.maximum(healthy_hops, 1)
    arrived = affected & ~lost & (sent_at >= event.began)
    settled = arrived if event.rerouted is None else arrived & (sent_at >= calm)
    return EventReport(
        at_s=round(event.began, 4),
        command=event.command,
        changed=event.parts or NO_FAULTS,
        reroute_ms=None if event.rerouted is None else _ms(event.rerouted - event.began),
        affected=int(affected.sum()),
        lost=int(victims.sum()),
        unreachable=int((lost & ~connected).sum()),
        outage_ms=_ms(gaps[victims[affected][:-1]].sum()) if len(gaps) else None,
        resolution_ms=_ms(gaps.mean()) if len(gaps) else None,
        stretch=round(float(stretch[settled].mean()), 3) if settled.any() else None,
        max_stretch=round(float(stretch[arrived].max()), 3) if arrived.any() else None,
    )


def judge_observed(
    period: Period, observed: Observed, packets: Packets, start_ns: int
) -> EventReport:
    """Under a user's controller pairs recover one by one, so the outage is the worst pair's.

    A pair is affected if the event cut its path, it lost a packet, or its hop count changed.
    """
    event, topology, dead = period.event, observed.topology, period.after.faults
    was_joined, joined = (Survivors(topology, each).joins for each in (period.before.faults, dead))
    healthy, own = Survivors(topology, NO_FAULTS), np.flatnonzero(period.packets)
    own = own[np.argsort(packets.pair[own], kind="stable")]
    pairs, starts = np.unique(packets.pair[own], return_index=True)
    missing, newly_dead = packets.lost, dead - period.before.faults
    affected = lost = unreachable = 0
    outages, settled, longest, recovered = [], [], [], True
    for pair, sent in zip(pairs.tolist(), np.split(own, starts[1:]), strict=False):
        a, b = divmod(pair, packets.hosts)
        has_path = np.full(len(sent), joined(a, b) and (a, b) in observed.paths)
        has_path &= was_joined(a, b) | (packets.sent_ns[sent] >= start_ns + 1e9 * event.began)
        unreachable += int(missing[sent[~has_path]].sum())
        if not len(sent := sent[has_path]):
            continue
        gone, hops = missing[sent], packets.hops[sent][~missing[sent]]
        cut = any(newly_dead.cuts(*link) for link in pairwise(observed.paths[a, b]))
        if not (cut or gone.any() or np.ptp(hops)):
            continue
        affected, lost = affected + len(sent), lost + int(gone.sum())
        recovered &= not gone[-1]
        if len(gaps := np.diff(packets.sent_ns[sent]) / 1e9):
            outages.append((_ms(gaps[gone[:-1]].sum()), _ms(gaps.mean())))
        if not gone[-1] and (fewest := healthy.fewest_hops(topology.host(a).switch, b)):
            settled.append(hops[-1] / fewest)
            longest.append(hops.max() / fewest)
    outage, resolution = max(outages) if outages else (None, None)
    return EventReport(
        at_s=round(event.began, 4),
        command=event.command,
        changed=event.parts or NO_FAULTS,
        reroute_ms=None if event.rerouted is None else _ms(event.rerouted - event.began),
        affected=affected,
        lost=lost,
        unreachable=unreachable,
        outage_ms=outage,
        resolution_ms=resolution,
        stretch=round(float(np.mean(settled)), 3) if settled else None,
        max_stretch=round(float(max(longest)), 3) if longest else None,
        recovered=recovered,
    )


def _pair_facts(period: Period, healthy: ForwardingTable, a: int, b: int) -> tuple[bool, bool, int]:
    """Whether a pair stays connected, whether its path changes, and its hops without faults."""
    before, after = host_walk(period.before, a, b), host_walk(period.after, a, b)
    connected = bool(before and after)
    return connected, connected and before != after, len(host_walk(healthy, a, b)) - 1


def _time_under_way(packets: Packets) -> float:
    latencies = packets.latencies_us()
    return SLACK_SECONDS + (float(np.percentile(latencies, 99)) / 1e6 if len(latencies) else 0)


def _ms(seconds: float) -> float:
    return round(1000 * float(seconds), 2)
