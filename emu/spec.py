"""What a lab is to be."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from hoplab.controller.addressing import Addressing, addressing_of
from hoplab.emu.links.settings import Shaping
from hoplab.topo.faults import Faults
from hoplab.topo.routing.plan import Plan
from hoplab.topo.topology import Topology

Datapath: TypeAlias = Literal["kernel", "user"]


@dataclass(frozen=True)
class LabSpec:
    """All that the supervisor is told. It builds the whole network, then applies `faults`."""

    name: str
    plan: Plan
    faults: Faults
    datapath: Datapath
    switches_per_namespace: int
    bfd: bool
    shaping: Shaping = field(default_factory=Shaping)

    @property
    def topology(self) -> Topology:
        return self.plan.routed.topology

    @property
    def addressing(self) -> Addressing:
        return addressing_of(self.topology)
