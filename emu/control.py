"""The lab's hold on its controller: starts it, restarts it, and hears what it has confirmed."""

import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from hoplab.common.errors import NetworkError
from hoplab.controller.messages import Held, Pin, Read, Settled, Start
from hoplab.controller.pinned import PinnedPath
from hoplab.emu.linux.sandbox import python_command
from hoplab.topo.forwarding.table import ForwardingTable

RECONNECT_SECONDS = 2.5  # switches call a lost controller every second
MAX_FAILED_STARTS = 3
START_SECONDS = 240  # more for the first report: a slow machine takes long to load and compile
DRAIN_SECONDS = 0.02  # old rules stay this long, beyond the time that shaped links may take
MAX_DRAIN_SECONDS = 30  # reading the rules waits for it


class Control:
    """The lab keeps the listening socket, so that switches can call while no controller runs."""

    def __init__(self, healthy: ForwardingTable, private: Path, transit: float = 0) -> None:
        self.socket_path = private / "controller.sock"
        self.timeout = 60 + healthy.topology.nodes / 2
        self.restarts = 0
        self._healthy = healthy
        self._private = private
        self._drain = min(DRAIN_SECONDS + transit, MAX_DRAIN_SECONDS)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(self.socket_path))
        self._listener.listen(4096)
        self._changed = threading.Condition()
        self._one_request = threading.Lock()
        self._pinned: tuple[PinnedPath, ...] = ()
        self._channel: Connection | None = None
        self._settled: Settled | None = None
        self._held: Held | None = None
        self._given_up: str | None = None
        threading.Thread(target=self._keep_running, daemon=True).start()

    def settled(
        self,
        wanted: Callable[[Settled], bool] = lambda _: True,
        what: str = "confirm its rules",
        check: Callable[[], None] = lambda: None,
        allow_error: bool = False,
    ) -> Settled:
        """The controller's latest report, once there is one that is `wanted`.

        `check` is called meanwhile, and may raise to end the wait.
        """
        timeout = self.timeout + (0 if self._settled or self.restarts else START_SECONDS)
        deadline = time.monotonic() + timeout
        with self._changed:
            while not ((report := self._settled) and wanted(report)):
                if self._given_up:
                    raise NetworkError(self._given_up)
                if time.monotonic() > deadline:
                    raise NetworkError(f"the controller did not {what} within {timeout:.0f} s")
                check()
                self._changed.wait(0.2)
        if report.error and not allow_error:
            raise NetworkError(report.error)
        return report

    def pin(self, pinned: Sequence[PinnedPath]) -> None:
        """Replace the pinned paths, and return when the switches hold them."""
        with self._one_request:
            self._pinned = tuple(pinned)
            self.settled(lambda _: self._send(Pin(self._pinned)))
            self.settled(lambda report: report.pinned == self._pinned, "install the paths")

    def read(self, nodes: Iterable[int]) -> Held:
        """What these switches say that they hold. A dead one is left out."""
        with self._one_request, self._changed:
            self._held = None
            self._changed.wait_for(lambda: self._settled or self._given_up, self.timeout)
            if self._send(Read(tuple(nodes))):
                self._changed.wait_for(lambda: self._held or not self._settled, self.timeout)
            if self._held is None:
                raise NetworkError(self._given_up or "the controller stopped: try again")
            return self._held

    def _send(self, request: Pin | Read) -> bool:
        with suppress(OSError):
            if self._channel:
                self._channel.send(request)
                return True
        return False

    def _keep_running(self) -> None:
        failed_starts, patience = 0, None
        while failed_starts < MAX_FAILED_STARTS:
            self._run_once(patience)
            with self._changed:
                if self._settled:
                    failed_starts, patience = 0, RECONNECT_SECONDS
                else:
                    failed_starts += 1
                self._settled = self._channel = None
                self.restarts += 1
                self._changed.notify_all()
        log = (self._private / "controller.log").read_text(errors="replace").splitlines()
        with self._changed:
            self._given_up = f"the controller keeps stopping: {log[-1] if log else 'it is killed'}"
            self._changed.notify_all()

    def _run_once(self, patience: float | None) -> None:
        ours, theirs = Pipe()
        descriptors = self._listener.fileno(), theirs.fileno()
        command = python_command("hoplab.controller.__main__", *descriptors)
        with theirs, (self._private / "controller.log").open("ab") as log:
            process = subprocess.Popen(command, pass_fds=descriptors, stdout=log, stderr=log)
        (self._private / "controller.pid").write_text(f"{process.pid}\n")
        with ours, suppress(EOFError, OSError):
            ours.send(Start(self._healthy, self._pinned, patience, self._drain))
            self._channel = ours
            while True:
                self._hear(ours.recv())
        process.kill()
        process.wait()

    def _hear(self, message: Settled | Held) -> None:
        with self._changed:
            if isinstance(message, Held):
                self._held = message
            else:
                self._settled = message
            self._changed.notify_all()
