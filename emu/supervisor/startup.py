"""Brings a lab to the state that `up` promises: faults applied, and packets seen to arrive."""

import logging
from collections.abc import Callable
from pathlib import Path

from hoplab.common.errors import NetworkError, spell
from hoplab.emu.control.users import UsersControl
from hoplab.emu.live import Job, LiveLab
from hoplab.emu.operations.faults import await_faults, break_parts, inject
from hoplab.emu.operations.watchdog import watch
from hoplab.emu.probes.exchange import exchange
from hoplab.emu.probes.paths import Survivors
from hoplab.emu.spec import LabSpec

log = logging.getLogger(__name__)


def start_lab(spec: LabSpec, private: Path, progress: Callable[[str], None]) -> LiveLab:
    job = Job(LiveLab(spec, private, progress), progress)
    watch(job.lab)
    if isinstance(control := job.lab.control, UsersControl):
        _hand_over(job, control)
    else:
        _require_packets(job)
        if spec.faults:
            inject(job, spec.faults)
    log.info("the lab '%s' is up", spec.name)
    return job.lab


def start_warnings(job: Job) -> list[str]:
    """What the user must know of the lab, and nobody could know before it started."""
    slow_relay = job.lab.spec.shaping.relay_warning
    of_links = [slow_relay] if slow_relay and job.lab.wiring.shaper.relay else []
    return [*of_links, *job.lab.control.warnings]


def _hand_over(job: Job, control: UsersControl) -> None:
    """A user's controller finds the faults there already, and no packet has taught it anything."""
    lab, faults = job.lab, job.lab.spec.faults

    def check() -> None:
        job.progress("waiting for the controller")

    break_parts(lab, faults)
    await_faults(job, faults)
    control.connect(check)
    lab.guard.start()
    lab.disturbed_at = lab.guard.started_at
    control.await_quiet(check)


def _require_packets(job: Job) -> None:
    """One probe from every host to the next one that it is connected to."""
    pairs = Survivors(job.lab.topology, job.lab.faults()).ring()
    for probe in exchange(job, pairs, observe=False):
        if not probe.delivered:
            a, b = map(job.lab.topology.shown_host, (probe.source, probe.destination))
            raise NetworkError(
                f"the rules are installed, but a packet from host {a} to "
                f"{b} was lost: try `hoplab doctor` or another {spell('datapath')}"
            )
