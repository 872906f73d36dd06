"""Open vSwitch as a lab's switches: a pair of daemons in each of their namespaces."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from hoplab.common.errors import MachineError
from hoplab.emu.linux import netlink
from hoplab.emu.linux.namespaces import in_parallel
from hoplab.emu.linux.programs import Need, check_program
from hoplab.emu.linux.workers import Worker
from hoplab.emu.spec import Datapath, LabSpec
from hoplab.emu.switches.back_end import SwitchBackEnd
from hoplab.emu.switches.ovs import sizing
from hoplab.emu.switches.ovs.buffers import output_room
from hoplab.emu.switches.ovs.daemons import FOLDER_VARIABLES, PROGRAMS, Daemon, blank_database
from hoplab.topo.topology import Topology

TUN = "/dev/net/tun"
# One TCP flow of single frames over four switches; benchmarks/links.py measures it.
TOP_RATES = {"user": 200e6, "kernel": 1e9}


def has_kernel_datapath() -> bool:
    return netlink.has_family("ovs_datapath")


class OpenVSwitch(SwitchBackEnd):
    """On its kernel datapath or in userspace."""

    folder_variables = FOLDER_VARIABLES

    def __init__(self, spec: LabSpec, private: Path) -> None:
        super().__init__(spec, private)
        nodes, sharing = range(spec.topology.nodes), spec.switches_per_namespace
        self._daemons = [
            Daemon(spec, nodes[first : first + sharing], self.namespace(first))
            for first in nodes[::sharing]
        ]

    @staticmethod
    def needs(datapath: Datapath) -> Iterator[Need]:
        yield _check_tun(needed=datapath == "user")
        if datapath == "kernel":
            yield Need("kernel datapath", True, False, "the openvswitch module is loaded")
        else:
            yield Need("kernel datapath", False, False, "no openvswitch module: userspace forwards")
        yield from (check_program(name, PROGRAMS) for name in PROGRAMS)

    @staticmethod
    def switches_per_namespace(topology: Topology) -> int:
        return sizing.switches_per_daemon(topology, _handlers())

    @staticmethod
    def estimate_bytes(topology: Topology) -> int:
        sharing = OpenVSwitch.switches_per_namespace(topology)
        return sizing.estimate_bytes(topology, sharing, _handlers())

    @staticmethod
    def top_rate(datapath: Datapath) -> float:
        return TOP_RATES[datapath]

    def queue_room(self) -> int:
        return 0 if self.in_kernel else output_room()

    @property
    def in_kernel(self) -> bool:
        return self.spec.datapath == "kernel"

    @property
    def first_packet_is_slow(self) -> bool:
        return self.in_kernel  # it goes up to each daemon

    def start(self, controllers: Sequence[Path], progress: Callable[[str], None]) -> None:
        database = blank_database(self.private)
        started = count(1)

        def start(daemon: Daemon) -> None:
            daemon.start(database, controllers)
            progress(f"starting switch daemons: {next(started)} of {len(self._daemons)}")

        in_parallel(start, self._daemons)

    def workers(self) -> Iterable[tuple[Worker, Sequence[int]]]:
        return [(worker, daemon.nodes) for daemon in self._daemons for worker in daemon.workers()]

    def require_running(self) -> None:
        for daemon in self._daemons:
            if not daemon.running:
                name = self.spec.topology.switch_name(daemon.nodes[0])
                raise MachineError(f"switch {name} stopped: {daemon.last_words()}")

    def connected(self, nodes: Iterable[int]) -> None:
        for daemon in set(map(self._daemon, nodes)):
            daemon.tune_ports()

    def stop_switch(self, node: int) -> None:
        self._daemon(node).stop_switch(node)

    def start_switch(self, node: int) -> None:
        self._daemon(node).start_switch(node)

    def flush_caches(self, nodes: Iterable[int] | None = None) -> None:
        daemons = self._daemons if nodes is None else set(map(self._daemon, nodes))
        in_parallel(Daemon.flush_cache, daemons)

    def drops(self) -> dict[int, int]:
        daemons = () if self.in_kernel else self._daemons
        return {inode: lost for daemon in daemons for inode, lost in daemon.drops().items()}

    def log(self, node: int) -> list[str]:
        return self._daemon(node).log()

    def _daemon(self, node: int) -> Daemon:
        return self._daemons[node // self.spec.switches_per_namespace]


def _handlers() -> int:
    """A daemon's handler threads, at most. The kernel datapath has one a core whatever is set."""
    return (os.cpu_count() or 1) if has_kernel_datapath() else 1


def _check_tun(needed: bool) -> Need:
    try:
        os.close(os.open(TUN, os.O_RDWR))
    except OSError as error:
        denied = isinstance(error, PermissionError) and os.geteuid() != 0
        hint = f"run it with sudo, or `sudo chmod 666 {TUN}`" if denied else "sudo modprobe tun"
        cause = f"userspace switches need {TUN} ({error.strerror}): {hint}"
        return Need("tun device", False, needed, cause)
    return Need("tun device", True, False, TUN)
