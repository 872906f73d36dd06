"""Runs a program in a node of a lab. Needs nothing but the standard library, to start quickly."""

import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from hoplab.emu.linux import syscalls
from hoplab.emu.linux.sandbox import python_command, search_path

INSIDE = 0  # as the lab's process id: the caller is in the lab already
NO_NODE = "-"  # as the node: only the lab's own namespaces
NODES_FOLDER = "nodes"  # has a link to the folder of each host and switch, under its name
VARIABLES_FILE = "folder-variables"  # names the variables that are set to the node's folder
ETC_FOLDER = "etc"  # has the files that nodes see in place of the machine's
TOOLS_FOLDER = "tools"  # may have programs that they run in place of the machine's

_NAME_CACHE = "/var/run/nscd"  # its daemon would answer from the machine's files
_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1)
_LONGEST_HOSTNAME = 64
_SENT_BY_TERMINAL = 0x80  # si_code


def node_command(lab_pid: int, private: os.PathLike[str], node: str) -> list[str]:
    """What to put before a command to run it in `node`, such as `h3` or `s3`."""
    return python_command("hoplab.emu.linux.enter", lab_pid, os.fspath(private), node)


def _join_lab(pid: int) -> None:
    """Returns in a child inside the lab, while this process stands for it outside."""
    folder = os.getcwd()
    kinds = ["net", "uts", "ipc", "pid", "mnt"]
    if os.readlink(f"/proc/{pid}/ns/user") != os.readlink("/proc/self/ns/user"):
        kinds.insert(0, "user")
    for descriptor in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]:
        syscalls.setns(descriptor)
    with suppress(OSError):  # a folder that is gone, or that only the caller may enter
        os.chdir(folder)
    awaited = {*_FORWARDED, signal.SIGCHLD}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if child := os.fork():
        _stand_for(child, awaited)
    syscalls.die_with_parent()
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stand_for(child: int, awaited: set[signal.Signals]) -> NoReturn:
    """Pass signals to the child, and end with its exit code. A terminal signals it directly."""
    while True:
        received = signal.sigwaitinfo(awaited)
        if received.si_signo != signal.SIGCHLD:
            if received.si_code != _SENT_BY_TERMINAL:
                os.kill(child, received.si_signo)
        elif (ended := os.waitpid(child, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            os._exit(code if code >= 0 else 128 - code)


def _join_node(private: str, node: str) -> None:
    folder = os.path.join(private, NODES_FOLDER, node)
    syscalls.setns(os.open(os.path.join(folder, "net"), os.O_RDONLY))
    syscalls.unshare(syscalls.CLONE_NEWNS | syscalls.CLONE_NEWUTS)
    socket.sethostname(node[:_LONGEST_HOSTNAME])
    with suppress(PermissionError):  # a container may forbid it; only /sys/class/net suffers
        syscalls.mount("sysfs", "/sys")
    for file in os.scandir(os.path.join(private, ETC_FOLDER)):
        with suppress(FileNotFoundError):
            syscalls.mount(file.path, f"/etc/{file.name}", syscalls.MS_BIND)
    with suppress(FileNotFoundError):
        syscalls.mount("tmpfs", _NAME_CACHE)
    with open(os.path.join(private, VARIABLES_FILE)) as names:
        os.environ.update(dict.fromkeys(names.read().split(), os.path.realpath(folder)))


def main() -> None:
    """Arguments: the process id of the lab's supervisor, its private folder, a node, a command."""
    pid, private, node, *command = sys.argv[1:]
    try:
        if int(pid) != INSIDE:
            _join_lab(int(pid))
        if node != NO_NODE:
            _join_node(private, node)
    except OSError as error:
        os.write(2, f"hoplab: cannot enter {node}: {error.strerror}\n".encode())
        sys.exit(3)
    tools = os.path.join(private, TOOLS_FOLDER)
    os.environ["PATH"] = f"{tools}:{search_path()}" if os.path.isdir(tools) else search_path()
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        os.write(2, f"hoplab: cannot run {command[0]}: {error.strerror}\n".encode())
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
