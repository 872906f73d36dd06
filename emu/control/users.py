"""A user's controller: apps that run in the lab, or a remote one.

Each switch calls two controllers. The user's gets the packets and makes the rules, through a
relay. Hoplab's only watches, so the lab knows its faults and its rules whatever the other does.
"""

import logging
import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import IO, cast

from hoplab.common.errors import InputError, NetworkError
from hoplab.controller.addressing import addressing_of
from hoplab.controller.apps.choice import OPENFLOW_PORT, Apps, Remote, without_plan
from hoplab.controller.apps.messages import Launch, Launched
from hoplab.controller.messages import Converged, Watch
from hoplab.controller.pinned import PinnedPath
from hoplab.emu.control.channel import Channel
from hoplab.emu.control.own_process import OwnProcess
from hoplab.emu.linux import netlink
from hoplab.emu.linux.interfaces import Interface
from hoplab.emu.linux.sandbox import OUTSIDE_VARIABLE, python_command
from hoplab.emu.linux.workers import Worker
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

log = logging.getLogger(__name__)

LOAD_SECONDS = 25
CONNECT_SECONDS = 10  # without a further switch getting through
QUIET_SECONDS = 0.3
MAX_QUIET_WAIT_SECONDS = 5  # some apps never stop changing rules
POLL_SECONDS = 0.02
MAX_ERRORS = 64  # different ones


