"""A running lab, as its supervisor holds it."""

import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.errors import InputError, NetworkError
from hoplab.common.record import Record
from hoplab.controller.apps.choice import without_plan
from hoplab.emu.control.channel import ControllerError
from hoplab.emu.control.guard import Guard
from hoplab.emu.control.plane import ControlPlane
from hoplab.emu.control.planned import PlannedControl
from hoplab.emu.control.users import UsersControl
from hoplab.emu.linux.frames import SO_TIMESTAMPNS
from hoplab.emu.spec import LabSpec
from hoplab.emu.wiring import Wiring
from hoplab.topo.faults import NO_FAULTS, Faults, NodeName
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.routing.plan import Plan
from hoplab.topo.topology import Link, components

KEPT_CHANGES = 16


@dataclass(frozen=True)
class FaultChange(Record):
    """The lab's `number`th `fail`, or `repair`. The other fields are as in `FaultReport`."""

    number: int
    repair: bool
    changed: Faults
    faults: Faults
    reroute_ms: float | None
    rules_changed: int


class LiveLab:
    """A running lab. `injected` is what commands have failed; `faults()` is what was noticed."""

    def __init__(self, spec: LabSpec, private: Path, progress: Callable[[str], None]) -> None:
        """Build the healthy network, and return when its control plane is ready."""
        self.spec = spec
        self.topology = spec.topology
        self.addressing = spec.addressing
        self.private = private
        self.injected = NO_FAULTS
        self.disturbed_at = time.monotonic()  # by the start, a fault or a repair
        self.silenced: set[Link] = set()
        self.changes: deque[FaultChange] = deque(maxlen=KEPT_CHANGES)
        self.changing = threading.Lock()  # held while faults are injected or ended
        self.breaking = threading.RLock()  # as `changing`, but never held while rerouting
        self.pinning = threading.Lock()  # held by the one job that uses the pinned paths
        # The kernel stamps packets only while some socket asks it to, and begins with a delay.
        self._stamping = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._stamping.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        # First, to compile while we build.
        self.control: ControlPlane = (
            PlannedControl(spec.control, private, spec.shaping.transit_seconds)
            if isinstance(spec.control, Plan)
            else UsersControl(spec.control, spec.topology, private)
        )

        from hoplab.emu.network import LabNet

        self.wiring = Wiring(spec, private, self.control.sockets, progress)
        self.switches = self.wiring.switches
        self.guard = Guard(self.wiring)
        self.net = LabNet(self.topology, spec.datapath, private, self.wiring)
        self.net.build()
        self.net.start()

        def check() -> None:
            progress(self.control.activity or "starting the controller")
            self.switches.require_running()

        self.control.await_ready(check)
        self.switches.connected(range(self.topology.nodes))

    def faults(self) -> Faults:
        return self.control.converged().faults

    def known_faults(self) -> Faults:
        """Those that were noticed, and the silent ones."""
        return self.faults() | Faults(frozenset(self.silenced))

    def controller_errors(self) -> tuple[ControllerError, ...]:
        return tuple(ControllerError(*each) for each in self.control.errors().items())

    def table(self, allow_error: bool = False) -> ForwardingTable:
        """The table that the switches follow now."""
        table = self.control.planned_table(self.control.converged(allow_error=allow_error).faults)
        if table is None:
            raise without_plan("this", self.spec.controller_name)
        return table

    def routing(self) -> str | None:
        """The routing in force, which differs from the scenario's after routing anew."""
        plan = self.spec.plan
        if plan and plan.anew:
            return self.table(allow_error=True).routing
        return plan.routed.routing if plan else None

    def connected_pair(self, source: NodeName, destination: NodeName) -> tuple[int, int]:
        """Two different hosts between which packets can travel now."""
        topology, faults = self.topology, self.faults()
        pair = a, b = topology.endpoint(source), topology.endpoint(destination)
        first, second = map(topology.shown_host, pair)
        if a == b:
            raise InputError(f"both ends are host {first}: give two different hosts")
        dead = [topology.shown_host(host) for host in sorted(pair) if faults.kills(topology, host)]
        parts = components(faults.adjacency(topology))[topology.switch_of[[a, b]]]
        if dead or parts[0] != parts[1]:
            cause = f"host {dead[0]} is dead" if dead else "no path joins them"
            raise NetworkError(f"host {second} is unreachable from host {first}: {cause}")
        return pair


@dataclass(frozen=True)
class Job:
    """One request to a lab. An operation is a module-level function that takes one first.

    `progress(text)` tells the caller how far the work is, at most once a second; call it often,
    since it raises `Cancelled` when the caller has gone.
    """

    lab: LiveLab
    progress: Callable[[str], None]
