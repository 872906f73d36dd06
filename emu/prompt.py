"""Mininet's prompt on a running lab. `hoplab shell` runs this inside the lab's namespaces."""

import pickle
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mininet.cli import CLI
from mininet.log import lg, output

from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.live import NETWORK_FILE
from hoplab.emu.network import LabNet

# `iperf` takes the place of Mininet's own, which needs iperf 2 and telnet.
LAB_COMMANDS = (
    "capture", "fail", "iperf", "ping", "probe", "repair", "rules", "status", "trace",
    "traffic",
)  # fmt: skip


class Prompt(CLI):  # type: ignore[misc]
    """Mininet's commands, and Hoplab's with the lab's name left out."""

    readlineInited = True  # or Mininet writes a history file into the home folder

    def __init__(self, net: LabNet, name: str) -> None:
        self.lab_name = name
        self.prompt = "mininet> " if sys.stdin.isatty() else ""
        super().__init__(net)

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
        Prompt(net, name)
    finally:
        for node in net.values():
            node.terminate()
