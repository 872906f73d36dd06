"""Brings a lab to the state that `up` promises: faults applied, and packets seen to arrive."""

import logging
from collections.abc import Callable
from pathlib import Path

from hoplab.common.errors import NetworkError, spell
from hoplab.emu.live import Job, LiveLab
from hoplab.emu.operations.faults import inject
from hoplab.emu.probes.exchange import exchange
from hoplab.emu.spec import LabSpec

log = logging.getLogger(__name__)


def start_lab(spec: LabSpec, private: Path, progress: Callable[[str], None]) -> LiveLab:
    job = Job(LiveLab(spec, private, progress), progress)
    _require_packets(job)
    if spec.faults:
        inject(job, spec.faults)
    log.info("the lab '%s' is up", spec.name)
    return job.lab


def _require_packets(job: Job) -> None:
    """One probe from every host to the next one that it is connected to."""
    routed = job.lab.table().first_tag >= 0
    pairs = []
    for source, row in enumerate(routed):
        later = [*range(source + 1, len(row)), *range(source)]
        if (destination := next((host for host in later if row[host]), None)) is not None:
            pairs.append((source, destination))
    for probe in exchange(job, pairs, observe=False):
        if not probe.delivered:
            raise NetworkError(
                f"the rules are installed, but a packet from host {probe.source} to "
                f"{probe.destination} was lost: try `hoplab doctor` or another {spell('datapath')}"
            )
