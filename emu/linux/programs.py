"""The programs that labs run, and what to install when one is missing."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from hoplab.common.errors import MachineError
from hoplab.common.record import Record
from hoplab.emu.linux.sandbox import search_path

# Program: (Debian's package, what needs it). No lab starts without those that "labs" need.
Programs: TypeAlias = Mapping[str, tuple[str, str]]

PROGRAMS: Programs = {
    "ip": ("iproute2", "labs"),
    "ovs-ofctl": ("openvswitch-switch", "raw rules and long queues"),
    "mnexec": ("mininet", "shell"),
    "ifconfig": ("net-tools", "shell"),
    "ping": ("iputils-ping", "ping"),
    "iperf3": ("iperf3", "iperf"),
    "tc": ("iproute2", "shaped links and silent faults"),
    "mpirun": ("openmpi-bin", "mpirun (optional)"),
    "mpicc": ("libopenmpi-dev", "compiling MPI programs (optional)"),
    "smpirun": ("libsimgrid-dev", "running an exported SimGrid platform (optional)"),
}


@dataclass(frozen=True)
class Need(Record):
    """One thing that labs need of the machine. `detail` is what was found, or cause and hint."""

    name: str
    ok: bool
    blocks_labs: bool
    detail: str


def check_program(name: str, programs: Programs = PROGRAMS) -> Need:
    """Whether one of `programs` is installed."""
    package, user = programs[name]
    if path := shutil.which(name, path=search_path()):
        return Need(name, True, False, path)
    hint = f"{name} is missing, and needed for {user}: sudo apt-get install {package}"
    return Need(name, False, user == "labs", hint)


def program(name: str, programs: Programs = PROGRAMS) -> str:
    """The path of one of `programs`."""
    need = check_program(name, programs)
    if not need.ok:
        raise MachineError(need.detail)
    return need.detail


def run(
    command: Sequence[str],
    text: str = "",
    env: Mapping[str, str] | None = None,
    programs: Programs = PROGRAMS,
) -> str:
    """The output of one of `programs`, given `text` as input. Failure is an error."""
    arguments = [program(command[0], programs), *command[1:]]
    done = subprocess.run(arguments, input=text, env=env, capture_output=True, text=True)
    if done.returncode:
        cause = "; ".join((done.stderr or done.stdout).strip().splitlines()[:2])
        raise MachineError(f"{command[0]} failed in the lab: {cause}")
    return done.stdout
