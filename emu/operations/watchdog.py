"""Watches a running lab's processes, so that none fails unnoticed, and the operation `repair`.

A switch whose process ends or stops answering is failed as `fail node` fails it. A relay is started
again. A controller that is stopped, and an app that has ended, are reported and wait for `repair`.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from hoplab.common.errors import HoplabError
from hoplab.emu.linux.workers import LOOK_SECONDS, Worker, resume_descendants
from hoplab.emu.live import Job, LiveLab
from hoplab.emu.operations.faults import (
    FaultReport,
    fail_dead_switches,
    name_faults,
    restore,
    still_working,
)
from hoplab.topo.faults import Faults, NodeName

log = logging.getLogger(__name__)

ACT_SECONDS = 0.5


def watch(lab: LiveLab) -> None:
    """Start watching. Acting has its own thread, since it may wait for a stopped process."""
    for step, seconds in (_look, LOOK_SECONDS), (_act, ACT_SECONDS):
        threading.Thread(target=_repeat, args=[step, lab, seconds], daemon=True).start()


def repair(job: Job, kind: str, names: Sequence[NodeName], seed: int) -> FaultReport:
    """Resume what is stopped, start a controller that has ended, and restore the named parts."""
    lab = job.lab
    named = name_faults(job, kind, names, seed) if kind != "all" or names else None
    revived = [name for name, worker in _workers(lab) if worker.resume()]
    resume_descendants()
    _act(lab)
    with lab.changing:
        revived += lab.control.revive(lambda: job.progress("waiting for the controller"))
    if revived:
        _catch_up(lab)
    faults = name_faults(job, "all", ()) if named is None else named
    report = restore(job, faults)
    if faults.nodes & lab.injected.nodes:  # a daemon was still on its way out
        report = restore(job, faults)
    return replace(report, revived=tuple(revived))


def undetected(lab: LiveLab, seen: Faults) -> Faults:
    """What the lab knows to be dead, and the controller has not `seen`."""
    dead = {node for worker, nodes in lab.switches.workers() if worker.failure for node in nodes}
    known = Faults(frozenset(lab.silenced), lab.injected.nodes | dead)
    if any(worker.stopped for worker in lab.control.workers()):
        known |= lab.injected  # otherwise such a link that is seen to work was restored by hand
    return still_working(lab.topology, known, seen)


def process_problems(lab: LiveLab) -> Iterator[str]:
    """What is wrong with the lab's processes at this moment."""
    for name, worker in _workers(lab):
        if problem := "is stopped" if worker.stopped else worker.failure:
            yield f"{name} {problem}"


def _catch_up(lab: LiveLab) -> None:
    """Return when the controller has reported what happened while it was stopped.

    A switch's answer comes after the news of all ports, and the next request is served after that.
    """
    live = (node for node in range(lab.topology.nodes) if node not in lab.injected.nodes)
    lab.control.read(islice(live, 1))
    lab.control.read(())


def _workers(lab: LiveLab) -> Iterator[tuple[str, Worker]]:
    """Each process, with a name that tells it from the others."""
    for worker in lab.control.workers():
        yield worker.name, worker
    if (relay := lab.wiring.shaper.relay) and relay.worker:
        yield relay.worker.name, relay.worker
    for worker, nodes in lab.switches.workers():
        others = f" and {len(nodes) - 1:,} more" if len(nodes) > 1 else ""
        whose = f" of {lab.topology.switch_name(nodes[0])}{others}"
        yield worker.name + ("" if len(nodes) == lab.topology.nodes else whose), worker


def _repeat(step: Callable[[LiveLab], None], lab: LiveLab, seconds: float) -> None:
    while True:
        time.sleep(seconds)
        try:
            step(lab)
        except (HoplabError, OSError) as error:
            log.info("the watchdog will try again: %s", error)


def _look(lab: LiveLab) -> None:
    for _, worker in _workers(lab):
        worker.look()


def _act(lab: LiveLab) -> None:
    fail_dead_switches(lab)
    lab.control.keep_relay()
    if relay := lab.wiring.shaper.relay:
        relay.keep_running()
