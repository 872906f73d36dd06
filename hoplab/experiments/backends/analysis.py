"""The back ends that need no traffic: graph metrics, and a routing's analysis."""

from inspect import unwrap

from hoplab.api.routing_options import CheckOptions
from hoplab.experiments.backends.base import Backend, Case
from hoplab.report.measurements import Measurement, flatten
from hoplab.topo.scenario import Network, Scenario


class GraphBackend(Backend):
    """The metrics of `info`."""

    routed = False

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.networks import info

        record = info(case.network, **case.keywords(Network)).to_json()
        return [Measurement(values={"status": "ok", **flatten(record, ("network", "faults"))})]


class AnalysisBackend(Backend):
    """The verdicts of `check`, and what they predict for traffic."""

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.routing import check

        pattern = None if case.pattern in ("uniform", "all-to-all") else case.pattern
        options = CheckOptions(case.network, pattern=pattern, **case.keywords(Scenario))
        verdict = unwrap(check)(options)  # the prediction shares these options' table
        record = verdict.to_json()
        record["proved_deadlock_free"] = record.pop("deadlock_free")
        values = flatten(record, without=("network", "routing", "pattern", "faults"))
        if not verdict.passed:
            return [Measurement(values={"status": "undelivered", **values})]
        found = prediction(case, options)
        return [Measurement(values={"status": "ok", **values, **found.values}, links=found.links)]


def prediction(case: Case, scenario: Scenario) -> Measurement:
    """The mean hops, the links' loads at an offered load of 1, and the loads that saturate."""
    from hoplab.topo.analysis.loads import loads
    from hoplab.topo.analysis.patterns import traffic_pattern

    topology, faults = scenario.topology, scenario.dead
    pattern = traffic_pattern(case.pattern, topology, seed=scenario.seed)
    pattern = pattern.surviving(faults, required=False)
    load = loads(scenario.table, pattern.demand()).link
    live = faults.adjacency(topology)
    by_link = [
        (a, b, float(load[a, port]))
        for a, row in enumerate(live.tolist())
        for port, b in enumerate(row)
        if b >= 0
    ]
    found = Measurement(values={}, links=case.links(by_link, 1))
    if busiest := float(load.max(initial=0)):
        port = float(max(pattern.sent.max(), pattern.received.max()))
        found.values = {
            "hops": round(float(load.sum() / pattern.sent.sum()), 6),
            "saturation_throughput": round(1 / busiest, 6),
            "one_port_throughput": round(1 / max(busiest, port), 6),
        }
    return found
