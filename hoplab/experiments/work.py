"""What a worker does with a task."""

import platform
import sys
import time
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from hoplab.common.errors import HoplabError, MachineError, collecting_warnings, speaking
from hoplab.experiments.attachments import unpacked
from hoplab.experiments.backends import BACKENDS
from hoplab.experiments.backends.base import Case
from hoplab.experiments.points import Task
from hoplab.experiments.turns import machine_turn
from hoplab.report.measurements import READING, Measurement, PointResult
from hoplab.topo.loading import network

RECORDED_PACKAGES = ("numpy", "scipy", "numba", "networkx")


def perform(task: Task) -> PointResult:
    """The task's result. Whatever goes wrong is recorded in it, so that the sweep goes on."""
    start, result = time.monotonic(), PointResult(point=task.point)
    try:
        with machine_turn(alone=task.alone), speaking("file"), collecting_warnings() as warnings:
            start, result.warnings = time.monotonic(), warnings
            result.measurements = _measure(task)
    except HoplabError as error:
        result.error, result.transient = str(error), isinstance(error, MachineError)
    except (Exception, SystemExit) as error:
        result.error, result.transient = f"{type(error).__name__}: {error}", True
    return stamped(result, time.monotonic() - start)


def stamped(result: PointResult, seconds: float) -> PointResult:
    """The result, with when, where and by what it was made."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    origin = {
        "versions": versions(),
        "machine": platform.node(),
        "finished": now,
        "reading": READING,
    }
    return result.model_copy(update={**origin, "seconds": round(seconds, 3)})


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in RECORDED_PACKAGES}
    own = sys.modules["hoplab"].__version__  # a clone's metadata stays as it was installed
    return {"hoplab": own, **packages, "python": platform.python_version()}


def _measure(task: Task) -> list[Measurement]:
    point = task.point
    with unpacked(task.attachments.values()) as folder:
        names = {kind: each.name_in(folder) for (kind, _), each in task.attachments.items()}
        with collecting_warnings():
            topology = network(names["network"])  # checking the file gave its warnings
        routing, pattern = names.get("routing", point.routing), names.get("pattern", "uniform")
        backend = BACKENDS[point.backend]
        files = {
            name: task.attachments["setting", name].name_in(folder)
            for name in backend.named_files(point)
        }
        return backend.measure(Case(point, topology, routing, pattern, files))
