"""The real parts of a lab: its hosts, its switches and the links between them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from ipaddress import IPv4Interface, IPv4Network, IPv6Interface
from pathlib import Path
from typing import TypeVar

from hoplab.common.errors import MachineError
from hoplab.controller.addressing import GATEWAY_MAC, Addressing, HostAddress
from hoplab.emu.links.shaper import End, Shaper
from hoplab.emu.linux import netlink
from hoplab.emu.linux.enter import NODES_FOLDER, VARIABLES_FILE
from hoplab.emu.linux.interfaces import Interface, Plug, add_veth
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.spec import LabSpec
from hoplab.emu.switches.choice import BACK_ENDS
from hoplab.topo.topology import Link

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_EVERYWHERE = IPv4Network("0.0.0.0/0")


class Wiring:
    """The namespaces of a lab's hosts, its switches, and the shaper of its links.

    `homes` has the namespace of each host and switch, by its name. After `connect`, `indexes`
    has the index of each interface, which no other in the lab shares.
    """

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
            Namespace(private / f"h{host}", spec.ipv6)
            for host in counted(range(topology.endpoints), "making hosts", progress)
        ]
        self.switches = BACK_ENDS[spec.datapath](spec, private)
        (private / VARIABLES_FILE).write_text(" ".join(self.switches.folder_variables))
        names = [host.name for host in self.addressing.hosts]
        names += (switch.name for switch in self.addressing.switches)
        homes = *self.hosts, *map(self.switches.namespace, range(topology.nodes))
        self.homes = dict(zip(names, homes, strict=True))
        (private / NODES_FOLDER).mkdir()
        for name, namespace in self.homes.items():
            (private / NODES_FOLDER / name).symlink_to(namespace.folder)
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

    def connect(self, cables: Sequence[tuple[Plug, Plug]]) -> None:
        """Create the links, bring them up and give the hosts their addresses."""
        log.info("making %d veth pairs", len(cables))
        self.indexes = {plug.name: plug.number for cable in cables for plug in cable}
        nodes = range(self.spec.topology.nodes)
        try:
            with netlink.Channel() as channel:
                for first, second in counted(cables, "making links", self._progress):
                    add_veth(channel, first, second)
            self.switches.take_ports(self._progress)
            for node in counted(nodes, "bringing up the switches' ports", self._progress):
                self.set_ports(node, up=True)
            for host in counted(range(len(self.hosts)), "configuring hosts", self._progress):
                self.configure_host(host)
        except OSError as error:
            raise MachineError(f"the lab's links cannot be made: {error.strerror}") from None
        self.shaper.start()

    def configure_host(self, host: int) -> None:
        """Bring a host up, with its address."""
        own, namespace = self.addressing.hosts[host], self.hosts[host]
        with namespace.entered(), netlink.Channel() as channel:
            Interface(channel, "lo").bring_up()
            if self.spec.plan:
                _route_to_gateway(Interface(channel, own.interface), own, self.addressing)
            else:
                _leave_to_arp(Interface(channel, own.interface), own, self.spec.ipv6)
        if not self.spec.offloading:
            namespace.set_offloading(own.interface, False)

    def start_switches(self) -> None:
        log.info("starting the switches on the %s datapath", self.spec.datapath)
        self.switches.start(self._controllers, self._progress)


def counted(items: Sequence[Item], step: str, progress: Callable[[str], None]) -> Iterator[Item]:
    """The items, while `progress` is told how many of them the step has done."""
    for done, item in enumerate(items):
        progress(f"{step}: {done:,} of {len(items):,}")
        yield item


def _route_to_gateway(interface: Interface, own: HostAddress, addressing: Addressing) -> None:
    """Make a host send everything to the gateway, without ARP.

    The two halves of its subnet hide the address's own route. Taking the interface down removes
    them and the gateway; the own route comes back with it, and serves the subnet meanwhile.
    The gateway's entry is permanent, so it does not count towards the machine's neighbour table.
    """
    address = IPv4Interface((own.ip, own.prefix))
    routes = list(address.network.subnets()) if own.prefix < 32 else []
    if not all(end in address.network for end in addressing.span):
        routes.append(_EVERYWHERE)
    interface.bring_up(arp=False)
    interface.add_address(address)
    interface.add_neighbour(addressing.gateway, GATEWAY_MAC)
    for network in routes:
        interface.add_route(network, addressing.gateway)


def _leave_to_arp(interface: Interface, own: HostAddress, ipv6: bool) -> None:
    """Give a host its addresses, as an ordinary host has them."""
    interface.bring_up()
    interface.add_address(IPv4Interface((own.ip, own.prefix)), broadcast=own.prefix < 31)
    if own.default_gateway and own.default_gateway != own.ip:
        interface.add_route(_EVERYWHERE, own.default_gateway)
    if ipv6:
        interface.add_address(IPv6Interface((own.ipv6, 64)))
