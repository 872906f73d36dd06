"""The processes that a lab depends on, and how to tell one that has stopped from a slow one.

No clock decides this, since on a busy machine any answer may be late. The kernel says whether a
process is waiting for the CPU or the disk, and then it is only slow.
"""

import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

LOOK_SECONDS = 1.5
MAX_MISSES = 4  # looks; so a process is given up 4.5 to 7.5 s after it has stopped

_FLAGS, _PENDING = 6, 28  # fields of /proc/PID/stat, after the name
_EXITING = 4
_STOPPED = psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP
_BUSY = psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP


class Worker:
    """One process. Messages call it `name`.

    A `door` is a Unix socket on which its main loop accepts callers, and hangs up on those that
    say nothing. Without one, a process that sleeps for ever passes for an idle one.
    A process that is given up is killed, unless it is `spared` for a user to debug.
    """

    def __init__(
        self,
        name: str,
        process: subprocess.Popen[Any],
        door: Path | None = None,
        spared: bool = False,
    ) -> None:
        self.name, self.process = name, process
        self._door, self._spared = door, spared
        self._kernels_view = psutil.Process(process.pid)
        self._knock: socket.socket | None = None
        self._misses = 0
        self._killed = False
        self._given_up = False

    @property
    def running(self) -> bool:
        return not self._killed and self.process.poll() is None

    @property
    def stopped(self) -> bool:
        """Whether a signal or a debugger holds it at this moment."""
        return self.running and is_stopped(self._kernels_view)

    @property
    def stalled(self) -> bool:
        """Whether it has been stopped for longer than a moment, and still is."""
        return self._misses >= MAX_MISSES and self.stopped

    @property
    def failure(self) -> str | None:
        """What became of it, if it has ended and not by `end`."""
        if self._given_up:
            return "stopped answering, and was ended"
        if self._killed or (code := self.process.poll()) is None:
            return None
        return f"has ended, with code {code}"

    def end(self) -> None:
        self._killed = True
        self.process.kill()

    def resume(self) -> bool:
        """Let it go on if it is stopped, and say whether it was. Waits for one that is ending."""
        with suppress(OSError):
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            if int(fields[_FLAGS]) & _EXITING or int(fields[_PENDING]) >> signal.SIGKILL - 1 & 1:
                self.process.wait()
        if stopped := self.stopped:
            with suppress(psutil.NoSuchProcess):
                self._kernels_view.resume()
        return stopped

    def look(self) -> None:
        """Call this every `LOOK_SECONDS`, from one thread. It never waits."""
        if not self.running:
            self._hang_up()
            return
        if not self.stopped and self._answered():
            self._misses = 0
        elif not self._busy():
            self._misses += 1
        if self._misses >= MAX_MISSES and not self._spared:
            self._given_up = True
            self.end()

    def _answered(self) -> bool:
        if self._knock:
            try:
                self._knock.recv(1)
            except BlockingIOError:
                return False
            except ConnectionError:
                pass
            self._hang_up()
        if self._door:
            self._knock = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
            if self._knock.connect_ex(str(self._door)):  # it is still starting
                self._hang_up()
            else:
                self._knock.shutdown(socket.SHUT_WR)
        return True

    def _hang_up(self) -> None:
        if self._knock:
            self._knock.close()
        self._knock = None

    def _busy(self) -> bool:
        """Whether any thread has work: the main one may be waiting for another that is starved."""
        with suppress(psutil.NoSuchProcess):
            threads = self._kernels_view.threads()
            return any(psutil.Process(thread.id).status() in _BUSY for thread in threads)
        return True


def resume_descendants() -> None:
    """Let the processes that workers have started go on too: a worker may wait for one."""
    for process in filter(is_stopped, psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.resume()


def is_stopped(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() in _STOPPED
    return False
