"""Checks of the values under [simulator] and [lab], by the rules of the commands they stand for."""

import os
import shlex
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hoplab.common.errors import InputError, unknown
from hoplab.experiments.points import MAX_POINTS, WORMHOLE_ONLY, crossed_settings
from hoplab.experiments.schema import LINE_SEPARATOR, LabSection, Section, SimulatorSection
from hoplab.sim.options import SimulatorOptions
from hoplab.topo.faults import parse_faults
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    from hoplab.emu.links.options import LinkOptions


def check_simulator(section: SimulatorSection, loads: Sequence[float]) -> None:
    """Refuse a value out of range, and a key that no combination would use."""
    for name in {*WORMHOLE_ONLY, "server"} & section.model_fields_set:
        switching = "store-and-forward" if name == "server" else "wormhole"
        if switching not in section.switching:
            raise InputError(f'{name} needs switching = "{switching}": add that, or leave it out')
    if section.algorithm and not any(section.broadcast_share or ()):
        raise InputError("algorithm needs broadcasts: add broadcast_share, such as 0.1")
    if section.packets and (section.cycles or section.warmup or section.saturation):
        raise InputError("packets run until all have arrived: leave out cycles, warmup, saturation")
    for chosen in _combinations(section):
        router = SimulatorOptions(**chosen).router_parameters()
        if chosen["switching"] == "wormhole" and router.ports == 1 and max(loads, default=0) > 1:
            raise InputError(f"load {max(loads):g} is more than a host can send: give 0 to 1")


def with_script(section: LabSection, folder: Path) -> LabSection:
    """The table with its script's file read in, so that the events belong to a point's identity."""
    if not section.script:
        return section
    from hoplab.common.text import read_text
    from hoplab.emu.traffic.script import parse_script

    path = folder / os.path.expanduser(section.script)
    if os.path.isfile(path) or " " not in section.script:
        events = parse_script(read_text(path, "fault script").splitlines(), section.script)
    else:
        events = parse_script(section.script.split(LINE_SEPARATOR))
    lines = (
        shlex.join([f"{e.at:g}s", e.action, e.kind, *e.names, *["silent"] * e.silent])
        for e in events
    )
    return section.model_copy(update={"script": LINE_SEPARATOR.join(lines)})


def check_lab(section: LabSection, loads: Sequence[float], topology: Topology) -> None:
    """Refuse what a lab of the network, or its traffic, would refuse on any machine."""
    from hoplab.emu.links.options import parse_shaping
    from hoplab.emu.traffic.options import TrafficOptions
    from hoplab.experiments.lab_backend import keywords

    if (loads or section.saturation) and not section.rate:
        raise InputError('a load is a share of the links\' rate: add rate = "1mbit" under [lab]')
    if section.saturation and (section.script or any(section.tcp or ())):
        raise InputError(
            "the search for saturation needs constant UDP traffic: leave out script and tcp"
        )
    for chosen in _combinations(section):
        of_lab, of_traffic = keywords(chosen)
        parse_shaping(topology, cast("LinkOptions", of_lab), "kernel", 0)
        for load in {min(loads, default=None), max(loads, default=None)}:
            for event in TrafficOptions(**of_traffic, load=load).script_lines:
                _require_parts(topology, event.kind, event.names)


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


def _combinations(section: Section) -> Iterator[dict[str, Any]]:
    if prod(len(axis) for _, axis in section if isinstance(axis, list)) > MAX_POINTS:
        raise InputError(f"it has over {MAX_POINTS:,} combinations: give fewer values")
    return crossed_settings(section)
