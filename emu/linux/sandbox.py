"""The namespaces that a lab lives in.

This program unshares them and forks their first process, which only reaps orphans and waits for
the supervisor. When any of the three ends, the kernel kills everything in the PID namespace, and
the lab's interfaces and files go with it. This program itself stays in the machine's network, where
it makes the sockets with which switches reach a remote controller.
"""

import os
import socket
import sys
from contextlib import suppress

if sys.platform == "linux":  # `python_command` serves sweeps on any system
    import resource

    from hoplab.emu.linux import syscalls

SUPERVISOR = "hoplab.emu.supervisor.server"
LOG_VARIABLE = "HOPLAB_LOG_SOCKET"  # set in the supervisor, for the processes that it starts
OUTSIDE_VARIABLE = "HOPLAB_OUTSIDE"  # the supervisor's descriptor for `machine_socket`


def search_path() -> str:
    """$PATH, and the folders of system programs, which a user's $PATH may lack."""
    return os.environ.get("PATH", os.defpath) + ":/usr/local/sbin:/usr/sbin:/sbin"


def python_command(module: str, *arguments: object) -> list[str]:
    """The command that runs one of our modules, whatever the current folder holds."""
    home = os.path.normpath(os.path.join(os.path.abspath(__file__), *[os.pardir] * 4))
    # Collecting garbage among the imports would add a fifth to their time.
    code = f"import gc, sys; gc.disable(); sys.path.append({home!r}); "
    if log := os.environ.get(LOG_VARIABLE):
        code += f"from hoplab.emu.linux.log_socket import log_to; log_to({log!r}); "
    code += f"from {module} import main; gc.freeze(); gc.enable(); main()"
    return [sys.executable, "-P", "-c", code, *map(str, arguments)]


def isolate(private: str) -> int:
    """Enter new namespaces, with a tmpfs on `private`. Returns only in their first process.

    It returns the descriptor for `machine_socket`.
    """
    flags = syscalls.CLONE_NEWNS | syscalls.CLONE_NEWPID
    if os.geteuid() != 0:
        _become_root()
    syscalls.unshare(flags | syscalls.CLONE_NEWUTS | syscalls.CLONE_NEWIPC)
    outer, inner = (end.detach() for end in socket.socketpair())
    if first := os.fork():
        _close_inherited(but=outer)
        _lend_sockets(socket.socket(fileno=outer))
        _exit_with(first)
    os.close(outer)
    syscalls.die_with_parent()
    syscalls.unshare(syscalls.CLONE_NEWNET)
    syscalls.mount("", "/", syscalls.MS_REC | syscalls.MS_SLAVE)
    syscalls.mount("proc", "/proc")
    syscalls.mount("tmpfs", private, options="mode=0700")
    return inner


def machine_socket(outside: socket.socket, family: socket.AddressFamily) -> socket.socket:
    """A new TCP socket of the machine's network, for a process inside the lab."""
    outside.send(bytes([family]))
    return socket.socket(fileno=socket.recv_fds(outside, 1, 1)[1][0])


def _lend_sockets(inside: socket.socket) -> None:
    """Answer `machine_socket` until the lab has ended."""
    with inside, suppress(OSError):
        while family := inside.recv(1):
            with socket.socket(family[0]) as made:
                socket.send_fds(inside, [family], [made.fileno()])


def _become_root() -> None:
    user, group = os.geteuid(), os.getegid()
    syscalls.unshare(syscalls.CLONE_NEWUSER)
    for name, text in (
        ("setgroups", "deny"),
        ("uid_map", f"0 {user} 1"),
        ("gid_map", f"0 {group} 1"),
    ):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def _close_inherited(but: int = 2) -> None:
    """All but the standard streams. Standard input is the lock on the lab's name."""
    os.closerange(3, but)
    os.closerange(but + 1, resource.getrlimit(resource.RLIMIT_NOFILE)[1])


def _exit_with(child: int) -> None:
    while (ended := os.wait())[0] != child:
        pass
    os._exit(1 if ended[1] else 0)


def _start_log(path: str) -> int:
    """Open the lab's log, and return the descriptor that the supervisor is to read it from."""
    from logging import getLogger

    from hoplab.emu.linux.log_socket import log_to, open_log

    descriptor = open_log(path).detach()
    os.set_inheritable(descriptor, True)
    log_to(path)
    getLogger(__name__).info("made the lab's namespaces")
    return descriptor


def main() -> None:
    """Arguments: the private folder, then the supervisor's. With none for it, only try."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    try:
        outside = isolate(sys.argv[1])
    except OSError as error:
        sys.exit(error.strerror)
    if len(sys.argv) == 2:
        return
    log = _start_log(os.path.join(sys.argv[1], "log.sock"))
    if supervisor := os.fork():
        _close_inherited()
        _exit_with(supervisor)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(outside, True)
    os.environ[OUTSIDE_VARIABLE] = str(outside)
    os.execv(sys.executable, python_command(SUPERVISOR, *sys.argv[1:], log))
