"""Open vSwitch's daemons: a database server and a switch daemon, for one switch or a few."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hoplab.common.errors import MachineError
from hoplab.emu.links.sizes import LARGEST_FRAME
from hoplab.emu.linux import netlink
from hoplab.emu.linux.buffers import STOCK_FRAMES
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.linux.programs import program, run
from hoplab.emu.linux.workers import Worker
from hoplab.emu.spec import LabSpec
from hoplab.emu.switches.back_end import OFCTL
from hoplab.emu.switches.ovs.buffers import enlarge_output_buffer, enlarge_port_buffers, output_room

PROGRAMS = dict.fromkeys(
    ("ovs-vswitchd", "ovsdb-server", "ovsdb-tool", "ovs-vsctl"), ("openvswitch-switch", "labs")
)
FOLDER_VARIABLES = "OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR"
LOGGED = "rconn", "connmgr"  # a switch logs its connections, and the errors that it sends
START_SECONDS = 120
QUIET_ABOVE = 128  # switches; larger labs refresh their counters less often, to idle cheaply


def blank_database(folder: Path) -> bytes:
    """An empty configuration database, with the schema of the installed Open vSwitch."""
    run(["ovsdb-tool", "create", str(folder / "blank.db")], programs=PROGRAMS)
    return (folder / "blank.db").read_bytes()


class Daemon:
    """Serves the switches `nodes`, in a namespace of their own whose folder holds its files."""

    def __init__(self, spec: LabSpec, nodes: Sequence[int], namespace: Namespace) -> None:
        self.spec = spec
        self.nodes = tuple(nodes)
        self.namespace = namespace
        self.folder = namespace.folder
        self._env = {**os.environ, **dict.fromkeys(FOLDER_VARIABLES, str(self.folder))}
        self._controllers: list[Path] = []
        self._stopped: set[int] = set()
        self._server: Worker | None = None
        self._switchd: Worker | None = None

    def start(self, database: bytes, controllers: Sequence[Path]) -> None:
        """Configure the switches and start the daemon, which then calls the controllers."""
        (self.folder / "conf.db").write_bytes(database)
        # Open vSwitch accepts a controller's Unix socket only below its own run folder.
        for path in controllers:
            self._controllers.append(self.folder / path.stem)
            self._controllers[-1].symlink_to(path)
        self._start_server()
        bridges = [command for node in self.nodes for command in self._bridge(node)]
        self._vsctl("init", f"set Open_vSwitch . {self._settings()}", *bridges)
        self._start_switchd()

    @property
    def running(self) -> bool:
        return self._switchd is not None and self._switchd.running

    def workers(self) -> list[Worker]:
        return [worker for worker in (self._server, self._switchd) if worker]

    @property
    def _takes_large_frames(self) -> bool:
        return self.spec.datapath == "user" and self.spec.offloading

    def tune_ports(self) -> None:
        """Enlarge the buffers of a userspace daemon, once it has opened its ports."""
        if not self._switchd or self.spec.datapath != "user":
            return
        topology, shaping = self.spec.topology, self.spec.shaping
        # A burst that a long queue would take must not be lost before it gets there.
        if not shaping or shaping.longest_queue > STOCK_FRAMES:
            enlarge_port_buffers(self._switchd.process.pid)
        links = [shaping.of(a, b) for a in self.nodes for b in topology.neighbors(a)]
        links += [shaping.of_host(host) for node in self.nodes for host in topology.hosts_of(node)]
        if STOCK_FRAMES < sum(link.queue or 0 for link in links) <= output_room():
            self._enlarge_output(self._switchd.process.pid)

    def _enlarge_output(self, pid: int) -> None:
        """The daemon opens that socket for its first frame, so give it one too long to leave."""
        switch = self.spec.addressing.switches[self.nodes[0]]
        with suppress(MachineError):  # a fault has stopped the switch again
            frame = "00" * (LARGEST_FRAME + 100)
            self.ofctl("packet-out", switch.device, f"in_port=none packet={frame} actions=all")
        if not enlarge_output_buffer(pid) and self.running:
            raise MachineError(
                f"the send buffer of switch {switch.name} cannot be enlarged for its queues: "
                f"give queues that add up to {STOCK_FRAMES} packets a switch at most"
            )

    def stop_switch(self, node: int) -> None:
        """Kill the daemon, or remove the one switch if the daemon serves others."""
        assert self._server and self._switchd
        self._stopped.add(node)
        if len(self.nodes) == 1 or not self._server.running:
            self._switchd.end()
        else:
            self._vsctl(*self._removing_stopped())

    def start_switch(self, node: int) -> None:
        """Undo `stop_switch`, or whatever a user did to the same effect."""
        assert self._server and self._switchd
        if not self._server.running:
            self._start_server()
        self._stopped.discard(node)
        bridge = self.spec.addressing.switches[node].device
        if bridge in self._vsctl(*self._removing_stopped(), "list-br").split():
            self._vsctl(*self._calling(bridge))
        else:
            self._vsctl(*self._bridge(node))
        if not self._switchd.running:
            self._switchd.process.wait()
            self._start_switchd()

    def _removing_stopped(self) -> list[str]:
        switches = self.spec.addressing.switches
        return [f"--if-exists del-br {switches[node].device}" for node in self._stopped]

    def flush_cache(self) -> None:
        """Empty the datapath's flow cache, which credits the rules with its packets.

        By itself the cache follows new rules only some milliseconds after they are confirmed.
        `revalidator/purge` passes over a flow that another thread holds, as the revalidator does
        just then. Enabling megaflows, which are on anyway, stops those threads and then purges.
        """
        if not self._switchd or not self.running:
            return
        request = {"id": 0, "method": "upcall/enable-megaflows", "params": []}
        with suppress(ConnectionError, FileNotFoundError), socket.socket(socket.AF_UNIX) as control:
            control.settimeout(START_SECONDS)
            control.connect(str(self._control_socket(self._switchd.process)))
            control.sendall(json.dumps(request).encode())
            control.recv(4096)

    def drops(self) -> dict[int, int]:
        """The frames that a userspace daemon was too slow to read, by the inode of the socket.

        A kernel without packet diagnostics leaves the drops unexplained, which blames the machine
        unless a queue was full too.
        """
        own = set()
        with suppress(OSError):  # the daemon may be dead
            pid = (self.folder / "ovs-vswitchd.pid").read_text().strip()
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(FileNotFoundError):
                    own.add(os.readlink(entry))
            with self.namespace.entered():
                drops = netlink.packet_socket_drops()
            return {inode: lost for inode, lost in drops.items() if f"socket:[{inode}]" in own}
        return {}

    def ofctl(self, *arguments: str) -> str:
        """The output of `ovs-ofctl`, aimed at this daemon."""
        return run([*OFCTL, *arguments], env=self._env)

    def log(self, name: str = "ovs-vswitchd") -> list[str]:
        """The lines that one of the two programs has logged."""
        return (self.folder / f"{name}.log").read_text(errors="replace").splitlines()

    def last_words(self, name: str = "ovs-vswitchd") -> str:
        """Its last complaint."""
        lines = [line for line in self.log(name) if "|INFO|" not in line]
        return lines[-1].rpartition("|")[2] if lines else "it logged nothing"

    def _start_server(self) -> None:
        if self._server:
            self._server.process.wait()  # until then it holds the database's lock
        listener = self.folder / "db.sock"
        process = self._spawn("ovsdb-server", "conf.db", f"--remote=punix:{listener}")
        self._server = Worker("ovsdb-server", process)
        deadline = time.monotonic() + START_SECONDS
        while not _answers(listener):
            if not self._server.running or time.monotonic() > deadline:
                raise MachineError(f"ovsdb-server did not start: {self.last_words('ovsdb-server')}")
            time.sleep(0.005)

    def _start_switchd(self) -> None:
        process = self._spawn("ovs-vswitchd", *(f"-v{part}:console:info" for part in LOGGED))
        self._switchd = Worker("ovs-vswitchd", process, door=self._control_socket(process))

    def _control_socket(self, switchd: subprocess.Popen[bytes]) -> Path:
        return self.folder / f"ovs-vswitchd.{switchd.pid}.ctl"

    def _spawn(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = [
            program(name, PROGRAMS),
            "--pidfile",
            "-vsyslog:off",
            "-vconsole:warn",
            *arguments,
        ]
        with (self.folder / f"{name}.log").open("ab") as log, self.namespace.entered():
            return subprocess.Popen(command, cwd=self.folder, env=self._env, stdout=log, stderr=log)

    def _vsctl(self, *commands: str) -> str:
        words = [word for command in commands for word in ("--", *command.split())]
        return run(
            ["ovs-vsctl", "--no-wait", "-vsyslog:off", *words], env=self._env, programs=PROGRAMS
        )

    def _settings(self) -> str:
        settings: dict[str, object] = {
            "vlan-limit": 2,  # a detour's tag goes outside the routing's
            "n-handler-threads": 1,
            "n-revalidator-threads": 1,
            "max-idle": 3_600_000,  # ms; a flow stays cached, so latency does not depend on pauses
        }
        if self._takes_large_frames:
            settings["userspace-tso-enable"] = "true"  # hosts leave checksums and segments to us
        if self.spec.topology.nodes > QUIET_ABOVE:
            settings |= {"max-revalidator": 10_000, "stats-update-interval": 600_000}
        return " ".join(f"other_config:{key}={value}" for key, value in settings.items())

    def _calling(self, bridge: str) -> Iterator[str]:
        """The commands that give a bridge its controllers. Connections that it has are kept."""
        records = {f"@{bridge}/{path.name}": path for path in self._controllers}
        for record, path in records.items():
            yield (
                f'--id={record} create Controller target="unix:{path}" '
                "max_backoff=1000 inactivity_probe=0 connection_mode=out-of-band"
            )
        yield f"set Bridge {bridge} controller={','.join(records)}"

    def _bridge(self, node: int) -> Iterator[str]:
        switch = self.spec.addressing.switches[node]
        name = switch.device
        kind = "netdev" if self.spec.datapath == "user" else "system"
        yield f"add-br {name}"
        yield from self._calling(name)
        yield (
            f"set Bridge {name} datapath_type={kind} fail_mode=secure "
            f"other_config:datapath-id={switch.datapath_id:016x} other_config:disable-in-band=true"
        )
        ports = self.spec.addressing.interfaces(node)
        if ports:  # or the daemon deletes the queues that their links have, or are given later
            yield f"--id=@{name}/qos create QoS type=linux-noop"
        for port, interface in ports.items():
            yield f"add-port {name} {interface}"
            yield f"set Interface {interface} ofport_request={port}"
            yield f"set Port {interface} qos=@{name}/qos"
            if self.spec.bfd and port in switch.link_ports:
                ms = self.spec.bfd_interval_ms
                yield f"set Interface {interface} bfd:enable=true bfd:min_tx={ms} bfd:min_rx={ms}"


def _answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
