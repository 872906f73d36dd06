"""Starts Open MPI with a rank in each of some hosts.

`mpirun` uses the first host's interface, takes all the hosts for remote machines, and reaches them
by a script in place of `ssh`. It is the first process of a PID namespace, with its files on a
private tmpfs: however it ends, its daemons, its ranks and its files go with it.
"""

import os
import shlex
import signal
import socket
import sys
from pathlib import Path
from typing import NoReturn

from hoplab.emu.linux import syscalls
from hoplab.emu.linux.enter import INSIDE, NODES_FOLDER, node_command
from hoplab.emu.linux.sandbox import python_command

AGENT = "hoplab-mpi-agent"
LOOPBACK = "127.0.0.0/8"  # a host's only other address is that of its link

_ENDING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}

# These override the user's own, since they are what keeps messages on the emulated links.
_LIBRARY = {
    "pml": "ob1",
    "btl": "tcp,self",
    "btl_tcp_if_exclude": LOOPBACK,
    "osc": "^ucx",
}
_RUNTIME = {
    "oob_tcp_if_exclude": LOOPBACK,
    "if_base_do_not_resolve": "1",  # there is no name server in a lab
    "ras": "^slurm,gridengine",  # a batch system's allocation is not ours
}


def launch_command(private: Path, hosts: list[str], mpirun: str, command: list[str]) -> list[str]:
    """What to run in the lab's own namespaces."""
    return python_command(__name__, private, ",".join(hosts), mpirun, *command)


def _environment(folder: Path) -> dict[str, str]:
    """Open MPI 4 reads its runtime's settings from OMPI_, and 5 from PRTE_."""
    settings = {f"OMPI_MCA_{name}": value for name, value in (_LIBRARY | _RUNTIME).items()}
    settings |= {f"PRTE_MCA_{name}": value for name, value in _RUNTIME.items()}
    for prefix, runtime, starter in ("OMPI", "orte", "rsh"), ("PRTE", "prte", "ssh"):
        settings |= {
            f"{prefix}_MCA_{runtime}_tmpdir_base": str(folder),
            f"{prefix}_MCA_plm": starter,
            f"{prefix}_MCA_plm_{starter}_agent": AGENT,
            f"{prefix}_MCA_plm_{starter}_no_tree_spawn": "1",
            f"{prefix}_MCA_plm_{starter}_num_concurrent": "4096",
        }
    path = f"{folder}:{os.environ['PATH']}"
    own = {name: value for name, value in os.environ.items() if not name.endswith("tcp_if_include")}
    return {"OMPI_MCA_mpi_yield_when_idle": "1", **own, **settings, "PATH": path}


def _script(path: Path, *lines: str) -> str:
    path.write_bytes(os.fsencode("\n".join(["#!/bin/sh", *lines, ""])))
    path.chmod(0o700)
    return path.name


def _become_mpirun(private: Path, hosts: list[str], mpirun: str, command: list[str]) -> NoReturn:
    syscalls.setns(os.open(private / NODES_FOLDER / hosts[0] / "net", os.O_RDONLY))
    syscalls.unshare(syscalls.CLONE_NEWNS | syscalls.CLONE_NEWUTS)
    folder = private / "mpi"
    folder.mkdir(exist_ok=True)
    syscalls.mount("tmpfs", str(folder), options="mode=0700")
    socket.sethostname("mpirun")
    *enter, _ = node_command(INSIDE, private, "")
    inside = '"mount -n -t proc proc /proc; $*"'  # so that /proc agrees with the ranks' own ids
    # mpirun would cut a name at its first dot, and take a host called `mpirun` for itself.
    aliases = {f"rank{rank}": host for rank, host in enumerate(hosts)}
    cases = (f"{alias}) host={shlex.quote(host)};;" for alias, host in aliases.items())
    entering = f'exec {shlex.join(enter)} "$host" sh -c {inside}'
    _script(folder / AGENT, "case $1 in", *cases, "esac; shift", entering)
    # In a script, the program's arguments are safe from mpirun, which would read `:` and `--mca`.
    rank = _script(folder / "hoplab-mpi-rank", f"exec {shlex.join(command)}")
    placing = "--host", ",".join(aliases), "-n", str(len(hosts)), "--bind-to", "none"
    # By its bare name, or it would put its own folder first on the ranks' PATH.
    os.execve(mpirun, ["mpirun", "--allow-run-as-root", *placing, rank], _environment(folder))


def _wait_for(child: int) -> int:
    """Its exit code. The kernel lets it be reaped only when its namespace is empty."""
    while (received := signal.sigwait({*_ENDING, signal.SIGCHLD})) == signal.SIGCHLD:
        if (ended := os.waitpid(child, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            return code if code >= 0 else 128 - code
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return 128 + received


def main() -> None:
    """Arguments: the lab's private folder, hosts joined by commas, mpirun's path, a command."""
    private, hosts, mpirun, *command = sys.argv[1:]
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {*_ENDING, signal.SIGCHLD})
    syscalls.unshare(syscalls.CLONE_NEWPID)
    if child := os.fork():
        os._exit(_wait_for(child))
    syscalls.die_with_parent()
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    _become_mpirun(Path(private), hosts.split(","), mpirun, command)
