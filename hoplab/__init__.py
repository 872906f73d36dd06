"""Hoplab, a testbed for interconnection networks.

The names in `__all__` are the public API, and later releases keep it. Everything in the
subpackages is internal. Names load on first use, so that importing costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hoplab.api.broadcasting import broadcast
    from hoplab.api.embedding import embed
    from hoplab.api.exporting import export
    from hoplab.api.lab import Lab, doctor, labs
    from hoplab.api.networks import compare, draw, info
    from hoplab.api.planned_rules import rules
    from hoplab.api.routing import check, route
    from hoplab.api.simulation import simulate
    from hoplab.common.errors import (
        HoplabError,
        HoplabWarning,
        InputError,
        MachineError,
        NetworkError,
    )
    from hoplab.emu.probes.layer import Probe
    from hoplab.experiments.run import run
    from hoplab.experiments.sweep import sweep
    from hoplab.reproduction.papers import papers
    from hoplab.topo.loading import network

__all__ = [
    "HoplabError",
    "HoplabWarning",
    "InputError",
    "Lab",
    "MachineError",
    "NetworkError",
    "Probe",
    "broadcast",
    "check",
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
    "api.broadcasting": ("broadcast",),
    "api.embedding": ("embed",),
    "experiments.sweep": ("sweep",),
    "api.lab": ("Lab", "doctor", "labs"),
    "experiments.run": ("run",),
    "api.planned_rules": ("rules",),
    "api.networks": ("compare", "draw", "info"),
    "api.exporting": ("export",),
    "topo.loading": ("network",),
    "reproduction.papers": ("papers",),
    "api.routing": ("check", "route"),
    "api.simulation": ("simulate",),
    "emu.probes.layer": ("Probe",),
    "common.errors": ("HoplabError", "HoplabWarning", "InputError", "MachineError", "NetworkError"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"hoplab.{module}"), name)
        raise AttributeError(f"module 'hoplab' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
