"""From the arguments of `Lab.traffic` to a request, refusing what makes no sense."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias, TypedDict

import numpy as np

from hoplab.common import units
from hoplab.common.errors import InputError
from hoplab.emu.spec import HOST_MTU
from hoplab.emu.traffic.measure import SMALLEST_SIZE
from hoplab.emu.traffic.request import MAX_PACKETS, Request
from hoplab.emu.traffic.script import Line, parse_script
from hoplab.topo.analysis.patterns import Matrix, traffic_matrix
from hoplab.topo.analysis.traffic_file import read_text
from hoplab.topo.faults import LinkName, parse_pair
from hoplab.topo.topology import Topology

Pattern: TypeAlias = str | os.PathLike[str]
Script: TypeAlias = str | os.PathLike[str] | Iterable[str]

SMALLEST_TCP_SIZE = 128
MIN_SECONDS, MAX_SECONDS = 0.05, 86_400
MAX_LOAD = 100
_PACKET_UNITS = {"pps": 1, "kpps": 1000, "p/s": 1, "packets/s": 1}


class TrafficOptions(TypedDict, total=False):
    """The keywords of `Lab.traffic`. None stands for the default."""

    pairs: Iterable[LinkName] | None
    load: float | None
    host_rate: str | None
    seconds: float | None
    packets: int | None
    size: int
    tcp: bool
    steady: bool
    script: Script | None
    seed: int


def make_request(topology: Topology, pattern: Pattern | None, options: TrafficOptions) -> Request:
    if surplus := set(options) - set(TrafficOptions.__annotations__):
        raise TypeError(f"traffic has no option '{min(surplus)}'")
    amounts = [name for name in ("load", "host_rate", "packets") if options.get(name) is not None]
    if len(amounts) > 1:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in amounts)
        raise InputError(f"{flags} each say how much to send: give one")
    seed = units.count("--seed", options.get("seed", 0), 0, 2**32 - 1)
    tcp, packets = bool(options.get("tcp")), options.get("packets")
    least = SMALLEST_TCP_SIZE if tcp else SMALLEST_SIZE
    bits_per_s, packets_per_s = _host_rate(options.get("host_rate"))
    name, matrix = _matrix(topology, pattern, options.get("pairs"), seed)
    request = Request(
        pattern=name,
        matrix=matrix,
        load=units.number("--load", options.get("load"), 1e-6, MAX_LOAD),
        host_bits_per_s=bits_per_s,
        host_packets_per_s=packets_per_s,
        seconds=units.number("--seconds", options.get("seconds"), MIN_SECONDS, MAX_SECONDS),
        packets=None if packets is None else units.count("--packets", packets, 1, MAX_PACKETS),
        size=units.count("--size", options.get("size", HOST_MTU), least, HOST_MTU),
        tcp=tcp,
        steady=bool(options.get("steady")),
        script=_script(options.get("script")),
        seed=seed,
    )
    _require_time_for_script(request)
    return request


def _host_rate(value: str | None) -> tuple[float | None, float | None]:
    """In bits a second, or else in packets a second."""
    if value is None:
        return None, None
    if packets := units.quantity(value, _PACKET_UNITS):
        return None, packets
    if bits := units.bit_rate(value):
        return bits, None
    raise InputError(f"--host-rate '{value}' is no rate above 0: write it as in 2mbit or 500pps")


def _matrix(
    topology: Topology, pattern: Pattern | None, pairs: Iterable[LinkName] | None, seed: int
) -> tuple[str, Matrix]:
    if pairs is None:
        name = "uniform" if pattern is None else os.fspath(pattern)
        return name, traffic_matrix(name, topology, seed=seed)
    if pattern is not None:
        raise InputError("--pair and --pattern each say who sends to whom: give one")
    matrix = np.zeros((topology.endpoints, topology.endpoints))
    for pair in [pairs] if isinstance(pairs, str) else pairs:
        source, destination = map(topology.endpoint, parse_pair(topology, pair))
        if source == destination:
            raise InputError(f"both ends are host {source}: give two different hosts")
        matrix[source, destination] += 1
    if not matrix.any():
        raise InputError("no pair is given: name one, as in 0-5")
    return "pairs", matrix / matrix.sum(axis=1).max()


def _script(script: Script | None) -> tuple[Line, ...]:
    if isinstance(script, str | os.PathLike):
        text = read_text(Path(script), "fault script")
        return parse_script(text.splitlines(), os.fspath(script))
    return parse_script(script or ())


def _require_time_for_script(request: Request) -> None:
    if request.script and request.is_exchange:
        raise InputError("a fault script needs traffic that lasts: give a rate, not --packets")
    for line in request.script:
        if line.at >= min(request.duration, MAX_SECONDS):
            raise InputError(
                f"{line.place}: the traffic has ended by {line.at:g} s: raise --seconds, "
                "or give an earlier time"
            )
