"""A network and its routes as a SimGrid platform."""

from collections.abc import Iterator
from itertools import pairwise
from xml.sax.saxutils import quoteattr

from hoplab.common.errors import InputError, warn
from hoplab.common.output import write_lines
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology

HOST_SPEED = "1Gf"
MAX_HOSTS = 1024  # the file has a line for each pair


def require_platform_size(topology: Topology) -> None:
    if topology.endpoints > MAX_HOSTS:
        raise InputError(
            f"{topology.name} has {topology.endpoints:,} hosts, and a SimGrid platform lists a "
            f"route for each pair: the limit is {MAX_HOSTS:,} hosts"
        )


def write_platform(table: ForwardingTable, file: str, rate: float, delay: float) -> None:
    """Write the platform. `rate` and `delay` are those of each direction of every link."""
    if not table.faults.live_hosts(table.topology).any():
        raise InputError(f"every host of {table.topology.name} has failed: a platform needs one")
    write_lines(file, _lines(table, rate, delay))
    if table.mode != "single":
        warn(f"SimGrid takes one route for a pair: {file} has the first choices of {table.routing}")
    if cut_off := table.unreachable_pairs():
        warn(f"{len(cut_off):,} pairs are cut off, and SimGrid stops if one of them communicates")


def _lines(table: ForwardingTable, bits_per_second: float, seconds: float) -> Iterator[str]:
    """The live hosts and links, and a route for each connected pair. Switches cost nothing.

    Ids in hosts' names are padded, since smpirun gives ranks to hosts in the order of the names.
    """
    topology, faults = table.topology, table.faults
    digits = len(str(topology.endpoints - 1))
    names = [f"h{host:0{digits}}" for host in range(topology.endpoints)]
    yield '<?xml version="1.0"?>'
    yield '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    yield '<platform version="4.1">'
    yield '<zone id="hoplab" routing="Full">'
    for key, value in ("network", topology.name), ("routing", table.routing):
        yield f'<prop id="{key}" value={quoteattr(ascii(value)[1:-1])}/>'
    for host in faults.live_hosts(topology).nonzero()[0].tolist():
        yield f'<host id="{names[host]}" speed="{HOST_SPEED}"/>'
    figures = f'bandwidth="{bits_per_second:.12g}bps" latency="{seconds:.12g}s"'
    crossing = {}
    for a, b in topology.links:
        if not faults.cuts(a, b):
            yield f'<link id="l{a}-{b}" {figures} sharing_policy="SPLITDUPLEX"/>'
            crossing[a, b] = f'<link_ctn id="l{a}-{b}" direction="UP"/>'
            crossing[b, a] = f'<link_ctn id="l{a}-{b}" direction="DOWN"/>'
    for a, b in table.pairs().tolist():
        links = "".join(crossing[hop] for hop in pairwise(table.path(a, b)))
        yield f'<route src="{names[a]}" dst="{names[b]}" symmetrical="NO">{links}</route>'
    yield "</zone>"
    yield "</platform>"
