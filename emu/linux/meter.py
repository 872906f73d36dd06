"""What a measurement cost the machine, from psutil. In a lab, every visible process is its own."""

import os
import time
from dataclasses import dataclass
from typing import Any

import psutil

from hoplab.common.record import Record

SATURATED = 0.95
SHORTEST_SECONDS = 0.2  # the kernel counts CPU time in hundredths of a second


@dataclass(frozen=True)
class Resources(Record):
    """CPU shares are of all the cores that the lab may use; memory is the processes' PSS."""

    cores: int
    lab_cpu_percent: float
    machine_cpu_percent: float
    memory_mb: float
    processes: int


class Meter:
    """Measures from its creation until `read`."""

    def __init__(self) -> None:
        self._cores = sorted(os.sched_getaffinity(0))
        self._lab = _lab_seconds()
        self._idle = self._idle_seconds()
        self._start = time.monotonic()

    def read(self) -> Resources:
        elapsed = (time.monotonic() - self._start) * len(self._cores)
        capacity = max(elapsed, SHORTEST_SECONDS * len(self._cores))
        busy = elapsed - (self._idle_seconds() - self._idle)
        used = _lab_seconds() - self._lab
        memory = [info.pss for info in _of_processes("memory_full_info")]
        return Resources(
            cores=len(self._cores),
            lab_cpu_percent=_percent(used / capacity),
            machine_cpu_percent=_percent(busy / capacity),
            memory_mb=round(sum(memory) / 1e6, 1),
            processes=len(memory),
        )

    def _idle_seconds(self) -> float:
        times = psutil.cpu_times(percpu=True)
        return sum(times[c].idle + times[c].iowait for c in self._cores if c < len(times))


def _of_processes(attribute: str) -> list[Any]:
    return [found for each in psutil.process_iter([attribute]) if (found := each.info[attribute])]


def _lab_seconds() -> float:
    return float(sum(sum(times[:4]) for times in _of_processes("cpu_times")))


def _percent(share: float) -> float:
    return round(100 * min(max(share, 0.0), 1.0), 1)
