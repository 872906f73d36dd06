"""The simulator as a back end."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hoplab.experiments.axes import Axes, Kinds, crossed, declared, said
from hoplab.experiments.backends.base import Backend, Case, Fields, stored_links
from hoplab.report.measurements import Measurement, Row, Settings, SweepPoint, flatten
from hoplab.sim.options import SimulateOptions, SimulatorOptions, foreign_options
from hoplab.topo.faults import NO_FAULTS
from hoplab.topo.workload.trace import read_trace

if TYPE_CHECKING:
    from hoplab.api.simulation import Simulation


class SimulatorBackend(Backend):
    """A run at each load. Without loads: a batch, or the search for saturation and a curve.

    A trace is one run, whatever the loads and patterns.
    """

    takes_loads = True

    def keys(self) -> Kinds:
        return declared(SimulatorOptions)

    def prepare(self, table: Axes, folder: Path) -> None:
        """Refuse a key that every combination would leave out."""
        combinations = [said(chosen, SimulatorOptions) for chosen in crossed(table)]
        used = {name for chosen in combinations for name in _meaningful(chosen)}
        for chosen in combinations:
            for name in (name for name in chosen.keys() - used if chosen[name]):
                SimulatorOptions(**_meaningful(chosen), **{name: chosen[name]})  # type: ignore[arg-type]
                raise SimulatorOptions.refusal(name, "means nothing here: leave it out")

    def runs(self, table: Axes, loads: Sequence[float]) -> Iterator[Fields]:
        for chosen in crossed(table):
            searching = _meaningful(said(chosen, SimulatorOptions))
            if "trace" in searching:
                yield {"settings": searching, "pattern": None}
                continue
            settings = {name: searching[name] for name in searching if name != "saturation"}
            yield from ({"settings": settings, "load": load} for load in loads)
            if searching != settings and (loads or "packets" in settings):
                yield {"settings": searching}
            elif not loads:  # this makes the search anyway, and draws a curve by it
                yield {"settings": settings}

    def named_files(self, point: SweepPoint) -> list[str]:
        return [str(point.settings["trace"])] if "trace" in point.settings else []

    def scenario(self, case: Case) -> SimulateOptions:
        return SimulateOptions(case.network, **case.keywords(SimulateOptions))

    def check(self, case: Case) -> None:
        from hoplab.sim.simulator import simulated_links

        simulated_links(self.scenario(case))
        for trace in case.files.values():
            read_trace(trace, case.network, NO_FAULTS)

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.simulation import simulate
        from hoplab.sim.simulator import simulated_links

        keywords = case.keywords(SimulateOptions)
        if "trace" in keywords:
            keywords["trace"] = case.files[keywords["trace"]]
            return _trace_rows(simulate(case.network, **keywords))
        if keywords.get("saturation"):
            keywords["load"] = []
        result = simulate(case.network, link_loads=True, **keywords)
        common: Row = {"server": result.server} if result.server else {}
        common |= flatten(result.hardware.to_json()) if result.hardware else {}
        common["zero_load_latency"] = result.zero_load_latency
        common["throughput_bound"] = result.throughput_bound
        apart = simulated_links(self.scenario(case)).hosts_apart
        common["host_links_limit"] = result.hardware.ports == 1 if result.hardware else apart
        found = []
        for run in result.points:
            values = common | flatten(run.to_json(), without=("offered",)) | {"load": run.offered}
            loads = ((*each.link, each.load) for each in run.link_loads or ())
            found.append(
                Measurement(
                    values=values, links=stored_links(case.network, loads, run.offered or 0)
                )
            )
        if search := result.saturation:
            status = "ok" if search.deadlock is None else "deadlock"
            values = flatten({"status": status, "saturation": search.to_json()})
            found.append(Measurement(values=common | values))
        return found


def _trace_rows(result: "Simulation") -> list[Measurement]:
    """One for the whole trace, and one for each class of sizes."""
    whole: Row = {"completion": result.completion, "messages": len(result.messages or ())}
    rows = [whole, *(each.to_json() for each in result.by_size or ())]
    return [Measurement(values={"status": "ok", **row}) for row in rows]


def _meaningful(chosen: Settings) -> Settings:
    """A combination with its switching named, and without the keys that mean nothing in it."""
    settings: Settings = {"switching": "wormhole", **chosen}
    unused = foreign_options(settings["switching"])
    if not settings.get("broadcast_share"):
        unused += ["broadcast_share", "algorithm"]
    return {name: value for name, value in settings.items() if name not in unused}
