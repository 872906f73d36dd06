"""A Dask cluster on this machine: on loopback, without a web server, and ending with its owner.

Dask's own local workers import the caller's main script again, which would repeat a script that
calls `sweep`, and they take Ctrl-C as an error. So they are started as plain programs.

Whoever reaches a Dask port can run code as the sweep's user, who may be root. So every connection
needs a key that is made for the one sweep.
"""

import asyncio
import logging
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from typing import Any

from hoplab.emu.linux.sandbox import python_command

LOOPBACK = "127.0.0.1"
END_SECONDS = 5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class LocalWorkers:
    """A scheduler in this process, and worker processes of one thread each."""

    def __init__(self) -> None:
        from distributed import LocalCluster, Security

        cluster: Any = LocalCluster
        keys: Any = Security
        self.security = keys.temporary()
        self._cluster = cluster(
            n_workers=0,
            processes=False,
            protocol="tls",
            security=self.security,
            host=LOOPBACK,
            scheduler_port=0,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
        )
        self._cluster.loop.add_callback(self._cluster.scheduler.http_server.stop)
        self.address: str = self._cluster.scheduler_address
        self._processes: list[subprocess.Popen[bytes]] = []

    def keep(self, count: int) -> None:
        """Start workers until `count` are alive."""
        for process in [process for process in self._processes if process.poll() is not None]:
            self._end(process)
        while len(self._processes) < count:
            worker = subprocess.Popen(
                python_command(__name__, self.address),
                stdin=subprocess.PIPE,
                stdout=2,
                env={**_ONE_THREAD, **os.environ},
                start_new_session=True,  # a process group of its own, away from Ctrl-C
            )
            self._processes.append(worker)
            assert worker.stdin
            pickle.dump(self.security, worker.stdin)
            worker.stdin.flush()

    def close(self) -> None:
        for process in [*self._processes]:
            self._end(process)
        self._cluster.close()

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        try:
            process.communicate(timeout=END_SECONDS)  # closes the pipe
        except subprocess.TimeoutExpired:  # a fork of this process holds it open
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._processes.remove(process)


def main() -> None:
    """A worker. Its standard input brings the key, and closes when the sweep ends in any way."""
    security = pickle.load(sys.stdin.buffer)
    tempfile.tempdir = folder = tempfile.mkdtemp(prefix="hoplab-worker-")
    _end_with_owner(folder)
    asyncio.run(_serve(sys.argv[1], security, folder))


def _end_with_owner(folder: str) -> None:
    """A process watches the pipe, since a thread would wait for code that keeps Python's lock.

    It ends the worker, and then the worker's process group: what that started, and itself.
    """
    worker, pipe = os.getpid(), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "win32":  # it has no fork, so a thread must do
        threading.Thread(target=_exit_with, args=[pipe, folder], daemon=True).start()
        return
    if os.fork():
        os.close(pipe)
        return
    os.read(pipe, 1)
    if os.getppid() == worker:
        os.kill(worker, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def _exit_with(pipe: int, folder: str) -> None:
    os.read(pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


async def _serve(address: str, security: object, folder: str) -> None:
    from distributed import Worker

    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    start: Any = Worker
    worker = await start(
        address,
        security=security,
        host=LOOPBACK,
        nthreads=1,
        memory_limit=0,
        dashboard_address=f"{LOOPBACK}:0",
        local_directory=folder,
    )
    worker.http_server.stop()
    await worker.finished()
