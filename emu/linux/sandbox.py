"""The namespaces that a lab lives in.

This program unshares them and forks their first process, which only reaps orphans and waits for
the supervisor. When any of the three ends, the kernel kills everything in the PID namespace, and
the lab's interfaces and files go with it.
"""

import os
import resource
import sys

from hoplab.emu.linux import syscalls

SUPERVISOR = "hoplab.emu.supervisor.server"
LOG_VARIABLE = "HOPLAB_LOG_SOCKET"  # set in the supervisor, for the processes that it starts


def search_path() -> str:
    """$PATH, and the folders of system programs, which a user's $PATH may lack."""
    return os.environ.get("PATH", os.defpath) + ":/usr/local/sbin:/usr/sbin:/sbin"


def python_command(module: str, *arguments: object) -> list[str]:
    """The command that runs one of our modules, whatever the current folder holds."""
    home = os.path.normpath(os.path.join(os.path.abspath(__file__), *[os.pardir] * 4))
    code = f"import sys; sys.path.append({home!r}); "
    if log := os.environ.get(LOG_VARIABLE):
        code += f"from hoplab.emu.linux.log_socket import log_to; log_to({log!r}); "
    code += f"from {module} import main; main()"
    return [sys.executable, "-P", "-c", code, *map(str, arguments)]


def isolate(private: str) -> None:
    """Enter new namespaces, with a tmpfs on `private`. Returns only in their first process."""
    flags = syscalls.CLONE_NEWNS | syscalls.CLONE_NEWNET | syscalls.CLONE_NEWPID
    if os.geteuid() != 0:
        _become_root()
    syscalls.unshare(flags | syscalls.CLONE_NEWUTS | syscalls.CLONE_NEWIPC)
    if first := os.fork():
        _close_inherited()
        _exit_with(first)
    syscalls.die_with_parent()
    syscalls.mount("", "/", syscalls.MS_REC | syscalls.MS_SLAVE)
    syscalls.mount("proc", "/proc")
    syscalls.mount("tmpfs", private, options="mode=0700")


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


def _close_inherited() -> None:
    """All but the standard streams. Standard input is the lock on the lab's name."""
    os.closerange(3, resource.getrlimit(resource.RLIMIT_NOFILE)[1])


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
        isolate(sys.argv[1])
    except OSError as error:
        sys.exit(error.strerror)
    if len(sys.argv) == 2:
        return
    log = _start_log(os.path.join(sys.argv[1], "log.sock"))
    if supervisor := os.fork():
        _close_inherited()
        _exit_with(supervisor)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.execv(sys.executable, python_command(SUPERVISOR, *sys.argv[1:], log))
