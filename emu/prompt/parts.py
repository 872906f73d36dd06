"""The nodes and interfaces of a running lab, as `py` sees them."""

import select
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from mininet.link import Intf
from mininet.log import output
from mininet.node import Host

from hoplab.common.errors import InputError
from hoplab.common.values import time_text
from hoplab.emu.links.settings import UNSHAPED
from hoplab.emu.network import LabHost, LabIntf, LabNode, LabSwitch
from hoplab.emu.operations.interfaces import InterfaceState, interface_state
from hoplab.topo.files.mininet_topo import link_units
from hoplab.topo.links import SETTINGS

FIXED = (
    "a running lab keeps its nodes and links: put them in the topology's file and start the lab "
    "again, or take them out and back with `link A B down|up` and `switch S stop|start`"
)
# Mininet's name of each link option, with Hoplab's and the value that removes it.
_LINK_OPTIONS = {"bw": ("rate", "none"), "delay": ("delay", 0), "loss": ("loss", 0)}
_MEANS = {"use_htb", "use_tbf", "use_hfsc"}  # they choose how Mininet limits a rate


def refusing(message: str) -> Callable[..., NoReturn]:
    """A method that tells the user what to do instead."""

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise InputError(message)

    return refuse


def _refuse_others(given: Mapping[str, object], known: str) -> None:
    if asked := [name for name, value in given.items() if value and name not in _MEANS]:
        raise InputError(f"a lab cannot set {', '.join(asked)} here: give {known}")


class RunningNode(LabNode):
    """A node whose shell starts when something first needs it. `net` is set once all exist."""

    net: Any = None

    @property
    def pid(self) -> int:
        self._need_shell()
        return int(self.shell.pid)

    @pid.setter
    def pid(self, _: int | None) -> None:
        """It is always the shell's."""

    def __repr__(self) -> str:
        kind = "Host" if isinstance(self, Host) else "Switch"
        interfaces = ",".join(f"{each.name}:{each.IP()}" for each in self.intfList())
        return f"<{kind} {self.name}: {interfaces}{f' pid={self.pid}' if self.shell else ''}> "

    def startShell(self, mnopts: str | None = None) -> None:
        if self.net:
            self._need_shell()

    def sendCmd(self, *args: Any, **kwargs: Any) -> Any:
        if self.waiting:
            raise InputError(
                f"{self.name} is still running `{self.lastCmd}`: wait for it with "
                f"`py {self.name}.waitOutput()`, after `py {self.name}.sendInt()` if it never ends"
            )
        if args and str(args[0]).startswith("ping -c1 "):  # Mininet's own, read as English
            args = (f"LC_ALL=C {args[0]}", *args[1:])
        return super().sendCmd(*args, **kwargs)

    def cmdPrint(self, *args: Any) -> Any:
        output(said := self.cmd(*args))
        return said

    def write(self, data: str) -> None:
        self._need_shell()
        super().write(data)

    def waitReadable(self, timeoutms: int | None = None) -> Any:
        self._need_shell()
        self.pollOut.modify(self.stdout, select.POLLIN)  # Mininet also asks if it can write
        if timeoutms is None and not self.waiting and not self.pollOut.poll(0):
            raise InputError(f"{self.name} runs no command to wait for: start one with sendCmd")
        return super().waitReadable(timeoutms)

    def setARP(self, ip: str, mac: str) -> Any:
        self.net.require_own_controller("hosts use no ARP")
        return super().setARP(ip, mac)

    def config(
        self, mac: Any = None, ip: Any = None, defaultRoute: Any = None, lo: str = "up", **more: Any
    ) -> Any:
        _refuse_others(more, "ip, mac or defaultRoute, and a link's settings to intf().config")
        return super().config(mac, ip, defaultRoute, lo)

    def addIntf(self, *args: Any, **kwargs: Any) -> None:
        if self.net:
            raise InputError(FIXED)
        super().addIntf(*args, **kwargs)

    newPort = linkTo = delIntf = deleteIntfs = refusing(FIXED)
    configDefault = refusing("nodes are configured when the lab starts: `repair` restores them")
    setCPUFrac = setCPUs = refusing("a lab limits no node's CPU: run a program under `taskset`")


