"""What a point measures in a lab: probes, traffic at a load, or the search for saturation."""

from collections.abc import Callable, Mapping
from typing import Any

from hoplab.api.lab import Lab
from hoplab.api.lab_options import LabOptions
from hoplab.common.errors import NetworkError
from hoplab.emu.links.sizes import FRAME_OVERHEAD
from hoplab.emu.probes.report import ProbeReport
from hoplab.emu.traffic.options import SMALLEST_SIZE
from hoplab.emu.traffic.results import TrafficReport
from hoplab.experiments.backends import Case, analysis
from hoplab.experiments.points import KINDS_OF_RUN, Settings
from hoplab.experiments.results import Measurement, Row, flatten
from hoplab.experiments.schema import LINE_SEPARATOR

TOLERATED_LOSS = 0.02  # a finite queue drops a little before its link is full
BUSIEST = 0.98  # of the greatest demand on a link
FIRST_STEP = 1.08
PRECISION = 0.025
SEARCH_RANGE = 30  # times the first guess, either way
MAX_INTERVALS = 125
_NOT_COLUMNS = ("network", "routing", "pattern", "faults", "seed", "shaping")


def keywords(settings: Settings) -> tuple[dict[str, Any], dict[str, Any]]:
    """A point's settings as the keywords of `Lab`, and those of `Lab.traffic`."""
    given: dict[str, Any] = {
        name: value for name, value in settings.items() if name not in KINDS_OF_RUN
    }
    given |= {
        name: given[name].split(LINE_SEPARATOR) for name in given.keys() & {"links", "script"}
    }
    of_lab = {name: given.pop(name) for name in given.keys() & LabOptions.options()}
    return of_lab, given


def lab(case: Case) -> list[Measurement]:
    """Each point has a lab of its own, so that none inherits queues or faults."""
    point = case.point
    of_lab, of_traffic = keywords(point.settings)
    with Lab(case.topology, **case.options, **of_lab) as running:

        def offer(load: float | None) -> Measurement:
            report = running.traffic(case.pattern, load=load, seed=point.seed, **of_traffic)
            return _traffic(case, report, load)

        if point.settings.get("saturation"):
            return find_saturation(offer, _predicted_saturation(case))
        if not point.settings.get("probe"):
            return [offer(point.load)]
        probed = running.probe(seed=point.seed)
        return [probe_measurement(case, probed, count_links(running, probed))]


def count_links(running: Lab, probed: ProbeReport) -> TrafficReport | None:
    """A packet between each pair, counted on every link; None if that is no uniform traffic."""
    if probed.unreachable or not probed.pairs or not probed.passed:
        return None
    return running.traffic("all-to-all", packets=1, size=SMALLEST_SIZE)


def probe_measurement(
    case: Case, probed: ProbeReport, counted: TrafficReport | None
) -> Measurement:
    values = _columns(probed) | {"status": "ok" if probed.passed else "undelivered"}
    links = []
    if not probed.unreachable:  # else the mean over pairs is not the mean over hosts' traffic
        values["hops"] = probed.mean_hops
    if counted and counted.delivered == counted.sent:
        partners = int(counted.faults.live_hosts(case.topology).sum()) - 1
        links = case.links(((link.a, link.b, link.packets) for link in counted.links), partners)
        values["loads_as_predicted"] = counted.loads_as_predicted
    times = [(row.hops, row.latency_us) for row in probed.by_hops]
    by_hops = [(hops, us.min or 0, us.median or 0, us.p99 or 0) for hops, us in times]
    return Measurement(values=values, links=links, by_hops=by_hops)


def _columns(report: ProbeReport | TrafficReport) -> Row:
    """What was measured. Keys that are also settings get another name."""
    record = report.to_json()
    renamed = {"loss": "lost_share", "seconds": "duration"}
    values = flatten({renamed.get(key, key): item for key, item in record.items()}, _NOT_COLUMNS)
    return values | {"reasons": "; ".join(report.reasons) or None}


def _traffic(case: Case, report: TrafficReport, load: float | None) -> Measurement:
    overflow = round(_overflow(report), 4)
    status = "saturated" if overflow > TOLERATED_LOSS else "stable"
    values = _columns(report) | {"load": load, "status": status, "overflow": overflow}
    if report.events:
        return _with_faults(report, values)
    rate = report.shaping and report.shaping.common.mbit_per_s
    if not (rate and report.offered and report.delivered) or report.protocol != "udp":
        return Measurement(values=values)
    values["hops"] = sum(link.packets for link in report.links) / report.sent
    per_host = report.offered * report.seconds * rate * 1e6 / (8 * (report.size + FRAME_OVERHEAD))
    links = case.links(((link.a, link.b, link.packets) for link in report.links), per_host)
    return Measurement(values=values, links=links)


def _overflow(report: TrafficReport) -> float:
    """The share that full queues cost all traffic, or that of the busiest links if it is more.

    One overloaded link among many hardly shows in the total, yet it is what makes a simulator's
    unbounded queues grow.
    """
    if not report.drops.queues:
        return 0
    shaped = [link for link in report.links if link.utilisation]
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


def _predicted_saturation(case: Case) -> float:
    guess = analysis(case)[0].values.get("saturation_throughput")
    if not isinstance(guess, float):
        raise NetworkError("the router delivers nothing of this pattern: see the analysis")
    return guess


def find_saturation(offer: Callable[[float], Measurement], guess: float) -> list[Measurement]:
    """The runs of a search for the highest load that is still delivered, and then its result."""
    runs: dict[float, Measurement] = {}
    load, step = guess, FIRST_STEP
    while guess / SEARCH_RANGE < (load := float(f"{load:.3g}")) < guess * SEARCH_RANGE:
        runs[load] = offer(load)
        low, high = _bracket(runs)
        if low and high and high - low <= PRECISION * high:
            break
        load = (low + high) / 2 if low and high else high / step if high else low * step
        step *= step
    return [*(runs[load] for load in sorted(runs)), _saturation(runs)]


def _bracket(runs: Mapping[float, Measurement]) -> tuple[float, float]:
    """The highest load that is delivered, below the lowest that is not; 0 stands for none."""
    high = min((load for load in runs if not _delivered(runs[load])), default=0)
    return max((load for load in runs if load < high or not high), default=0), high


def _delivered(run: Measurement) -> bool:
    """Packets that the machine drops end the search too, and make it invalid."""
    dropped, sent = run.values.get("drops_machine") or 0, run.values.get("sent") or 1
    return run.values["status"] == "stable" and float(dropped) <= TOLERATED_LOSS * float(sent)


def _saturation(runs: Mapping[float, Measurement]) -> Measurement:
    """The result is as valid as the two runs that enclose it."""
    low, high = _bracket(runs)
    deciding = [runs[load].values for load in (low, high) if load]
    reasons = [str(values["reasons"]) for values in deciding if not values["valid"]][:1]
    if not high:
        reasons.append("no load that was tried saturated the network")
    values: Row = {
        "status": "ok",
        "saturation_throughput": low,
        "datapath": deciding[0]["datapath"],
    }
    return Measurement(
        values=values | {"valid": not reasons, "reasons": "; ".join(reasons) or None}
    )
