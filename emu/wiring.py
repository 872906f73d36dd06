"""The real parts of a lab: its hosts, its switches and the links between them."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from hoplab.controller.addressing import GATEWAY_IP, GATEWAY_MAC, host_ip
from hoplab.emu.links.shaper import End, Shaper
from hoplab.emu.linux.enter import VARIABLES_FILE
from hoplab.emu.linux.namespaces import Namespace, in_parallel, ip_batch
from hoplab.emu.spec import (
    LabSpec,
    host_interface,
    host_name,
    link_interface,
    switch_interface,
    switch_ports,
)
from hoplab.emu.switches.choice import BACK_ENDS

log = logging.getLogger(__name__)


class Wiring:
    """The namespaces of a lab's hosts, its switches, and the shaper of its links."""

    def __init__(
        self, spec: LabSpec, private: Path, controller: Path, progress: Callable[[str], None]
    ) -> None:
        self.spec = spec
        self.private = private
        self._controller = controller
        self._progress = progress
        topology = spec.topology
        self.hosts = [Namespace(private / host_name(node)) for node in range(topology.endpoints)]
        self.switches = BACK_ENDS[spec.datapath](spec, private)
        (private / VARIABLES_FILE).write_text(" ".join(self.switches.folder_variables))
        self.shaper = Shaper(
            topology, spec.shaping, private, self.link_end, self.switches.in_kernel
        )

    def link_end(self, switch: int, neighbor: int) -> End:
        return End(
            self.switches.namespace(switch), link_interface(self.spec.topology, switch, neighbor)
        )

    def switch_interfaces(self, node: int) -> list[str]:
        return [switch_interface(node, port) for port in switch_ports(self.spec.topology, node)]

    def connect(self, veth_commands: Sequence[str]) -> None:
        """Create the links, bring them up and give the hosts their addresses."""
        self._progress(f"making {len(veth_commands):,} links")
        log.info("making %d veth pairs", len(veth_commands))
        ip_batch(veth_commands)
        for node in range(self.spec.topology.nodes):
            self.switches.namespace(node).set_up(self.switch_interfaces(node))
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

    def start_switches(self) -> None:
        log.info("starting the switches on the %s datapath", self.spec.datapath)
        self.switches.start(self._controller, self._progress)