class RunningHost(RunningNode, LabHost):
    """A host of a running lab."""

    stop = refusing("a host cannot be stopped: cut it off with `fail host NAME`")


class RunningSwitch(RunningNode, LabSwitch):
    """A switch of a running lab."""

    def start(self, controllers: Any = ()) -> None:
        self.net.set_part("node", [self.name], up=True)

    def stop(self, deleteIntfs: bool = False) -> None:
        self.net.set_part("node", [self.name], up=False)

    def connected(self) -> bool:
        status = self.net.status()
        return status.topology.find_switch(self.name) not in status.faults.nodes

    def vsctl(self, *arguments: str) -> Any:
        return self.cmd("ovs-vsctl", *arguments)

    attach = detach = refusing(FIXED)


class RunningIntf(LabIntf):
    """An interface whose state is read from the kernel, and whose link can be shaped."""

    @property
    def params(self) -> dict[str, Any]:
        """The link's present settings, under Mininet's names."""
        now = self.node.net.settings_of(self.link) if self.link else UNSHAPED
        delay = now.delay and time_text(now.delay)
        values = now.mbit_per_s, delay, 100 * now.loss, now.queue
        names = *_LINK_OPTIONS, "max_queue_size"
        return {name: value for name, value in zip(names, values, strict=True) if value}

    @params.setter
    def params(self, _: object) -> None:
        """Only `config` changes them."""

    def _state(self) -> InterfaceState:
        state: InterfaceState = self.node.net.call(interface_state, self.node.name, self.name)
        return state

    def status(self) -> str:
        return self._state().status

    def isUp(self, setUp: bool = False) -> bool:
        if setUp:
            self.ifconfig("up")
        return self._state().up

    def updateAddr(self) -> tuple[str | None, str | None]:
        _, _, self.mac, self.ip = self._state()
        return self.ip, self.mac

    def updateIP(self) -> str | None:
        return self.updateAddr()[0]

    def updateMAC(self) -> str | None:
        return self.updateAddr()[1]

    def setIP(self, ipstr: str, prefixLen: int | None = None) -> Any:
        self.node.net.require_own_controller("the switches route to the hosts' first addresses")
        said = super().setIP(ipstr, prefixLen)
        output("names, `probe`, `ping`, `iperf` and `traffic` keep to the first address\n")
        self.updateAddr()
        return said

    def setMAC(self, macstr: str) -> Any:
        self.node.net.require_own_controller("the switches send to the hosts' first addresses")
        said = super().setMAC(macstr)
        self.updateAddr()
        return said

    def config(self, **params: Any) -> None:
        """As Mininet's, which removes the rate, delay and loss that are not given."""
        if not self.node.net:
            return super().config(**params)
        own = {name: params.pop(name) for name in ("mac", "ip", "ifconfig", "up") if name in params}
        link = {n: params.pop(n) for n in (*_LINK_OPTIONS, "max_queue_size") if n in params}
        known = "bw, delay, loss, max_queue_size, ip, mac or up"
        _refuse_others(params, known)
        if not (own or link):
            raise InputError(f"nothing to configure: give {known}")
        if link:
            self.node.net.shape(self.link, _changes(link))
        if own:
            Intf.config(self, **own)
        if own.get("up") is False:
            self.ifconfig("down")

    delete = rename = refusing(FIXED)


def _changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """What Mininet's link options change of a link's properties."""
    given = link_units({name: value for name, value in options.items() if value})
    if "bw" in given:
        given["bw"] = f"{given['bw']}mbit"
    changes: dict[str, Any] = {}
    for name, (setting, removed) in _LINK_OPTIONS.items():
        changes |= SETTINGS[setting].read(name, given.get(name, removed))
    if "max_queue_size" in given:
        changes |= SETTINGS["queue"].read("max_queue_size", given["max_queue_size"])
    return changes
