"""Mininet's prompt on a running lab. `hoplab shell` runs this inside the lab's namespaces."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mininet import cli
from mininet.log import lg, output

from hoplab.common.errors import HoplabError, InputError, speaking, spell
from hoplab.common.text import read_text
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.operations.inspection import place_of
from hoplab.emu.prompt import root_shell
from hoplab.emu.prompt.net import UDP_RATE, RunningNet

LAB_COMMANDS = (
    "capture", "fail", "logs", "ping", "probe", "repair", "rules", "shape", "status", "trace",
    "traffic",
)  # fmt: skip


class Prompt(cli.CLI):  # type: ignore[misc]
    """Mininet's commands, and Hoplab's with the lab's name left out."""

    readlineInited = True  # or Mininet writes a history file into the home folder

    def __init__(self, net: RunningNet) -> None:
        topology = net.topology
        for label in map(topology.shown, range(topology.nodes)):
            if re.fullmatch(r"[^\W\d][^\s:]*", label):  # a number in a command stays one
                net.nameToNode.setdefault(label, net[place_of(topology, label)])
        self.prompt = "mininet> " if sys.stdin.isatty() else ""
        self._names = {**vars(cli), "net": net, **net}  # what `py` and `px` see
        super().__init__(net)

    def parseline(self, line: str) -> tuple[str | None, str | None, str]:
        """Keep a node's name whole, whatever its characters."""
        first, *rest = line.split(maxsplit=1) or [""]
        if rest and first in self.mn:
            return first, rest[0], line.strip()
        parsed: tuple[str | None, str | None, str] = super().parseline(line)
        return parsed

    def onecmd(self, line: str) -> Any:
        """A node's name wins over a command's, if a program follows it. Errors end nothing."""
        first, rest, _ = self.parseline(line)
        try:
            return self.default(line) if rest and first in self.mn else super().onecmd(line)
        except HoplabError as error:
            output(f"hoplab: {error}\n")
        except Exception as error:
            output(f"{type(error).__name__}: {error}\n")

    def default(self, line: str) -> None:
        first = line.split()[0]
        if first == "c0" and first not in self.mn:
            raise InputError("the controller is no node here: see `logs`, `status` and `rules`")
        super().default(line)

    def do_py(self, line: str) -> None:
        """Evaluate a Python expression, with `net` and the nodes. Usage: py h1.IP()"""
        result = eval(line, self._names)
        if result is not None and (text := result if isinstance(result, str) else repr(result)):
            output(f"{text}\n")

    def do_px(self, line: str) -> None:
        """Execute a Python statement, with `net` and the nodes. Usage: px print(h1.cmd('ls'))"""
        exec(line, self._names)
        sys.stdout.flush()

    def do_sh(self, line: str) -> None:
        """Run a shell command, beside the switch that it is about. Usage: sh ovs-vsctl show"""
        root_shell.run(line, self.mn.switches)

    def do_source(self, line: str) -> Any:
        """Read commands from a file. Usage: source FILE"""
        if not line:
            raise InputError("write `source FILE`")
        lines = read_text(line, "file of commands").splitlines()
        return any(self.onecmd(self.precmd(each)) for each in lines)

    def do_switch(self, line: str) -> None:
        """Stop or start a switch. Usage: switch s3 stop|start"""
        match line.split():
            case [name, "stop" | "start" as what]:
                self.hoplab("fail" if what == "stop" else "repair", f"node {name}")
            case _:
                raise InputError("write `switch s3 stop` or `switch s3 start`")

    def do_iperf(self, line: str) -> None:
        """`hoplab iperf`, from the first host to the last unless told. See: iperf --help"""
        if not self.mn.nameToNode.keys() & line.split() and not re.match(r"[^-]", line):
            line = f"{self.mn.hosts[0]} {self.mn.hosts[-1]} {line}"
        self.hoplab("iperf", line)

    def do_iperfudp(self, line: str) -> None:
        """Send UDP, by default 10M from the first host to the last. Usage: iperfudp 10M h1 h2"""
        rate, *hosts = line.split() or ["10M"]
        self.do_iperf(" ".join([*hosts, spell("udp_mbit", UDP_RATE.read("the rate", rate) / 1e6)]))

    def do_xterm(self, line: str, term: str = "xterm") -> None:
        """Open a terminal in each node. Usage: xterm h1 h2"""
        self._require_display("xterm", line)
        super().do_xterm(line)

    def do_gterm(self, line: str) -> None:
        """Refused: use xterm."""
        raise InputError(f"GNOME's terminal would open outside the lab: type `xterm {line}`")

    def do_x(self, line: str) -> None:
        """Run a graphical program in a node. Usage: x h1 wireshark"""
        if len(words := line.split()) < 2:
            raise InputError("write `x NODE PROGRAM`, as in `x h1 wireshark`")
        self._require_display(words[1], line)
        super().do_x(line)

    def _require_display(self, program: str, line: str) -> None:
        """A display that is reached by the network, as through ssh, is outside the lab's."""
        node = (line.split() or self.mn.hosts)[0]
        hint = f"in another terminal, run `sudo hoplab exec {self.mn.name} {node} -- bash`"
        if not re.match(r"(unix)?:", os.environ.get("DISPLAY", "")):
            raise InputError(f"there is no local X display: {hint}")
        for needed in program, "xhost":
            if not shutil.which(needed):
                raise InputError(f"{needed} is not installed: install it, or {hint}")

    def hoplab(self, command: str, line: str) -> None:
        arguments = python_command("hoplab.cli.main", command, self.mn.name, *shlex.split(line))
        with suppress(KeyboardInterrupt):
            subprocess.call(arguments, stdin=subprocess.DEVNULL)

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
    net = RunningNet(name, private)
    try:
        with speaking("command"), root_shell.reaching_switches(net.switches, private):
            Prompt(net)
    finally:
        for node in net.values():
            node.terminate()
