"""What a lab asks of its switches, whatever runs them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.linux.programs import Need, run
from hoplab.emu.linux.workers import Worker
from hoplab.emu.spec import Datapath, LabSpec
from hoplab.topo.topology import Topology

OFCTL = "ovs-ofctl", "-O", "OpenFlow13"


class SwitchBackEnd(ABC):
    """All the OpenFlow 1.3 switches of one lab.

    Making it makes their `namespaces`. The lab puts the interfaces there, and then calls `start`.
    """

    # For a program that runs beside a switch, these variables name that switch's folder.
    folder_variables: ClassVar[Sequence[str]] = ()

    def __init__(self, spec: LabSpec, private: Path) -> None:
        self.spec = spec
        self.private = private
        self.namespaces: list[Namespace] = []
        for node in range(spec.topology.nodes):
            folder = private / f"s{node}"
            if node % spec.switches_per_namespace:
                folder.symlink_to(self.namespaces[-1].folder)
            else:
                self.namespaces.append(Namespace(folder))

    def namespace(self, node: int) -> Namespace:
        """Where a switch's ports live."""
        return self.namespaces[node // self.spec.switches_per_namespace]

    @staticmethod
    @abstractmethod
    def needs(datapath: Datapath) -> Iterator[Need]:
        """What these switches need of the machine."""

    @staticmethod
    @abstractmethod
    def switches_per_namespace(topology: Topology) -> int:
        """How many switches share a namespace. Refuses a lab that the machine cannot hold."""

    @staticmethod
    @abstractmethod
    def estimate_bytes(topology: Topology) -> int:
        """The memory of a lab that the machine can hold, the kernel's included."""

    @staticmethod
    @abstractmethod
    def top_rate(datapath: Datapath) -> float:
        """About the most bits a second that these switches carry along a shaped path."""

    @abstractmethod
    def queue_room(self) -> int:
        """How many frames the queues of one namespace may hold, charged to the switches' socket.

        It is 0 where a frame stays charged to its host's socket instead.
        """

    @property
    @abstractmethod
    def first_packet_is_slow(self) -> bool:
        """Whether a flow's first packet takes far longer than the others."""

    def take_ports(self, progress: Callable[[str], None]) -> None:  # noqa: B027
        """Do what must be done to the interfaces before they go up and get their queues."""

    @abstractmethod
    def start(self, controllers: Sequence[Path], progress: Callable[[str], None]) -> None:
        """Start all switches. Each calls a controller on every one of these Unix sockets.

        A user's controller may speak any version of OpenFlow.
        """

    @abstractmethod
    def workers(self) -> Iterable[tuple[Worker, Sequence[int]]]:
        """The latest process of each kind, with the switches that die with it."""

    @abstractmethod
    def require_running(self) -> None:
        """Raise if a switch has stopped by itself."""

    @abstractmethod
    def connected(self, nodes: Iterable[int]) -> None:
        """Finish the start of switches whose ports the controller has seen."""

    @abstractmethod
    def stop_switch(self, node: int) -> None:
        """End one switch and its OpenFlow connection. Its processes may have ended already."""

    @abstractmethod
    def start_switch(self, node: int) -> None:
        """Undo `stop_switch`, or whatever a user did to the same effect."""

    @abstractmethod
    def flush_caches(self, nodes: Iterable[int] | None = None) -> None:
        """Make these switches, or all, follow their newest rules, with counters up to date."""

    @abstractmethod
    def drops(self) -> dict[int, int]:
        """The packets that switches were too slow to read, by a key for each counter."""

    def door(self, node: int) -> Path:
        """The socket at which a switch answers OpenFlow clients, where `ovs-ofctl` expects it."""
        return self.namespace(node).folder / f"{self.spec.addressing.switches[node].device}.mgmt"

    def dump(self, node: int) -> tuple[str, ...]:
        """A switch's groups and rules, as `ovs-ofctl` prints them."""
        door = f"unix:{self.door(node)}"
        text = "".join(run([*OFCTL, f"dump-{part}", door]) for part in ("groups", "flows"))
        return tuple(line.strip() for line in text.splitlines() if line.startswith(" "))

    @abstractmethod
    def log(self, node: int) -> list[str]:
        """All that a switch has logged. Switches of one namespace may share a log."""

    @staticmethod
    def dpctl(switch: str, command: str) -> str:
        """What Mininet's `dpctl command` runs beside the switch with that device name."""
        return " ".join([*OFCTL, command, switch])
