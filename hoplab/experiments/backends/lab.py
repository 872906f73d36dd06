"""The lab as a back end: probes, traffic at a load, or the search for saturation."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hoplab.api.lab_options import LabOptions, ProbeOptions
from hoplab.common.errors import InputError
from hoplab.common.values import Flag, Kind
from hoplab.controller.apps.choice import PLANNED, is_file, without_plan
from hoplab.emu.traffic.options import TrafficOptions
from hoplab.emu.traffic.script import parse_script, read_script
from hoplab.experiments.axes import Axes, Kinds, Lines, crossed, declared, listed, said, text
from hoplab.experiments.backends.analysis import prediction
from hoplab.experiments.backends.base import Backend, Case, Fields
from hoplab.experiments.backends.lab_rows import (
    count_links,
    probe_measurement,
    traffic_measurement,
)
from hoplab.experiments.backends.lab_search import (
    find_saturation,
    warn_of_backlog,
    with_short_queues,
)
from hoplab.report.measurements import LINE_SEPARATOR, Measurement, SweepPoint
from hoplab.topo.scenario import LinkOptions, LinkSpeeds, Scenario

_KINDS_OF_RUN = ("saturation", "probe")


class _Controller(Kind[str]):
    """One value of the axis: a controller's name, or a list of apps that run together."""

    flag_type = None

    def read(self, what: str, value: object) -> str:
        names = [text(what, name) for name in listed(value)]
        return "" if names == [PLANNED] else LINE_SEPARATOR.join(names)


class LabBackend(Backend):
    """Each point has a lab of its own, so that none inherits queues or faults."""

    takes_loads = True

    def keys(self) -> Kinds:
        """The top of the file says who sends to whom, and at which load."""
        kinds = declared(LinkOptions) | declared(LabOptions, [*Scenario.options()])
        kinds |= declared(TrafficOptions, ("pattern", "pairs", "load", "seed"))
        kinds |= declared(ProbeOptions, ("pairs", "seed"))
        kinds |= {"script": Lines(), "controller": _Controller()}
        return kinds | dict.fromkeys(_KINDS_OF_RUN, Flag())

    def prepare(self, table: Axes, folder: Path) -> None:
        """Read the scripts' files in, so that their events belong to a point's identity."""
        if "wait" in table and not any(table.get("controller", ())):
            raise InputError("wait is for your own controller: name one, or leave it out")
        if "script" in table:
            table["script"] = [script and _events(script, folder) for script in table["script"]]

    def runs(self, table: Axes, loads: Sequence[float]) -> Iterator[Fields]:
        """A table that asks for no traffic probes all pairs, as `run` does."""
        for chosen in crossed(table):
            settings = said(chosen, LabOptions, TrafficOptions)
            if "controller" not in settings:
                settings.pop("wait", None)
            search, probe = (settings.pop(name, False) for name in _KINDS_OF_RUN)
            runs: list[Fields] = [{"settings": settings, "load": load} for load in loads]
            if search:
                runs.append({"settings": settings | {"saturation": True}})
            if not runs and settings.keys() & TrafficOptions.options():
                runs.append({"settings": settings})
            if probe or not runs:
                yield {"settings": settings | {"probe": True}, "pattern": "uniform"}
            yield from runs

    def named_files(self, point: SweepPoint) -> list[str]:
        return [name for name in _controllers(point) if is_file(name)]

    def is_alone(self, point: SweepPoint) -> bool:
        return True

    def is_routed(self, point: SweepPoint) -> bool:
        return not _controllers(point)

    def scenario(self, case: Case) -> LabOptions:
        keywords = case.keywords(LabOptions)
        keywords["controller"] = [case.files.get(name, name) for name in _controllers(case.point)]
        return LabOptions(case.network, **keywords)

    def check(self, case: Case) -> None:
        from hoplab.emu.links.planning import plan_shaping
        from hoplab.emu.operations.faults import parts_named

        options, search = self.scenario(case), "saturation" in case.point.settings
        traffic = TrafficOptions(**_traffic(case, 1 if search else case.point.load))
        if search and options.own_controller:
            raise without_plan("the search for saturation", options.own_controller)
        if traffic.load and not options.topology.unit_rate:
            raise InputError(
                f"a load is a share of the links' rate, and {case.network.name} has none: "
                'add rate = "1mbit" at the top or under [lab]'
            )
        if search and (traffic.script or traffic.tcp):
            raise InputError(
                "the search for saturation needs constant UDP traffic: leave out script and tcp"
            )
        plan_shaping(options.topology, options.slowdown)
        for event in traffic.script_lines:
            if event.kind != "all":
                parts_named(options.topology, event.kind, event.names, 0)

    def measure(self, case: Case) -> list[Measurement]:
        """Rates or delays of the lab alone may make another network of it than the predicted."""
        options = self.scenario(case)
        found = (
            _search(case, options) if "saturation" in case.point.settings else [_run(case, options)]
        )
        if options.own_controller:
            for each in found:
                each.values["controller"] = case.point.settings["controller"]  # not its copy
        elif case.point.settings.keys() & LinkSpeeds.options():
            shared = replace(case, point=case.point.model_copy(update={"settings": {}}))
            same = prediction(case, options) == prediction(shared, super().scenario(shared))
            for each in found:
                each.values["comparable"] = same
        return found


def _controllers(point: SweepPoint) -> list[str]:
    names = point.settings.get("controller")
    return str(names).split(LINE_SEPARATOR) if names else []


def _run(case: Case, options: LabOptions) -> Measurement:
    from hoplab.api.lab import Lab

    point, topology = case.point, options.topology
    with Lab.of(options) as lab:
        if not point.settings.get("probe"):
            if options.own_controller:  # give it its time, and a packet of each pair
                lab.probe(**case.keywords(ProbeOptions))
            return traffic_measurement(
                topology, lab.traffic(**_traffic(case, point.load)), point.load
            )
        probed = lab.probe(**case.keywords(ProbeOptions))
        counted = None if options.own_controller else count_links(lab, probed)
        return probe_measurement(topology, probed, counted)


def _search(case: Case, options: LabOptions) -> list[Measurement]:
    from hoplab.api.lab import Lab
    from hoplab.emu.links.planning import plan_shaping

    guess = prediction(case, options, in_lab=True).values.get("saturation_throughput")
    if not isinstance(guess, float):
        raise InputError("nothing can saturate: no link with a rate carries this pattern")
    topology = with_short_queues(options.topology, plan_shaping(options.topology, options.slowdown))
    shaping = plan_shaping(topology, options.slowdown)
    with Lab.of(replace(options, net=topology)) as lab:

        def offer(load: float) -> Measurement:
            report = lab.traffic(**_traffic(case, load))
            warn_of_backlog(report, shaping)
            return traffic_measurement(topology, report, load)

        return find_saturation(offer, guess)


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
