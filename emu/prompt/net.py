"""A running lab as Mininet's `net`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mininet.log import output
from mininet.topo import Topo

from hoplab.common.errors import InputError, unknown
from hoplab.common.values import Choice, Number, Rate, Whole
from hoplab.emu.links.settings import LinkSettings
from hoplab.emu.network import LabNet
from hoplab.emu.operations import faults, inspection
from hoplab.emu.operations.iperf import iperf
from hoplab.emu.operations.shaping import shape, shaping_of
from hoplab.emu.operations.tools import reply_seconds
from hoplab.emu.prompt.parts import FIXED, RunningHost, RunningIntf, RunningSwitch, refusing
from hoplab.emu.supervisor.client import Client
from hoplab.topo.faults import parse_faults
from hoplab.topo.links import Changes
from hoplab.topo.topology import Link

UDP_RATE = Rate(1e3, 1e12, bare=1)
_STATE = Choice("state", ("up", "down"))


class RunningNet(LabNet):
    """Carries Mininet's calls out by the lab's own operations, or refuses them."""

    host_class, switch_class, interface_class = RunningHost, RunningSwitch, RunningIntf

    def __init__(self, name: str, private: Path) -> None:
        self.name, self.call = name, Client(name).call
        status = self.status()
        self.topology, self._planned = status.topology, status.routing is not None
        super().__init__(self.topology, status.datapath, private)
        self.built, self.topo = True, self._as_topo()
        self.addHost = self.addSwitch = self.addLink = refusing(FIXED)
        for node in self.values():
            node.net = self

    def status(self) -> inspection.LabStatus:
        return self.call(inspection.status)

    def require_own_controller(self, reason: str) -> None:
        """Refuse what only ordinary hosts can do."""
        if self._planned:
            raise InputError(
                f"under Hoplab's routing {reason}: give addresses in the topology's file, or "
                "start the lab with a controller of your own, such as `learning`"
            )

    def set_part(self, kind: str, names: Sequence[str], up: bool) -> None:
        """Fail or repair a part, and wait until the lab has followed."""
        parts = faults.parts_named(self.topology, kind, names, seed=0)
        self.call(faults.restore if up else faults.inject, parts)

    def shape(self, link: Any, changes: Changes) -> None:
        """Change both directions of one of `links`, and say what it is like now."""
        if not link:
            raise InputError("only a link's interface can be shaped: see `intfs`")
        for warning in self.call(shape, {self._key(link): changes}, None):
            output(f"hoplab: warning: {warning}\n")
        output(f"{link}, in both directions: {self.settings_of(link)}\n")

    def settings_of(self, link: Any) -> LinkSettings:
        """What one of `links` is like now."""
        shaping, key = self.call(shaping_of), self._key(link)
        return shaping.of(*key) if isinstance(key, tuple) else shaping.of_host(key)

    def _key(self, link: Any) -> Link | int:
        """A link's two switches, or its host."""
        named = parse_faults(self.topology, [(link.intf1.node.name, link.intf2.node.name)])
        return min(named.links) if named.links else min(named.hosts)

    def _as_topo(self) -> Topo:
        topo = Topo()
        for host in self.hosts:
            topo.addHost(host.name, ip=host.params["ip"])
        for switch in self.switches:
            topo.addSwitch(switch.name, dpid=switch.dpid)
        for a, b in ((link.intf1, link.intf2) for link in self.links):
            topo.addLink(a.node.name, b.node.name, a.node.ports[a], b.node.ports[b])
        return topo

    def getNodeByName(self, *names: str) -> Any:
        for name in names:
            if name not in self:
                raise unknown("node", name, self)
        return super().getNodeByName(*names)

    __getitem__ = getNodeByName

    def configLinkStatus(self, src: Any, dst: Any, status: str) -> None:
        self.set_part("link", [str(src), str(dst)], _STATE.read("the state", status) == "up")

    def waitConnected(self, timeout: float | None = None, delay: float = 0.5) -> bool:
        """A lab's operations return when it has settled, so there is nothing to wait for."""
        return not self.status().faults.nodes

    def ping(self, hosts: Any = None, timeout: Any = None) -> Any:
        return super().ping(self._pinged(hosts), self._timeout(timeout))

    def pingFull(self, hosts: Any = None, timeout: Any = None) -> Any:
        return super().pingFull(self._pinged(hosts), self._timeout(timeout))

    def pingPair(self) -> Any:
        return self.ping(self.hosts[:2])

    def pingPairFull(self) -> Any:
        return self.pingFull(self.hosts[:2])

    def _pinged(self, hosts: Any) -> Any:
        if len(hosts or self.hosts) < 2:
            raise InputError("a ping needs two hosts")
        return hosts and [self[str(host)] for host in hosts]

    def _timeout(self, given: Any) -> int:
        """Mininet's default would wait ten seconds for each pair that is cut off."""
        if not given:
            return self.call(reply_seconds)
        number = float(given) if str(given).replace(".", "", 1).isdecimal() else given
        return math.ceil(Number(0.001, 3600).read("the timeout", number))

    def iperf(
        self,
        hosts: Any = None,
        l4Type: str = "TCP",
        udpBw: str = "10M",
        fmt: str | None = None,
        seconds: int = 5,
        port: int | None = None,
    ) -> list[str]:
        """As Mininet's, by iperf3 on a free port. Both rates are what the server received."""
        hosts = [str(host) for host in hosts or (self.hosts[0], self.hosts[-1])]
        if len(hosts) != 2 or l4Type not in ("TCP", "UDP") or fmt not in (None, "m"):
            raise InputError("write net.iperf([h1, h2], l4Type='TCP' or 'UDP'); rates are Mbit/s")
        udp_mbit = UDP_RATE.read("udpBw", udpBw) / 1e6 if l4Type == "UDP" else None
        seconds = Whole(1, 86_400).read("seconds", seconds)
        output(f"*** Iperf: testing {l4Type} bandwidth between {' and '.join(hosts)}\n")
        result = self.call(iperf, hosts[0], hosts[1], seconds, udp_mbit)
        received = f"{result.mbit_per_s:g} Mbits/sec"
        rates = [udpBw, received, received] if udp_mbit else [received, received]
        output(f"*** Results{f' ({result.congestion})' if result.congestion else ''}: {rates}\n")
        return rates

    addController = delController = refusing(
        "a lab's controller is chosen when it starts: see `controller` in `hoplab up --help`"
    )
    addNAT = refusing("a lab has no way to the outside: its hosts share your files, so use those")
    delNode = delHost = delSwitch = delLink = delLinkBetween = buildFromTopo = refusing(FIXED)
    start = build = configHosts = run = interact = refusing("the lab is running already")
    stop = refusing("the lab outlives this prompt: type `exit`, and then `hoplab down LAB`")
    startTerms = refusing("open a terminal for each host that you need: `xterm h1 h2`")
    runCpuLimitTest = refusing("a lab limits no node's CPU: run a program under `taskset`")
