"""What a lab needs of the machine, and whether this one has it."""

import os
import shutil
import socket
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.errors import MachineError
from hoplab.common.record import Record
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.spec import Datapath
from hoplab.emu.supervisor.runtime import private_folder

# Program: (Debian's package, what needs it). No lab starts without those that "labs" need.
PROGRAMS = {
    "ovs-vswitchd": ("openvswitch-switch", "labs"),
    "ovsdb-server": ("openvswitch-switch", "labs"),
    "ovsdb-tool": ("openvswitch-switch", "labs"),
    "ovs-vsctl": ("openvswitch-switch", "labs"),
    "ip": ("iproute2", "labs"),
    "ovs-ofctl": ("openvswitch-switch", "rules --raw"),
    "mnexec": ("mininet", "shell"),
    "ifconfig": ("net-tools", "shell"),
    "ping": ("iputils-ping", "ping"),
    "iperf3": ("iperf3", "iperf"),
    "tc": ("iproute2", "--rate, --delay, --loss and fail --silent"),
    "mpirun": ("openmpi-bin", "mpirun (optional)"),
    "mpicc": ("libopenmpi-dev", "compiling MPI programs (optional)"),
    "smpirun": ("libsimgrid-dev", "running an exported SimGrid platform (optional)"),
}
TUN = "/dev/net/tun"


@dataclass(frozen=True)
class Check(Record):
    """One need. `detail` says what was found, or the cause and the mend."""

    name: str
    ok: bool
    blocks_labs: bool
    detail: str


@dataclass(frozen=True)
class Diagnosis(Record):
    """`ok` if a lab can start; `datapath` is the one that it would get."""

    ok: bool
    datapath: Datapath
    checks: tuple[Check, ...]


def search_path() -> str:
    """$PATH, and the folders of system programs, which a user's $PATH may lack."""
    return os.environ.get("PATH", os.defpath) + ":/usr/local/sbin:/usr/sbin:/sbin"


def program(name: str) -> str:
    """The path of one of `PROGRAMS`."""
    check = _check_program(name)
    if not check.ok:
        raise MachineError(check.detail)
    return check.detail


def _check_program(name: str) -> Check:
    package, user = PROGRAMS[name]
    if path := shutil.which(name, path=search_path()):
        return Check(name, True, False, path)
    mend = f"{name} is missing, and needed for {user}: sudo apt-get install {package}"
    return Check(name, False, user == "labs", mend)


def _check_namespaces() -> Check:
    """Tries for real, since containers and distributions restrict namespaces in many ways."""
    root = os.geteuid() == 0
    command = python_command("hoplab.emu.linux.sandbox", private_folder())
    attempt = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False)
    if attempt.returncode == 0:
        return Check("namespaces", True, False, "as root" if root else "without root")
    mend = "in a container, start it with --privileged" if root else "run it with sudo"
    cause = f"this user cannot make the lab's namespaces ({attempt.stderr.strip()}): {mend}"
    return Check("namespaces", False, True, cause)


def _check_tun(needed: bool) -> Check:
    try:
        os.close(os.open(TUN, os.O_RDWR))
    except OSError as error:
        denied = isinstance(error, PermissionError) and os.geteuid() != 0
        mend = f"run it with sudo, or `sudo chmod 666 {TUN}`" if denied else "sudo modprobe tun"
        cause = f"userspace switches need {TUN} ({error.strerror}): {mend}"
        return Check("tun device", False, needed, cause)
    return Check("tun device", True, False, TUN)


def has_kernel_datapath() -> bool:
    """Asks generic netlink for Open vSwitch's family, which loads the module if there is one."""
    name = b"ovs_datapath\0\0\0\0"
    get_family = struct.pack("BBHHH", 3, 1, 0, 4 + len(name), 2) + name
    controller, request = 0x10, 1
    header = struct.pack("IHHII", 16 + len(get_family), controller, request, 0, 0)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16) as generic:
            generic.send(header + get_family)
            return bool(struct.unpack_from("IH", generic.recv(4096))[1] == controller)
    except OSError:
        return False


def choose_datapath(wanted: str) -> Datapath:
    """The datapath for `--datapath auto`, `kernel` or `user`."""
    _require_linux()
    if wanted != "user" and has_kernel_datapath():
        return "kernel"
    if wanted == "kernel":
        raise MachineError(
            "this kernel has no openvswitch module: use --datapath user, or install the module"
        )
    return "user"


def _require_linux() -> None:
    if not Path("/proc/self/ns/net").exists():
        raise MachineError(f"labs need Linux, not {sys.platform}: use the Vagrantfile")


def diagnose(datapath: Datapath) -> Diagnosis:
    """Every need of a lab on this datapath."""
    module = (
        Check("kernel datapath", True, False, "the openvswitch module is loaded")
        if datapath == "kernel"
        else Check("kernel datapath", False, False, "no openvswitch module: userspace forwards")
    )
    checks = (
        _check_namespaces(),
        _check_tun(needed=datapath == "user"),
        module,
        *map(_check_program, PROGRAMS),
    )
    return Diagnosis(not any(check.blocks_labs for check in checks), datapath, checks)


def require_machine(datapath: Datapath) -> None:
    """Refuse to start a lab that this machine cannot run."""
    for check in diagnose(datapath).checks:
        if check.blocks_labs:
            raise MachineError(check.detail)
