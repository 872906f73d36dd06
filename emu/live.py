"""A running lab, as its supervisor holds it."""

import pickle
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.errors import InputError, NetworkError
from hoplab.emu.control.plane import ControlPlane
from hoplab.emu.control.planned import PlannedControl
from hoplab.emu.linux.frames import SO_TIMESTAMPNS
from hoplab.emu.spec import LabSpec
from hoplab.emu.wiring import Wiring
from hoplab.topo.faults import NO_FAULTS, Faults, NodeName
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Link

NETWORK_FILE = "network.pickle"  # for the prompt


class LiveLab:
    """A running lab. `injected` is what commands have failed; `faults()` is what was noticed."""

    def __init__(self, spec: LabSpec, private: Path, progress: Callable[[str], None]) -> None:
        """Build the healthy network, and return when every switch has confirmed its rules."""
        self.spec = spec
        self.topology = spec.topology
        self.private = private
        self.injected = NO_FAULTS
        self.silenced: set[Link] = set()
        self.changing = threading.Lock()  # held while faults are injected or ended
        self.pinning = threading.Lock()  # held by the one job that uses the pinned paths
        # The kernel stamps packets only while some socket asks it to, and begins with a delay.
        self._stamping = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._stamping.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        # First, to compile while we build.
        self.control: ControlPlane = PlannedControl(
            spec.plan, private, spec.shaping.transit_seconds
        )

        from hoplab.emu.network import LabNet

        (private / NETWORK_FILE).write_bytes(pickle.dumps((self.topology, spec.datapath)))
        self.wiring = Wiring(spec, private, self.control.socket_path, progress)
        self.switches = self.wiring.switches
        self.net = LabNet(self.topology, spec.datapath, private, self.wiring)
        self.net.build()
        self.net.start()

        def check() -> None:
            progress("installing the rules")
            self.switches.require_running()

        self.control.await_ready(check)
        self.switches.connected(range(self.topology.nodes))

    def faults(self) -> Faults:
        return self.control.converged().faults

    def table(self, allow_error: bool = False) -> ForwardingTable:
        """The table that the switches follow now."""
        table = self.control.planned_table(self.control.converged(allow_error=allow_error).faults)
        if table is None:
            raise InputError("this needs a planned table, and the lab's controller has none")
        return table

    def host(self, name: NodeName) -> int:
        """The endpoint that a user names by id, by address, or as `h3`."""
        return self.topology.endpoint(self.node(name, "h"))

    def node(self, name: NodeName, prefixes: str = "sh") -> int:
        """The node that a user names by id, by address, or as `s3`. A file's label wins."""
        try:
            return self.topology.node(name)
        except InputError:
            if isinstance(name, str) and name[1:].isdecimal() and name[0] in prefixes:
                return self.topology.node(f"id:{name[1:]}")
            raise

    def connected_pair(self, source: NodeName, destination: NodeName) -> tuple[int, int]:
        """Two different hosts between which packets can travel now."""
        a, b = self.host(source), self.host(destination)
        if a == b:
            raise InputError(f"both ends are host {a}: give two different hosts")
        table = self.table()
        if table.first_tag[a, b] < 0:
            dead = sorted({a, b} & (table.faults.nodes | table.faults.hosts))
            cause = f"host {dead[0]} is dead" if dead else "no path joins them"
            raise NetworkError(f"host {b} is unreachable from host {a}: {cause}")
        return a, b


@dataclass(frozen=True)
class Job:
    """One request to a lab. An operation is a module-level function that takes one first.

    `progress(text)` tells the caller how far the work is, at most once a second; call it often,
    since it raises `Cancelled` when the caller has gone.
    """

    lab: LiveLab
    progress: Callable[[str], None]


class Cancelled(Exception):
    """The caller of a job has gone."""
