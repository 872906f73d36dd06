"""The process that owns a lab, and runs operations in it for callers on its Unix socket."""

import logging
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from logging.handlers import QueueHandler, QueueListener
from multiprocessing.connection import Connection, wait
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from hoplab.common.errors import Cancelled, HoplabError, MachineError, speaking
from hoplab.common.logs import LOGGER
from hoplab.emu.control.launch import launch_ahead
from hoplab.emu.linux.log_socket import read_log
from hoplab.emu.linux.sandbox import LOG_VARIABLE, OUTSIDE_VARIABLE, search_path
from hoplab.emu.supervisor.protocol import Call, Done, Failed, Working, greet

if TYPE_CHECKING:
    from hoplab.emu.live import LiveLab

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 1.0
NICENESS = -10  # inherited by the switches, so that other programs delay packets less


class Caller(logging.Handler):
    """The far end of one call, which hears all that the lab logs meanwhile."""

    def __init__(self, channel: Connection) -> None:
        super().__init__()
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
                    self.channel.send(Working(text))
            except OSError:
                raise Cancelled from None

    def emit(self, record: logging.LogRecord) -> None:
        with self._lock, suppress(OSError):
            self.channel.send(record)

    @contextmanager
    def _hearing(self) -> Iterator[None]:
        """Pass the log on through a queue, so that a stopped caller holds up no part of the lab."""
        records: SimpleQueue[logging.LogRecord] = SimpleQueue()
        handler, listener = QueueHandler(records), QueueListener(records, self)
        listener.start()
        LOGGER.addHandler(handler)
        try:
            yield
        finally:
            LOGGER.removeHandler(handler)
            listener.stop()

    def answer(
        self,
        perform: Callable[[Call], Any],
        receive: Callable[[Connection], Call] = Connection.recv,
    ) -> None:
        """Receive the call, and send what `perform` makes of it, or its error."""
        reply: Done | Failed
        try:
            call = receive(self.channel)
            with self._hearing(), speaking(call.terms):
                reply = Done(perform(call))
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
        wait([creator])
        if not self.detached:
            os._exit(0)

    def start(self, channel: Connection, lab_log: socket.socket) -> None:
        from hoplab.controller.mapped import receive_mapped

        creator = Caller(channel)

        def build(call: Call) -> None:
            threading.Thread(target=read_log, args=[lab_log], daemon=True).start()
            self.lab = call.operation(*call.arguments, self.private, creator.progress)

        creator.answer(build, receive_mapped)
        try:
            self.detached = bool(self.lab and channel.recv())
            channel.send(Done(None))
        except (EOFError, OSError):
            os._exit(0)
        if not self.lab:
            os._exit(1)

    def serve(self, channel: Connection) -> None:
        caller = Caller(channel)

        def operate(call: Call) -> Any:
            if not self.lab:
                raise MachineError("the lab is still starting: wait for `hoplab up` to return")
            from hoplab.emu.live import Job

            log.debug("running %s", call.operation.__name__)
            return call.operation(Job(self.lab, caller.progress), *call.arguments, **call.keywords)

        with channel, suppress(EOFError, OSError):
            if greet(channel):
                caller.answer(operate)


def main() -> None:
    """Arguments: the private folder, the socket, the creator's channel and pidfd, and the log."""
    private, path, channel, creator, log_descriptor = sys.argv[1:]
    lab_log = socket.socket(fileno=int(log_descriptor))
    os.environ.update(PATH=search_path(), LC_ALL="C")
    os.environ[LOG_VARIABLE] = lab_log.getsockname()
    LOGGER.setLevel(logging.DEBUG)
    with suppress(OSError):  # only root may, and not every kernel groups processes by session
        os.setpriority(os.PRIO_PROCESS, 0, NICENESS)
        Path("/proc/self/autogroup").write_text(str(NICENESS))
    for descriptor in channel, creator, log_descriptor, os.environ[OUTSIDE_VARIABLE]:
        os.set_inheritable(int(descriptor), False)
    launch_ahead(Path(private))
    import_module("hoplab.emu.supervisor.startup")  # only now, so that both processes load at once
    supervisor = Supervisor(Path(private))
    threading.Thread(target=supervisor.watch, args=[int(creator)], daemon=True).start()
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen(64)
    threading.Thread(
        target=supervisor.start, args=[Connection(int(channel)), lab_log], daemon=True
    ).start()
    while True:
        caller = Connection(listener.accept()[0].detach())
        threading.Thread(target=supervisor.serve, args=[caller], daemon=True).start()
