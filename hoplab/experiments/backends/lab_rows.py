"""A lab's reports as the rows of a sweep."""

from typing import TYPE_CHECKING

from hoplab.emu.links.sizes import FRAME_OVERHEAD
from hoplab.emu.traffic.options import SMALLEST_SIZE
from hoplab.emu.traffic.results import HostLinkTraffic, LinkTraffic, TrafficReport
from hoplab.experiments.backends.base import link_shares
from hoplab.report.measurements import Measurement, Row, flatten
from hoplab.sim.saturation import TOLERATED_LOSS
from hoplab.topo.topology import Topology

if TYPE_CHECKING:  # it needs Linux, and other sweeps do not
    from hoplab.emu.probes.results import ProbeReport

if TYPE_CHECKING:
    from hoplab.api.lab import Lab

BUSIEST = 0.98  # of the greatest demand on a link
MAX_INTERVALS = 125
_NOT_COLUMNS = ("network", "routing", "pattern", "faults", "seed", "shaping")


def count_links(running: "Lab", probed: "ProbeReport") -> TrafficReport | None:
    """A packet between each pair, counted on every link; None if that is no uniform traffic."""
    if probed.unreachable or not probed.pairs or not probed.passed:
        return None
    return running.traffic("all-to-all", packets=1, size=SMALLEST_SIZE)


def probe_measurement(
    topology: Topology, probed: "ProbeReport", counted: TrafficReport | None
) -> Measurement:
    """The row of a probing, with the link loads of the packets that were `counted`."""
    values = _columns(probed) | {"status": "ok" if probed.passed else "undelivered"}
    values["paths_as_planned"] = probed.paths_as_planned  # it marks a probing, even as None
    links = []
    if not probed.unreachable:  # else the mean over pairs is not the mean over hosts' traffic
        values["hops"] = probed.mean_hops
    if counted and counted.delivered == counted.sent:
        partners = int(counted.faults.live_hosts(topology).sum()) - 1
        links = link_shares(
            topology, ((link.a, link.b, link.packets) for link in counted.links), partners
        )
        values["loads_as_predicted"] = counted.loads_as_predicted
    times = [(row.hops, row.latency_us) for row in probed.by_hops]
    by_hops = [(hops, us.min or 0, us.median or 0, us.p99 or 0) for hops, us in times]
    return Measurement(values=values, links=links, by_hops=by_hops)


def _columns(report: "ProbeReport | TrafficReport") -> Row:
    """What was measured. Keys that are also settings get another name."""
    record = report.to_json()
    renamed = {"loss": "lost_share", "seconds": "duration"}
    values = flatten({renamed.get(key, key): item for key, item in record.items()}, _NOT_COLUMNS)
    return values | {"reasons": "; ".join(report.reasons) or None}


def traffic_measurement(
    topology: Topology, report: TrafficReport, load: float | None
) -> Measurement:
    """The row of a traffic run."""
    overflow = round(_overflow(report), 4)
    status = "saturated" if overflow > TOLERATED_LOSS else "stable"
    values = _columns(report) | {"load": load, "status": status, "overflow": overflow}
    if report.events:
        return _with_faults(report, values)
    rate = report.shaping and report.shaping.unit_mbit_per_s
    if not (rate and report.offered and report.delivered) or report.protocol != "udp":
        return Measurement(values=values)
    values["hops"] = sum(link.packets for link in report.links) / report.sent
    per_host = report.offered * report.seconds * rate * 1e6 / (8 * (report.size + FRAME_OVERHEAD))
    links = link_shares(
        topology, ((link.a, link.b, link.packets) for link in report.links), per_host
    )
    return Measurement(values=values, links=links)


def _overflow(report: TrafficReport) -> float:
    """The share that full queues cost all traffic, or that of the busiest links if it is more.

    One overloaded link among many hardly shows in the total, yet it is what makes a simulator's
    unbounded queues grow.
    """
    if not report.drops.queues:
        return 0
    links: list[LinkTraffic | HostLinkTraffic] = [*report.links, *report.host_links]
    shaped = [link for link in links if link.utilisation]
    demands = [link.expected * (link.utilisation or 0) / link.packets for link in shaped]
    busiest = [link for link, d in zip(shaped, demands, strict=True) if d >= BUSIEST * max(demands)]
    wanted = sum(link.predicted for link in busiest)
    shortfall = 1 - sum(link.packets for link in busiest) / wanted if wanted else 0
    return max(report.loss, shortfall) * report.drops.queues / (report.sent - report.delivered)


def _with_faults(report: TrafficReport, values: Row) -> Measurement:
    events, bins = report.events, report.timeline
    values["lost_at_faults"] = sum(event.lost for event in events)
    for name in ("reroute_ms", "outage_ms"):
        known = [time for event in events if (time := getattr(event, name)) is not None]
        values[name] = max(known, default=None)
    step = -(-len(bins) // MAX_INTERVALS)
    timeline = []
    for part in (bins[first : first + step] for first in range(0, len(bins), step)):
        seconds = report.seconds * len(part) / len(bins)
        sent, delivered = sum(each.sent for each in part), sum(each.delivered for each in part)
        timeline.append((part[0].at_s, round(sent / seconds, 1), round(delivered / seconds, 1)))
    happened = [(event.at_s, event.command) for event in events]
    return Measurement(values=values, timeline=timeline, events=happened)
