"""Collectives as a back end."""

from collections.abc import Iterator, Sequence

from hoplab.api.workload_options import CollectiveOptions
from hoplab.experiments.axes import Axes, Kinds, crossed, declared, said
from hoplab.experiments.backends.base import Backend, Case, Fields
from hoplab.report.measurements import Measurement, SweepPoint, flatten
from hoplab.topo.scenario import Scenario

_PARAMETERS = ("network", "operation", "algorithm", "routing", "on", "faults")


class CollectiveBackend(Backend):
    """A collective has no pattern, and no buffers that could deadlock."""

    def keys(self) -> Kinds:
        return declared(CollectiveOptions, [*Scenario.options(), "lab", "slowdown"])

    def runs(self, table: Axes, loads: Sequence[float]) -> Iterator[Fields]:
        """The operation and the algorithm are always named, since the report ranks by them."""
        usual = {
            name: CollectiveOptions.options()[name].default for name in ("operation", "algorithm")
        }
        for chosen in crossed(table):
            settings = usual | said(chosen, CollectiveOptions)
            yield {"settings": settings, "pattern": None, "deadlock_free": False}

    def is_alone(self, point: SweepPoint) -> bool:
        return point.settings.get("on") == "emu"

    def scenario(self, case: Case) -> CollectiveOptions:
        return CollectiveOptions(case.network, **case.keywords(CollectiveOptions))

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.collectives import collective

        keywords = case.keywords(CollectiveOptions)
        if case.routing == case.network.default_routing:  # or `best` would warn that it is unused
            del keywords["routing"]
        result = collective(case.network, **keywords)
        values = flatten(result.to_json(), without=_PARAMETERS)
        values["status"] = "ok" if result.correct else "undelivered"
        if result.completion_us and result.bound_us:
            values["over_bound"] = round(result.completion_us / result.bound_us, 4)
        return [Measurement(values=values)]
