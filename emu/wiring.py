"""The real parts of a lab: its namespaces, interfaces and switch daemons."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

from hoplab.controller.addressing import GATEWAY_IP, GATEWAY_MAC, host_ip
from hoplab.emu.links.shaper import End, Shaper
from hoplab.emu.linux.namespaces import Namespace, in_parallel, ip_batch
from hoplab.emu.spec import (
    LabSpec,
    host_interface,
    host_name,
    link_interface,
    switch_interface,
    switch_name,
    switch_ports,
)
from hoplab.emu.switches.ovs.daemons import Daemon, blank_database


class Wiring:
    """`hosts[node]` is a host's namespace, and `daemon_of[node].namespace` a switch's."""

    def __init__(
        self, spec: LabSpec, private: Path, controller: Path, progress: Callable[[str], None]
    ) -> None:
        self.spec = spec
        self.private = private
        self._controller = controller
        self._progress = progress
        topology, sharing = spec.topology, spec.switches_per_daemon
        self.hosts = [Namespace(private / host_name(node)) for node in range(topology.endpoints)]
        self.daemons: list[Daemon] = []
        self.daemon_of: list[Daemon] = []
        for first in range(0, topology.nodes, sharing):
            nodes = range(first, min(first + sharing, topology.nodes))
            daemon = Daemon(spec, nodes, Namespace(private / switch_name(first)))
            self.daemons.append(daemon)
            self.daemon_of += [daemon] * len(nodes)
            for node in nodes[1:]:
                (private / switch_name(node)).symlink_to(daemon.folder)
        self.shaper = Shaper(
            topology, spec.shaping, private, self.link_end, spec.datapath == "kernel"
        )

    def link_end(self, switch: int, neighbor: int) -> End:
        return End(self.switch(switch), link_interface(self.spec.topology, switch, neighbor))

    def switch(self, node: int) -> Namespace:
        return self.daemon_of[node].namespace

    def switch_interfaces(self, node: int) -> list[str]:
        return [switch_interface(node, port) for port in switch_ports(self.spec.topology, node)]

    def connect(self, veth_commands: Sequence[str]) -> None:
        """Create the links, bring them up and give the hosts their addresses."""
        self._progress(f"making {len(veth_commands):,} links")
        ip_batch(veth_commands)
        for node in range(self.spec.topology.nodes):
            self.switch(node).set_up(self.switch_interfaces(node))
        in_parallel(self.configure_host, range(len(self.hosts)))
        self.shaper.start()

    def configure_host(self, node: int) -> None:
        """Bring a host up. It sends everything to one static neighbour, and never uses ARP.

        Taking the interface down removes that neighbour and the two routes through it. The
        address's own route comes back with the interface, and serves until this is called again.
        """
        device = f"dev {host_interface(node)}"
        lines = [
            "link set dev lo up",
            f"link set {device} arp off up",
            f"address replace {host_ip(node)}/8 {device}",
            f"neighbour replace {GATEWAY_IP} lladdr {GATEWAY_MAC} {device} nud permanent",
            f"route replace 10.0.0.0/9 via {GATEWAY_IP} {device}",
            f"route replace 10.128.0.0/9 via {GATEWAY_IP} {device}",
        ]
        self.hosts[node].run(["ip", "-batch", "-"], "\n".join(lines) + "\n")
        if self.spec.shaping:  # queues, rates and losses are meant for frames, not 64 KB bundles
            self.hosts[node].set_offloading(host_interface(node), False)

    def flush_caches(self, nodes: Iterable[int] | None = None) -> None:
        """`Daemon.flush_cache` for these switches, or for all."""
        daemons = self.daemons if nodes is None else {self.daemon_of[node] for node in nodes}
        in_parallel(Daemon.flush_cache, daemons)

    def start_daemons(self) -> None:
        database = blank_database(self.private)
        started = count(1)

        def start(daemon: Daemon) -> None:
            daemon.start(database, self._controller)
            self._progress(f"starting switch daemons: {next(started)} of {len(self.daemons)}")

        in_parallel(start, self.daemons)