class UsersControl(OwnProcess):
    """The apps start at once, and the switches reach them after `connect`."""

    def __init__(self, controller: Apps | Remote, topology: Topology, private: Path) -> None:
        self._controller, self._topology = controller, topology
        self._switches = addressing_of(topology).switches
        super().__init__(topology, private)
        self._errors: Counter[str] = Counter()
        self._failure: str | None = None
        self._listening = threading.Event()
        self._asking = threading.Lock()
        self._connecting = False
        self._apps: Worker | None = None
        self._heard, self._earlier = Channel(), Channel()  # from this relay, and from past ones
        self._descriptors = [self._listen("relay.sock").detach()]
        if isinstance(controller, Remote):
            self._address = controller.ip, controller.port
            self._descriptors.append(int(os.environ[OUTSIDE_VARIABLE]))
            self.transcript.add(f"hoplab: {controller} runs outside the lab, and so does its log")
            self._listening.set()
        else:
            self._address = "127.0.0.1", OPENFLOW_PORT
            with netlink.Channel() as channel:
                Interface(channel, "lo").bring_up()
            self._launch = Launch(controller, 2 * len(topology.links) + topology.endpoints)
            self._start_apps()
        self._start_relay()

    def workers(self) -> list[Worker]:
        return [*super().workers(), self._relay_worker, *([self._apps] if self._apps else [])]

    def keep_relay(self) -> None:
        with self._asking:
            if failure := self._relay_worker.failure:
                log.info("the relay %s: starting it again", failure)
                self._earlier, self._heard = self._earlier.then(self._heard), Channel()
                self._relay.close()
                self._start_relay()

    def revive(self, check: Callable[[], None]) -> list[str]:
        revived = super().revive(check)
        if self._apps and self._apps.failure:
            self._listening.clear()
            self._start_apps()
            self._failure = None
            self.connect(check)
            revived.append(self._apps.name)
        return revived

    def await_ready(self, check: Callable[[], None]) -> None:
        super().await_ready(lambda: self._check(check))

    def connect(self, check: Callable[[], None]) -> None:
        """Let the switches through, and return when all that live have been greeted."""
        while not self._listening.wait(POLL_SECONDS):
            self._check(check)
            if time.monotonic() > self._launched_at + LOAD_SECONDS:
                raise NetworkError(
                    f"{self._controller} did not start within {LOAD_SECONDS} s: an app must "
                    "return from its import and its __init__; start a loop with hub.spawn"
                )
        with self._asking:
            if not self._connecting:
                self._tell_relay()
            self._connecting, fewest = True, len(self._switches) + 1
        while missing := self._unconnected():
            self._check(check)
            if len(missing) < fewest:
                fewest, deadline = len(missing), time.monotonic() + CONNECT_SECONDS
            elif time.monotonic() > deadline:
                raise NetworkError(self._not_connected(missing) + self._hint())
            time.sleep(POLL_SECONDS)

    def converged(
        self,
        wanted: Callable[[Converged], bool] = lambda _: True,
        what: str = "see the switches",
        check: Callable[[], None] = lambda: None,
        allow_error: bool = False,
    ) -> Converged:
        """The faults that the ports show. The user's controller may not have acted on them."""
        seen = super().converged(wanted, what, check, allow_error)
        return replace(seen, rules_sent=self.channel().rule_changes)

    def channel(self) -> Channel:
        if not self._connecting:
            return Channel()
        with self._asking:
            try:
                self._relay.send(None)
                self._heard = self._relay.recv()
            except (EOFError, OSError):
                self._heard = replace(self._heard, connected=set(), problem="the relay has ended")
            return self._earlier.then(self._heard)

    def await_quiet(self, check: Callable[[], None]) -> None:
        start = time.monotonic()
        while (now := time.monotonic()) < start + MAX_QUIET_WAIT_SECONDS:
            if now > max(start, self.channel().changed_at) + QUIET_SECONDS:
                return
            check()
            time.sleep(POLL_SECONDS)

    def errors(self) -> dict[str, int]:
        errors = {**self._errors, **self.channel().refusals}
        if missing := self._unconnected():
            errors[self._failure or self._not_connected(missing)] = 1
        return errors

    def planned_table(self, faults: Faults) -> None:
        return None

    def pin(self, pinned: Sequence[PinnedPath]) -> None:
        if pinned:
            raise without_plan("a workload on pinned paths", self._controller)

    def _first_message(self, reconnect: float | None) -> Watch:
        return Watch(self._topology, reconnect)

    def _check(self, check: Callable[[], None]) -> None:
        if self._failure:
            raise InputError(self._failure)
        check()

    def _unconnected(self) -> list[str]:
        dead, connected = self.converged().faults.nodes, self.channel().connected
        return [
            switch.name
            for node, switch in enumerate(self._switches)
            if node not in dead and switch.datapath_id not in connected
        ]

    def _not_connected(self, missing: Sequence[str]) -> str:
        others = f" and {len(missing) - 1:,} more have" if missing[1:] else " has"
        cause = self.channel().problem or "it has not called yet"
        return f"switch {missing[0]}{others} no connection to {self._controller}: {cause}"

    def _hint(self) -> str:
        if isinstance(self._controller, Remote):
            return f"; start an OpenFlow controller on port {self._address[1]} first"
        return f"; {next(iter(self._errors), 'an app that never waits holds all others up')}"

    def _spawn(self, module: str, *descriptors: int) -> tuple[Connection, subprocess.Popen[bytes]]:
        ours, theirs = Pipe()
        descriptors = theirs.fileno(), *descriptors
        with theirs:
            process = subprocess.Popen(
                python_command(module, *descriptors),
                pass_fds=descriptors,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
            )
        self.transcript.take(cast(IO[bytes], process.stdout))
        return ours, process

    def _start_relay(self) -> None:
        self._relay, process = self._spawn("hoplab.emu.control.relay", *self._descriptors)
        self._relay_worker = Worker("the relay to the controller", process)
        if self._connecting:
            self._tell_relay()

    def _tell_relay(self) -> None:
        self._relay.send((self._address, {s.datapath_id: s.name for s in self._switches}))

    def _start_apps(self) -> None:
        apps, process = self._spawn("hoplab.controller.apps.__main__")
        self._apps = Worker(str(self._controller), process, spared=True)
        self._launched_at = time.monotonic()
        threading.Thread(target=self._hear_apps, args=[apps, process], daemon=True).start()

    def _hear_apps(self, apps: Connection, process: subprocess.Popen[bytes]) -> None:
        """Only `repair` starts an app again that has ended: it forgets what it had learnt."""
        with apps, suppress(EOFError, OSError):
            apps.send(self._launch)
            while True:
                match apps.recv():
                    case Launched(None, warnings):
                        self.warnings += warnings
                        self._listening.set()
                    case Launched(failure):
                        self._failure = failure
                        return
                    case error if error in self._errors or len(self._errors) < MAX_ERRORS:
                        self._errors[error] += 1
        code = process.wait()
        if self._apps and self._apps.process is process:
            self._failure = f"{self._controller} has ended, with code {code}"
