"""`export --format simgrid`: a platform with our routes, for `smpirun`."""

import os
from typing import Unpack

from hoplab.api.plan import RoutingOptions, plan
from hoplab.common import units
from hoplab.common.errors import InputError, warn
from hoplab.common.output import replacing
from hoplab.topo.files.simgrid import platform_lines
from hoplab.topo.topology import Topology

MAX_HOSTS = 1024  # the file has a line for each pair
DEFAULT_RATE, DEFAULT_DELAY = "1gbit", "1us"


def write_platform(
    topology: Topology,
    file: str | os.PathLike[str],
    rate: str | None,
    delay: str | None,
    **options: Unpack[RoutingOptions],
) -> None:
    """`rate` and `delay` are those of each direction of every link."""
    bits_per_second = units.bit_rate(DEFAULT_RATE if rate is None else rate)
    seconds = units.seconds("--delay", DEFAULT_DELAY if delay is None else delay)
    if not bits_per_second:
        raise InputError(f"--rate '{rate}' is no rate: give bits a second, above 0, as in 10mbit")
    if topology.endpoints > MAX_HOSTS:
        raise InputError(
            f"{topology.name} has {topology.endpoints:,} hosts, and a SimGrid platform lists a "
            f"route for each pair: the limit is {MAX_HOSTS:,} hosts"
        )
    table = plan(topology, **options)
    if not table.faults.live_hosts(topology).any():
        raise InputError(f"every host of {topology.name} has failed: a platform needs one")
    with replacing(file) as draft, draft.open("w", encoding="ascii") as out:
        out.writelines(f"{line}\n" for line in platform_lines(table, bits_per_second, seconds))
    if table.mode != "single":
        warn(f"SimGrid takes one route for a pair: {file} has the first choices of {table.routing}")
    if cut_off := table.unreachable_pairs():
        warn(f"{len(cut_off):,} pairs are cut off, and SimGrid stops if one of them communicates")
