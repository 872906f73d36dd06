"""Hoplab's controller process, as the lab holds it: started, restarted and listened to."""

import logging
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from hoplab.common.errors import NetworkError
from hoplab.controller.mapped import send_descriptor, send_mapped
from hoplab.controller.messages import Activity, Converged, FlowDump, Read, Request, Watch
from hoplab.emu.control.launch import LOG_FILE, launch
from hoplab.emu.control.plane import ControlPlane
from hoplab.emu.linux.workers import Worker
from hoplab.topo.topology import Topology

log = logging.getLogger(__name__)

NAME = "Hoplab's controller"
RECONNECT_SECONDS = 2.5  # switches call a lost controller every second
MAX_FAILED_STARTS = 3
START_SECONDS = 240  # more for the first report: a slow machine takes long to load and compile


class OwnProcess(ControlPlane):
    """A control plane that learns the faults and the rules from Hoplab's controller.

    The lab keeps the listening socket, so that switches can call while no controller runs.
    """

    def __init__(self, topology: Topology, private: Path) -> None:
        super().__init__(private)
        self.timeout = 60 + topology.nodes / 2
        self._listener = self._listen("controller.sock")
        self._changed = threading.Condition()
        self._one_request = threading.Lock()
        self._channel: Connection | None = None
        self._converged: Converged | None = None
        self._dump: FlowDump | None = None
        self._given_up: str | None = None
        self._worker: Worker | None = None
        threading.Thread(target=self._keep_running, args=[None], daemon=True).start()

    def workers(self) -> list[Worker]:
        return [self._worker] if self._worker else []

    def revive(self, check: Callable[[], None]) -> list[str]:
        with self._changed:
            given_up, self._given_up = self._given_up, None
        if given_up:
            args = [RECONNECT_SECONDS]
            threading.Thread(target=self._keep_running, args=args, daemon=True).start()
        return [NAME] if given_up else []

    def _require_working(self) -> None:
        if self._given_up:
            raise NetworkError(self._given_up)
        if self._worker and self._worker.stalled:
            raise NetworkError(f"{NAME} is stopped: `repair` lets it go on")

    def await_ready(self, check: Callable[[], None]) -> None:
        self.converged(lambda seen: bool(seen.error) or not seen.faults, "see every port", check)

    def converged(
        self,
        wanted: Callable[[Converged], bool] = lambda _: True,
        what: str = "confirm its rules",
        check: Callable[[], None] = lambda: None,
        allow_error: bool = False,
    ) -> Converged:
        timeout = self.timeout + (0 if self._converged or self.restarts else START_SECONDS)
        deadline = time.monotonic() + timeout
        with self._changed:
            while not ((report := self._converged) and wanted(report)):
                self._require_working()
                if time.monotonic() > deadline:
                    raise NetworkError(f"the controller did not {what} within {timeout:.0f} s")
                check()
                self._changed.wait(0.2)
        if report.error and not allow_error:
            raise NetworkError(report.error)
        return report

    def read(self, nodes: Iterable[int]) -> FlowDump:
        with self._one_request, self._changed:
            self._dump = None
            self._changed.wait_for(lambda: self._converged or self._given_up, self.timeout)
            if self._send(Read(tuple(nodes))):
                deadline = time.monotonic() + self.timeout
                while self._dump is None and self._converged and time.monotonic() < deadline:
                    self._require_working()
                    self._changed.wait(0.2)
            if self._dump is None:
                raise NetworkError(self._given_up or "the controller stopped: try again")
            return self._dump

    @abstractmethod
    def _first_message(self, reconnect: float | None) -> Watch:
        """What a new process is told. After a restart, switches call within `reconnect` seconds."""

    def _send(self, request: Request) -> bool:
        with suppress(OSError):
            if self._channel:
                self._channel.send(request)
                return True
        return False

    def _keep_running(self, reconnect: float | None) -> None:
        failed_starts = 0
        while failed_starts < MAX_FAILED_STARTS:
            self._run_once(reconnect)
            with self._changed:
                if self._converged:
                    failed_starts, reconnect = 0, RECONNECT_SECONDS
                else:
                    failed_starts += 1
                self._converged = self._channel = None
                self.restarts += 1
                self._changed.notify_all()
        lines = (self._private / LOG_FILE).read_text(errors="replace").splitlines()
        with self._changed:
            cause = (lines or ["it is killed"])[-1]
            self._given_up = f"the controller keeps stopping: {cause}; `repair` starts it again"
            self._changed.notify_all()

    def _run_once(self, reconnect: float | None) -> None:
        process, ours = launch(self._private)
        self._worker = Worker(NAME, process, spared=True)
        (self._private / "controller.pid").write_text(f"{process.pid}\n")
        with ours, suppress(EOFError, OSError):
            send_descriptor(ours, self._listener.fileno())
            send_mapped(ours, self._first_message(reconnect))
            self._channel = ours
            while True:
                message = ours.recv()
                self.activity = message.text if isinstance(message, Activity) else ""
                with self._changed:
                    if isinstance(message, FlowDump):
                        self._dump = message
                    elif isinstance(message, Converged):
                        self._converged = message
                    self._changed.notify_all()
        process.kill()
        log.info("the controller ended with code %d", process.wait())
