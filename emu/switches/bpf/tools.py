"""Open vSwitch's tools, as a user finds them in a lab of eBPF switches."""

import shlex
from pathlib import Path

from hoplab.emu.linux.programs import check_program
from hoplab.emu.switches.back_end import OFCTL

_OF_DAEMONS = "ovs-vsctl", "ovs-appctl", "ovs-dpctl"
_NO_DAEMON = (
    "this lab has eBPF switches, which answer only ovs-ofctl: "
    "for {tool}, start it on the datapath kernel or user"
)


def write_tools(folder: Path) -> None:
    """`ovs-ofctl` offers OpenFlow 1.3 without being told, and the others say why they fail."""
    scripts = {
        tool: f"echo {shlex.quote('hoplab: ' + _NO_DAEMON.format(tool=tool))} >&2; exit 1"
        for tool in _OF_DAEMONS
    }
    if (ofctl := check_program(OFCTL[0])).ok:
        scripts[OFCTL[0]] = f'exec {shlex.join([ofctl.detail, *OFCTL[1:]])} "$@"'
    folder.mkdir()
    for tool, script in scripts.items():
        (folder / tool).write_text(f"#!/bin/sh\n{script}\n")
        (folder / tool).chmod(0o755)
