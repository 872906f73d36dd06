"""The back ends that need no traffic: graph metrics, and a routing's analysis."""

from collections.abc import Iterator, Sequence
from inspect import unwrap

from hoplab.api.routing_options import CheckOptions
from hoplab.experiments.axes import Axes, Kinds, declared
from hoplab.experiments.backends.base import Backend, Case, Fields, link_shares
from hoplab.report.measurements import Measurement, Row, SweepPoint, flatten
from hoplab.topo.scenario import Network, Scenario


class GraphBackend(Backend):
    """The metrics of `info`."""

    routed = False

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.networks import info

        record = info(case.network, **case.keywords(Network)).to_json()
        return [Measurement(values={"status": "ok", **flatten(record, ("network", "faults"))})]


class AnalysisBackend(Backend):
    """The verdicts of `check`, and what they predict for traffic.

    The optimal throughput is a point of its own, which all routings of the same traffic share.
    """

    def keys(self) -> Kinds:
        return {"optimal": declared(CheckOptions)["optimal"]}

    def runs(self, table: Axes, loads: Sequence[float]) -> Iterator[Fields]:
        yield {}
        if any(table.get("optimal", ())):
            yield {"settings": {"optimal": True}}

    def is_routed(self, point: SweepPoint) -> bool:
        """Only a worst case makes the optimum depend on how the network is routed."""
        name, _, of_routing = str(point.pattern).partition(":")
        adapted = name == "worst-case" and (not of_routing or "reroute" in point.scenario)
        return adapted or "optimal" not in point.settings

    def check(self, case: Case) -> None:
        from hoplab.topo.analysis.optimal import require_optimal_size

        topology = self.scenario(case).topology
        if "optimal" in case.point.settings:
            require_optimal_size(topology)

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.routing import check

        if "optimal" in case.point.settings:
            return [self._optimum(case)]
        pattern = None if case.pattern in ("uniform", "all-to-all") else case.pattern
        options = CheckOptions(case.network, pattern=pattern, **case.keywords(Scenario))
        verdict = unwrap(check)(options)  # the prediction shares these options' table
        record = verdict.to_json()
        record["proved_deadlock_free"] = record.pop("deadlock_free")
        values = flatten(record, without=("network", "routing", "pattern", "faults"))
        values |= _diameter(options)
        if not verdict.passed:
            return [Measurement(values={"status": "undelivered", **values})]
        found = prediction(case, options)
        return [Measurement(values={"status": "ok", **values, **found.values}, links=found.links)]

    def _optimum(self, case: Case) -> Measurement:
        from hoplab.topo.analysis.optimal import optimal_throughput

        self.check(case)
        scenario = self.scenario(case)
        bounds = optimal_throughput(scenario.pattern_called(case.pattern), scenario.dead)
        record = {"status": "ok", "optimal_throughput": bounds and bounds.to_json()}
        return Measurement(values=flatten(record))


def _diameter(network: Network) -> Row:
    """As `info` gives it, without the cuts that make `info` slow. A split network has none."""
    import numpy as np

    from hoplab.topo.analysis.graph_metrics import component_labels
    from hoplab.topo.analysis.hop_counts import hop_counts
    from hoplab.topo.analysis.survivors import Survivors

    live = Survivors(network.topology, network.dead)
    if len(np.unique(component_labels(live.adjacency))) != 1:
        return {}
    lower, upper = hop_counts(live.adjacency, np.ones_like(live.switches)).diameter
    return {"diameter": upper, "exact_diameter": lower == upper}


def prediction(case: Case, scenario: Scenario, *, in_lab: bool = False) -> Measurement:
    """The mean hops, the links' loads at an offered load of 1, and the loads that saturate.

    `saturation_throughput` holds where a host's link without a rate is unlimited, as in a lab;
    `one_port_throughput` where it carries 1. Unless `in_lab`, packets draw and choose their own
    paths: an adaptive routing's throughputs are then upper bounds, and the rest is at no load.
    """
    from hoplab.topo.analysis.loads import loads
    from hoplab.topo.analysis.selection import limits_of
    from hoplab.topo.analysis.throughput import throughput

    topology, faults = scenario.topology, scenario.dead
    pattern = scenario.pattern_called(case.pattern).surviving(faults, required=False)
    if not pattern.sent.any():
        return Measurement(values={})
    table, demand = scenario.table if in_lab else scenario.packet_table, pattern.demand()
    load, unit = loads(table, demand).link, topology.unit_rate
    hosts = pattern.sent, pattern.received
    limits = throughput(topology, load, *hosts) if in_lab else limits_of(table, demand, load, hosts)
    rated = limits.mbit_per_s and unit and float(f"{limits.mbit_per_s * 1e6 / unit:.6g}")
    values = {
        "hops": round(float(load.sum() / pattern.sent.sum()), 6),
        "saturation_throughput": rated or limits.links_only,
        "one_port_throughput": limits.bound,
    }
    live = (link for link in topology.links if not faults.cuts(*link))
    directed = sorted(hop for a, b in live for hop in ((a, b), (b, a)))
    carried = ((a, b, float(load[a, topology.port(a, b)])) for a, b in directed)
    return Measurement(values=flatten(values), links=link_shares(topology, carried, 1))
