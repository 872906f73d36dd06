"""The command `sh`. In Mininet it reaches every switch, while a lab keeps each one apart."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hoplab.common.errors import InputError
from hoplab.emu.linux.enter import NODES_FOLDER, VARIABLES_FILE

_OF_ONE_DAEMON = {"ovs-vsctl", "ovs-appctl", "ovs-dpctl"}
_OF_EACH_DAEMON = {"show", "list-br"}  # commands whose outputs add up
_OF_INTERFACES = re.compile(r"(ifconfig( -a)?|ip( -\S+)* (l|link|a|addr|address)( show)?)")


@contextmanager
def reaching_switches(switches: list[Any], private: Path) -> Iterator[None]:
    """Meanwhile `ovs-ofctl` finds every switch by its name, and no tool finds the machine's own."""
    with tempfile.TemporaryDirectory(dir=private) as folder:
        for switch in switches:
            for kind in "mgmt", "snoop":
                socket = private / NODES_FOLDER / switch.name / f"{switch.params['device']}.{kind}"
                Path(folder, f"{switch.name}.{kind}").symlink_to(socket)
        os.environ.update(dict.fromkeys((private / VARIABLES_FILE).read_text().split(), folder))
        yield


def run(line: str, switches: list[Any]) -> None:
    """Run a shell's line beside the switch that it needs, if it needs one."""
    if not line:
        raise InputError("write `sh COMMAND`, as in `sh ovs-ofctl dump-flows s1`")
    if re.match(r"(sudo +)?mn\b", line):
        raise InputError("`mn` would break this lab: type `exit`, and then `hoplab down LAB`")
    terminal = {"stdin": None if sys.stdin.isatty() else subprocess.DEVNULL}
    command = ["sh", "-c", line.removeprefix("sudo ")]  # we are root, and sudo drops our variables
    places = _places(command[-1], switches)
    for switch in places:
        switch.popen(command, stdout=None, stderr=None, **terminal).wait()
    if not places:
        subprocess.call(command, stdin=terminal["stdin"])


def _places(line: str, switches: list[Any]) -> list[Any]:
    """The switches beside which the line is to run; none if it runs anywhere."""
    words = set(re.findall(r"[\w.-]+", line))
    tools = words & _OF_ONE_DAEMON
    named = [
        switch
        for switch in switches
        if (tools and switch.name in words) or words & ({*switch.intfNames()} - {"lo"})
    ]
    if len(named) == 1:
        return named
    if not named and ((tools and words & _OF_EACH_DAEMON) or _OF_INTERFACES.fullmatch(line)):
        places = {
            (switch.private / NODES_FOLDER / switch.name).resolve(): switch for switch in switches
        }
        return list(places.values())
    if tools:
        example = (named or switches)[0].name
        raise InputError(
            f"each switch has its own daemon: run it beside one, as `{example} {line}`"
        )
    return []
