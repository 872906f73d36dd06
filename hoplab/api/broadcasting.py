"""Broadcasts: build a schedule, check it, run it on a back end."""

import math
import os
import random
import re
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pkgutil import resolve_name
from typing import Literal, Unpack

from hoplab.api.venue import Venue, VenueOptions
from hoplab.common.errors import InputError, unknown
from hoplab.common.record import Record
from hoplab.topo.broadcast import build_schedule, require_schedule_size
from hoplab.topo.broadcast.arrivals import Arrivals, BackEnd, Settings
from hoplab.topo.broadcast.check import audience, check_schedule
from hoplab.topo.broadcast.model import Average, model_average
from hoplab.topo.broadcast.schedule import Schedule, Step
from hoplab.topo.faults import Faults, NodeName
from hoplab.topo.loading import Net, network
from hoplab.topo.topology import Topology

# Each entry is `module:function`; the function is a `BackEnd`.
BACK_ENDS = {
    "model": "hoplab.topo.broadcast.model:run_model",
    "sim": "hoplab.api.broadcast_sim:run_simulated",
    "emu": "hoplab.api.broadcast_emu:run_emulated",
}

MAX_COUNT = 10**9
MAX_AVERAGED_COPIES = 4096**2
MICROSECONDS = {"ns": 1e-3, "us": 1.0, "µs": 1.0, "": 1.0, "ms": 1e3, "s": 1e6}


@dataclass(frozen=True)
class Broadcast(Record):
    """One broadcast. The counts are of live hosts, without the source.

    `missed` hosts were to get a copy and got none; `unreachable` ones have no path from the
    source. `arrivals_us` is by node id, with None for the source and for nodes without a copy.
    """

    network: str
    algorithm: str
    on: str
    datapath: str | None
    source: int
    ports: int | None
    steps: int
    messages: int
    reached: int
    missed: int
    unreachable: int
    duplicates: int
    completion_us: float
    cv: float | None
    model_average: Average | None
    arrivals_us: tuple[float | None, ...]
    schedule: tuple[Step, ...]


def broadcast(
    net: Net,
    *,
    algorithm: str = "tree",
    source: NodeName | None = None,
    on: str = "model",
    ports: int | None = None,
    flits: int = Settings.flits,
    startup: float | str = Settings.startup_us,
    flit_time: float | str = Settings.flit_time_us,
    load: float = 0,
    average: int | Literal["all"] | None = None,
    picture: str | os.PathLike[str] | None = None,
    **options: Unpack[VenueOptions],
) -> Broadcast:
    """Send one message from `source` (the first live host by default) to all other hosts.

    `ports` limits the sends that a node starts in a step. Times are in microseconds, or text
    with a unit such as `"150ns"`. With `on="sim"`, `load` adds uniform unicast traffic. `average`
    adds the model's means over that many random sources, or all. `picture` names an image file
    to draw the steps in. `on="emu"` sends real packets, in a new lab or the standing `lab`.
    """
    if on not in BACK_ENDS:
        raise unknown("back end", on, BACK_ENDS)
    if load and on != "sim":
        raise InputError("only the simulator has background traffic: add --on sim, or drop --load")
    ports = None if ports is None else _count("ports", ports)
    topology = network(net)
    require_schedule_size(topology)
    venue = Venue(topology, on, options)
    faults, seed = venue.faults, venue.seed
    times = _microseconds("start-up latency", startup), _microseconds("flit time", flit_time)
    settings = Settings(_count("flits", flits), *times, faults, seed, load=load, ports=ports)
    hosts = faults.live_hosts(topology).nonzero()[0].tolist()
    if not hosts:
        raise InputError(f"every host of {topology.name} has failed: leave one to be the source")
    origin = hosts[0] if source is None else topology.endpoint(source)
    sources = None if average is None else _sample(topology, hosts, average, seed)

    schedule = build_schedule(algorithm, topology, origin, ports=ports, faults=faults)
    check_schedule(topology, schedule, faults)
    if picture is not None:
        from hoplab.figures.schedule import draw_schedule

        draw_schedule(topology, schedule, faults, algorithm, picture)
    run: BackEnd = resolve_name(BACK_ENDS[on])
    if on == "emu":
        run = partial(resolve_name(BACK_ENDS[on]), venue=venue)
    arrivals = run(topology, schedule, settings)
    means = model_average(algorithm, topology, sources, settings, ports) if sources else None
    return _result(topology, faults, algorithm, on, schedule, arrivals, means)


def _result(
    topology: Topology,
    faults: Faults,
    algorithm: str,
    on: str,
    schedule: Schedule,
    arrivals: Arrivals,
    means: Average | None,
) -> Broadcast:
    wanted = sorted(audience(topology, schedule.source, faults))
    reached = int((arrivals.copies[wanted] > 0).sum())
    return Broadcast(
        network=topology.name,
        algorithm=algorithm,
        on=on,
        datapath=arrivals.datapath,
        source=schedule.source,
        ports=schedule.ports,
        steps=len(schedule.steps),
        messages=sum(map(len, schedule.steps)),
        reached=reached,
        missed=len(wanted) - reached,
        unreachable=int(faults.live_hosts(topology).sum()) - 1 - len(wanted),
        duplicates=int(arrivals.copies.sum()) - reached,
        completion_us=_rounded(arrivals.completion_us) or 0.0,
        cv=_rounded(arrivals.cv),
        model_average=means,
        arrivals_us=tuple(map(_rounded, arrivals.times_us.tolist())),
        schedule=schedule.steps,
    )


def _rounded(value: float) -> float | None:
    """Without the noise of floating-point sums; None for NaN."""
    return None if math.isnan(value) else float(f"{value:.12g}")


def _count(name: str, value: object) -> int:
    if isinstance(value, bool) or not (
        isinstance(value, Integral) and 1 <= int(value) <= MAX_COUNT
    ):
        raise InputError(f"{name} must be a whole number from 1 to {MAX_COUNT:,}, not {value!r}")
    return int(value)


def _microseconds(name: str, value: object) -> float:
    time = math.nan
    if match := re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?([nuµm]?s|)", str(value)):
        time = float(match[1]) * MICROSECONDS[match[2]]
    if not 0 <= time <= MAX_COUNT:
        raise InputError(
            f"the {name} must be from 0 to 1000 s, not {value!r}: "
            "give microseconds (1.5) or a unit (150ns)"
        )
    return time


def _sample(topology: Topology, hosts: list[int], average: object, seed: int) -> list[int]:
    if isinstance(average, str) and average != "all":
        raise InputError(f"cannot average over '{average}': give 'all' or a number of sources")
    count = len(hosts) if average == "all" else min(_count("average", average), len(hosts))
    most = MAX_AVERAGED_COPIES // topology.nodes
    if count > most:
        raise InputError(
            f"{count:,} broadcasts on {topology.name} would take too long: "
            f"average over at most {most:,} sources"
        )
    return sorted(random.Random(seed).sample(hosts, count))
