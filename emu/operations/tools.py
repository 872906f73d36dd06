"""The operations `ping` and `iperf`, which run the real programs in the hosts."""

import json
import math
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.errors import MachineError, NetworkError
from hoplab.common.record import Record
from hoplab.emu.linux.programs import program
from hoplab.emu.live import Job
from hoplab.emu.spec import Datapath
from hoplab.topo.faults import NodeName

GRACE_SECONDS = 20
LOSS_SECONDS = 10  # for TCP to repeat what a lossy link has dropped
IPERF_ROUND_TRIPS = 8  # to agree on a test and exchange its results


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


@dataclass(frozen=True)
class Iperf(Record):
    """What `iperf3` measured: the payload received, and TCP's retransmits or UDP's loss."""

    source: int
    destination: int
    protocol: str
    seconds: float
    mbit_per_s: float
    retransmits: int | None
    loss: float | None
    datapath: Datapath


def ping(
    job: Job, source: NodeName, destination: NodeName, count: int, interval: float, size: int
) -> Ping:
    """Ping even a host that the table cannot reach: what happens then is worth seeing."""
    a, b = map(job.lab.topology.endpoint, (source, destination))
    ip = job.lab.addressing.hosts[b].ip
    wait = 2 + math.ceil(2 * job.lab.spec.shaping.transit_seconds)
    command = f"ping -n -q -W {wait} -c {count} -i {interval} -s {size} {ip}".split()
    text = _output(job, a, command, 2 * count * max(interval, 0.01) + wait)
    counts = re.search(r"(\d+) packets transmitted, (\d+) received", text)
    if not counts and "unreachable" not in text:
        raise MachineError(f"ping failed: {text.strip()}")
    sent, received = map(int, counts.groups()) if counts else (count, 0)
    times = re.search(r"= ([\d.]+)/([\d.]+)/([\d.]+)/", text)
    least, mean, most = map(float, times.groups()) if times else (None, None, None)
    return Ping(a, b, sent, received, 1 - received / sent, mean, least, most, job.lab.spec.datapath)


def iperf(
    job: Job, source: NodeName, destination: NodeName, seconds: float, udp_mbit: float | None
) -> Iperf:
    """One TCP flow, or UDP at `udp_mbit`."""
    a, b = job.lab.connected_pair(source, destination)
    with job.lab.wiring.hosts[b].entered(), socket.socket() as finder:
        finder.bind(("", 0))
        port = finder.getsockname()[1]
    shaping = job.lab.spec.shaping
    slack = 2 * shaping.transit_seconds + (LOSS_SECONDS if shaping.lossy else 0)
    client = f"iperf3 -J -c {job.lab.addressing.hosts[b].ip} -p {port} -t {seconds:.0f}".split()
    client += ["--connect-timeout", f"{1000 * (5 + slack):.0f}"]
    if udp_mbit is not None:
        client += ["-u", "-b", str(round(udp_mbit * 1e6))]
    with _running(job, b, f"iperf3 -4 -s -1 -p {port}".split()) as (server, _):
        _await_listener(server, port)
        report = json.loads(_output(job, a, client, seconds + IPERF_ROUND_TRIPS * slack))
    if "error" in report:
        first, second = map(job.lab.topology.shown_host, (a, b))
        raise NetworkError(f"iperf3 from host {first} to {second} failed: {report['error']}")
    end = report["end"]
    received = end.get("sum_received") or end["sum"]
    return Iperf(
        source=a,
        destination=b,
        protocol="tcp" if udp_mbit is None else "udp",
        seconds=round(received["seconds"], 2),
        mbit_per_s=round(received["bits_per_second"] / 1e6, 3),
        retransmits=end["sum_sent"].get("retransmits") if udp_mbit is None else None,
        loss=None if udp_mbit is None else end["sum"]["lost_percent"] / 100,
        datapath=job.lab.spec.datapath,
    )


@contextmanager
def _running(
    job: Job, host: int, command: Sequence[str]
) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
    """A program in a host, and the file that takes its output."""
    with tempfile.NamedTemporaryFile(dir=job.lab.private) as output:
        with job.lab.wiring.hosts[host].entered():
            arguments = [program(command[0]), *command[1:]]
            process = subprocess.Popen(arguments, stdout=output, stderr=output)
        try:
            yield process, Path(output.name)
        finally:
            process.kill()
            process.wait()


def _output(job: Job, host: int, command: Sequence[str], seconds: float) -> str:
    deadline = time.monotonic() + seconds + GRACE_SECONDS
    with _running(job, host, command) as (process, output):
        while process.poll() is None:
            if time.monotonic() > deadline:
                name = job.lab.topology.shown_host(host)
                raise NetworkError(f"{command[0]} in host {name} did not end: is its path dead?")
            job.progress(f"running {command[0]}")
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        return output.read_text()


def _await_listener(server: subprocess.Popen[bytes], port: int) -> None:
    listening = f":{port:04X} 00000000:0000 0A"
    while server.poll() is None:
        if listening in Path(f"/proc/{server.pid}/net/tcp").read_text():
            return
        time.sleep(0.005)
    raise MachineError(f"the iperf3 server ended with code {server.returncode}")
