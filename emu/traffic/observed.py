"""The paths of a user's controller, which stand in for a table while traffic runs."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TypeAlias

from hoplab.emu.live import Job
from hoplab.emu.probes.paths import Survivors
from hoplab.emu.probes.unplanned import Pair, Prober
from hoplab.topo.analysis.pattern import Flows
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology


@dataclass(frozen=True, eq=False)
class Observed:
    """`paths` has the pairs that a probe joined. A path is empty if the controller carried it."""

    topology: Topology
    faults: Faults
    paths: Mapping[Pair, tuple[int, ...]]

    @classmethod
    def of(cls, job: Job, faults: Faults, demand: Flows, stack: ExitStack) -> "Observed":
        """Probe the pairs, which also lets the controller set their paths up."""
        pairs = list(zip(demand.source.tolist(), demand.destination.tolist(), strict=True))
        found = Prober(job, pairs, None, stack).observe(Survivors(job.lab.topology, faults))
        paths = {(p.source, p.destination): p.path if p.stretch else () for p in found.paths}
        return cls(job.lab.topology, faults, paths)

    def table(self, faults: Faults) -> "Observed":
        """As a plan's. What the controller will do about the faults is unknown."""
        return replace(self, faults=faults)


Paths: TypeAlias = ForwardingTable | Observed
