"""Which datapath a lab takes, and which back end runs it."""

import os
import sys
from pathlib import Path

from hoplab.common.errors import MachineError, spell, unknown
from hoplab.emu.spec import Datapath
from hoplab.emu.switches.back_end import SwitchBackEnd
from hoplab.emu.switches.bpf.back_end import BpfSwitches
from hoplab.emu.switches.ovs.back_end import OpenVSwitch, has_kernel_datapath
from hoplab.topo.topology import Topology

BACK_ENDS: dict[Datapath, type[SwitchBackEnd]] = {
    "bpf": BpfSwitches,
    "kernel": OpenVSwitch,
    "user": OpenVSwitch,
}
VARIABLE = "HOPLAB_DATAPATH"


def choose_datapath(
    wanted: str, topology: Topology | None = None, prefer_bpf: bool = False, allow_bpf: bool = True
) -> Datapath:
    """The datapath for `auto` or a datapath's name.

    `auto` is what $HOPLAB_DATAPATH names, or else Open vSwitch, whose tools users' scripts call.
    It is `bpf` where that can run, if it is preferred or `topology` is too large for Open vSwitch.
    """
    if not Path("/proc/self/ns/net").exists():
        raise MachineError(f"labs need Linux, not {sys.platform}: use the Vagrantfile")
    if wanted == "auto" and (named := os.environ.get(VARIABLE)):
        if named not in BACK_ENDS:
            raise unknown(f"datapath in ${VARIABLE}", named, BACK_ENDS)
        wanted = named if allow_bpf or named != "bpf" else wanted
    may_be_bpf = wanted == "auto" and allow_bpf
    if wanted == "bpf" or (may_be_bpf and prefer_bpf and not _bpf_lacks()):
        return "bpf"
    if may_be_bpf and topology:
        try:
            OpenVSwitch.switches_per_namespace(topology)
        except MachineError as too_large:
            if lack := _bpf_lacks():
                hint = f"eBPF switches take less, but {lack}"
                raise MachineError(f"{too_large}. {hint}") from None
            return "bpf"
    if wanted != "user" and has_kernel_datapath():
        return "kernel"
    if wanted == "kernel":
        raise MachineError(
            f"this kernel has no openvswitch module: use {spell('datapath', 'user')}, "
            "or install the module"
        )
    return "user"


def _bpf_lacks() -> str | None:
    """Why this machine cannot run the `bpf` datapath, if it cannot."""
    return next((need.detail for need in BpfSwitches.needs("bpf") if need.blocks_labs), None)
