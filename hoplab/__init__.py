"""Hoplab, a testbed for interconnection networks.

The names in `__all__` are the public API, and later releases keep it. Everything in the
subpackages is internal. Names load on first use, so that importing costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hoplab.api.broadcasting import Broadcast, broadcast
    from hoplab.api.capture import Capture, CaptureReport
    from hoplab.api.collectives import Collective, collective
    from hoplab.api.doctor import doctor
    from hoplab.api.embedding import EmbeddedGuest, embed
    from hoplab.api.exporting import Export, export
    from hoplab.api.iperf import Iperf
    from hoplab.api.lab import Lab, Labs, labs
    from hoplab.api.networks import Picture, compare, draw, info
    from hoplab.api.planned_rules import rules
    from hoplab.api.routing import Check, Route, check, route
    from hoplab.api.simulation import Simulation, simulate
    from hoplab.common.errors import (
        HoplabError,
        HoplabWarning,
        InputError,
        MachineError,
        NetworkError,
    )
    from hoplab.emu.machine import Diagnosis
    from hoplab.emu.operations.counters import Counters
    from hoplab.emu.operations.faults import FaultReport
    from hoplab.emu.operations.inspection import LabStatus, Rules
    from hoplab.emu.operations.logs import Logs
    from hoplab.emu.operations.tools import Ping
    from hoplab.emu.probes.decoding import Probe
    from hoplab.emu.probes.results import ProbeReport, Trace
    from hoplab.emu.traffic.results import TrafficReport
    from hoplab.experiments.run import run
    from hoplab.experiments.sweep import Sweep, sweep
    from hoplab.reproduction.papers import Reproduction, papers
    from hoplab.topo.analysis.info import Comparison, Info
    from hoplab.topo.faults import Faults
    from hoplab.topo.links import LinkProperties
    from hoplab.topo.loading import network
    from hoplab.topo.topology import Host, Topology
    from hoplab.view.server import View

__version__ = "0.2.0"

__all__ = [
    "Broadcast",
    "Capture",
    "CaptureReport",
    "Check",
    "Collective",
    "Comparison",
    "Counters",
    "Diagnosis",
    "EmbeddedGuest",
    "Export",
    "FaultReport",
    "Faults",
    "HoplabError",
    "HoplabWarning",
    "Host",
    "Info",
    "InputError",
    "Iperf",
    "Lab",
    "LabStatus",
    "Labs",
    "LinkProperties",
    "Logs",
    "MachineError",
    "NetworkError",
    "Picture",
    "Ping",
    "Probe",
    "ProbeReport",
    "Reproduction",
    "Route",
    "Rules",
    "Simulation",
    "Sweep",
    "Topology",
    "Trace",
    "TrafficReport",
    "View",
    "broadcast",
    "check",
    "collective",
    "compare",
    "doctor",
    "draw",
    "embed",
    "export",
    "info",
    "labs",
    "network",
    "papers",
    "route",
    "rules",
    "run",
    "simulate",
    "sweep",
]

_HOMES = {
    "api.broadcasting": "Broadcast broadcast",
    "api.capture": "Capture CaptureReport",
    "api.collectives": "Collective collective",
    "api.doctor": "doctor",
    "api.embedding": "EmbeddedGuest embed",
    "api.exporting": "Export export",
    "api.iperf": "Iperf",
    "api.lab": "Lab Labs labs",
    "api.networks": "Picture compare draw info",
    "api.planned_rules": "rules",
    "api.routing": "Check Route check route",
    "api.simulation": "Simulation simulate",
    "common.errors": "HoplabError HoplabWarning InputError MachineError NetworkError",
    "emu.machine": "Diagnosis",
    "emu.operations.counters": "Counters",
    "emu.operations.faults": "FaultReport",
    "emu.operations.inspection": "LabStatus Rules",
    "emu.operations.logs": "Logs",
    "emu.operations.tools": "Ping",
    "emu.probes.decoding": "Probe",
    "emu.probes.results": "ProbeReport Trace",
    "emu.traffic.results": "TrafficReport",
    "experiments.run": "run",
    "experiments.sweep": "Sweep sweep",
    "reproduction.papers": "Reproduction papers",
    "topo.analysis.info": "Comparison Info",
    "topo.faults": "Faults",
    "topo.links": "LinkProperties",
    "topo.loading": "network",
    "topo.topology": "Host Topology",
    "view.server": "View",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"hoplab.{module}"), name)
        raise AttributeError(f"module 'hoplab' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
