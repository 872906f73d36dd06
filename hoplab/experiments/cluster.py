"""Running tasks on Dask, a few at a time, so that each result is stored as soon as it exists."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Any, Self, TypeAlias

from hoplab.common.errors import InputError, MachineError, spell
from hoplab.experiments.local import LocalWorkers
from hoplab.experiments.points import Task
from hoplab.experiments.work import perform, stamped
from hoplab.report.measurements import PointResult

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
POLL_SECONDS = 0.5
KILLED = "it ended every worker that ran it: look for a crash in your code, or a lack of memory"
_RESUME = "the same command resumes the sweep"
_TLS_AUTHORITY = "distributed.comm.tls.ca-file"
_DASK_LOGS = ("distributed", "distributed.client")  # what is lost, we report ourselves
_DASK_SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "1GB",  # tasks carry users' files
    "distributed.scheduler.worker-ttl": None,  # compiled code may keep a worker silent for long
}


_Flight: TypeAlias = tuple[Task, str | None]  # a submitted task, and a lab's machine


class Cluster:
    """Workers for one or more sweeps: those of a `scheduler`, or up to `workers` local ones.

    Nothing starts until there is work.
    """

    def __init__(self, scheduler: str | None = None, workers: int | None = None) -> None:
        self._scheduler, self._workers = scheduler, workers
        self._stack = ExitStack()
        self._local: LocalWorkers | None = None
        self._client: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def run(self, tasks: Sequence[Task]) -> Iterator[PointResult]:
        """The tasks' results, as they finish. Labs come last, one to a machine at a time."""
        labs = [task for task in tasks if task.alone]
        others = [task for task in tasks if not task.alone]
        for batch in (others, labs):
            suspects: list[Task] = []
            yield from self._dispatch(batch, suspects)
            for task in suspects:  # it may only have shared a worker with the one that crashes
                guilty: list[Task] = []
                yield from self._dispatch([task], guilty)
                if guilty:
                    yield stamped(PointResult(point=task.point, error=KILLED, transient=True), 0)

    def _dispatch(self, tasks: Sequence[Task], killers: list[Task]) -> Iterator[PointResult]:
        """Tasks whose workers kept dying are added to `killers`. A lab is bound to a machine."""
        waiting, flights = deque(tasks), dict[Any, _Flight]()
        landed: SimpleQueue[Any] = SimpleQueue()
        while waiting or flights:
            threads = self._threads(1 if tasks[0].alone else len(tasks))
            for future, (_, machine) in [*flights.items()]:
                if machine and machine not in threads and not future.done():
                    future.cancel()
                    waiting.appendleft(flights.pop(future)[0])
            idle = sorted(threads.keys() - {machine for _, machine in flights.values()})
            places = idle if tasks[0].alone else [None] * (sum(threads.values()) - len(flights))
            for machine in places[: len(waiting)]:
                task = waiting.popleft()
                key = f"hoplab-{task.point.backend}-{secrets.token_hex(8)}"
                future = self._client.submit(perform, task, key=key, workers=machine)
                future.add_done_callback(landed.put)
                flights[future] = task, machine
            try:
                future = landed.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if future in flights:
                yield from self._collect(future, flights, killers, landed)

    def _collect(
        self,
        future: Any,
        flights: dict[Any, _Flight],
        killers: list[Task],
        landed: SimpleQueue[Any],
    ) -> Iterator[PointResult]:
        from distributed import KilledWorker

        try:
            result = future.result(timeout=CONNECT_SECONDS)
        except KilledWorker:
            killers.append(flights.pop(future)[0])
        except TimeoutError:  # its worker was lost with the result, so Dask computes it again
            future.add_done_callback(landed.put)
        except (CancelledError, OSError):
            raise self._lost() from None
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise MachineError(
                f"the cluster cannot run Hoplab ({cause}): install the same Hoplab and Dask on "
                "the scheduler and on every worker"
            ) from None
        else:
            del flights[future]
            yield result

    def _threads(self, useful: int) -> dict[str, int]:
        """The workers' threads by machine. Waits for a first worker."""
        from distributed.comm.addressing import get_address_host

        deadline = time.monotonic() + NO_WORKER_SECONDS
        while time.monotonic() < deadline:
            machines: dict[str, int] = {}
            for address, count in self._ask_for_workers(useful).items():
                host = get_address_host(address)
                machines[host] = machines.get(host, 0) + count
            if machines:
                return machines
            time.sleep(POLL_SECONDS / 5)
        raise MachineError(
            f"the cluster has had no worker for {NO_WORKER_SECONDS} s: start one with "
            f"`dask worker {self._scheduler or 'ADDRESS'}`; {_RESUME}"
        )

    def _ask_for_workers(self, useful: int) -> dict[str, int]:
        from dask.system import CPU_COUNT  # within the container's quota

        if self._client is None:
            self._connect()
        if self._local:
            self._local.keep(min(useful, self._workers or CPU_COUNT))
        if self._client.status != "running":
            raise self._lost()
        try:
            return dict(self._client.nthreads())
        except (OSError, AttributeError):
            raise self._lost() from None

    def _connect(self) -> None:
        import dask
        from distributed import Client

        self._stack.enter_context(dask.config.set(_DASK_SETTINGS))
        for dask_log in map(logging.getLogger, _DASK_LOGS):
            self._stack.callback(dask_log.setLevel, dask_log.level)
            dask_log.setLevel(logging.CRITICAL + 1)
        address, security = self._scheduler, None
        if address is None:
            self._local = LocalWorkers()
            self._stack.callback(self._local.close)
            address, security = self._local.address, self._local.security
        elif address.startswith(("tls:", "wss:")) and not dask.config.get(_TLS_AUTHORITY, None):
            raise InputError(f"{address} needs TLS: set {_TLS_AUTHORITY} in Dask's configuration")
        connect: Any = Client
        try:
            self._client = connect(
                address, security=security, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except OSError:
            raise MachineError(
                f"no Dask scheduler answers at {address}: start one with `dask scheduler`, or "
                f"leave out {spell('scheduler')} to work on this machine"
            ) from None
        self._stack.callback(self._client.close)

    def _lost(self) -> MachineError:
        return MachineError(f"the Dask scheduler was lost, or it cancelled our work: {_RESUME}")
