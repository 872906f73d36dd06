"""The folder of a sweep: a file for each finished point, written whole or not at all."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import locket

from hoplab.common.errors import InputError, warn
from hoplab.common.writing import give_to_caller, make_folder, refusal, replacing, write_lines
from hoplab.experiments.cluster import Cluster
from hoplab.experiments.options import PointCounter
from hoplab.experiments.points import Task
from hoplab.report.measurements import READING, RESULT_VERSION, PointResult

log = logging.getLogger(__name__)


class Store:
    """The results under `folder/points`, of which this sweep has `computed` some."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._points = folder, folder / "points"
        self.computed = 0

    def get(self, task: Task) -> PointResult | None:
        """The task's result, unless it has none that can be read."""
        point = task.point
        path = self._points / f"{point.key}.json"
        try:
            data = json.loads(path.read_bytes())
            version = data.get("version", 1)
            result = PointResult.model_validate(data) if version <= RESULT_VERSION else None
            if result and result.point.key != point.key:
                raise ValueError("another point's result")
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, AttributeError):
            warn(f"{path} is damaged: its point runs again")
            return None
        if result is None:
            raise InputError(
                f"{path} has version {version} of the result format, and this Hoplab reads up to "
                f"{RESULT_VERSION}: upgrade Hoplab, or choose another folder"
            )
        result.outdated = task.read_anew and result.reading < READING
        return result

    def put(self, result: PointResult) -> None:
        with (
            replacing(self._points / f"{result.point.key}.json") as draft,
            draft.open("wb") as file,
        ):
            file.write(result.model_dump_json().encode())
            file.flush()
            os.fsync(file.fileno())

    def complete(
        self,
        tasks: Sequence[Task],
        cluster: Cluster,
        progress: PointCounter | None = None,
        retry: bool = False,
    ) -> list[PointResult]:
        """A result for each task; the missing ones are stored as the cluster computes them.

        `retry` repeats the failed, invalid and outdated ones.
        """
        tell = progress or (lambda done, total: None)
        stored = filter(None, map(self.get, tasks))
        done = {each.point.key: each for each in stored if each.stands(retry)}
        log.info("%s holds %d of the %d points", self.folder, len(done), len(tasks))
        tell(len(done), len(tasks))
        for result in cluster.run([task for task in tasks if task.point.key not in done]):
            log.info("%s: %s", result.point, result.error or f"done in {result.seconds} s")
            self.put(result)
            self.computed += 1
            done[result.point.key] = result
            tell(len(done), len(tasks))
        return [done[task.point.key] for task in tasks]

    def keep_outputs(self, names: Sequence[str]) -> None:
        """Remove the tables and figures that an earlier sweep wrote and this one does not."""
        record = self._points / ".outputs"
        earlier = record.read_text(errors="replace").split() if record.exists() else []
        for name in {*earlier} - {*names}:
            if re.fullmatch(r"(figures|tables)/[a-z0-9-]+\.[a-z]+", name):
                (self.folder / name).unlink(missing_ok=True)
        write_lines(record, names)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The folder's results, for this sweep alone. The lock ends with the process."""
    make_folder(folder / "points")
    path = folder / "points" / ".lock"
    try:
        (lock := locket.lock_file(path, timeout=0)).acquire()
    except OSError as error:
        raise refusal(f"cannot write in {folder}", error) from None
    except locket.LockError:
        raise InputError(
            f"another sweep is writing to {folder}: wait for it, or choose another folder"
        ) from None
    try:
        give_to_caller(path)
        yield Store(folder)
    finally:
        lock.release()
