"""Carries out a fault script while traffic runs."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from hoplab.common.errors import Cancelled, InputError, NetworkError
from hoplab.controller.messages import Converged
from hoplab.emu.live import Job
from hoplab.emu.operations.faults import (
    all_working,
    break_parts,
    name_faults,
    restore_parts,
    still_working,
)
from hoplab.emu.traffic.script import ScriptLine
from hoplab.topo.faults import NO_FAULTS, Faults

SETTLE_SECONDS = 3.0  # after the run, for the controller to catch up with the script


@dataclass
class Event:
    """Lines of one time and action. The times that follow `planned` are seconds since the start.

    `rerouted` stays None if the controller never confirmed new rules for it.
    """

    command: str
    failing: bool
    silent: bool
    planned: float
    parts: Faults | None  # None stands for all that is dead, until the event has happened
    began: float = 0.0
    done: float = 0.0
    rerouted: float | None = None


class Timetable:
    """Checks the script's names at once. `happened` lists the events that have been carried out."""

    def __init__(self, job: Job, script: Sequence[ScriptLine], seed: int, stack: ExitStack) -> None:
        self._job = job
        self._events = [
            _event(job, list(lines), seed)
            for _, lines in groupby(script, lambda line: (line.at, line.action, line.silent))
        ]
        self.happened: list[Event] = []
        self._start = 0.0
        self._stop = threading.Event()
        self._pool = stack.enter_context(ThreadPoolExecutor(1 + len(self._events)))
        stack.callback(self._stop.set)
        self._tasks: list[Future[None]] = []

    def start(self, start_ns: int) -> None:
        self._start = start_ns / 1e9
        self._tasks.append(self._pool.submit(self._run))

    def finish(self) -> None:
        """Wait for the last events, and raise what went wrong in carrying them out."""
        self._tasks[0].result()
        for task in wait(self._tasks, SETTLE_SECONDS).done:
            task.result()
        self._note_last_change()

    def _note_last_change(self) -> None:
        """A user's controller has rerouted when it last changed a rule before the next event."""
        if self.happened and (channel := self._job.lab.control.channel()):
            event, changed = self.happened[-1], channel.changed_at - self._start
            event.rerouted = changed if changed > event.began else None

    def _run(self) -> None:
        for event in self._events:
            if self._stop.wait(self._start + event.planned - time.monotonic()):
                return
            self._note_last_change()
            with self._job.lab.changing:
                noticed = self._carry_out(event)
            self.happened.append(event)
            if noticed:
                self._tasks.append(self._pool.submit(self._watch, len(self.happened) - 1, noticed))

    def _carry_out(self, event: Event) -> Callable[[Faults], bool] | None:
        """Returns the test of whether the controller has seen it; None if it cannot."""
        lab = self._job.lab
        event.parts = parts = event.parts or name_faults(self._job, "all", ())
        unseen = NO_FAULTS if lab.spec.bfd else Faults(frozenset(lab.silenced))
        event.began = time.monotonic() - self._start
        if event.failing:
            break_parts(lab, parts, event.silent)
        revived = NO_FAULTS if event.failing else restore_parts(lab, parts)
        event.done = time.monotonic() - self._start
        if not event.failing:
            return partial(all_working, revived) if revived - unseen else None
        if event.silent and not lab.spec.bfd:
            return None
        return lambda seen: not still_working(lab.topology, parts, seen)

    def _watch(self, index: int, noticed: Callable[[Faults], bool]) -> None:
        event = self.happened[index]

        def answers(report: Converged) -> bool:
            return report.rerouted_at >= self._start + event.began and noticed(report.faults)

        def check() -> None:
            if self._stop.is_set() or any(_undoes(e, event) for e in self.happened[index:]):
                raise Cancelled

        with suppress(Cancelled, NetworkError):
            report = self._job.lab.control.converged(answers, check=check)
            if self._job.lab.spec.plan:
                event.rerouted = report.rerouted_at - self._start
            if event.parts and not event.failing:
                self._job.lab.switches.connected(event.parts.nodes)


def _undoes(later: Event, event: Event) -> bool:
    parts = event.parts or NO_FAULTS
    return later.failing != event.failing and parts - (later.parts or NO_FAULTS) != parts


def _event(job: Job, lines: list[ScriptLine], seed: int) -> Event:
    parts = NO_FAULTS
    for line in lines:
        try:
            parts |= name_faults(job, line.kind, line.names, seed)
        except InputError as error:
            raise InputError(f"{line.place}: {error}") from None
    everything = any(line.kind == "all" for line in lines)
    first, command = lines[0], "; ".join(line.command for line in lines)
    return Event(
        command, first.action == "fail", first.silent, first.at, None if everything else parts
    )
