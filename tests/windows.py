"""Makes Hoplab's own modules see only what Python has on Windows, which is less than on macOS.

As `sitecustomize` it does so in every process. Libraries see the real system.
"""

import builtins
import types

MISSING_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty", "readline"}
MISSING_NAMES = {
    "os": "chown fork getegid geteuid getgid getuid killpg mkfifo sched_getaffinity setsid uname "
    "sysconf O_CLOEXEC O_NONBLOCK",
    "select": "epoll poll POLLIN EPOLLIN",
    "signal": "SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 pthread_sigmask",
    "socket": "AF_NETLINK AF_PACKET AF_UNIX CMSG_SPACE MSG_DONTWAIT TCP_CONGESTION TCP_INFO",
    "ctypes": "CDLL",  # for `CDLL(None)`
    "sys": "",
}
real_import = builtins.__import__


class Reduced(types.ModuleType):
    def __getattr__(self, name):
        if name in MISSING_NAMES[self.__name__].split():
            raise AttributeError(f"Windows has no {self.__name__}.{name}")
        if (self.__name__, name) == ("sys", "platform"):
            return "win32"
        return getattr(real_import(self.__name__), name)


def reduced_import(name, globals=None, *more, **keywords):
    if (globals or {}).get("__name__", "").startswith("hoplab"):
        if name in MISSING_MODULES:
            raise ModuleNotFoundError(f"Windows has no {name}", name=name)
        if name in MISSING_NAMES:
            return Reduced(name)
    return real_import(name, globals, *more, **keywords)


builtins.__import__ = reduced_import
