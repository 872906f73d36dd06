"""Latency against load, by simulation."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Unpack

from hoplab.api.plan import RoutingOptions, plan
from hoplab.common.errors import InputError, unknown
from hoplab.common.record import Record
from hoplab.sim import settings
from hoplab.sim.curve import curve_loads, find_saturation, measure_all
from hoplab.sim.measure import MAX_BACKLOG, MAX_CYCLES, measure, measure_packets
from hoplab.sim.results import Point, Saturation
from hoplab.sim.statistics import BATCHES
from hoplab.sim.store_and_forward import SERVERS
from hoplab.sim.study import Study
from hoplab.sim.traffic import Traffic
from hoplab.sim.wormhole.state import Hardware
from hoplab.topo.analysis.patterns import traffic_matrix
from hoplab.topo.broadcast import ALGORITHMS
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.loading import Net, network

SWITCHING = ("wormhole", "store-and-forward")


@dataclass(frozen=True)
class Simulation(Record):
    """A point for each load. `hardware` belongs to wormhole switching, `server` to the other."""

    network: str
    routing: str
    pattern: str
    switching: str
    hardware: Hardware | None
    server: str | None
    broadcast_share: float
    algorithm: str | None
    faults: Faults
    seed: int
    zero_load_latency: float
    saturation: Saturation | None
    points: tuple[Point, ...]

    @property
    def deadlocked(self) -> bool:
        """Whether any run deadlocked, the search's included."""
        in_search = self.saturation is not None and self.saturation.deadlock is not None
        return in_search or any(point.status == "deadlock" for point in self.points)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draws latency and accepted load against offered load, as PNG, SVG or PDF."""
        from hoplab.figures.load_curves import save_curves

        save_curves(self, path)


def simulate(
    net: Net,
    load: float | Iterable[float] | None = None,
    *,
    pattern: str | os.PathLike[str] = "uniform",
    self_traffic: bool = False,
    switching: str = "wormhole",
    cycles: int | None = None,
    warmup: int | None = None,
    packets: int | None = None,
    saturation: bool = False,
    link_loads: bool = False,
    vcs: int | None = None,
    buffer: int | None = None,
    packet_flits: int | None = None,
    hop_delay: int | None = None,
    injection_delay: int | None = None,
    startup: int | None = None,
    ports: int | Literal["all"] | None = None,
    server: str | None = None,
    broadcast_share: float = 0,
    algorithm: str | None = None,
    **options: Unpack[RoutingOptions],
) -> Simulation:
    """Simulates `net` at each `load`, a host's traffic as a share of one link's capacity.

    `saturation` adds the search for the saturation load and throughput. Without a load, the
    search is made and its result places the loads. With `packets`, just that many are sent into
    an empty network: as a stream at each load, or else all at time 0.

    Wormhole switching takes `vcs` (2), `buffer` (8 flits), `packet_flits` (8), `hop_delay`
    (3 cycles), `injection_delay` (2), `startup` (0), `ports` (1), and a `broadcast_share` of
    messages that go to all by `algorithm`. `"store-and-forward"` takes `server`: `"link"`,
    `"node"` or `"half-duplex"`. A point is the same whichever others are asked for.
    """
    loads = None if load is None else settings.checked_loads(load)
    given = settings.checked_options(
        vcs=vcs,
        buffer=buffer,
        packet_flits=packet_flits,
        hop_delay=hop_delay,
        injection_delay=injection_delay,
        startup=startup,
        ports=ports,
    )
    share = settings.number("broadcast_share", broadcast_share, 1)
    server = _checked_server(switching, server, [*given, *(["broadcast_share"] if share else [])])
    algorithm = _checked_algorithm(algorithm, share)
    _check_duration(cycles, warmup, packets, saturation, loads)
    seed = settings.whole("seed", options.get("seed", 0), 0, 2**32 - 1)
    if algorithm == "ab" and not options.get("routing"):
        options["routing"] = "west-first"

    topology = network(net)
    require_table_size(topology)
    pattern = os.fspath(pattern)
    matrix = traffic_matrix(pattern, topology, seed=seed, self_traffic=self_traffic)
    table = plan(topology, **options)
    hardware = None if server else settings.hardware_for(table, given, broadcasts=share > 0)
    traffic = Traffic(table, matrix, share)
    study = Study(traffic, hardware, server, algorithm, cycles, warmup, link_loads, seed)
    _check_loads(study, loads or [], packets)
    study.engine()  # compiles in this thread, where Ctrl-C is seen
    zero_load_latency = study.zero_load_latency
    found = find_saturation(study) if saturation or (loads is None and not packets) else None
    return Simulation(
        network=topology.name,
        routing=table.routing,
        pattern=pattern,
        switching=switching,
        hardware=hardware,
        server=server,
        broadcast_share=share,
        algorithm=algorithm,
        faults=table.faults,
        seed=seed,
        zero_load_latency=zero_load_latency,
        saturation=found,
        points=tuple(_points(study, loads, packets, found)),
    )


def _points(
    study: Study, loads: list[float] | None, packets: int | None, found: Saturation | None
) -> list[Point]:
    if packets is None:
        loads = curve_loads(study, found) if loads is None and found else loads
        return measure_all(lambda load, stop: measure(study, load, stop), loads or [])
    if loads is None:
        return [measure_packets(study, None, packets)]
    return measure_all(lambda load, stop: measure_packets(study, load, packets, stop), loads)


def _checked_server(switching: str, server: str | None, wormhole_only: list[str]) -> str | None:
    if switching not in SWITCHING:
        raise unknown("switching", str(switching), SWITCHING)
    if switching == "wormhole":
        if server is not None:
            raise InputError("--server needs --switching store-and-forward")
        return None
    if wormhole_only:
        raise InputError(
            f"{settings.flag(wormhole_only[0])} belongs to wormhole switching: store-and-forward "
            "sends whole packets through unbounded queues; leave it out"
        )
    if server is not None and server not in SERVERS:
        raise unknown("server", str(server), SERVERS)
    return server or "link"


def _checked_algorithm(algorithm: str | None, share: float) -> str | None:
    if algorithm is not None and algorithm not in ALGORITHMS:
        raise unknown("broadcast algorithm", str(algorithm), ALGORITHMS)
    if algorithm is not None and not share:
        raise InputError("--algorithm needs broadcasts: add --broadcast-share, such as 0.1")
    return (algorithm or "tree") if share else None


def _check_duration(
    cycles: int | None,
    warmup: int | None,
    packets: int | None,
    saturation: bool,
    loads: list[float] | None,
) -> None:
    if cycles is not None:
        settings.whole("cycles", cycles, BATCHES, MAX_CYCLES)
    if warmup is not None:
        settings.whole("warmup", warmup, 0, MAX_CYCLES)
    if packets is not None:
        settings.whole("packets", packets, 1, MAX_BACKLOG)
        if cycles is not None or warmup is not None or saturation:
            raise InputError(
                "--packets runs until they have all arrived: leave out --cycles, --warmup "
                "and --saturation, which are for a steady load"
            )
    if loads == [] and not saturation:
        raise InputError("--load is empty: give loads such as 0.1,0.2, or leave it out")


def _check_loads(study: Study, loads: list[float], packets: int | None) -> None:
    settings.require_sendable(max(loads, default=0), study.max_load)
    if packets is None:
        return
    rate = min(loads, default=1) / study.packet_flits * study.traffic.senders
    if rate * MAX_CYCLES < packets:
        raise InputError(f"--load {min(loads):g} would never send {packets:,} packets: raise it")
    copies = packets * study.traffic.broadcast_share * study.traffic.hosts
    if copies > 2 * MAX_BACKLOG:
        raise InputError(f"{packets:,} packets hold too many broadcasts to queue: give fewer")
