"""What a lab is to be."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from hoplab.controller.addressing import Addressing, addressing_of
from hoplab.controller.apps.choice import PLANNED, Apps, Remote
from hoplab.emu.links.settings import Shaping
from hoplab.topo.faults import Faults
from hoplab.topo.routing.plan import Plan
from hoplab.topo.topology import Topology

Datapath: TypeAlias = Literal["bpf", "kernel", "user"]


@dataclass
class LabSpec:
    """All that the supervisor is told. It builds the whole network, then applies `faults`.

    `control` is the plan for Hoplab's controller, or else the user's own controller.
    Only `shaping` ever changes, with the links of the running lab.
    """

    name: str
    topology: Topology
    control: Plan | Apps | Remote
    faults: Faults
    datapath: Datapath
    switches_per_namespace: int
    bfd: bool
    shaping: Shaping = field(default_factory=Shaping)
    ipv6: bool = False

    @property
    def plan(self) -> Plan | None:
        return self.control if isinstance(self.control, Plan) else None

    @property
    def path_choice(self) -> str | None:
        """How the paths of a randomised or adaptive routing were chosen."""
        return self.plan.path_choice if self.plan else None

    @property
    def controller_name(self) -> str:
        return PLANNED if self.plan else str(self.control)

    @property
    def bfd_interval_ms(self) -> int:
        """BFD finds a fault in three intervals. Larger labs ask less often, to spare the CPU."""
        return max(100, len(self.topology.links))

    @property
    def offloading(self) -> bool:
        """Whether hosts may send 64 KB bundles without checksums.

        Queues, rates and losses are meant for frames, and a controller sends on what it is given.
        """
        return self.plan is not None and not self.shaping

    @property
    def addressing(self) -> Addressing:
        return addressing_of(self.topology)
