"""The back ends of a sweep. A new one is a subclass of `Backend`, and a line here."""

from hoplab.experiments.backends.analysis import AnalysisBackend, GraphBackend
from hoplab.experiments.backends.base import Backend
from hoplab.experiments.backends.collective import CollectiveBackend
from hoplab.experiments.backends.lab import LabBackend
from hoplab.experiments.backends.simulator import SimulatorBackend

BACKENDS: dict[str, Backend] = {
    "graph": GraphBackend(),
    "analysis": AnalysisBackend(),
    "simulator": SimulatorBackend(),
    "collective": CollectiveBackend(),
    "lab": LabBackend(),
}
