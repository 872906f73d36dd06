"""The operation `iperf`, which runs the real iperf3 in two hosts."""

import json
import math
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from hoplab.common.errors import MachineError, NetworkError
from hoplab.common.record import Record
from hoplab.emu.congestion import congestion_in, jain_index
from hoplab.emu.live import Job
from hoplab.emu.operations.tools import GRACE_SECONDS, Program, running
from hoplab.emu.spec import Datapath
from hoplab.topo.faults import NodeName
from hoplab.topo.topology import Topology

CONNECT_SECONDS = 5
LOSS_SECONDS = 10  # for TCP to repeat what a lossy link has dropped
ROUND_TRIPS = 8  # to agree on a test, or to exchange its results
MAX_SAMPLES = 600  # of a flow; iperf3 takes at most ten a second, and at least one a minute
# A UDP test begins with one datagram each way, and iperf3 repeats neither.
HANDSHAKE_SECONDS, HANDSHAKES, LOSSY_HANDSHAKES = 2, 4, 30

_ERROR = re.compile(r'(?:"error":\s*"|iperf3: (?=error))(?:error - )?([^"\n]*)')

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Sample(Record):
    """The payload received in the interval up to `at_s`, and TCP's window and round trip then.

    TCP hands over at once what it held back behind a loss, so a short interval can show more than
    the link's rate. `cwnd` counts segments.
    """

    at_s: float
    mbit_per_s: float
    cwnd: int | None
    rtt_ms: float | None


@dataclass(frozen=True)
class Flow(Record):
    """One of iperf3's parallel flows."""

    mbit_per_s: float
    retransmits: int | None
    timeline: tuple[Sample, ...]


@dataclass(frozen=True)
class Transfer(Record):
    """What `iperf3` measured: the payload received, and TCP's retransmits or UDP's loss.

    `fairness` is Jain's index of the `flows`.
    """

    source: int
    destination: int
    protocol: str
    seconds: float
    mbit_per_s: float
    retransmits: int | None
    loss: float | None
    datapath: Datapath
    congestion: str | None
    fairness: float | None
    flows: tuple[Flow, ...]
    topology: Topology = field(repr=False, compare=False, metadata={"json": False})


def iperf(
    job: Job,
    source: NodeName,
    destination: NodeName,
    seconds: float,
    udp_mbit: float | None = None,
    flows: int = 1,
    congestion: str | None = None,
) -> Transfer:
    """Parallel TCP flows, or UDP at `udp_mbit`.

    All throughputs are the server's: the client knows only what it has handed to its kernel.
    """
    test = _Test(job, *job.lab.connected_pair(source, destination), seconds)
    retransmits = loss = None
    if udp_mbit is None:
        congestion = congestion_in(job.lab.wiring.hosts[test.source], congestion)
        sent, received = test.tcp(flows, congestion)
        retransmits = sent["end"]["sum_sent"]["retransmits"]
    else:
        sent, received = None, test.udp(udp_mbit)
        loss = received["end"]["sum"]["lost_percent"] / 100
    each = tuple(_flows(sent, received))
    return Transfer(
        source=test.source,
        destination=test.destination,
        protocol="tcp" if udp_mbit is None else "udp",
        seconds=round(received["intervals"][-1]["sum"]["end"], 2),
        mbit_per_s=round(sum(flow.mbit_per_s for flow in each), 3),
        retransmits=retransmits,
        loss=loss,
        datapath=job.lab.spec.datapath,
        congestion=congestion,
        fairness=jain_index([flow.mbit_per_s for flow in each]),
        flows=each,
        topology=job.lab.topology,
    )


def _flows(sent: Json | None, received: Json) -> Iterator[Flow]:
    """The flows in the server's order, which after a lost packet may not be the client's."""
    ports = [flow["local_port"] for flow in sent["start"]["connected"]] if sent else []
    for place, flow in enumerate(received["start"]["connected"]):
        arrivals = [interval["streams"][place] for interval in received["intervals"]]
        number = ports.index(flow["remote_port"]) if sent else 0
        timeline = []
        for index, arrived in enumerate(arrivals):
            cwnd = rtt_ms = None
            if sent:
                state = sent["intervals"][min(index, len(sent["intervals"]) - 1)]["streams"][number]
                cwnd = round(state["snd_cwnd"] / sent["start"]["tcp_mss_default"])
                rtt_ms = state["rtt"] / 1000
            mbit = round(arrived["bits_per_second"] / 1e6, 3)
            timeline.append(Sample(round(arrived["end"], 3), mbit, cwnd, rtt_ms))
        mbit = round(8e-6 * sum(arrived["bytes"] for arrived in arrivals) / arrivals[-1]["end"], 4)
        retransmits = sent["end"]["streams"][number]["sender"]["retransmits"] if sent else None
        yield Flow(mbit, retransmits, tuple(timeline))


