"""The lab as a back end: probes, traffic at a load, or the search for saturation."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hoplab.api.lab_options import LabOptions
from hoplab.common.errors import InputError, NetworkError, unknown
from hoplab.common.values import Flag
from hoplab.emu.traffic.options import TrafficOptions
from hoplab.emu.traffic.script import parse_script, read_script
from hoplab.experiments.axes import Axes, Kinds, Lines, crossed, declared, said
from hoplab.experiments.backends.analysis import prediction
from hoplab.experiments.backends.base import Backend, Case, Fields
from hoplab.experiments.backends.lab_rows import (
    TOLERATED_LOSS,
    count_links,
    probe_measurement,
    traffic_measurement,
)
from hoplab.report.measurements import KINDS_OF_RUN, LINE_SEPARATOR, Measurement, Row
from hoplab.sim.saturation import SaturationSearch
from hoplab.topo.faults import parse_faults
from hoplab.topo.scenario import LinkOptions, Scenario
from hoplab.topo.topology import Topology

SEARCH = SaturationSearch(precision=0.025, rise=1.08, fall=1.08, acceleration=2)
SEARCH_RANGE = 30  # times the first guess, either way
MAX_LOAD = 100  # of a lab's traffic


class LabBackend(Backend):
    """Each point has a lab of its own, so that none inherits queues or faults."""

    takes_loads = alone = True

    def keys(self) -> Kinds:
        """The top of the file says who sends to whom, and at which load."""
        kinds = declared(LinkOptions) | declared(LabOptions, [*Scenario.options()])
        kinds |= declared(TrafficOptions, ("pattern", "pairs", "load", "seed"))
        return kinds | {"script": Lines()} | dict.fromkeys(KINDS_OF_RUN, Flag())

    def prepare(self, table: Axes, folder: Path) -> None:
        """Read the scripts' files in, so that their events belong to a point's identity."""
        if "script" in table:
            table["script"] = [script and _events(script, folder) for script in table["script"]]

    def runs(self, table: Axes, loads: Sequence[float]) -> Iterator[Fields]:
        """A table that asks for no traffic probes all pairs, as `run` does."""
        for chosen in crossed(table):
            settings = said(chosen, LabOptions, TrafficOptions)
            search, probe = (settings.pop(name, False) for name in KINDS_OF_RUN)
            runs: list[Fields] = [{"settings": settings, "load": load} for load in loads]
            if search:
                runs.append({"settings": settings | {"saturation": True}})
            if not runs and settings.keys() & TrafficOptions.options():
                runs.append({"settings": settings})
            if probe or not runs:
                yield {"settings": settings | {"probe": True}, "pattern": "uniform"}
            yield from runs

    def scenario(self, case: Case) -> LabOptions:
        return LabOptions(case.network, **case.keywords(LabOptions))

    def check(self, case: Case) -> None:
        from hoplab.emu.links.planning import plan_shaping

        options, search = self.scenario(case), "saturation" in case.point.settings
        traffic = TrafficOptions(**_traffic(case, 1 if search else case.point.load))
        if traffic.load and not options.rate:
            raise InputError(
                'a load is a share of the links\' rate: add rate = "1mbit" under [lab]'
            )
        if search and (traffic.script or traffic.tcp):
            raise InputError(
                "the search for saturation needs constant UDP traffic: leave out script and tcp"
            )
        plan_shaping(options.topology, options.slowdown)
        for event in traffic.script_lines:
            _require_parts(options.topology, event.kind, event.names)

    def measure(self, case: Case) -> list[Measurement]:
        from hoplab.api.lab import Lab

        point, options = case.point, self.scenario(case)
        with Lab.of(options) as lab:

            def offer(load: float | None) -> Measurement:
                return traffic_measurement(case, lab.traffic(**_traffic(case, load)), load)

            if point.settings.get("saturation"):
                guess = prediction(case, options).values.get("saturation_throughput")
                if not isinstance(guess, float):
                    raise NetworkError("the routing delivers nothing of this pattern")
                return find_saturation(offer, guess)
            if not point.settings.get("probe"):
                return [offer(point.load)]
            probed = lab.probe(seed=point.seed)
            return [probe_measurement(case, probed, count_links(lab, probed))]


def _traffic(case: Case, load: float | None) -> dict[str, Any]:
    """The keywords of `Lab.traffic`."""
    keywords = case.keywords(TrafficOptions)
    keywords["load"] = load
    if "script" in keywords:
        keywords["script"] = keywords["script"].split(LINE_SEPARATOR)
    return keywords


def _events(script: str, folder: Path) -> str:
    """The events of a script's file, or of its own lines, in one spelling."""
    path = folder / os.path.expanduser(script)
    is_file = os.path.isfile(path) or " " not in script
    events = read_script(path) if is_file else parse_script(script.split(LINE_SEPARATOR))
    return LINE_SEPARATOR.join(
        shlex.join([f"{e.at:g}s", e.action, e.kind, *e.names, *["silent"] * e.silent])
        for e in events
    )


def _require_parts(topology: Topology, kind: str, names: Sequence[str]) -> None:
    kinds = "link", "node", "host", "all"
    if kind not in kinds:
        raise unknown("kind of fault", kind, kinds)
    devices = {f"{letter}{n}": f"id:{n}" for letter in "hs" for n in range(topology.nodes)}
    names = [devices.get(name, name) for name in names]
    if kind == "link":
        parse_faults(topology, links=[names] if len(names) == 2 else names)
    elif kind != "all":
        parse_faults(topology, nodes=names)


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
