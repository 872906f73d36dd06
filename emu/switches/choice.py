"""Which back end runs a datapath."""

import sys
from pathlib import Path

from hoplab.common.errors import MachineError, spell
from hoplab.emu.spec import Datapath
from hoplab.emu.switches.back_end import SwitchBackEnd
from hoplab.emu.switches.ovs.back_end import OpenVSwitch, has_kernel_datapath

BACK_ENDS: dict[Datapath, type[SwitchBackEnd]] = {"kernel": OpenVSwitch, "user": OpenVSwitch}


def choose_datapath(wanted: str) -> Datapath:
    """The datapath for `auto`, `kernel` or `user`."""
    if not Path("/proc/self/ns/net").exists():
        raise MachineError(f"labs need Linux, not {sys.platform}: use the Vagrantfile")
    if wanted != "user" and has_kernel_datapath():
        return "kernel"
    if wanted == "kernel":
        raise MachineError(
            f"this kernel has no openvswitch module: use {spell('datapath', 'user')}, "
            "or install the module"
        )
    return "user"
