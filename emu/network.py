"""The lab as a Mininet network.

Mininet's classes run a shell in every node and a command for every setting. These subclasses
keep its model and its phases, but make the settings by netlink, and start a node's shell
only when someone types to it.
"""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

from mininet.link import Intf, Link
from mininet.net import Mininet
from mininet.node import Host, Node, Switch

from hoplab.controller.addressing import addressing_of
from hoplab.emu.links.shaper import Shaper
from hoplab.emu.links.sizes import HOST_MTU, LINK_MTU
from hoplab.emu.linux.enter import INSIDE, node_command
from hoplab.emu.linux.interfaces import Plug
from hoplab.emu.linux.namespaces import Namespace
from hoplab.emu.names import write_name_files
from hoplab.emu.spec import Datapath
from hoplab.emu.switches.choice import BACK_ENDS
from hoplab.emu.wiring import Wiring
from hoplab.topo.topology import Topology


class LabNode(Node):  # type: ignore[misc]
    """A node whose namespace the lab holds open, so that it needs no process."""

    isSetup = True  # `doctor` checks for the programs

    def __init__(self, name: str, private: Path, **params: Any) -> None:
        self.private = private
        super().__init__(name, **{**params, "inNamespace": True})

    def startShell(self, mnopts: str | None = None) -> None:
        """Put off until the first command."""

    def _need_shell(self) -> None:
        if not self.shell:
            self.inNamespace = False  # or Mininet gives the shell a new one
            super().startShell()

    def cmd(self, *args: Any, **kwargs: Any) -> Any:
        self._need_shell()
        return super().cmd(*args, **kwargs)

    def sendCmd(self, *args: Any, **kwargs: Any) -> Any:
        self._need_shell()
        return super().sendCmd(*args, **kwargs)

    def popen(self, *args: Any, **kwargs: Any) -> Any:
        return super().popen(*args, **{**kwargs, "mncmd": []})

    def _popen(self, cmd: list[str], **params: Any) -> Any:
        return subprocess.Popen([*node_command(INSIDE, self.private, self.name), *cmd], **params)


class LabHost(LabNode, Host):  # type: ignore[misc]
    """A host with one interface."""


class LabSwitch(LabNode, Switch):  # type: ignore[misc]
    """A switch of the lab's back end."""

    def __init__(self, name: str, **params: Any) -> None:
        super().__init__(name, **params)
        self.controlIntf = LabIntf("lo", self, port=0, moveIntfFn=lambda *_: None)

    def start(self, controllers: Sequence[Any]) -> None:
        """`batchStartup` starts all switches together."""

    @classmethod
    def batchStartup(cls, switches: Sequence["LabSwitch"]) -> Sequence["LabSwitch"]:
        switches[0].params["wiring"].start_switches()
        return switches

    def dpctl(self, command: str, *arguments: str) -> Any:
        return self.cmd(self.params["back_end"].dpctl(self.params["device"], command), *arguments)


class LabIntf(Intf):  # type: ignore[misc]
    """An interface that the lab's wiring configures."""

    def config(self, **params: Any) -> None:
        self.ip, self.prefixLen = params.get("ip"), params.get("prefix")

    def updateIP(self) -> Any:
        return self.ip


class LabLink(Link):  # type: ignore[misc]
    """A veth pair that is created later, with all others."""

    def makeIntfPair(self, *args: Any, **kwargs: Any) -> None:
        """`LabNet.configHosts` makes all pairs together."""

    def cables(
        self, homes: Mapping[str, Namespace], indexes: Iterator[int], shaper: Shaper
    ) -> list[tuple[Plug, Plug]]:
        """One veth pair, or two that meet in the relay's namespace. `homes` go by nodes' names."""
        mtu = HOST_MTU if isinstance(self.intf1.node, LabHost) else LINK_MTU
        first, second = (
            Plug(homes[end.node.name], end.name, next(indexes), mtu, end.mac)
            for end in (self.intf1, self.intf2)
        )
        peers = shaper.stubs(first.name, second.name)
        stubs = [Plug(*peer, next(indexes), mtu) for peer in peers]
        return [(first, stubs[0]), (second, stubs[1])] if stubs else [(first, second)]


class LabNet(Mininet):  # type: ignore[misc]
    """A network's switches, hosts and links, with the names and numbers of its addressing.

    With a `wiring`, `build` and `start` create them. Without, this describes a running lab.
    """

    host_class, switch_class, interface_class = LabHost, LabSwitch, LabIntf

    def __init__(
        self, topology: Topology, datapath: Datapath, private: Path, wiring: Wiring | None = None
    ) -> None:
        Mininet.inited = True  # its own set-up would change the machine's sysctls
        super().__init__(
            switch=self.switch_class,
            host=self.host_class,
            link=LabLink,
            intf=self.interface_class,
            controller=None,
            build=False,
        )
        self.wiring = wiring
        addressing = addressing_of(topology)
        lab = {"private": private, "wiring": wiring, "back_end": BACK_ENDS[datapath]}
        for switch in addressing.switches:
            dpid = f"{switch.datapath_id:x}"
            self.addSwitch(switch.name, dpid=dpid, device=switch.device, **lab)
        for host in addressing.hosts:
            self.addLink(
                self.addHost(host.name, private=private, ip=f"{host.ip}/{host.prefix}"),
                self.switches[host.switch],
                host.own_port,
                host.port,
                intfName1=host.interface,
                intfName2=host.switch_interface,
                addr1=host.mac,
                params1={"ip": host.ip, "prefix": host.prefix},
            )
        for a, b in topology.links:
            self.addLink(
                self.switches[a],
                self.switches[b],
                addressing.switches[a].link_ports[topology.port(a, b)],
                addressing.switches[b].link_ports[topology.port(b, a)],
                intfName1=addressing.link_interface(a, b),
                intfName2=addressing.link_interface(b, a),
            )

    def configHosts(self) -> None:
        """The last phase of `build`: create the links and configure the hosts."""
        if wiring := self.wiring:
            write_name_files(wiring.addressing, wiring.private)
            indexes = count(1000)  # clear of those that the kernel gives to the switches' own
            each_link = (link.cables(wiring.homes, indexes, wiring.shaper) for link in self.links)
            wiring.connect(list(chain.from_iterable(each_link)))
