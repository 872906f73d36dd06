"""The search for a lab's saturation throughput."""

from collections.abc import Callable, Mapping

from hoplab.common.errors import spell, warn
from hoplab.emu.links.settings import Shaping
from hoplab.emu.traffic.results import TrafficReport
from hoplab.report.measurements import Measurement, Row
from hoplab.sim.saturation import TOLERATED_LOSS, SaturationSearch
from hoplab.topo.topology import Link, Topology

SEARCH = SaturationSearch(precision=0.025, rise=1.08, fall=1.08, acceleration=2)
SEARCH_RANGE = 30  # times the first guess, either way
MAX_LOAD = 100  # of a lab's traffic
SHORT_QUEUE = 20  # packets; with it a full link loses about the tolerated share of random traffic
FULL = 0.9  # of a link's rate
TOLERATED_BACKLOG = 0.1  # of the packets that a link sends in a run


def with_short_queues(topology: Topology, shaping: Shaping) -> Topology:
    """The network with its default queues cut, since a long one hides a short run's overload."""
    links: dict[Link | int, int | None] = {
        link: each.queue for link, each in shaping.links.items() if not topology.link(*link).queue
    }
    links |= {h: each.queue for h, each in shaping.hosts.items() if not topology.host_link(h).queue}
    long = (key for key, queue in links.items() if queue and queue > SHORT_QUEUE)
    return topology.with_links({key: {"queue": SHORT_QUEUE} for key in long})


def warn_of_backlog(report: TrafficReport, shaping: Shaping) -> None:
    """Warn if the queue of a full link could hold much of what the link sent in this run."""
    queues = [(shaping.of(link.a, link.b).queue, link) for link in report.links]
    of_hosts = [(shaping.of_host(link.host).queue, link) for link in report.host_links]
    full = [q / x.packets for q, x in queues if q and (x.utilisation or 0) > FULL]
    full += [q / x.packets for q, x in of_hosts if q and (x.utilisation or 0) > FULL]
    if max(full, default=0) > TOLERATED_BACKLOG:
        warn(
            f"a queue holds over {TOLERATED_BACKLOG:.0%} of what its link sends in a run, so the "
            f"saturation throughput may be too high: raise {spell('seconds')}, or lower "
            f"{spell('size')} or {spell('queue')}"
        )


def find_saturation(offer: Callable[[float], Measurement], guess: float) -> list[Measurement]:
    """The runs of a search for the highest load that is still delivered, and then its result."""
    runs: dict[float, Measurement] = {}

    def passes(load: float) -> bool:
        runs[load] = offer(load)
        return _delivered(runs[load])

    most = min(guess * SEARCH_RANGE, MAX_LOAD)
    low, high = SEARCH.bracket(passes, guess, guess / SEARCH_RANGE, most)
    return [*(runs[load] for load in sorted(runs)), _saturation(runs, low, high)]


def _delivered(run: Measurement) -> bool:
    """Packets that the machine drops end the search too, and make it invalid."""
    dropped, sent = run.values.get("drops_machine") or 0, run.values.get("sent") or 1
    return run.values["status"] == "stable" and float(dropped) <= TOLERATED_LOSS * float(sent)


def _saturation(runs: Mapping[float, Measurement], low: float, high: float) -> Measurement:
    """The search's result, which is as valid as the two runs that enclose it."""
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
