"""The process that owns a lab, and runs operations in it for callers on its Unix socket."""

import os
import select
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hoplab.common.errors import HoplabError, MachineError
from hoplab.emu.live import Cancelled, Job, LiveLab
from hoplab.emu.machine import search_path
from hoplab.emu.supervisor.protocol import Done, Failed, Progress
from hoplab.emu.supervisor.startup import start_lab

PROGRESS_SECONDS = 1.0
NICENESS = -10  # inherited by the switches, so that other programs delay packets less


class Caller:
    """The far end of one request."""

    def __init__(self, channel: Connection) -> None:
        self.channel = channel
        self._next_check = 0.0
        self._next_report = time.monotonic() + PROGRESS_SECONDS
        self._lock = threading.Lock()

    def progress(self, text: str) -> None:
        if (now := time.monotonic()) < self._next_check:
            return
        with self._lock:
            self._next_check = now + 0.1
            try:
                if self.channel.poll():  # a caller says nothing more, so this is its leaving
                    raise Cancelled
                if now >= self._next_report:
                    self._next_report = now + PROGRESS_SECONDS
                    self.channel.send(Progress(text))
            except OSError:
                raise Cancelled from None

    def answer(self, work: Callable[[], Any]) -> None:
        """Send the result of `work`, or its error."""
        reply: Done | Failed
        try:
            reply = Done(work())
        except (Cancelled, EOFError):
            return
        except HoplabError as error:
            reply = Failed(error)
        except Exception as error:
            failure = MachineError(f"the lab failed: {type(error).__name__}: {error}")
            failure.add_note(traceback.format_exc())
            reply = Failed(failure)
        with suppress(OSError):
            self.channel.send(reply)


class Supervisor:
    """Accepts connections from the start, so that a lab can be ended while it comes up."""

    def __init__(self, private: Path) -> None:
        self.private = private
        self.detached = False
        self.lab: LiveLab | None = None

    def watch(self, creator: int) -> None:
        """End the lab when the process whose pidfd is `creator` ends, unless it is to stay."""
        poller = select.poll()
        poller.register(creator, select.POLLIN)
        poller.poll()
        if not self.detached:
            os._exit(0)

    def start(self, channel: Connection) -> None:
        creator = Caller(channel)

        def build() -> None:
            self.lab = start_lab(channel.recv(), self.private, creator.progress)

        creator.answer(build)
        try:
            self.detached = bool(self.lab and channel.recv())
            channel.send(Done(None))
        except (EOFError, OSError):
            os._exit(0)
        if not self.lab:
            os._exit(1)

    def serve(self, channel: Connection) -> None:
        caller = Caller(channel)

        def operate() -> Any:
            operation, arguments, keywords = channel.recv()
            if not self.lab:
                raise MachineError("the lab is still starting: wait for `hoplab up` to return")
            return operation(Job(self.lab, caller.progress), *arguments, **keywords)

        with channel:
            caller.answer(operate)


def main() -> None:
    """Arguments: the private folder, the socket's path, the creator's channel and its pidfd."""
    private, path, channel, creator = sys.argv[1:]
    os.environ.update(PATH=search_path(), LC_ALL="C")
    with suppress(OSError):  # only root may, and not every kernel groups processes by session
        os.setpriority(os.PRIO_PROCESS, 0, NICENESS)
        Path("/proc/self/autogroup").write_text(str(NICENESS))
    for descriptor in channel, creator:
        os.set_inheritable(int(descriptor), False)
    supervisor = Supervisor(Path(private))
    threading.Thread(target=supervisor.watch, args=[int(creator)], daemon=True).start()
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen(64)
    threading.Thread(target=supervisor.start, args=[Connection(int(channel))], daemon=True).start()
    while True:
        caller = Connection(listener.accept()[0].detach())
        threading.Thread(target=supervisor.serve, args=[caller], daemon=True).start()
