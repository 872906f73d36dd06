"""What a lab is to be, and what its parts are called."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from hoplab.controller.addressing import HOST_PORT, link_port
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


def switch_name(node: int) -> str:
    return f"s{node}"


def host_name(node: int) -> str:
    return f"h{node}"


def host_interface(node: int) -> str:
    """The host's end of its link."""
    return f"{host_name(node)}-eth0"


def switch_interface(node: int, openflow_port: int = HOST_PORT) -> str:
    """A switch's interface; by default the one that faces its host."""
    return f"{switch_name(node)}-eth{openflow_port}"


def link_interface(topology: Topology, node: int, neighbor: int) -> str:
    """The interface of switch `node` that faces `neighbor`."""
    return switch_interface(node, link_port(topology.port(node, neighbor)))


def switch_ports(topology: Topology, node: int) -> list[int]:
    """The OpenFlow ports of a switch."""
    links = [link_port(port) for port in range(len(topology.neighbors(node)))]
    return [HOST_PORT, *links] if node < topology.endpoints else links