class _Test:
    """Runs iperf3's server and client, and reads their reports."""

    def __init__(self, job: Job, source: int, destination: int, seconds: float) -> None:
        self.source, self.destination, self._job, self._seconds = source, destination, job, seconds
        self._shaping = shaping = job.lab.spec.shaping
        self._slack = 2 * shaping.transit_seconds + (LOSS_SECONDS if shaping.lossy else 0)

    def tcp(self, flows: int, congestion: str) -> tuple[Json, Json]:
        """The reports of the client and of the server."""
        with self._started(f"-J -P {flows} -C {congestion}") as (client, server):
            sent = self._finish(client, self._seconds + (ROUND_TRIPS + flows) * self._slack)
            return _report(sent), self._received(server)

    def udp(self, mbit: float) -> Json:
        """The server's report. A client that does not begin to send is started again."""
        attempts = LOSSY_HANDSHAKES if self._shaping.lossy else HANDSHAKES
        for attempt in range(attempts):
            # Later attempts wait longer, in case full queues held the earlier ones up.
            one_way = self._shaping.flight_seconds + attempt / 2 * self._shaping.transit_seconds
            seconds = HANDSHAKE_SECONDS + ROUND_TRIPS * min(one_way, self._slack)
            with self._started(f"--forceflush -u -b {round(mbit * 1e6)}") as (client, server):
                if client.wait(seconds, lambda: _has_begun(client)) and _has_begun(client):
                    self._finish(client, self._seconds + ROUND_TRIPS * self._slack)
                    return self._received(server)
        raise self._failure(f"its handshake did not get through in {attempts} attempts")

    @contextmanager
    def _started(self, options: str) -> Iterator[tuple[Program, Program]]:
        lab = self._job.lab
        with lab.wiring.hosts[self.destination].entered(), socket.socket() as finder:
            finder.bind(("", 0))
            port = finder.getsockname()[1]
        interval = min(math.ceil(10 * self._seconds / MAX_SAMPLES) / 10, 60)
        both = f"iperf3 -4 -p {port} -i {interval}"
        command = (
            f"{both} -c {lab.addressing.hosts[self.destination].ip} -t {self._seconds:.0f} "
            f"--connect-timeout {1000 * (CONNECT_SECONDS + self._slack):.0f} {options}"
        )
        with running(self._job, self.destination, f"{both} -s -1 -J".split()) as server:
            server.wait(GRACE_SECONDS, lambda: _listens(server, port))
            if server.process.poll() is not None:
                raise MachineError(f"the iperf3 server ended with code {server.process.returncode}")
            with running(self._job, self.source, command.split()) as client:
                yield client, server

    def _received(self, server: Program) -> Json:
        return _report(self._finish(server, ROUND_TRIPS * self._slack))

    def _finish(self, program: Program, seconds: float) -> str:
        """What it printed, unless it failed. Version 3.9 gives the cause after its report."""
        text = program.finish(seconds)
        cause = _ERROR.search(text)
        if cause or program.process.returncode:
            raise self._failure(cause[1] if cause else "it was ended")
        return text

    def _failure(self, cause: str) -> NetworkError:
        a, b = map(self._job.lab.topology.shown_host, (self.source, self.destination))
        return NetworkError(f"iperf3 from host {a} to {b} failed: {cause}")


def _report(text: str) -> Json:
    """The first JSON document, before which iperf3 may have warned."""
    report: Json = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return report


def _has_begun(client: Program) -> bool:
    return " connected to " in client.output.read_text()


def _listens(server: Program, port: int) -> bool:
    sockets = Path(f"/proc/{server.process.pid}/net/tcp").read_text()
    return f":{port:04X} 00000000:0000 0A" in sockets
