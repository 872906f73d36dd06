"""What a lab needs of the machine, and whether this one has it."""

import os
import subprocess
from dataclasses import dataclass

from hoplab.common.errors import MachineError
from hoplab.common.record import Record
from hoplab.emu.linux.programs import PROGRAMS, Need, check_program
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.spec import Datapath
from hoplab.emu.supervisor.runtime import private_folder
from hoplab.emu.switches.choice import BACK_ENDS


@dataclass(frozen=True)
class Diagnosis(Record):
    """Whether a lab can start (`ok`), on which `datapath`, and each thing that it needs.

    `datapath` is that of `up`, and `run_datapath` that of `run`. `datapaths` tells of each whether
    a small lab worked on it.
    """

    ok: bool
    datapath: Datapath
    checks: tuple[Need, ...]
    run_datapath: Datapath | None = None
    datapaths: tuple[Need, ...] = ()


def diagnose(datapath: Datapath) -> Diagnosis:
    """Every need of a lab on this datapath."""
    of_switches = BACK_ENDS[datapath].needs(datapath)
    needs = _check_namespaces(), *of_switches, *map(check_program, PROGRAMS)
    return Diagnosis(not any(need.blocks_labs for need in needs), datapath, needs)


def require_machine(datapath: Datapath) -> None:
    """Refuse to start a lab that this machine cannot run."""
    for need in diagnose(datapath).checks:
        if need.blocks_labs:
            raise MachineError(need.detail)


def _check_namespaces() -> Need:
    """Try for real, since containers and distributions restrict namespaces in many ways."""
    root = os.geteuid() == 0
    command = python_command("hoplab.emu.linux.sandbox", private_folder())
    attempt = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False)
    if attempt.returncode == 0:
        return Need("namespaces", True, False, "as root" if root else "without root")
    hint = "in a container, start it with --privileged" if root else "run it with sudo"
    cause = f"this user cannot make the lab's namespaces ({attempt.stderr.strip()}): {hint}"
    return Need("namespaces", False, True, cause)
