"""What a measurement cost the machine, from psutil. In a lab, every visible process is its own."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass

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
        capacity = max(time.monotonic() - self._start, SHORTEST_SECONDS) * len(self._cores)
        elapsed = (time.monotonic() - self._start) * len(self._cores)
        busy = elapsed - (self._idle_seconds() - self._idle)
        used = _lab_seconds() - self._lab
        memory, processes = 0, 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                memory += process.memory_full_info().pss
                processes += 1
        return Resources(
            cores=len(self._cores),
            lab_cpu_percent=_percent(used / capacity),
            machine_cpu_percent=_percent(busy / capacity),
            memory_mb=round(memory / 1e6, 1),
            processes=processes,
        )

    def _idle_seconds(self) -> float:
        times = psutil.cpu_times(percpu=True)
        return sum(times[c].idle + times[c].iowait for c in self._cores if c < len(times))


def _lab_seconds() -> float:
    seconds = 0.0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _percent(share: float) -> float:
    return round(100 * min(max(share, 0.0), 1.0), 1)
