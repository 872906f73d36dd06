"""The real parts of a lab: its hosts, its switches and the links between them."""

import logging
from collections.abc import Callable, Sequence
from ipaddress import IPv4Interface
from pathlib import Path

from hoplab.controller.addressing import GATEWAY_MAC, Addressing, HostAddress
from hoplab.emu.links.shaper import End, Shaper
from hoplab.emu.linux.enter import NODES_FOLDER, VARIABLES_FILE
from hoplab.emu.linux.namespaces import Namespace, in_parallel, ip_batch
from hoplab.emu.spec import LabSpec
from hoplab.emu.switches.choice import BACK_ENDS
from hoplab.topo.topology import Link

log = logging.getLogger(__name__)


class Wiring:
    """The namespaces of a lab's hosts, its switches, and the shaper of its links."""

    def __init__(
        self,
        spec: LabSpec,
        private: Path,
        controllers: Sequence[Path],
        progress: Callable[[str], None],
    ) -> None:
        self.spec = spec
        self.private = private
        self._controllers = controllers
        self._progress = progress
        topology, self.addressing = spec.topology, spec.addressing
        self.hosts = [
            Namespace(private / f"h{host}", spec.ipv6) for host in range(topology.endpoints)
        ]
        self.switches = BACK_ENDS[spec.datapath](spec, private)
        (private / VARIABLES_FILE).write_text(" ".join(self.switches.folder_variables))
        (private / NODES_FOLDER).mkdir()
        for host, namespace in zip(self.addressing.hosts, self.hosts, strict=True):
            (private / NODES_FOLDER / host.name).symlink_to(namespace.folder)
        for node, switch in enumerate(self.addressing.switches):
            (private / NODES_FOLDER / switch.name).symlink_to(self.switches.namespace(node).folder)
        self.shaper = Shaper(
            topology,
            spec.shaping,
            private,
            self.link_end,
            self.host_ends,
            self.switches.queue_room(),
        )

    def link_end(self, switch: int, neighbor: int) -> End:
        """The end at `switch` of its link to `neighbor`."""
        interface = self.addressing.link_interface(switch, neighbor)
        return End(self.switches.namespace(switch), interface)

    def host_ends(self, host: int) -> tuple[End, End]:
        """The ends of a host's link: at the host, and at its switch."""
        own = self.addressing.hosts[host]
        at_switch = End(self.switches.namespace(own.switch), own.switch_interface)
        return End(self.hosts[host], own.interface), at_switch

    def set_ports(self, node: int, up: bool) -> None:
        """Take all interfaces of a switch up or down."""
        self.switches.namespace(node).set_up(self.addressing.interfaces(node).values(), up)

    def set_link(self, link: Link, up: bool) -> None:
        """Take both ends of a link between switches up or down."""
        for node, neighbor in link, link[::-1]:
            end = self.link_end(node, neighbor)
            end.namespace.set_up([end.interface], up)

    def connect(self, veth_commands: Sequence[str]) -> None:
        """Create the links, bring them up and give the hosts their addresses."""
        self._progress(f"making {len(veth_commands):,} links")
        log.info("making %d veth pairs", len(veth_commands))
        ip_batch(veth_commands)
        for node in range(self.spec.topology.nodes):
            self.set_ports(node, up=True)
        in_parallel(self.configure_host, range(len(self.hosts)))
        self.shaper.start()

    def configure_host(self, host: int) -> None:
        """Bring a host up, with its address."""
        if self.spec.plan:
            lines = host_commands(self.addressing, host)
        else:
            lines = ordinary_host_commands(self.addressing.hosts[host], self.spec.ipv6)
        self.hosts[host].run(["ip", "-batch", "-"], "\n".join(lines) + "\n")
        if not self.spec.offloading:
            self.hosts[host].set_offloading(self.addressing.hosts[host].interface, False)

    def start_switches(self) -> None:
        log.info("starting the switches on the %s datapath", self.spec.datapath)
        self.switches.start(self._controllers, self._progress)


def host_commands(addressing: Addressing, host: int) -> list[str]:
    """The lines for `ip -batch` that make a host send everything to the gateway, without ARP.

    The two halves of its subnet hide the address's own route. Taking the interface down removes
    them and the gateway; the own route comes back with it, and serves the subnet meanwhile.
    """
    own = addressing.hosts[host]
    device, address = f"dev {own.interface}", IPv4Interface((own.ip, own.prefix))
    routes = list(map(str, address.network.subnets())) if own.prefix < 32 else []
    if not all(end in address.network for end in addressing.span):
        routes.append("default")
    return [
        "link set dev lo up",
        f"link set {device} arp off up",
        f"address replace {address} {device}",
        f"neighbour replace {addressing.gateway} lladdr {GATEWAY_MAC} {device} nud permanent",
        *(f"route replace {to} via {addressing.gateway} {device} onlink" for to in routes),
    ]


def ordinary_host_commands(own: HostAddress, ipv6: bool) -> list[str]:
    """The lines for `ip -batch` that give a host its addresses, and leave the rest to ARP."""
    device = f"dev {own.interface}"
    lines = [
        "link set dev lo up",
        f"link set {device} up",
        f"address replace {own.ip}/{own.prefix} broadcast + {device}",
    ]
    if own.default_gateway not in (None, own.ip):
        lines.append(f"route replace default via {own.default_gateway} {device} onlink")
    if ipv6:
        lines.append(f"address replace {own.ipv6}/64 {device} nodad")
    return lines
