"""From users' words for an MPI job to the command that starts it in a lab."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from hoplab.common.errors import InputError, MachineError
from hoplab.common.values import Several, Whole
from hoplab.emu.linux.enter import NO_NODE, node_command
from hoplab.emu.linux.programs import program
from hoplab.emu.linux.sandbox import search_path
from hoplab.emu.supervisor import runtime
from hoplab.emu.supervisor.client import Client
from hoplab.emu.workloads.mpi import place_ranks
from hoplab.emu.workloads.mpi_launcher import launch_command
from hoplab.topo.faults import NodeName

RANKS = Whole(1, 1_000_000)


def mpi_command(
    client: Client,
    words: list[str],
    ranks: int | None,
    hosts: Sequence[NodeName] | None,
    folder: str | os.PathLike[str] | None = None,
) -> list[str]:
    """The arguments that run the program `words` in `folder`, with one rank in each host."""
    count = None if ranks is None else RANKS.read("the number of ranks", ranks)
    named = None if hosts is None else Several().read("the hosts", hosts)
    chosen = client.call(place_ranks, count, named)
    private = runtime.private_folder()
    launch = launch_command(private, chosen, _open_mpi(), [_find(words[0], folder), *words[1:]])
    return [*node_command(client.pid(), private, NO_NODE), *launch]


def _find(name: str, folder: str | os.PathLike[str] | None) -> str:
    """As mpirun looks for it: on the PATH, and then in the working `folder`."""
    local = os.path.abspath(os.path.join(folder or ".", name))
    if found := ("/" not in name and shutil.which(name, path=search_path())) or shutil.which(local):
        return os.path.abspath(found)
    if name.endswith(".c"):
        raise InputError(f"{name} is source code: compile it first, with `mpicc {name} -o PROGRAM`")
    cause = "it is not executable" if os.path.exists(local) else "there is no such program"
    raise InputError(f"cannot run {name}: {cause}")


def _open_mpi() -> str:
    """`mpirun` may be another MPI's. Debian then keeps Open MPI's under a longer name."""
    usual = program("mpirun")
    for path in filter(None, (usual, shutil.which("mpirun.openmpi"))):
        said = subprocess.run([path, "--version"], capture_output=True, check=False).stdout
        if b"open-mpi.org" in said:
            return path
    raise MachineError(f"{usual} is not Open MPI's: sudo apt-get install openmpi-bin")
