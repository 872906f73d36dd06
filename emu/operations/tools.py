"""The operation `ping`, and the running of such programs in the hosts."""

import math
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hoplab.common.errors import MachineError, NetworkError
from hoplab.common.record import Record
from hoplab.emu.linux.programs import program
from hoplab.emu.live import Job
from hoplab.emu.spec import Datapath
from hoplab.topo.faults import NodeName

GRACE_SECONDS = 20
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Ping(Record):
    """What `ping` measured. `loss` is a fraction, and `rtt_ms` the mean, if a reply came."""

    source: int
    destination: int
    sent: int
    received: int
    loss: float
    rtt_ms: float | None
    rtt_min_ms: float | None
    rtt_max_ms: float | None
    datapath: Datapath


def reply_seconds(job: Job) -> int:
    """How long a ping waits for its reply."""
    return 2 + math.ceil(2 * job.lab.spec.shaping.transit_seconds)


def ping(
    job: Job, source: NodeName, destination: NodeName, count: int, interval: float, size: int
) -> Ping:
    """Ping even a host that the table cannot reach: what happens then is worth seeing."""
    a, b = map(job.lab.topology.endpoint, (source, destination))
    ip = job.lab.addressing.hosts[b].ip
    wait = reply_seconds(job)
    command = f"ping -n -q -W {wait} -c {count} -i {interval} -s {size} {ip}".split()
    with running(job, a, command) as pinging:
        text = pinging.finish(2 * count * max(interval, 0.01) + wait)
    counts = re.search(r"(\d+) packets transmitted, (\d+) received", text)
    if not counts and "unreachable" not in text:
        raise MachineError(f"ping failed: {text.strip()}")
    sent, received = map(int, counts.groups()) if counts else (count, 0)
    times = re.search(r"= ([\d.]+)/([\d.]+)/([\d.]+)/", text)
    least, mean, most = map(float, times.groups()) if times else (None, None, None)
    return Ping(a, b, sent, received, 1 - received / sent, mean, least, most, job.lab.spec.datapath)


class Program(NamedTuple):
    """A program that runs in a host, and the file that takes its output."""

    job: Job
    host: int
    name: str
    process: subprocess.Popen[bytes]
    output: Path

    def wait(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for its end, or `until` something holds. False if `seconds` pass first."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and not until():
            if time.monotonic() > deadline:
                return False
            self.job.progress(f"running {self.name}")
            time.sleep(POLL_SECONDS)
        return True

    def finish(self, seconds: float) -> str:
        """All that it prints. It should end within `seconds`."""
        if not self.wait(seconds + GRACE_SECONDS):
            host = self.job.lab.topology.shown_host(self.host)
            raise NetworkError(f"{self.name} in host {host} did not end: is its path dead?")
        return self.output.read_text()


@contextmanager
def running(job: Job, host: int, command: Sequence[str]) -> Iterator[Program]:
    """Runs a program in a host meanwhile."""
    with tempfile.NamedTemporaryFile(dir=job.lab.private) as output:
        with job.lab.wiring.hosts[host].entered():
            arguments = [program(command[0]), *command[1:]]
            process = subprocess.Popen(arguments, stdout=output, stderr=output)
        try:
            yield Program(job, host, command[0], process, Path(output.name))
        finally:
            process.kill()
            process.wait()
