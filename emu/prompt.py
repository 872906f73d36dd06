"""Mininet's prompt on a running lab. `hoplab shell` runs this inside the lab's namespaces."""

import pickle
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mininet.cli import CLI
from mininet.log import lg, output

from hoplab.common.errors import InputError
from hoplab.controller.addressing import addressing_of
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.live import NETWORK_FILE
from hoplab.emu.network import LabNet
from hoplab.emu.operations.inspection import place_of
from hoplab.emu.wiring import host_commands
from hoplab.topo.faults import Faults, parse_faults
from hoplab.topo.topology import Topology

# `iperf` takes the place of Mininet's own, which needs iperf 2 and telnet.
LAB_COMMANDS = (
    "capture", "fail", "iperf", "ping", "probe", "repair", "rules", "status", "trace",
    "traffic",
)  # fmt: skip


class Prompt(CLI):  # type: ignore[misc]
    """Mininet's commands, and Hoplab's with the lab's name left out."""

    readlineInited = True  # or Mininet writes a history file into the home folder

    def __init__(self, net: LabNet, topology: Topology, name: str) -> None:
        self.lab_name, self.topology = name, topology
        for label in map(topology.shown, range(topology.nodes)):
            if re.fullmatch(r"[^\W\d][^\s:]*", label):  # a number in a command stays one
                net.nameToNode.setdefault(label, net[place_of(topology, label)])
        self.prompt = "mininet> " if sys.stdin.isatty() else ""
        super().__init__(net)

    def parseline(self, line: str) -> tuple[str | None, str | None, str]:
        """Keep a node's name whole, whatever its characters."""
        first, *rest = line.split(maxsplit=1) or [""]
        if rest and first in self.mn:
            return first, rest[0], line.strip()
        parsed: tuple[str | None, str | None, str] = super().parseline(line)
        return parsed

    def onecmd(self, line: str) -> Any:
        """Let a node's name win over a command's, if a program follows it."""
        first, rest, _ = self.parseline(line)
        return self.default(line) if rest and first in self.mn else super().onecmd(line)

    def do_link(self, line: str) -> None:
        """Take a link down or up. Usage: link s1 s2 down|up, or link h1 s1 down|up"""
        match line.split():
            case [first, second, "down" | "up" as state]:
                try:
                    self._set_link(parse_faults(self.topology, [(first, second)]), state)
                except InputError as error:
                    output(f"hoplab: {error}\n")
            case _:
                output("usage: link s1 s2 down|up\n")

    def _set_link(self, link: Faults, state: str) -> None:
        name, addressing = self.topology.switch_name, addressing_of(self.topology)
        for a, b in link.links:
            self.mn.configLinkStatus(name(a), name(b), state)
        for number in link.hosts:
            host = addressing.hosts[number]
            self.mn.configLinkStatus(host.name, name(host.switch), state)
            if state == "up":  # its routes went down with it
                commands = host_commands(addressing, number)
                self.mn[host.name].cmd("; ".join(f"ip {line}" for line in commands))

    def hoplab(self, command: str, line: str) -> None:
        try:
            words = shlex.split(line)
        except ValueError as error:
            output(f"hoplab: {error}\n")
            return
        arguments = python_command("hoplab.cli.main", command, self.lab_name, *words)
        with suppress(KeyboardInterrupt):
            subprocess.call(arguments, stdin=subprocess.DEVNULL)

    def do_switch(self, line: str) -> None:
        """Stop or start a switch. Usage: switch s3 stop|start"""
        match line.split():
            case [name, "stop" | "start" as what]:
                self.hoplab("fail" if what == "stop" else "repair", f"node {name}")
            case _:
                output("usage: switch s3 stop|start\n")

    def waitForNode(self, node: Any) -> None:
        """Mininet passes input to the running program, which would swallow a piped script."""
        if self.isatty():
            super().waitForNode(node)
        while node.waiting:
            output(node.monitor())


def _add_command(command: str) -> None:
    def run(prompt: Prompt, line: str) -> None:
        prompt.hoplab(command, line)

    run.__doc__ = f"`hoplab {command}` on this lab. See: {command} --help"
    setattr(Prompt, f"do_{command}", run)


def main() -> None:
    """Arguments: the lab's name and its private folder."""
    name, private = sys.argv[1], Path(sys.argv[2])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when a pipe's reader has
    for command in LAB_COMMANDS:
        _add_command(command)
    lg.setLogLevel("output")
    lg.handlers[0].setStream(sys.stdout)
    topology, datapath = pickle.loads((private / NETWORK_FILE).read_bytes())
    net = LabNet(topology, datapath, private)
    try:
        Prompt(net, topology, name)
    finally:
        for node in net.values():
            node.terminate()
