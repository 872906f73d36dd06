"""Starting a lab, calling into it and ending it, from outside."""

import logging
import os
import signal
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Concatenate, ParamSpec, TypeVar

import psutil

from hoplab.common.errors import InputError, MachineError, warn
from hoplab.controller.mapped import send_mapped
from hoplab.emu.linux.sandbox import python_command
from hoplab.emu.linux.syscalls import pidfd_open
from hoplab.emu.linux.workers import LOOK_SECONDS, is_stopped
from hoplab.emu.live import Job
from hoplab.emu.spec import LabSpec
from hoplab.emu.supervisor import runtime
from hoplab.emu.supervisor.protocol import Call, Done, Failed, Working, greet
from hoplab.emu.supervisor.startup import start_lab, start_warnings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

DOWN_SECONDS = 120


class OtherVersion(MachineError):
    """A lab that another version of Hoplab started."""


class Client:
    """A handle on the lab called `name`. Each call has its own connection, so calls may overlap."""

    def __init__(self, name: str, progress: Callable[[str], None] | None = None) -> None:
        self.name = runtime.check_name(name)
        self._progress = progress
        self._sandbox: subprocess.Popen[bytes] | None = None

    def start(self, make_spec: Callable[[], LabSpec], stay: bool) -> None:
        """Start the lab and wait until it works. Unless it is to `stay`, it ends when we do.

        The name is claimed first, and the sandbox starts while `make_spec` plans the routes.
        """
        ours, theirs = Pipe()
        with ours, tempfile.TemporaryFile() as log:
            with theirs:
                self._spawn(theirs.fileno(), log.fileno())
            try:
                spec = make_spec()
                try:
                    send_mapped(ours, Call(start_lab, (spec,)))
                    self._await(ours)
                    ours.send(stay)
                    self._await(ours)
                except (EOFError, OSError):
                    log.seek(0)
                    lines = log.read().decode(errors="replace").splitlines() or ["it was ended"]
                    raise MachineError(f"the lab did not start: {lines[-1]}") from None
                for message in self.call(start_warnings):
                    warn(message)
            except BaseException:
                self.down()
                raise

    def _spawn(self, channel: int, log: int) -> None:
        lock = runtime.claim(self.name)
        ourselves = pidfd_open(os.getpid())
        arguments = runtime.private_folder(), runtime.socket_path(self.name), channel, ourselves
        try:
            self._sandbox = subprocess.Popen(
                python_command("hoplab.emu.linux.sandbox", *arguments),
                stdin=lock,
                stdout=log,
                stderr=log,
                pass_fds=(channel, ourselves),
                cwd="/",
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
        finally:
            os.close(lock)
            os.close(ourselves)

    def call(
        self,
        operation: Callable[Concatenate[Job, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Run `operation(job, ...)` in the lab's supervisor."""
        with Connection(self._connect().detach()) as channel:
            try:
                if not greet(channel, self._await_greeting):
                    raise OtherVersion(
                        f"the lab '{self.name}' was started by another version of Hoplab: "
                        f"end it with `hoplab down {self.name}`, and start it again"
                    )
                channel.send(Call(operation, arguments, keywords))
                result: Result = self._await(channel)
            except (EOFError, ConnectionError):
                raise MachineError(f"the lab '{self.name}' ended during the command") from None
        return result

    def pid(self) -> int:
        """The supervisor's process id, as seen from here."""
        with self._connect() as connection:
            credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int(struct.unpack("iII", credentials)[0])

    def down(self) -> None:
        """End the lab, and return when all its processes have."""
        if self._sandbox:
            self.end_own()
        else:
            self._end_attached()
            runtime.lab_names()  # removes its socket

    def end_own(self) -> None:
        """As `down`, for the lab that this client started, if there is one."""
        sandbox, self._sandbox = self._sandbox, None
        while sandbox and sandbox.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for first in psutil.Process(sandbox.pid).children():
                    first.kill()
            with suppress(subprocess.TimeoutExpired):
                sandbox.wait(0.5)
        runtime.lab_names()

    def _end_attached(self) -> None:
        """The supervisor's parent is the lab's first process, whose own parent outlives it."""
        supervisor = psutil.Process(self.pid())
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            first = psutil.Process(supervisor.ppid())
            with open(pidfd_open(first.ppid()), "rb", buffering=0) as sandbox:
                first.send_signal(signal.SIGKILL)
                if not wait([sandbox.fileno()], DOWN_SECONDS):
                    raise MachineError(f"the lab '{self.name}' did not end in {DOWN_SECONDS} s")

    def _connect(self) -> socket.socket:
        deadline = time.monotonic() + 10
        while True:
            connection = socket.socket(socket.AF_UNIX)
            if connection.connect_ex(str(runtime.socket_path(self.name))) == 0:
                return connection
            connection.close()
            names = runtime.lab_names()
            if self.name not in names or time.monotonic() > deadline:
                raise _no_such_lab(self.name, names)
            time.sleep(0.05)  # it is just starting or just ending

    def _await_greeting(self, channel: Connection) -> None:
        while not channel.poll(LOOK_SECONDS):
            if is_stopped(psutil.Process(pid := self.pid())):
                raise MachineError(
                    f"the supervisor of the lab '{self.name}' is stopped: let it go on with "
                    f"`kill -CONT {pid}`, or end it with `hoplab down {self.name}`"
                )

    def _await(self, channel: Connection) -> Any:
        while True:
            match channel.recv():
                case Done(result):
                    return result
                case Failed(error):
                    raise error
                case Working(text) if self._progress:
                    self._progress(text)
                case logging.LogRecord(name=name, levelno=level) as record:
                    if (logger := logging.getLogger(name)).isEnabledFor(level):
                        logger.handle(record)


def _no_such_lab(name: str, names: list[str]) -> InputError:
    hint = f"yours are {', '.join(names)}" if names else f"start it: hoplab up NET --name {name}"
    if os.geteuid() != 0:
        hint += "; a lab started with sudo is reached with sudo"
    return InputError(f"no lab is called '{name}': {hint}")
