"""eBPF switches: one program on all their ports, and one agent for their OpenFlow."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from hoplab.common.errors import MachineError
from hoplab.emu.linux.enter import TOOLS_FOLDER
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.linux.programs import Need
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.linux.workers import Worker
from hoplab.emu.spec import Datapath, LabSpec
from hoplab.emu.switches.back_end import SwitchBackEnd
from hoplab.emu.switches.bpf import links, program, sizing
from hoplab.emu.switches.bpf.agent import Power, Setup
from hoplab.emu.switches.bpf.switch import SwitchSetup
from hoplab.emu.switches.bpf.tools import write_tools
from hoplab.topo.topology import Topology

TOP_RATE = 1e9  # one TCP flow of single frames over four switches; benchmarks/links.py measures it
# The kernel keeps ports' egress hooks in one list, which it searches for each new one. A larger lab
# does without them, so only netem can give one of its running links a delay or a loss.
MAX_EGRESS_PORTS = 16_384

_BACKLOGS = Path("/proc/net/softnet_stat")  # a line for each CPU, whose second number is its drops


class BpfSwitches(SwitchBackEnd):
    """This process loads the program, so the agent can be started again on the same maps."""

    folder_variables = ("OVS_RUNDIR",)

    def __init__(self, spec: LabSpec, private: Path) -> None:
        super().__init__(spec, private)
        write_tools(private / TOOLS_FOLDER)
        self._log = private / "agent.log"
        self._setups: list[SwitchSetup] = []
        self._stopped: set[int] = set()
        self._one_request = threading.Lock()
        self._agent: Worker
        self._channel: Connection

    @staticmethod
    def needs(datapath: Datapath) -> Iterator[Need]:
        return program.needs()

    @staticmethod
    def switches_per_namespace(topology: Topology) -> int:
        return sizing.switches_per_namespace(topology)

    @staticmethod
    def estimate_bytes(topology: Topology) -> int:
        return sizing.estimate_bytes(topology)

    @staticmethod
    def top_rate(datapath: Datapath) -> float:
        return TOP_RATE

    def queue_room(self) -> int:
        return sys.maxsize  # the first switch frees a frame from its socket

    @property
    def first_packet_is_slow(self) -> bool:
        return True  # a hop takes three times as long while the CPU's caches lack its switch

    def take_ports(self, progress: Callable[[str], None]) -> None:
        ports: dict[Namespace, list[int]] = {}
        nodes, sharing = range(self.spec.topology.nodes), self.spec.switches_per_namespace
        for namespace, first in zip(self.namespaces, nodes[::sharing], strict=True):
            with namespace.entered():
                indexes = {name: index for index, name in socket.if_nameindex()}
            own = [self._setup(node, indexes) for node in nodes[first : first + sharing]]
            ports[namespace] = [index for each in own for index in each.interfaces.values()]
            self._setups += own
        highest = max(index for own in ports.values() for index in own)
        loaded, self._maps = program.load(highest + 1, len(nodes))
        egress = sum(map(len, ports.values())) <= MAX_EGRESS_PORTS
        for done, (namespace, interfaces) in enumerate(ports.items()):
            progress(f"attaching the switches' program: {done * sharing:,} of {len(nodes):,}")
            with namespace.entered():
                links.attach(loaded, interfaces, egress)
        os.close(loaded)

    def start(self, controllers: Sequence[Path], progress: Callable[[str], None]) -> None:
        self._controllers = controllers
        self._start_agent()

    def workers(self) -> Iterable[tuple[Worker, Sequence[int]]]:
        return [(self._agent, range(len(self._setups)))]

    def require_running(self) -> None:
        if not self._agent.running:
            last_words = (self._log.read_text(errors="replace").splitlines() or ["no cause"])[-1]
            raise MachineError(f"the switches' agent stopped: {last_words}")

    def connected(self, nodes: Iterable[int]) -> None:
        """Nothing is left to do."""

    def stop_switch(self, node: int) -> None:
        with self._one_request:
            self._stopped.add(node)
            self._ask(Power(node, on=False))

    def start_switch(self, node: int) -> None:
        with self._one_request:
            self._stopped.discard(node)
            if not self._ask(Power(node, on=True)):
                self._agent.process.wait()
                self._channel.close()
                self._start_agent()

    def flush_caches(self, nodes: Iterable[int] | None = None) -> None:
        """There are none."""

    def drops(self) -> dict[int, int]:
        """Those of the queues in which frames wait for a CPU, which all of the machine shares."""
        lines = _BACKLOGS.read_text().splitlines()
        return {cpu: int(line.split()[1], 16) for cpu, line in enumerate(lines)}

    def log(self, node: int) -> list[str]:
        """Lines that name no switch are about the agent itself."""
        own, lines = self._setups[node].device, self._log.read_text(errors="replace").splitlines()
        return [line for line in lines if line.split("|")[1:2] in ([], [own])]

    def _setup(self, node: int, indexes: Mapping[str, int]) -> SwitchSetup:
        own, names = self.spec.addressing.switches[node], self.spec.addressing.interfaces(node)
        ports = {port: indexes[name] for port, name in names.items()}
        namespace = self.namespace(node).path
        return SwitchSetup(own.device, own.datapath_id, namespace, self.door(node), ports)

    def _start_agent(self) -> None:
        self._channel, theirs = Pipe()
        command = python_command("hoplab.emu.switches.bpf.agent", theirs.fileno())
        descriptors = theirs.fileno(), *self._maps.descriptors
        with theirs, self._log.open("ab") as log:
            process = subprocess.Popen(command, pass_fds=descriptors, stdout=log, stderr=log)
        self._agent = Worker("the switches' agent", process, self.door(0))
        (self.private / "agent.pid").write_text(f"{process.pid}\n")
        with suppress(OSError):  # `require_running` tells why
            stopped = frozenset(self._stopped)
            self._channel.send(Setup(self._setups, stopped, self._controllers, self._maps))

    def _ask(self, power: Power) -> bool:
        """Returns whether the agent was there to do it."""
        with suppress(OSError, EOFError):
            self._channel.send(power)
            return bool(self._channel.recv() == power)
        return False
