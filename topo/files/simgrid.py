"""A network and its routes as a SimGrid platform."""

from collections.abc import Iterator
from itertools import pairwise
from xml.sax.saxutils import quoteattr

from hoplab.topo.forwarding.table import ForwardingTable

HOST_SPEED = "1Gf"


def platform_lines(table: ForwardingTable, bits_per_second: float, seconds: float) -> Iterator[str]:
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
